/** The command that repairs a program. */

import { type Command, Option } from "commander";
import { DEFAULT_MODEL, EFFORTS } from "../../../llm/settings.ts";
import { DEFAULT_BOUNDS } from "../../../workspace/fix/bounds.ts";
import { dollars } from "../../common/dollars.ts";
import type { FixCommandOptions } from "../../common/fixing.ts";
import { addCommonOptions, wholeNumber } from "../../common/options.ts";
import { priceOption } from "../price.ts";

const GUIDE = `
Rules are tried first, and need no key. A model is reached with OPENAI_API_KEY, or OPENAI_BASE_URL for
a compatible server; one named anthropic:NAME with ANTHROPIC_API_KEY. A patch is kept only if its
trial passes.

Examples:
  esg fix
  esg fix total --dry-run
  OPENAI_BASE_URL=http://localhost:11434/v1 esg fix --model qwen3-coder`;

export function register(program: Command): void {
  const command = program
    .command("fix")
    .description("diagnose failing steps, prove a patch for each, and rewrite the file")
    .argument("[step]", "mend only what keeps this step from being ok")
    .option("--dry-run", "print the diff, and change nothing")
    .option("--show-prompt", "print what a model would be sent, and send nothing")
    .option("-y, --yes", "let trials make outside writes without asking")
    .option("--model <name>", `the model to ask (default: $ESG_MODEL, or ${DEFAULT_MODEL})`)
    .option("--no-model", "use the rules alone")
    .addOption(new Option("--effort <level>", "how hard the model reasons, where it takes that").choices(EFFORTS))
    .option("--no-samples", "send no sample of a value and no error message")
    .option("--max-attempts <count>", "requests to the model for one failure", wholeNumber(), DEFAULT_BOUNDS.attempts)
    .option("--max-time <ms>", "time for all requests and trials", wholeNumber(), DEFAULT_BOUNDS.timeMs)
    .option("--max-cost <usd>", "send no request once this is spent", dollars, DEFAULT_BOUNDS.costUsd)
    .option("--max-tokens <count>", "send no request once this many tokens are used, in and out", wholeNumber())
    .addOption(priceOption())
    .option("--max-prompt-tokens <count>", "the size of one prompt", wholeNumber(), DEFAULT_BOUNDS.promptTokens);
  addCommonOptions(command, { omit: ["force"] })
    .addHelpText("after", GUIDE)
    .action(async (step: string | undefined, flags: FixCommandOptions) => {
      await (await import("../../common/fixing.ts")).runFix(step, flags);
    });
}

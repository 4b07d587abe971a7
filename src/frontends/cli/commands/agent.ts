/** `esg agent`. What it runs is in agent-run.ts. */
import { type Command, Option } from "commander";
import type { ModelPrice } from "../../../llm/prices.ts";
import { EFFORTS } from "../../../llm/settings.ts";
import { dollars } from "../../common/dollars.ts";
import { addCommonOptions, type CommonOptions, wholeNumber } from "../../common/options.ts";
import { priceOption } from "../price.ts";

export interface AgentFlags extends CommonOptions {
  model?: string;
  effort?: string;
  instructions?: string;
  maxTurns?: number;
  maxCost?: number;
  maxTokens?: number;
  price?: ModelPrice;
  maxDuration?: number;
  stallTurns?: number;
  contextTokens?: number;
  transcript?: string;
  resume?: string | true;
  list?: boolean;
  checkpoints?: string | true;
  turn?: number;
}

const EXAMPLES = `
The agent works on --file, or else the last program run in this folder, or else a new agent-steps.js.
Exit status: 0 the agent is done, 1 it stopped before that, 2 bad usage or input, 3 a call waits for your decision.

Examples:
  esg agent "Total data/orders.csv by month" --file totals.js --allow-read data
  esg agent --resume                      go on after a crash, Ctrl-C, limit or decision
  esg agent "Now by quarter" --resume     a further task in the same conversation
  esg run totals.js --allow-read data     the same result, with no model`;

export function register(program: Command): void {
  const command = program
    .command("agent")
    .description("have a model write a program for a task, step by step")
    .argument("[task]", "what the program should do")
    .option("--model <model>", "openai:NAME or anthropic:NAME (default: $ESG_MODEL)")
    .addOption(new Option("--effort <level>", "how hard the model reasons").choices(EFFORTS))
    .option("--instructions <text>", "text to add to the system prompt")
    .option("--max-turns <count>", "stop after this many replies (default: 50)", wholeNumber(1, 1e6))
    .option("--max-cost <usd>", "stop once this much is spent", dollars)
    .option("--max-tokens <count>", "stop once this many tokens are used, in and out", wholeNumber())
    .addOption(priceOption())
    .option("--max-duration <ms>", "stop after this long", wholeNumber())
    .option("--stall-turns <count>", "stop after this many turns with nothing new (default: 3)", wholeNumber(1, 1e6))
    .option("--context-tokens <count>", "drop old turns past this size (default: 100000)", wholeNumber(2000, 1e8))
    .option("--transcript <file>", "append events here as JSON lines (default: in .esg/transcripts/)")
    .option("--resume [id]", "go on with a conversation (default: the latest)")
    .addOption(new Option("--list", "list the conversations").conflicts(["resume", "checkpoints", "turn"]))
    .addOption(new Option("--checkpoints [id]", "list a conversation's finished turns").conflicts("resume"))
    .addOption(
      new Option("--turn <number>", "show the conversation and program as they were after that turn")
        .argParser(wholeNumber())
        .conflicts("resume"),
    );
  addCommonOptions(command, { omit: ["force", "split"] })
    .addHelpText("after", EXAMPLES)
    .action(async (task: string | undefined, flags: AgentFlags) => {
      await (await import("../agent-run.ts")).agentCommand(task, flags);
    });
}

/** The commands that explain a step or a value. */
import type { Command } from "commander";
import { printable } from "../../../render/text.ts";
import { interruptSignal } from "../../common/interrupt.ts";
import type { Opened } from "../../common/open.ts";
import { addCommonOptions, type CommonOptions } from "../../common/options.ts";
import { print, printJson, write } from "../../common/output.ts";

const open = async (flags: CommonOptions): Promise<Opened> =>
  (await import("../../common/open.ts")).openExisting(flags);
const openReadOnly = async (flags: CommonOptions): Promise<Opened> =>
  (await import("../../common/open.ts")).openExisting(flags, { readOnly: true });

export function register(program: Command): void {
  addCommonOptions(
    program
      .command("why")
      .description("say why a step last ran, or which steps made and changed a variable")
      .argument("<step-or-name>", "a step's id, or a variable"),
    { omit: ["force"] },
  ).action(async (target: string, flags: CommonOptions) => {
    await using opened = await openReadOnly(flags);
    const explanation = await opened.workspace.why(target);
    if (flags.json) printJson(explanation);
    else print((await import("../../common/inspect-views.ts")).formatExplanation(explanation));
  });

  addCommonOptions(
    program
      .command("slice")
      .description("print a script for plain Node, of just the steps that make a variable")
      .argument("<name>", "the variable")
      .option("-o, --output <file>", "write it to this new file"),
    { omit: ["force"] },
  ).action(async (name: string, flags: CommonOptions & { output?: string }) => {
    await using opened = await open(flags);
    const slice = await opened.workspace.slice(name, { signal: interruptSignal() });
    if (flags.output)
      await (await import("../../../program/program-file.ts")).createProgramFile(flags.output, slice.script);
    if (flags.json) return printJson(slice);
    // Only a terminal needs control characters spelt out, which could change what a script means.
    if (!flags.output) write(process.stdout.isTTY ? printable(slice.script) : slice.script);
    (await import("../../common/run-report.ts")).printWarnings(slice.warnings);
  });
}

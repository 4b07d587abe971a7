/** The commands that look at a program and leave its results as they are. */
import { type Command, Option } from "commander";
import { formatGraph, GRAPH_FORMATS, type GraphFormat } from "../../../esg/graph-formats.ts";
import { printable } from "../../../render/text.ts";
import { interruptSignal } from "../../common/interrupt.ts";
import type { Opened } from "../../common/open.ts";
import { addCommonOptions, type CommonOptions } from "../../common/options.ts";
import { print, printJson } from "../../common/output.ts";

const open = async (flags: CommonOptions): Promise<Opened> =>
  (await import("../../common/open.ts")).openExisting(flags);
const openReadOnly = async (flags: CommonOptions): Promise<Opened> =>
  (await import("../../common/open.ts")).openExisting(flags, { readOnly: true });
const views = (): Promise<typeof import("../../common/views.ts")> => import("../../common/views.ts");

const SHOW_EXAMPLES = `
Examples:
  esg show
  esg show "rows.filter((row) => !row.price)"
  esg show rows --at load`;

export function register(program: Command): void {
  const command = (name: string, description: string, ...options: Option[]): Command => {
    const added = program.command(name).description(description);
    for (const option of options) added.addOption(option);
    return addCommonOptions(added, { omit: ["force"] });
  };

  command("status", "say what would run and why, without running anything").action(async (flags: CommonOptions) => {
    await using opened = await openReadOnly(flags);
    const { status, waiting } = await (await import("../../common/waiting.ts")).statusWithWaiting(opened.workspace);
    const confinement = await (await import("../../../executor/host/confinement.ts")).findConfinement();
    if (flags.json) return printJson({ ...status, confinement });
    print((await views()).formatStatus(status, waiting));
    const undecided =
      waiting.size > 0 &&
      (await (await import("../../common/deciding.ts")).formatUndecided(opened.workspace, opened.wording()));
    if (undecided) print(`\n${undecided}`);
    print(`\n${(await views()).formatConfinement(confinement)}`);
  });

  const format = new Option("--format <format>", "how to draw it").choices(GRAPH_FORMATS).default("text");
  command("graph", "print the steps, and the names that join them", format).action(
    async (flags: CommonOptions & { format: GraphFormat }) => {
      await using opened = await openReadOnly(flags);
      const {
        status: { steps },
        waiting,
      } = await (await import("../../common/waiting.ts")).statusWithWaiting(opened.workspace);
      const { edges } = await opened.workspace.graph();
      if (flags.json) return printJson({ steps, edges });
      const drawn = steps.map(({ id, state }) => ({
        id,
        status: waiting.has(id) ? "waiting" : state === "fresh" ? "ok" : state,
      }));
      print(formatGraph({ steps: drawn, edges }, flags.format));
    },
  );

  const at = new Option("--at <step>", "look at the state just after this step");
  command("show", "list the variables, or evaluate an expression and leave no trace", at)
    .argument("[expression]", "any step code")
    .addHelpText("after", SHOW_EXAMPLES)
    .action(async (expression: string | undefined, flags: CommonOptions & { at?: string }) => {
      await using opened = await open(flags);
      const options = { at: flags.at, signal: interruptSignal() };
      if (expression === undefined) {
        const variables = await opened.workspace.show(undefined, options);
        return flags.json ? printJson(variables) : print((await views()).formatVariables(variables));
      }
      const shown = await opened.workspace.show(expression, options);
      if (shown.error) process.exitCode = 1;
      if (flags.json) printJson(shown);
      else (await views()).printShown(shown);
    });

  command("verify", "run from scratch on the recorded effects, and compare with the stored results").action(
    async (flags: CommonOptions) => {
      await using opened = await open(flags);
      const progress = new (await import("../../common/progress.ts")).ProgressLine();
      const verification = await opened.workspace
        .verify({ signal: interruptSignal(), onEvent: flags.json ? undefined : (event) => progress.follow(event) })
        .finally(() => progress.stop());
      if (!verification.ok) process.exitCode = 1;
      if (flags.json) printJson(verification);
      else print((await views()).formatVerification(verification));
    },
  );

  command("describe", "print prompt text for a model: the rules, tools, grants and variables").action(
    async (flags: CommonOptions) => {
      await using opened = await (await import("../../common/open.ts")).openWorkspace(flags, { recall: "last" });
      const text = await opened.workspace.describe();
      if (flags.json) printJson({ text });
      else print(printable(text));
    },
  );
}

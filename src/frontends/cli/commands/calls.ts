/** The commands that list a program's calls, and decide on those that wait. None of them runs a step. */
import { type Command, Option } from "commander";
import { EsgError } from "../../../core/errors.ts";
import type { LedgerCall } from "../../../core/ledger.ts";
import { printableLine } from "../../../render/text.ts";
import type { Workspace } from "../../../workspace/workspace.ts";
import { addCommonOptions, type CommonOptions } from "../../common/options.ts";
import { print, printJson } from "../../common/output.ts";

const deciding = (): Promise<typeof import("../../common/deciding.ts")> => import("../../common/deciding.ts");

const ID = "a call's id, or the start of it";

const SETTLE_EXAMPLES = `
Look at the service first, and say what you found there.

Examples:
  esg settle 3fa2 --done '{"receipt":"r_17"}'
  esg settle 3fa2 --not-done`;

export function register(program: Command): void {
  const add = (command: Command): Command => addCommonOptions(command, { omit: ["force"] });

  add(
    program
      .command("calls")
      .description("list the tool calls and requests that were made, and those that wait")
      .argument("[id]", "show only this call, with more of its arguments")
      .option("--all", "list every call, not only the newest and those that need attention"),
  ).action(async (id: string | undefined, flags: CommonOptions & { all?: boolean }) => {
    await using opened = await (await import("../../common/open.ts")).openExisting(flags, { readOnly: true });
    const { calls, text } = await (await deciding()).listCalls(opened.workspace, { ...flags, id }, opened.wording());
    if (flags.json) printJson(calls);
    else print(text);
  });

  add(
    program
      .command("approve")
      .description("let the next run make a held call")
      .argument("[id...]", ID)
      .option("--all", "every call that waits for a decision"),
  ).action(async (ids: string[], flags: CommonOptions & { all?: boolean }) => {
    if (ids.length > 0 === Boolean(flags.all)) {
      throw new EsgError("bad-usage", 'Give the ids of calls, or else --all. "esg calls" lists them.');
    }
    const { approveCalls } = await deciding();
    await decide(flags, "Approved", (workspace) => approveCalls(workspace, flags.all ? "all" : ids));
  });

  add(
    program
      .command("deny")
      .description("refuse a held call, so that it throws an error that its step can catch")
      .argument("<id>", ID)
      .argument("[reason...]", "for the error's message"),
  ).action(async (id: string, reason: string[], flags: CommonOptions) => {
    await decide(flags, "Denied", (workspace) => workspace.deny(id, reason.join(" ") || undefined));
  });

  add(
    program
      .command("settle")
      .description("say what became of a call whose outcome is unknown, or that a held one counts as made")
      .argument("<id>", ID)
      .option("--done [json]", "it was carried out, with this result")
      .addOption(new Option("--not-done", "it was not, so the next run makes it").conflicts("done")),
  )
    .addHelpText("after", SETTLE_EXAMPLES)
    .action(async (id: string, flags: CommonOptions & { done?: string | true; notDone?: boolean }) => {
      const { done, notDone } = flags;
      if (done === undefined && !notDone) throw new EsgError("bad-usage", "Give --done [JSON], or --not-done.");
      const { describeSettlement, parseSettlement } = await deciding();
      const settlement = parseSettlement(!notDone, done === true ? undefined : done);
      await decide(flags, describeSettlement(settlement), (workspace) => workspace.settle(id, settlement));
    });
}

async function decide(
  flags: CommonOptions,
  verb: string,
  change: (workspace: Workspace) => Promise<LedgerCall | LedgerCall[]>,
): Promise<void> {
  await using opened = await (await import("../../common/open.ts")).openExisting(flags);
  const changed = await change(opened.workspace);
  if (flags.json) return printJson(changed);
  const { formatDecided, formatUndecided } = await deciding();
  const calls = [changed].flat();
  const wording = opened.wording();
  print(formatDecided(verb, calls));
  if (calls.length === 0) return;
  print((await formatUndecided(opened.workspace, wording)) || printableLine(`To go on: ${wording.run}`));
}

/** The commands that look at a program's history, and go back in it. */
import type { Command } from "commander";
import { printableLine } from "../../../render/text.ts";
import type { Restored } from "../../../workspace/history/history.ts";
import type { Workspace } from "../../../workspace/workspace.ts";
import type { Opened } from "../../common/open.ts";
import { addCommonOptions, type CommonOptions, wholeNumber } from "../../common/options.ts";
import { print, printJson } from "../../common/output.ts";

/** Opening loads the file, so an edit that no command has seen yet becomes a revision before anything is rewritten. */
const open = async (flags: CommonOptions): Promise<Opened> =>
  (await import("../../common/open.ts")).openExisting(flags);
const openReadOnly = async (flags: CommonOptions): Promise<Opened> =>
  (await import("../../common/open.ts")).openExisting(flags, { readOnly: true });
const views = (): Promise<typeof import("../../common/inspect-views.ts")> => import("../../common/inspect-views.ts");

export function register(program: Command): void {
  const command = (name: string, description: string): Command => program.command(name).description(description);
  const withOptions = (added: Command): Command => addCommonOptions(added, { omit: ["force"] });
  const revision = wholeNumber(0);

  withOptions(
    command("log", "list the program's revisions, newest first").option(
      "-n, --limit <count>",
      "at most this many",
      wholeNumber(),
    ),
  ).action(async (flags: CommonOptions & { limit?: number }) => {
    await using opened = await openReadOnly(flags);
    const revisions = (await opened.workspace.log({ limit: flags.limit })).map((entry) =>
      entry.revision === opened.unsavedRevision
        ? { ...entry, summary: `${entry.summary} (in the file only)`, unsaved: true }
        : entry,
    );
    if (flags.json) printJson(revisions);
    else print((await views()).formatLog(revisions));
  });

  withOptions(command("diff", "show how the program changed between two revisions"))
    .argument("[from]", "a revision (default: the one before the latest)", revision)
    .argument("[to]", "a revision (default: the file as it is)", revision)
    .action(async (from: number | undefined, to: number | undefined, flags: CommonOptions) => {
      await using opened = await openReadOnly(flags);
      const diff = await opened.workspace.diff(from, to);
      if (flags.json) printJson(diff);
      else print((await views()).formatProgramDiff(diff));
    });

  withOptions(command("undo", "take back the latest change to the program, and rewrite the file")).action(
    (flags: CommonOptions) => goBack(flags, (workspace) => workspace.undo()),
  );

  withOptions(command("checkout", "go back to a revision, and rewrite the file"))
    .argument("<revision>", 'its number in "esg log"', revision)
    .action((number: number, flags: CommonOptions) => goBack(flags, (workspace) => workspace.checkout(number)));
}

async function goBack(flags: CommonOptions, restore: (workspace: Workspace) => Promise<Restored>): Promise<void> {
  await using opened = await open(flags);
  const result = await restore(opened.workspace);
  await opened.save();
  if (flags.json) return printJson(result);
  const { restored, previous, steps } = result;
  const changes = (await views()).formatStepChanges(steps);
  print(`${printableLine(opened.label ?? "The program")} is back at revision ${restored}: ${changes}.`);
  if (restored !== previous) print(`What it held is kept: "esg checkout ${previous}" brings it back.`);
}

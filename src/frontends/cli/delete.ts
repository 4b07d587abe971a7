/** `esg delete`. */
import { EsgError } from "../../core/errors.ts";
import { printableLine } from "../../render/text.ts";
import { deleteWorkspace, listWorkspaces, redact } from "../../store/open.ts";
import { readAnswer } from "../common/asking.ts";
import { interruptSignal } from "../common/interrupt.ts";
import type { CommonOptions } from "../common/options.ts";
import { note, print, printJson } from "../common/output.ts";
import { resolveOptions } from "../common/target.ts";
import { unknownWorkspace } from "./unknown-workspace.ts";

export async function deleteCommand(flags: CommonOptions & { yes?: boolean }): Promise<void> {
  const isNamed = flags.store !== undefined || flags.name !== undefined;
  const how = { recall: isNamed ? "file" : "last", fallback: "folder", storeOnly: true } as const;
  const { store, name = "default" } = await resolveOptions(flags, how);
  const what = `the workspace ${JSON.stringify(name)} in ${redact(store)}`;
  const names = await listWorkspaces(store);
  if (!flags.yes) {
    if (!names.includes(name)) throw unknownWorkspace(store, name, names);
    await confirm(what);
  }
  if (!(await deleteWorkspace(store, { name }))) throw unknownWorkspace(store, name, names);
  if (flags.json) printJson({ store: redact(store), name, deleted: true });
  else print(printableLine(`Deleted ${what}.`));
}

async function confirm(what: string): Promise<void> {
  const warning = `This erases ${what}, with its record of calls: running its program again would repeat every one.`;
  if (!process.stdin.isTTY || !process.stderr.isTTY) throw new EsgError("bad-usage", `${warning} To go on, add --yes.`);
  note(printableLine(warning));
  const answer = await readAnswer('Type "delete" to go on: ', interruptSignal());
  if (answer?.trim().toLowerCase() !== "delete") throw new EsgError("cancelled", "Nothing was deleted.");
}

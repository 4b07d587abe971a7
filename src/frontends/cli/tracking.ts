/** `esg track`. */
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { EsgError } from "../../core/errors.ts";
import { printableLine } from "../../render/text.ts";
import { listWorkspaces } from "../../store/open.ts";
import type { FileWorkspace } from "../../workspace/history/renaming.ts";
import { openTarget } from "../common/open.ts";
import { print, printJson } from "../common/output.ts";
import { labelOf, takeOver } from "../common/renamed.ts";
import { defaultStoreIn, fileWorkspaceOf, nameOf, resolveTarget } from "../common/target.ts";
import type { TrackOptions } from "./commands/track.ts";

export async function track(flags: TrackOptions): Promise<void> {
  if (flags.was === undefined && !flags.new) throw new EsgError("bad-usage", "Give --was FILE, or --new.");
  const own = fileWorkspaceOf(await resolveTarget(flags));
  const former = flags.was === undefined ? undefined : await findWorkspaceOf(flags.was, own);
  const message = former ? await takeOver(former, own) : `${labelOf(own)} takes over no other file's calls.`;
  if (!message) throw neverRun(flags.was as string);
  // With its program loaded, the workspace is plainly the file's own, and no later command asks.
  await (await openTarget(await resolveTarget(flags))).close();
  if (flags.json) printJson({ file: own.path, was: former?.path ?? null });
  else print(printableLine(message));
}

async function findWorkspaceOf(given: string, own: FileWorkspace): Promise<FileWorkspace> {
  const folder = dirname(resolve(given));
  const path = join(existsSync(folder) ? realpathSync.native(folder) : folder, basename(given));
  if (path === own.path) throw new EsgError("bad-usage", "--was names the file itself. Give its former name.");
  const isBeside = own.store === defaultStoreIn(dirname(own.path));
  const store = isBeside ? defaultStoreIn(dirname(path)) : own.store;
  const name = nameOf(path, store);
  if (!(await listWorkspaces(store)).includes(name)) throw neverRun(given);
  return { path, store, name };
}

const neverRun = (given: string): EsgError =>
  new EsgError("unknown-workspace", `Nothing is stored for ${given}. Check its name, and --store.`);

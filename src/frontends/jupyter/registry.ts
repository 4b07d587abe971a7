/**
 * Which notebook each stored workspace belongs to. A workspace is named after its notebook's path, so it has to follow
 * a rename, also into another folder's store. The list is therefore kept in the user's state folder.
 *
 * Invariant: no workspace is ever discarded. One that is in the way is set aside, where its notebook finds it again.
 * Guarded by test/frontends/jupyter/storage.test.ts.
 */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { EsgError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import { stateFolder } from "../../platform/user-folders.ts";
import { readProgramFile } from "../../program/program-file.ts";
import { listWorkspaces } from "../../store/open.ts";
import { moveWorkspace } from "../../workspace/history/renaming.ts";
import { followRename } from "../common/renamed.ts";
import {
  findByCells,
  findMoved,
  isSameFile,
  isSameNotebook,
  type NotebookIdentity,
  readSaved,
  type SavedNotebook,
} from "./saved.ts";

export interface WorkspaceAddress {
  store: string;
  name: string;
}

type Registration = WorkspaceAddress & NotebookIdentity;

/** Makes the workspace at `address` the notebook's own, bringing it from wherever the notebook was before. */
export async function claimWorkspace(address: WorkspaceAddress, notebook: NotebookIdentity): Promise<void> {
  const occupant = read(pathOf(address));
  if (occupant && isSameNotebook(occupant, notebook)) return;
  const former = await findFormer(notebook);
  if (former) return move(former, address, notebook, occupant);
  // A file that was only rewritten keeps its workspace, so the occupant goes only if it is known to be another's.
  if (occupant && findRenamed(occupant)) {
    await move(occupant, { ...address, name: `${address.name} until ${new Date().toISOString()}` }, occupant);
  } else await followRenameBySteps(address, notebook);
}

export function register({ store, name }: WorkspaceAddress, { path, fileId, cellIds }: NotebookIdentity): void {
  const file = pathOf({ store, name });
  try {
    // Private, because a store's URL may hold a password.
    mkdirSync(folder(), { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.${process.pid}`, JSON.stringify({ store, name, path, fileId, cellIds }), { mode: 0o600 });
    renameSync(`${file}.${process.pid}`, file);
  } catch (error) {
    const message = `The kernel cannot note where this notebook's calls are stored: ${messageOf(error)}.`;
    throw new EsgError("unwritable-file", `${message} Start Jupyter with XDG_STATE_HOME set to a writable folder.`);
  }
}

/** The notebook under its new name. A copy that has a workspace of its own is not it. */
export function findRenamed(notebook: NotebookIdentity): SavedNotebook | undefined {
  const moved = findMoved(notebook);
  if (moved) return moved;
  const candidates = findByCells(notebook);
  const registered = candidates.length > 0 ? readAll() : [];
  return candidates.find((found) => !registered.some((it) => it.path === found.path && isSameNotebook(it, found)));
}

async function findFormer(notebook: NotebookIdentity): Promise<Registration | undefined> {
  const matching = readAll().filter((entry) => isSameNotebook(entry, notebook));
  matching.sort((a, b) => Number(isSameFile(b, notebook)) - Number(isSameFile(a, notebook)));
  for (const entry of matching) {
    if (entry.path !== notebook.path && isStillThere(entry)) continue;
    if ((await listWorkspaces(entry.store)).includes(entry.name)) return entry;
  }
  return undefined;
}

/**
 * Whether the registered notebook still exists. If it does, another notebook with the same cells is a copy and not a
 * rename.
 */
function isStillThere(entry: Registration): boolean {
  const saved = readSaved(entry.path);
  return saved ? isSameNotebook(saved, entry) : existsSync(entry.path);
}

/** `owner` is the notebook as it is now, and `occupant` the one whose workspace is at `to`. */
async function move(
  from: Registration,
  to: WorkspaceAddress,
  owner: NotebookIdentity,
  occupant?: NotebookIdentity,
): Promise<void> {
  const moved = await moveWorkspace(from, { ...to, path: owner.path });
  if (!moved) return;
  if (occupant && moved.setAside) register({ store: to.store, name: moved.setAside }, occupant);
  register(to, owner);
  rmSync(pathOf(from), { force: true });
}

/** Covers a notebook that only `esg run` has run, and a program that has been converted into one. */
async function followRenameBySteps(address: WorkspaceAddress, { path }: NotebookIdentity): Promise<void> {
  const isProgram = await readProgramFile(path).then(Boolean, () => false);
  if (isProgram) await followRename({ ...address, path });
}

const folder = (): string => join(stateFolder(), "notebooks");
const pathOf = ({ store, name }: WorkspaceAddress): string =>
  join(folder(), `${hashOf(JSON.stringify([store, name]))}.json`);

function readAll(): Registration[] {
  const names = existsSync(folder()) ? readdirSync(folder()) : [];
  return names.filter((name) => name.endsWith(".json")).flatMap((name) => read(join(folder(), name)) ?? []);
}

/** A damaged entry counts as absent. It is written anew when its notebook next runs a cell. */
function read(path: string): Registration | undefined {
  try {
    const entry: Registration = JSON.parse(readFileSync(path, "utf8"));
    return typeof entry.path === "string" && Array.isArray(entry.cellIds) ? entry : undefined;
  } catch {
    return undefined;
  }
}

/** Finds the workspaces that a renamed file may have had, and hands one over with its remembered options. */
import { existsSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { Program } from "../../program/program.ts";
import { readProgramFile } from "../../program/program-file.ts";
import { parseLocation } from "../../store/location.ts";
import { listWorkspaces } from "../../store/open.ts";
import {
  type FileAndStored,
  type FileWorkspace,
  findFormerWorkspace,
  moveWorkspace,
  readStoredProgram,
} from "../../workspace/history/renaming.ts";
import { recallAll, rememberRenamed, workspaceKey } from "./remembered.ts";
import { defaultStoreIn, nameOf, namesStartFrom } from "./target.ts";

const PROGRAM_NAME = /\.([cm]?[jt]s|ipynb)$/i;

/** The workspace that the file had under a former name, if any. See `findFormerWorkspace`. */
export function findFormer(own: FileWorkspace, programs: FileAndStored): Promise<FileWorkspace | undefined> {
  return findFormerWorkspace(own, programs, (isEdit) => listOtherFiles(own, isEdit));
}

/**
 * For a front end that opens its workspace by itself, to call first. If the file has been renamed, its workspace takes
 * over the former one, and a line that says so is returned. Throws "unclear-rename" where a person must say.
 */
export async function followRename(own: FileWorkspace): Promise<string | undefined> {
  if (!existsSync(own.path)) return undefined;
  const { steps } = Program.empty.load((await readProgramFile(own.path)).text);
  const former = await findFormer(own, { steps, stored: await readStoredProgram(own) });
  return former && takeOver(former, own);
}

/** Moves the workspace, which must be closed, and gives a line that says so. Undefined if there was nothing to move. */
export async function takeOver(from: FileWorkspace, to: FileWorkspace): Promise<string | undefined> {
  const moved = await moveWorkspace(from, to);
  if (!moved) return undefined;
  const keys = { from: workspaceKey(from.store, from.name), to: workspaceKey(to.store, to.name) };
  // A file in another folder may have been downloaded, and must not gain grants by looking like one that has gone.
  const keepsOptions = dirname(from.path) === dirname(to.path);
  const hasOptions = rememberRenamed({ from: from.path, to: to.path }, keys, keepsOptions);
  const kept = hasOptions ? "results, calls and remembered options" : "results and calls";
  const aside = moved.setAside ? ` What it had before is kept as the workspace ${JSON.stringify(moved.setAside)}.` : "";
  return `${labelOf(to)} was ${labelOf(from)}, and takes over its ${kept}.${aside}`;
}

export const labelOf = ({ path }: FileWorkspace): string => relative(process.cwd(), path);

/** The workspaces that are named after another file: in the same store, and beside files that have left their folder. */
async function listOtherFiles(own: FileWorkspace, isEdit: boolean): Promise<FileWorkspace[]> {
  const { store } = own;
  const isBeside = store === defaultStoreIn(dirname(own.path));
  const names = new Set(await listWorkspaces(store));
  const found = new Map<string, FileWorkspace>();

  // A server may hold the files of other machines, which have not gone for being absent here.
  const isLocal = parseLocation(store).kind === "sqlite";
  let mayHaveLostFile = !isLocal;
  for (const name of isLocal ? names : []) {
    const path = resolve(namesStartFrom(store as string), name);
    if (PROGRAM_NAME.test(name)) found.set(path, { path, store, name });
    mayHaveLostFile ||= !existsSync(path);
  }
  // The records are of every program that the user has ever run, which is too much to read after each edit.
  if (isEdit && !mayHaveLostFile) return [];
  const records = recallAll();
  for (const { file: path, workspaces } of records) {
    const beside = defaultStoreIn(dirname(path));
    if (names.has(nameOf(path, store)) && workspaces.includes(workspaceKey(store, nameOf(path, store)))) {
      found.set(path, { path, store, name: nameOf(path, store) });
    } else if (isBeside && !existsSync(path) && existsSync(beside)) {
      const name = nameOf(path, beside);
      if (workspaces.includes(workspaceKey(beside, name))) found.set(path, { path, store: beside, name });
    }
  }
  // With --name, a file can go on using the workspace of one that has gone.
  const borrowed = records.filter(
    ({ file, settings }) => settings.name !== undefined && file !== own.path && existsSync(file),
  );
  const isBorrowed = ({ store, name }: FileWorkspace): boolean =>
    borrowed.some(({ workspaces }) => workspaces.at(-1) === workspaceKey(store, name));
  return [...found.values()].filter((other) => other.path !== own.path && !isBorrowed(other));
}

/** Reads a notebook as it was last saved, and finds it again after it has been renamed or moved. */
import { type Dirent, readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isNotebookPath, MAX_NOTEBOOK_CHARS, parseNotebook, textOf } from "../../program/notebook/format.ts";
import { toSource } from "../../program/text.ts";

export interface SavedCell {
  id?: string;
  text: string;
}

/** What tells one notebook from another, whatever its name. */
export interface NotebookIdentity {
  path: string;
  /** The file's device, inode and time of birth, which a rename keeps. */
  fileId?: string;
  cellIds: readonly string[];
}

export interface SavedNotebook extends NotebookIdentity {
  /** Changes with each save, and not with a rename. */
  stamp: string;
  /** The code cells. */
  cells: readonly SavedCell[];
}

/** A search starts in the notebook's old folder, and goes on to the trees of this many folders above it. */
const SEARCH_LEVELS = 2;
const MAX_SEARCHED_FOLDERS = 2_000;

/** Whether a front end made the id up, so that no unrelated notebook has it. */
export const isRandomId = (cellId: string): boolean => /^[\da-f-]{8,}$/i.test(cellId);

/** Undefined if it cannot be read, as while it is being written. `last` is returned if the file is unchanged. */
export function readSaved(path: string, last?: SavedNotebook): SavedNotebook | undefined {
  try {
    const found = statSync(path);
    if (!found.isFile() || found.size > MAX_NOTEBOOK_CHARS) return undefined;
    const [stamp, fileId] = [`${found.mtimeMs} ${found.size}`, fileIdOf(found)];
    const real = realpathSync.native(path);
    if (last?.stamp === stamp && last.fileId === fileId && last.path === real) return last;
    const all = parseNotebook(readFileSync(path, "utf8")).cells;
    const cells = all
      .filter((cell) => cell.cell_type === "code")
      .map((cell) => ({ id: cell.id, text: toSource(textOf(cell)) }));
    return { path: real, fileId, stamp, cells, cellIds: all.flatMap(({ id }) => (typeof id === "string" ? id : [])) };
  } catch {
    return undefined;
  }
}

export function isSameFile(a: NotebookIdentity, b: NotebookIdentity): boolean {
  return a.fileId !== undefined && a.fileId === b.fileId;
}

/** Ids that people choose, such as "setup", recur in unrelated notebooks, so they count only within one folder. */
function sharesCells(a: NotebookIdentity, b: NotebookIdentity): boolean {
  const [ours, theirs] = [new Set(a.cellIds), new Set(b.cellIds)];
  const shared = [...ours.intersection(theirs)];
  if (shared.some(isRandomId)) return true;
  return dirname(a.path) === dirname(b.path) && 2 * shared.length > Math.min(ours.size, theirs.size);
}

export const isSameNotebook = (a: NotebookIdentity, b: NotebookIdentity): boolean =>
  isSameFile(a, b) || sharesCells(a, b);

/** Finds the same file, by its inode, if it has been moved to a folder near its old one. */
export function findMoved(notebook: NotebookIdentity): SavedNotebook | undefined {
  if (notebook.fileId === undefined) return undefined;
  for (const path of listNotebooks(dirname(notebook.path))) {
    const found = statOrNothing(path);
    if (found && fileIdOf(found) === notebook.fileId) return readSaved(path);
  }
  return undefined;
}

/** The other files in the notebook's folder that have its cells, the latest saved first. */
export function findByCells(notebook: NotebookIdentity): SavedNotebook[] {
  const folder = dirname(notebook.path);
  return listFolder(folder)
    .filter((entry) => entry.isFile() && isNotebookPath(entry.name))
    .flatMap(({ name }) => readSaved(join(folder, name)) ?? [])
    .filter((found) => found.path !== notebook.path && sharesCells(found, notebook))
    .sort((a, b) => Number.parseFloat(b.stamp) - Number.parseFloat(a.stamp));
}

const fileIdOf = ({ dev, ino, birthtimeMs }: Stats): string => `${dev} ${ino} ${birthtimeMs}`;

/** Nearest first. Hidden folders are left out, as they hold checkpoints and the trash. */
function* listNotebooks(start: string): Generator<string> {
  const seen = new Set<string>();
  for (let level = 0, top = start; level <= SEARCH_LEVELS; level++, top = dirname(top)) {
    const folders = [top];
    for (const folder of folders) {
      if (seen.has(folder)) continue;
      if (seen.add(folder).size > MAX_SEARCHED_FOLDERS) return;
      for (const entry of listFolder(folder)) {
        if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
        if (entry.isDirectory()) folders.push(join(folder, entry.name));
        else if (isNotebookPath(entry.name)) yield join(folder, entry.name);
      }
    }
  }
}

function listFolder(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function statOrNothing(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

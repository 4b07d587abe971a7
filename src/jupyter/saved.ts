/** The notebook as it was last saved, which is the only account of cell order that a kernel can get. */
import { readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { isNotebookPath, MAX_NOTEBOOK_CHARS, parseNotebook, textOf } from "../notebook/format.ts";
import { toSource } from "../program/text.ts";

export interface SavedCell {
  id?: string;
  text: string;
}

const VS_CODE_CELL = /^vscode-notebook-cell:/;

/** VS Code sends the address of the cell's editor, which names the file but is not the id that the file holds. */
export function isAddress(cellId: string): boolean {
  return VS_CODE_CELL.test(cellId);
}

export class SavedNotebook {
  readonly #sessionName: string | undefined;
  #last: { stamp: string; cells: SavedCell[] } | undefined;

  /** `sessionName` is Jupyter Server's JPY_SESSION_NAME. */
  constructor(sessionName: string | undefined) {
    this.#sessionName = sessionName;
  }

  /** The code cells, or undefined if the file cannot be found or read, as while it is being written. */
  read(cellId: string): SavedCell[] | undefined {
    try {
      for (const path of this.#pathsFor(cellId).filter(isNotebookPath)) {
        const found = statSync(path, { throwIfNoEntry: false });
        if (!found?.isFile() || found.size > MAX_NOTEBOOK_CHARS) continue;
        const stamp = `${path} ${found.ctimeMs} ${found.size}`;
        if (this.#last?.stamp !== stamp) this.#last = { stamp, cells: readCells(path) };
        return this.#last.cells;
      }
    } catch {
      // Cells still run, in the order known so far.
    }
    return undefined;
  }

  #pathsFor(cellId: string): string[] {
    if (isAddress(cellId)) return [fileURLToPath(`file://${new URL(cellId).pathname}`)];
    // Older servers give a path from their own root, and start the kernel in the notebook's folder.
    return this.#sessionName ? [this.#sessionName, basename(this.#sessionName)] : [];
  }
}

function readCells(path: string): SavedCell[] {
  const { cells } = parseNotebook(readFileSync(path, "utf8"));
  return cells
    .filter((cell) => cell.cell_type === "code")
    .map((cell) => ({ id: cell.id, text: toSource(textOf(cell)) }));
}

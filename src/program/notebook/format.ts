/** The nbformat 4 file: its types, and reading and writing its JSON. */
import { EsgError, messageOf } from "../../core/errors.ts";

export const KERNEL_NAME = "esg";
export const LANGUAGE_INFO = { name: "typescript", mimetype: "text/x-typescript", file_extension: ".ts" };
export const CELL_ID = /^[\w-]{1,64}$/;
export const MAX_NOTEBOOK_CHARS = 256_000_000;

export type MimeBundle = Record<string, unknown>;

export type NotebookOutput =
  | { output_type: "stream"; name: "stdout" | "stderr"; text: string | string[] }
  | { output_type: "execute_result"; execution_count: number | null; data: MimeBundle; metadata: object }
  | { output_type: "error"; ename: string; evalue: string; traceback: string[] };

export interface NotebookCell {
  cell_type: "code" | "markdown" | "raw";
  execution_count?: number | null;
  id?: string;
  metadata?: object;
  outputs?: NotebookOutput[];
  source: string | string[];
}

export interface Notebook {
  cells: NotebookCell[];
  metadata?: { kernelspec?: { name?: string; language?: string }; language_info?: { name?: string } };
  nbformat: number;
  nbformat_minor?: number;
}

export function isNotebookPath(path: string): boolean {
  return /\.ipynb$/i.test(path);
}

export function parseNotebook(json: string): Notebook {
  if (json.length > MAX_NOTEBOOK_CHARS) refuse("it has more than 256 million characters. Clear its outputs");
  let notebook: Partial<Notebook> | null;
  try {
    notebook = JSON.parse(json.replace(/^\uFEFF/, ""));
  } catch (error) {
    refuse(`it is not JSON (${messageOf(error)}). Look for a merge conflict, or save it again from Jupyter`);
  }
  if (typeof notebook?.nbformat !== "number") refuse("it names no nbformat version. Check that this is the right file");
  if (notebook.nbformat !== 4) refuse(`it is in format ${notebook.nbformat}, not 4. Save it again from Jupyter`);
  if (!Array.isArray(notebook.cells)) refuse("it has no list of cells. Save it again from Jupyter");
  const broken = notebook.cells.findIndex((cell) => !isCell(cell));
  if (broken >= 0) refuse(`cell ${broken + 1} is not a code, markdown or raw cell with text. Mend or remove it`);

  const language = notebook.metadata?.kernelspec?.language ?? notebook.metadata?.language_info?.name;
  if (typeof language === "string" && !/^(?:javascript|typescript|js|ts|)$/i.test(language)) {
    refuse(`its language is ${JSON.stringify(language)}. Choose a JavaScript or TypeScript kernel for it`);
  }
  return notebook as Notebook;
}

/** With Jupyter's own indentation, so that saving it there changes few lines. */
export function stringifyNotebook(notebook: Notebook): string {
  return `${JSON.stringify(notebook, null, 1)}\n`;
}

export function textOf({ source }: NotebookCell): string {
  return typeof source === "string" ? source : source.join("");
}

export function toLines(text: string): string[] {
  return text === "" ? [] : text.split(/(?<=\n)/);
}

function isCell(cell: NotebookCell | null): boolean {
  const hasText = [cell?.source].flat().every((line) => typeof line === "string");
  return hasText && ["code", "markdown", "raw"].includes(cell?.cell_type ?? "");
}

function refuse(why: string): never {
  throw new EsgError("bad-notebook", `The notebook cannot be read: ${why}.`);
}

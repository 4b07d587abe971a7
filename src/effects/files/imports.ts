/** Answers imports of the files that the program writes. The disk may hold an earlier or later version of those. */
import { sep } from "node:path";
import type { Call } from "../../core/calls.ts";
import { EsgError } from "../../core/errors.ts";
import type { FileSystemView } from "./view.ts";

const RELATIVE = /^\.\.?\//;

/** Undefined where the disk has the answer. */
export async function answerImport(view: FileSystemView, { kind, payload }: Call): Promise<string | undefined> {
  const { files } = view;
  const given = kind === "module-load" ? payload : specifierIn(payload);
  if (!given || !RELATIVE.test(given) || given.includes("node_modules") || given.length > 4096) return undefined;
  const place = view.find(given, true);
  const { path, node } = place;
  if (!files.access.canRead(path)) return undefined;
  // Data is input, whereas a change to a module's code is an edit.
  if (kind === "module-load" && path.endsWith(".json")) view.noteInput(place, "content");
  if (!view.changes.has(path) && !view.historyOf(path)?.layers.length) return undefined;
  if (node.type === "directory") return undefined;
  view.observed.add(path);
  const name = files.nameOf(path).replaceAll(sep, "/");
  const id = name.startsWith("../") ? name : `./${name}`;
  if (node.type !== "file") {
    const message = `Cannot find the module "${id}" at this point of the program.`;
    return JSON.stringify({ error: { code: "module-not-found", message } });
  }
  if (kind !== "module-load") return JSON.stringify({ id });
  const { convertFile } = await import("../../modules/convert.ts");
  try {
    const text = new TextDecoder().decode(await files.contents.bytesOf(node.content));
    return JSON.stringify({ code: await convertFile(id, text), name });
  } catch (error) {
    if (!(error instanceof EsgError)) throw error;
    return JSON.stringify({ error: { code: error.code, message: error.message } });
  }
}

/** A relative specifier, as a path from the root. */
function specifierIn(payload: string): string | undefined {
  try {
    const { specifier, from = "./" } = JSON.parse(payload) as { specifier: string; from?: string };
    if (!RELATIVE.test(specifier) || !RELATIVE.test(from)) return undefined;
    return `${from.slice(0, from.lastIndexOf("/"))}/${specifier}`;
  } catch {
    return undefined;
  }
}

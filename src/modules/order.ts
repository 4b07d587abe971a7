/** Where files import each other in a cycle, the order in which they run depends on where it is entered. Splitting can change that. */
import type { Metafile, OutputFile } from "esbuild";
import { onlyDeclares } from "./inert.ts";

export interface Built {
  outputFiles: OutputFile[];
  metafile: Metafile;
}

type ImportLister = (file: string) => string[];

/**
 * Whether each file runs before or after those that it imports just as it would in Node, wherever that can matter.
 * `entries` are paths in the package, and `read` gives the text at such a path.
 */
export async function keepsOrder(
  { metafile: { inputs }, outputFiles }: Built,
  entries: readonly string[],
  read: (file: string) => string,
): Promise<boolean> {
  const importsOf: ImportLister = (file) =>
    (inputs[file]?.imports ?? []).flatMap(({ path, kind, external }) =>
      kind === "import-statement" && !external ? path : [],
    );
  const inNode = findNodeOrder(entries, importsOf);
  const isBefore = (order: Map<string, number>, a: string, b: string): boolean =>
    Number(order.get(a)) < Number(order.get(b));

  const reordered = new Set<string>();
  for (const inChunk of outputFiles.map(({ text }) => findEnds(text))) {
    for (const file of inChunk.keys().filter((each) => inNode.has(each))) {
      const isSwapped = (other: string): boolean =>
        inChunk.has(other) && isBefore(inChunk, file, other) !== isBefore(inNode, file, other);
      if (reordered.has(file) || !importsOf(file).some(isSwapped)) continue;
      // Outside a cycle esbuild keeps the order, and only a file without statements can seem to be out of it.
      for (const member of findCycle(file, importsOf)) reordered.add(member);
    }
  }
  for (const file of reordered) if (!(await onlyDeclares(read(file)))) return false;
  return true;
}

function findNodeOrder(entries: readonly string[], importsOf: ImportLister): Map<string, number> {
  const seen = new Set<string>();
  const order = new Map<string, number>();
  const visit = (file: string): void => {
    if (seen.has(file)) return;
    seen.add(file);
    for (const imported of importsOf(file)) visit(imported);
    order.set(file, order.size);
  };
  for (const entry of entries) visit(entry);
  return order;
}

/**
 * Where the last piece of each file starts in a chunk, by the comment that esbuild puts there. That piece holds the file's
 * statements. The metafile lists files by their first piece, which may be a namespace or an import that was moved up.
 */
function findEnds(chunk: string): Map<string, number> {
  return new Map(chunk.matchAll(/^\/\/ (.+)$/gm).map((match) => [match[1] as string, match.index]));
}

/** The files that `file` imports and that import it, directly or not. */
function findCycle(file: string, importsOf: ImportLister): string[] {
  const reachedFrom = (start: string): Set<string> => {
    const reached = new Set(importsOf(start));
    for (const each of reached) for (const imported of importsOf(each)) reached.add(imported);
    return reached;
  };
  const reached = reachedFrom(file);
  return reached.has(file) ? [...reached].filter((other) => reachedFrom(other).has(file)) : [];
}

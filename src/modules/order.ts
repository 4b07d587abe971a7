/** Where files import each other in a cycle, the order in which they run depends on where it is entered. Splitting can change that. */
import type { Metafile } from "esbuild";

/** Whether each file runs before or after those that it imports just as it would in Node. `entries` are paths in the package. */
export function keepsOrder({ inputs, outputs }: Metafile, entries: readonly string[]): boolean {
  const importsOf = (file: string): string[] =>
    (inputs[file]?.imports ?? []).flatMap(({ path, kind, external }) =>
      kind === "import-statement" && !external ? path : [],
    );
  const seen = new Set<string>();
  const inNode = new Map<string, number>();
  const visit = (file: string): void => {
    if (seen.has(file)) return;
    seen.add(file);
    for (const imported of importsOf(file)) visit(imported);
    inNode.set(file, inNode.size);
  };
  for (const entry of entries) visit(entry);

  return Object.values(outputs).every((output) => {
    const files = Object.keys(output.inputs).filter((file) => inNode.has(file) && output.inputs[file]?.bytesInOutput);
    const inChunk = new Map(files.map((file, at) => [file, at]));
    const isBefore = (order: Map<string, number>, a: string, b: string): boolean =>
      Number(order.get(a)) < Number(order.get(b));
    return files.every((file) =>
      importsOf(file).every(
        (other) => !inChunk.has(other) || isBefore(inChunk, file, other) === isBefore(inNode, file, other),
      ),
    );
  });
}

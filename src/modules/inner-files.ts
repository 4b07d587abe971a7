/**
 * Lets the inner files of a large package be imported by name, without being loaded a second time. Making each an entry
 * point would slow every use of the package. Instead an entry point gets one hidden function that hands out the exports of
 * the files bundled into it, and such a file's module only calls that.
 */
import type { Metafile } from "esbuild";
import { ES_MODULE } from "../core/calls.ts";

/** Stands for `module.exports` while the entry point is still an ES module. */
const OWN_EXPORTS = "$esgOwnExports";
/** A symbol, so that a module which passes on all exports does not copy it. */
const HAND_OUT = 'Symbol.for("esg:inner-file")';

/** The files that each entry point is the first to import, directly or not. All are paths in the package. */
export function findInnerFiles({ inputs, outputs }: Metafile): Map<string, string[]> {
  const entries = Object.values(outputs).flatMap(({ entryPoint }) => entryPoint ?? []);
  const claimed = new Set(entries);
  const inner = new Map<string, string[]>();
  for (const entry of entries) {
    const reached = new Set([entry]);
    for (const file of reached) {
      for (const { path, kind, external } of inputs[file]?.imports ?? [])
        if (kind === "import-statement" && !external) reached.add(path);
    }
    inner.set(entry, [...reached.difference(claimed)]);
    for (const file of reached) claimed.add(file);
  }
  return inner;
}

/** What to add to an entry point's text. A file without `names` has exports that only its whole namespace can give. */
export function handOutText(files: readonly { specifier: string; names: readonly string[] | undefined }[]): string {
  const imports = files.map(({ specifier }, at) => `import * as $esgFile${at} from ${JSON.stringify(specifier)};`);
  const cases = files.map(({ names }, at) => {
    const getters = names?.map((name) => JSON.stringify(name)).map((key) => `[${key}, () => $esgFile${at}[${key}]]`);
    const all = `Object.keys($esgFile${at}).map((key) => [key, () => $esgFile${at}[key]])`;
    return `case ${at}: return ${getters ? `[${getters}]` : all};`;
  });
  const handOut = `(index) => { switch (index) { ${cases.join("\n")} } }`;
  return `\n;${imports.join("\n")}\nObject.defineProperty(${OWN_EXPORTS}, ${HAND_OUT}, { value: ${handOut} });`;
}

export const withOwnExports = (commonJs: string): string => commonJs.replaceAll(OWN_EXPORTS, "module.exports");

/** The body of the file that `entry` hands out under `index`. */
export function innerFileBody(entry: string, index: number): string {
  const quoted = JSON.stringify(entry);
  return `${ES_MODULE}return function* (link, require) {
if (link([${quoted}])) yield;
for (const [key, get] of require(${quoted})[${HAND_OUT}](${index}))
  Object.defineProperty(exports, key, { get, enumerable: true });
};`;
}

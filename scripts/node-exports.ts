/**
 * Prints, as JSON, what each of Node's built-in modules exports. It runs as a process of its own, since loading some of
 * them patches others or prints a warning.
 */
import { builtinModules, createRequire } from "node:module";
import type { ExportShape } from "../src/executor/stdlib/unavailable.ts";

export type NodeExports = Record<string, { isCallable: boolean; shapes: Record<string, ExportShape> }>;

/** These would tell of the machine that built esg, or are large. */
const LEFT_OUT = /^(?:_|globalAgent$|globalPaths$|rootCertificates$|builtinModules$|default$)/;

function shapesOf(exports: object, depth: number): Record<string, ExportShape> {
  const entries = Object.entries(exports).flatMap(([name, value]): [string, ExportShape][] => {
    if (LEFT_OUT.test(name) || value === undefined || value === null || typeof value === "symbol") return [];
    if (typeof value === "function") return [[name, null]];
    if (typeof value !== "object") return [[name, value === Number.POSITIVE_INFINITY ? Number.MAX_VALUE : value]];
    if (Array.isArray(value)) return [[name, value]];
    return depth > 0 ? [[name, shapesOf(value, depth - 1)]] : [];
  });
  return Object.fromEntries(entries);
}

const load = createRequire(import.meta.url);
const all: NodeExports = {};
for (const specifier of builtinModules) {
  const name = specifier.replace(/^node:/, "");
  if (name === "process") continue;
  const exports = load(specifier);
  all[name] = { isCallable: typeof exports === "function", shapes: shapesOf(exports, 2) };
}
process.stdout.write(JSON.stringify(all));

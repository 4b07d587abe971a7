import { analyze } from "./analyze.ts";

export { type Analysis, analyze, type NameUsage } from "./analyze.ts";
export { inferEdges, inferNamedEdges, type NamedEdge, type StepSources } from "./edges.ts";

/** The names that the code reads and does not declare. Built-in globals and local names are left out. */
export function getReads(source: string): Set<string> {
  return new Set(analyze(source).reads);
}

/** The top-level names that the code visibly declares, assigns or mutates. */
export function getWrites(source: string): Set<string> {
  return new Set(analyze(source).writes);
}

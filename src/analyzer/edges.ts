import { analyze, type NameUsage } from "./analyze.ts";
import { isBuiltIn } from "./built-ins.ts";

/** Runs from the writer to the reader. */
export interface NamedEdge {
  from: string;
  to: string;
  names: string[];
}

export type StepSources = Iterable<readonly [id: string, source: string] | { id: string; source: string }>;

/** Joins each read to the nearest earlier writer. Names are bound late, so a call reads what its function reads. */
export function inferNamedEdges(steps: StepSources): NamedEdge[] {
  const edges: NamedEdge[] = [];
  const writers = new Map<string, { id: string; position: number }>();
  const functions = new Map<string, NameUsage[]>();
  const addFunctions = (name: string, usages: readonly NameUsage[]): void => {
    functions.set(name, [...new Set([...(functions.get(name) ?? []), ...usages])]);
  };
  let position = 0;
  for (const step of steps) {
    const [id, source] = "id" in step ? [step.id, step.source] : step;
    const analysis = analyze(source);
    const reads = new Set(analysis.inputs);
    const writes = new Set([...analysis.writes, ...analysis.topLevel.writes]);
    const called = new Set(analysis.topLevel.calls);
    for (const name of called) {
      const own = analysis.functions.get(name);
      const earlier = analysis.inputs.has(name) || !analysis.binds.has(name) ? (functions.get(name) ?? []) : [];
      for (const usage of own ? [...earlier, own] : earlier) {
        for (const read of usage.reads) if (!analysis.binds.has(read)) reads.add(read);
        for (const written of usage.writes) writes.add(written);
        for (const callee of usage.calls) called.add(callee);
      }
    }

    const byWriter = Map.groupBy(reads, (name) => writers.get(name));
    const found = [...byWriter].flatMap(([writer, names]) => (writer ? [{ writer, names }] : []));
    found.sort((a, b) => a.writer.position - b.writer.position);
    for (const { writer, names } of found) edges.push({ from: writer.id, to: id, names });

    const writer = { id, position: position++ };
    for (const name of writes) {
      if (!isBuiltIn(name) || analysis.binds.has(name) || writers.has(name)) writers.set(name, writer);
    }
    for (const name of analysis.binds) functions.delete(name);
    for (const [name, usage] of analysis.functions) addFunctions(name, [usage]);
    for (const [alias, original] of analysis.aliases) addFunctions(alias, functions.get(original) ?? []);
  }
  return edges;
}

/** `[from, to]` for each step that reads a name and the nearest earlier step that writes it. */
export function inferEdges(steps: StepSources): [from: string, to: string][] {
  return inferNamedEdges(steps).map(({ from, to }) => [from, to]);
}

/** Finds the steps that a variable's value comes from. */
import { resolve } from "node:path";
import { analyze } from "../../analyzer/analyze.ts";
import { EsgError } from "../../core/errors.ts";
import { ACCESSOR, flagsOf } from "../../core/state.ts";
import type { FileRequest } from "../../effects/files/request.ts";
import { contains } from "../../effects/grants.ts";
import type { CodeEvaluator, StoreAccess } from "../../engine/interfaces.ts";
import type { StepRecord } from "../../esg/record.ts";
import type { Trace } from "../../esg/trace.ts";
import { unknownTarget } from "./explain.ts";
import { recordedAnswers } from "./recorded.ts";
import { type ScriptStep, toScript } from "./script.ts";

export interface Slice {
  name: string;
  /** In program order. */
  steps: string[];
  /** JavaScript that prints the value, for Node to run in the program's folder. */
  script: string;
  /** What the script does to the outside, and why its value may differ. */
  warnings: string[];
}

const CHANGES_FILES = /^(write|unlink|rmdir|mkdir|rm|rename|copy)$/;

export async function slice(
  engine: CodeEvaluator & StoreAccess<"readBlobs">,
  name: string,
  { signal }: { signal?: AbortSignal } = {},
): Promise<Slice> {
  await engine.catchUp({ signal });
  const trace = await engine.trace();
  const variables = trace.variables();
  const variable = variables.find((each) => each.name === name);
  if (!variable)
    throw unknownTarget(
      name,
      trace,
      variables.map((each) => each.name),
      "variable",
    );
  if (variable.blockedBy) {
    throw new EsgError(
      "blocked",
      `${name} is blocked by step "${variable.blockedBy}", which failed. Mend that step first.`,
    );
  }
  const needed = findNeeded(trace, name, engine.options.root ?? ".");
  const chosen = trace.steps.filter(({ id }) => needed.has(id));
  const unsure = chosen.find(({ state }) => state !== "fresh");
  if (unsure)
    throw new EsgError(
      "no-result",
      `${name} needs step "${unsure.id}", which has no current result. Run the program first.`,
    );

  const steps: ScriptStep[] = [];
  const warnings: string[] = [];
  const mentionsCrypto = chosen.some(({ source }) => /\bcrypto\b|uuid|nanoid/.test(source));
  for (const { id, source, binds } of chosen) {
    const record = trace.recordOf(id) as StepRecord;
    const reads = record.reads.map(([read]) => read);
    const live = record.names.flatMap(([key, binding]) =>
      binding && flagsOf(binding) === ACCESSOR && !key.startsWith(".") ? key : [],
    );
    steps.push({ id, source, binds, reads, live, recorded: await recordedAnswers(record.tape, engine.store) });
    const written = new Set(fileRequests(record).flatMap(changedPaths));
    if (written.size > 0) warnings.push(`Step ${id} changes ${[...written].join(", ")}, and so does the script.`);
    if (record.tape?.draws?.length && mentionsCrypto) {
      warnings.push(
        `Step ${id} draws random numbers. Those of Math.random are recorded, but the script draws those of crypto anew.`,
      );
    }
  }
  const properties = variables.filter(({ kind }) => kind === "var").map((each) => each.name);
  const script = toScript(name, steps, new Set(properties), warnings);
  return { name, steps: steps.map(({ id }) => id), script, warnings };
}

/** The graph knows of names, packages and built-ins. Files, and the names that a function will read when called, are added here. */
function findNeeded(trace: Trace, name: string, root: string): Set<string> {
  const variables = new Map(trace.variables().map((variable) => [variable.name, variable]));
  const positions = new Map(trace.steps.map(({ id }, at) => [id, at]));
  const succeeded = trace.steps.filter(({ report }) => report?.status === "ok");
  const usable = new Set(succeeded.map(({ id }) => id));
  const parents = Map.groupBy(trace.graph.edges, ({ to }) => to);
  const fileWriters = succeeded.flatMap(({ id }) =>
    fileRequests(trace.recordOf(id))
      .flatMap(changedPaths)
      .map((path) => ({ id, path: resolve(root, path) })),
  );
  const needed = new Set<string>();
  const names = new Set([name]);
  for (const each of names) {
    const { madeBy, changedBy = [] } = variables.get(each) ?? {};
    if (madeBy === undefined) continue;
    for (const id of [madeBy, ...changedBy]) needed.add(id);
    for (const read of analyze(trace.graph.sourceOf(madeBy)).functions.get(each)?.reads ?? []) names.add(read);
  }
  for (const id of needed) {
    const isEarlier = (other: { id: string }): boolean => (positions.get(other.id) ?? 0) < (positions.get(id) ?? 0);
    const record = trace.recordOf(id);
    for (const { from } of parents.get(id) ?? []) if (usable.has(from)) needed.add(from);
    if (record?.reads.some(([, view]) => view === "keys")) {
      for (const other of succeeded) if (isEarlier(other) && other.binds.length > 0) needed.add(other.id);
    }
    const paths = fileRequests(record).flatMap((request) =>
      "to" in request ? [request.path, request.to] : request.path,
    );
    for (const path of new Set(paths.map((each) => resolve(root, each)))) {
      for (const writer of fileWriters) {
        if (isEarlier(writer) && (contains(path, writer.path) || contains(writer.path, path))) needed.add(writer.id);
      }
    }
  }
  return needed;
}

function fileRequests(record: StepRecord | undefined): FileRequest[] {
  return record?.tape?.calls.flatMap(({ basis }) => (basis.type === "file" ? basis.request : [])) ?? [];
}

function changedPaths(request: FileRequest): string[] {
  if (!CHANGES_FILES.test(request.op)) return [];
  return "to" in request ? (request.op === "rename" ? [request.path, request.to] : [request.to]) : [request.path];
}

/**
 * Completes names and properties.
 *
 * Invariant: no step, getter or proxy trap runs for it. Guarded by test/workspace/inspect/complete.test.ts.
 */

import { LAZY_GLOBALS } from "../../core/globals.ts";
import { checkTools } from "../../effects/tools/definition.ts";
import type { CodeEvaluator } from "../../engine/interfaces.ts";
import type { Trace } from "../../esg/trace.ts";
import { findPath } from "./path.ts";

/** Each match replaces the code from `start` to `end`, which count UTF-16 units. */
export interface Completion {
  start: number;
  end: number;
  matches: string[];
}

const MAX_MATCHES = 1_000;
const TIMEOUT_MS = 5_000;
const IDENTIFIER = /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u;
const WORDS = `async await break case catch class const continue default delete else export extends false finally for
  function import instanceof let new null return switch throw true try typeof var while yield
  console require queueMicrotask setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate Intl`;

/** `at` completes in the state just after that step. */
export async function complete(
  engine: CodeEvaluator,
  code: string,
  cursor: number = code.length,
  { at }: { at?: string } = {},
): Promise<Completion> {
  const typed = findPath(code.slice(0, cursor));
  if (!typed) return { start: cursor, end: cursor, matches: [] };
  const { path, prefix, quote } = typed;
  const names =
    path.length === 0 ? await listNames(engine, prefix, at) : await listProperties(engine, path, prefix, at);
  const fitting = [...new Set(names)].filter((name) => name.startsWith(prefix));
  const matches = quote
    ? fitting.filter((name) => !/[\\\p{Cc}]/u.test(name) && !name.includes(quote)).map((name) => `${name}${quote}]`)
    : fitting.filter((name) => IDENTIFIER.test(name));
  return { start: cursor - prefix.length, end: cursor, matches: matches.slice(0, MAX_MATCHES) };
}

/** The program's own names come first, and alone where nothing is typed yet. */
async function listNames(engine: CodeEvaluator, prefix: string, at: string | undefined): Promise<string[]> {
  const own = (await engine.trace()).variables(at).map(({ name }) => name);
  if (prefix === "") return own.sort();
  const { default: globals } = await import("globals");
  return [...own.sort(), ...[...Object.keys({ ...globals.builtin, ...LAZY_GLOBALS }), ...WORDS.split(/\s+/)].sort()];
}

async function listProperties(
  engine: CodeEvaluator,
  path: string[],
  prefix: string,
  at: string | undefined,
): Promise<string[]> {
  const [root = "", ...keys] = path;
  const trace = await engine.trace();
  const variable = trace.variables(at).find(({ name }) => name === root);
  if (!variable && root === "tools") return listTools(engine, keys);
  if (!variable && root === "globalThis") {
    if (keys.length > 0) return listProperties(engine, keys, prefix, at);
    const properties = trace.variables(at).filter(({ kind }) => kind === "var");
    return properties.map(({ name }) => name).sort();
  }
  const stepId = variable?.blockedBy === undefined ? at : findLastReadable(trace, root, at);
  // A peek would first run the steps that are out of date.
  const above = trace.steps.slice(0, stepId === undefined ? undefined : engine.program.indexOf(stepId) + 1);
  if (above.some(({ state }) => state === "stale" || state === "maybe")) return [];

  // A property of the global object may be a getter, like any other.
  const start =
    variable && variable.kind !== "var" ? root : `Reflect.getOwnPropertyDescriptor(globalThis, "${root}")?.value`;
  const source = `(${PROBE})(${start}, ${JSON.stringify(keys)}, ${JSON.stringify(prefix)}, require("esg:host").isProxy)`;
  const { clone } = await engine.peek(source, { at: stepId, clone: true, timeoutMs: TIMEOUT_MS });
  const names = clone?.[0];
  return Array.isArray(names) ? names.filter((name) => typeof name === "string") : [];
}

/** The tools and namespaces directly inside a namespace. */
function listTools(engine: CodeEvaluator, namespace: string[]): string[] {
  const start = namespace.map((key) => `${key}.`).join("");
  const inside = [...checkTools(engine.options.tools).keys()].filter((name) => name.startsWith(start));
  return inside.map((name) => name.slice(start.length).split(".")[0] as string).sort();
}

/** For a name that a failed step blocks: the last step above `upTo` after which it can still be read. */
export function findLastReadable(trace: Trace, name: string, upTo?: string): string | undefined {
  const end = upTo === undefined ? undefined : trace.steps.findIndex(({ id }) => id === upTo);
  const isReadableAfter = (id: string): boolean =>
    trace.variables(id).some((variable) => variable.name === name && variable.blockedBy === undefined);
  // Only a step that did not succeed can block a name, so only the steps just above those are tried.
  const candidates = trace.steps
    .slice(0, end)
    .filter((_, at) => (trace.steps[at + 1]?.report?.status ?? "ok") !== "ok");
  return candidates.findLast(({ id }) => isReadableAfter(id))?.id;
}

/** Runs in the sandbox. Lists own properties, then those of each prototype, and stops at a proxy. */
const PROBE = `(value, keys, prefix, isProxy) => {
  const chainOf = (value) => {
    const chain = [];
    for (let link = value == null ? null : ({}).constructor(value); link && !isProxy(link); link = Reflect.getPrototypeOf(link)) {
      chain.push(link);
    }
    return chain;
  };
  const lookUp = (value, key) => chainOf(value).map((link) => Reflect.getOwnPropertyDescriptor(link, key)).find((found) => found);
  for (const key of keys) value = lookUp(value, key)?.value;
  const found = chainOf(value).map((link) => {
    if (Reflect.getOwnPropertyDescriptor(link, 10000) && (Array.isArray(link) || ArrayBuffer.isView(link) || typeof value === "string")) {
      return ["length"];
    }
    const fits = (key) => typeof key === "string" && key.startsWith(prefix) && (prefix !== "" || !key.startsWith("__"));
    return Reflect.ownKeys(link).filter(fits).slice(0, ${MAX_MATCHES * 20}).sort();
  });
  // What every object inherits would only crowd out the rest.
  const particular = (chainOf(value).indexOf(Reflect.getPrototypeOf({})) > 0 ? found.slice(0, -1) : found).flat();
  return particular.length > 0 ? particular : found.flat();
}`;

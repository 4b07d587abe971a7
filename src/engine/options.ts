import { availableParallelism } from "node:os";
import { CONFINEMENT_LEVELS } from "../core/confinement.ts";
import { EsgError } from "../core/errors.ts";
import type { ExecOptions, Limits, RunOptions, WorkspaceOptions } from "./types.ts";

const LIMITS: Record<keyof Limits, [usual: number, least: number, most: number]> = {
  timeoutMs: [60_000, 1, 2 ** 31 - 1],
  memoryMb: [2_048, 32, 2 ** 20],
  outputChars: [100_000, 2, 100_000_000],
  toolCalls: [10_000, 0, 100_000_000],
  jobs: [Math.min(256, Math.max(8, availableParallelism())), 1, 256],
};
const OPTIONS: Record<keyof WorkspaceOptions, string> = {
  store: "string",
  name: "string",
  root: "string",
  file: "string",
  args: "object",
  tools: "object",
  allow: "object",
  netEffects: "object",
  secrets: "object",
  approve: "function",
  limits: "object",
  requireConfinement: "string",
  waitMs: "number",
};

const RUN_OPTIONS: Record<keyof RunOptions, string> = {
  signal: "object",
  onEvent: "function",
  onAhead: "function",
  force: "boolean",
  again: "boolean",
  approve: "function",
  runId: "string",
  refresh: "boolean",
};
const EXEC_OPTIONS: Record<keyof ExecOptions, string> = { ...RUN_OPTIONS, id: "string", keepFailed: "boolean" };

/**
 * Rejects unknown options. A misspelt one would otherwise be ignored, and the limit or store that it sets would be
 * lost.
 */
function checkKeys(given: object, known: object, what: string): void {
  const unknown = Object.keys(given).find((key) => !Object.hasOwn(known, key));
  if (unknown)
    throw new EsgError("bad-option", `There is no ${what} "${unknown}". They are: ${Object.keys(known).join(", ")}.`);
}

function checkTypes(options: object, types: Record<string, string>): void {
  for (const [key, type] of Object.entries(types)) {
    const value: unknown = Reflect.get(options, key);
    if (value !== undefined && (value === null || typeof value !== type))
      throw new EsgError("bad-option", `The option "${key}" must be of type ${type}.`);
  }
}

/** Returns only the options that users may give. The engine accepts internal ones in the same object. */
function pickOptions<T extends object>(options: T, types: Record<keyof T, string>): T {
  checkTypes(options, types);
  return Object.fromEntries(Object.entries(options).filter(([key]) => Object.hasOwn(types, key))) as T;
}

export const checkRunOptions = (options: RunOptions = {}): RunOptions => pickOptions(options, RUN_OPTIONS);
export const checkExecOptions = (options: ExecOptions = {}): ExecOptions => pickOptions(options, EXEC_OPTIONS);

/** Returns the limits, with their defaults. */
export function checkOptions(options: WorkspaceOptions): Limits {
  if (typeof options !== "object" || options === null)
    throw new EsgError("bad-option", 'The options must be an object, such as { store: "esg.db" }.');
  checkKeys(options, OPTIONS, "option");
  checkTypes(options, OPTIONS);
  const { args = [] } = options;
  if (!Array.isArray(args) || args.some((each) => typeof each !== "string"))
    throw new EsgError("bad-option", 'The option "args" must be a list of strings, such as ["--top", "3"].');
  if (!CONFINEMENT_LEVELS.includes(options.requireConfinement ?? "permissions"))
    throw new EsgError("bad-option", `The option "requireConfinement" must be "${CONFINEMENT_LEVELS.join('" or "')}".`);
  checkKeys(options.limits ?? {}, LIMITS, "limit");
  const limits = Object.entries(LIMITS).map(([key, [usual, least, most]]) => {
    const value = options.limits?.[key as keyof Limits] ?? usual;
    if (Number.isInteger(value) && value >= least && value <= most) return [key, value];
    throw new EsgError(
      "bad-option",
      `The limit ${key} must be a whole number from ${least} to ${most}, not ${String(value)}.`,
    );
  });
  return Object.fromEntries(limits);
}

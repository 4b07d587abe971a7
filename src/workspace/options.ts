import { EsgError } from "../model/errors.ts";
import type { Limits, WorkspaceOptions } from "./types.ts";

const LIMITS: Record<keyof Limits, [usual: number, least: number, most: number]> = {
  timeoutMs: [60_000, 1, 2 ** 31 - 1],
  memoryMb: [2_048, 32, 2 ** 20],
  outputChars: [100_000, 2, 100_000_000],
  toolCalls: [10_000, 0, 100_000_000],
};
const OPTIONS: Record<keyof WorkspaceOptions, string> = {
  store: "string",
  name: "string",
  root: "string",
  tools: "object",
  allow: "object",
  limits: "object",
  waitMs: "number",
};

/** A misspelt option would otherwise be ignored, and a limit or a store with it. */
function checkKeys(given: object, known: object, what: string): void {
  const unknown = Object.keys(given).find((key) => !Object.hasOwn(known, key));
  if (unknown)
    throw new EsgError("bad-option", `There is no ${what} "${unknown}". They are: ${Object.keys(known).join(", ")}.`);
}

/** Returns the limits, with their defaults. */
export function checkOptions(options: WorkspaceOptions): Limits {
  if (typeof options !== "object" || options === null)
    throw new EsgError("bad-option", 'The options must be an object, such as { store: "esg.db" }.');
  checkKeys(options, OPTIONS, "option");
  for (const [key, value] of Object.entries(options)) {
    const type = OPTIONS[key as keyof WorkspaceOptions];
    if (value !== undefined && (value === null || typeof value !== type))
      throw new EsgError("bad-option", `The option "${key}" must be of type ${type}.`);
  }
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

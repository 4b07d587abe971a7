import { EsgError } from "../../core/errors.ts";
import type { FixBounds } from "./types.ts";

export const DEFAULT_BOUNDS: Readonly<FixBounds> = { attempts: 3, timeMs: 600_000, costUsd: 1, promptTokens: 12_000 };

/** The longest delay that `setTimeout` accepts. */
const MOST = 2 ** 31 - 1;

export function resolveBounds(given: Partial<FixBounds> = {}): FixBounds {
  const bounds: FixBounds = { ...DEFAULT_BOUNDS, tokens: undefined };
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(bounds, name)) {
      throw new EsgError("bad-option", `There is no bound "${name}". Use ${Object.keys(bounds).join(", ")}.`);
    }
    if (value === undefined) continue;
    if (typeof value !== "number" || !(value > 0)) {
      throw new EsgError("bad-option", `bounds.${name} must be a number above 0, not ${String(value)}.`);
    }
    bounds[name as keyof FixBounds] = Math.min(name === "costUsd" ? value : Math.ceil(value), MOST);
  }
  return bounds;
}

import type { ConsoleHooks } from "./methods.ts";

export interface ConsoleState {
  depth: number;
  counts: Map<string, number>;
  /** When each timer started. */
  timers: Map<string, number>;
  /** What the program has set in `util.inspect.defaultOptions`. */
  defaults?: object;
}

export function readState(hooks: ConsoleHooks): ConsoleState {
  const { depth = 0, counts, timers, defaults } = JSON.parse(hooks.getState() ?? "{}");
  return { depth, counts: new Map(counts), timers: new Map(timers), defaults };
}

export function changeState<T>(hooks: ConsoleHooks, change: (state: ConsoleState) => T): T {
  const state = readState(hooks);
  const before = serialize(state);
  const result = change(state);
  const after = serialize(state);
  if (after !== before) hooks.setState(after);
  return result;
}

/** Equal states give equal text, so that a step which tidies up after itself makes no other step stale. */
function serialize({ depth, counts, timers, defaults }: ConsoleState): string | undefined {
  if (depth === 0 && counts.size === 0 && timers.size === 0 && !defaults) return undefined;
  const sorted = (map: Map<string, number>): [string, number][] => [...map].sort(([a], [b]) => (a < b ? -1 : 1));
  return JSON.stringify({ depth, counts: sorted(counts), timers: sorted(timers), defaults });
}

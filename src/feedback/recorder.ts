/** Collects what an instrumented step sees. Like the observer, it is sent into the sandbox as text. */
import type { createObserver, Observation } from "./observer.ts";

export interface ObservedValue extends Observation {
  /** Where a top-level name holds it. */
  path?: string;
}

/** Expressions are numbered by the code that instrumented them. */
export interface ProbeRecording {
  /** The name of the error that ended the step. */
  threw?: string;
  /** The last value of each tapped expression, in the order that they were computed. */
  taps: { at: number; value: ObservedValue }[];
  /** Reads of a property that was not there, with the last object that lacked it. `hits` counts the reads that found it. */
  misses: { at: number; hits: number; owner: ObservedValue }[];
}

export function createRecorder({ observe, locate }: ReturnType<typeof createObserver>) {
  const taps = new Map<number, unknown>();
  const misses = new Map<number, unknown>();
  const hits: number[] = [];
  let threw: string | undefined;
  return {
    /** Forgets the values from a statement's earlier runs. */
    enter(expressions: number[]): void {
      for (const at of expressions) taps.delete(at);
    },
    second: (_: unknown, value: unknown): unknown => value,
    tap(at: number, value: unknown): unknown {
      taps.set(at, value);
      return value;
    },
    read(at: number, key: string, owner: unknown): unknown {
      if (owner === undefined || owner === null) return owner;
      if (key in Object(owner)) hits[at] = (hits[at] ?? 0) + 1;
      else misses.set(at, owner);
      return owner;
    },
    /** Stands in for `console.assert`, which would fail the probe itself. */
    assert(holds: unknown): void {
      if (!holds) throw new Error("Assertion failed");
    },
    caught(error: unknown): void {
      threw = String((error as Error | undefined)?.name);
    },
    report(names: [string, () => unknown][]): ProbeRecording {
      const named = names.flatMap(([name, read]): [string, unknown][] => {
        try {
          return [[name, read()]];
        } catch {
          return [];
        }
      });
      const values = [...taps.values(), ...misses.values()];
      const seen = locate(values, named).map((path, at): ObservedValue => ({ ...observe(values[at]), path }));
      return {
        threw,
        taps: Array.from(taps.keys(), (at, index) => ({ at, value: seen[index] as ObservedValue })),
        misses: Array.from(misses.keys(), (at, index) => ({
          at,
          hits: hits[at] ?? 0,
          owner: seen[taps.size + index] as ObservedValue,
        })),
      };
    },
  };
}

/** A request from step code to the outside. Both the payload and the answer are text; errors are answers too. */
export interface Call {
  /** "tool" and "fetch" are awaited by the step; the other kinds are answered while it waits. */
  readonly kind: string;
  readonly payload: string;
}

/** Clock readings in order, run-length encoded: `[epochMs, times, epochMs, times, …]`. */
export type ClockReadings = readonly number[];

/** The end of a list of readings, from position `at`. The list only grows: in length, or in its last count. */
export interface ClockNews {
  readonly at: number;
  readonly runs: ClockReadings;
}

/** `crypto` bytes in order, as stretches of the streams that secret seeds give. */
export type Draws = readonly (readonly [seed: string, offset: number, count: number])[];

export interface Clocks {
  /** What `Date` was told. */
  readonly clock: ClockReadings;
  /** What `performance.now`, `hrtime` and `console.time` were told. */
  readonly stopwatch: ClockReadings;
}

/** What an execution took from the clocks and the random sources, or is to be given before it takes new values. */
export interface Readings extends Clocks {
  /** The seed of `Math.random`: 32 secret bytes in hex. */
  readonly seed?: string;
  readonly draws: Draws;
}

export interface RandomUse {
  readonly usedSeed: boolean;
  /** How many `crypto` bytes. */
  readonly drawn: number;
}

export const NO_READINGS: Readings = { clock: [], stopwatch: [], draws: [] };
export const NOTHING_USED: Clocks & RandomUse = { clock: [], stopwatch: [], usedSeed: false, drawn: 0 };

/** The answer to `{ kind: "module-resolve", payload: JSON.stringify({ specifier, from?, required? }) }`, as JSON. `from` is a module id. */
export type ResolveAnswer = { id: string } | { error: ModuleError };

/**
 * The answer to `{ kind: "module-load", payload: id }`, as JSON.
 * `code` is a CommonJS body over `module`, `exports` and `require`; `name` labels its stack frames.
 */
export type LoadAnswer = { code: string; name: string } | { error: ModuleError };

/**
 * Starts the body of an ES module. It returns a generator function, or an async one if the module awaits, of `link` and of a
 * `require` that gives namespaces. That function sets up its exports, gives `link` its specifiers, and waits if it gets a promise.
 */
export const ES_MODULE = '"use strict";"es-module";';

export interface ModuleError {
  code: string;
  message: string;
}

/** A request from step code to the outside. Both the payload and the answer are text; errors are answers too. */
export interface Call {
  /** "tool" and "fetch" are awaited by the step; the other kinds are answered while it waits. */
  readonly kind: string;
  readonly payload: string;
}

/** Clock readings in order, run-length encoded: `[epochMs, times, epochMs, times, …]`. */
export type ClockReadings = readonly number[];

/** The answer to `{ kind: "module-resolve", payload: JSON.stringify({ specifier, from? }) }`, as JSON. `from` is a module id. */
export type ResolveAnswer = { id: string } | { error: ModuleError };

/**
 * The answer to `{ kind: "module-load", payload: id }`, as JSON.
 * `code` is a CommonJS body over `module`, `exports` and `require`; `name` labels its stack frames.
 */
export type LoadAnswer = { code: string; name: string } | { error: ModuleError };

export interface ModuleError {
  code: string;
  message: string;
}

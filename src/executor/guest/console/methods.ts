/** What the kernel needs in order to offer `console` without loading the formatter. */
import type { OutputStream } from "../../../core/output.ts";

export const CONSOLE_METHODS = [
  "log",
  "info",
  "debug",
  "warn",
  "error",
  "dir",
  "time",
  "timeEnd",
  "timeLog",
  "trace",
  "assert",
  "clear",
  "count",
  "countReset",
  "group",
  "groupCollapsed",
  "groupEnd",
  "table",
  "dirxml",
  "profile",
  "profileEnd",
  "timeStamp",
] as const;

export type ConsoleMethod = (typeof CONSOLE_METHODS)[number];

export const streamOf = (method: string): OutputStream =>
  /^(?:warn|error|trace|assert)$/.test(method) ? "stderr" : "stdout";

export interface ConsoleHooks {
  /** Takes whole lines, each with its newline. */
  write(text: string, stream: OutputStream): void;
  /** Reserves a place in the output, which is filled from a microtask. */
  writeLater(stream: OutputStream): (text: string) => void;
  /** In milliseconds. */
  now(): number;
  /** The caller's stack. Only its "at" lines are used. */
  stack(): string;
  /** Counts, timers and group depth as JSON, kept across steps. */
  getState(): string | undefined;
  /** Called only when the state changes, and with `undefined` when nothing is left in it. */
  setState(state: string | undefined): void;
  /** Called for a false `console.assert`, after its message has been written. */
  failAssertion(message: string): void;
  /** The native `then` of the step's realm, where its promises no longer have it. */
  nativeThen?(): unknown;
  /** A printed promise has been rejected, which V8 now takes for handled. */
  rejected?(promise: object, reason: unknown, wasPending: boolean): void;
  proxyDetails(value: object): [target: object, handler: object] | undefined;
  /** A WeakSet's members, or a WeakMap's keys and values in turn, in one flat list. */
  weakEntries(value: object): unknown[] | undefined;
  /**
   * What a Map or Set iterator has left to give; with `pairs`, keys and values in turn, in one flat list.
   * JavaScript cannot see that without using the iterator up, so without this hook the items show as unknown.
   */
  iteratorEntries?(value: object): [entries: unknown[], pairs: boolean] | undefined;
}

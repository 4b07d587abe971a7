/** Joins `console` to the running step. The formatter is large, so it loads only when plain text will not do. */

import type { OutputStream } from "../../../core/output.ts";
import { isObject, listOf, realm, stepError } from "../bridge.ts";
import type { createConsole, StepConsole } from "../console/index.ts";
import { type ConsoleHooks, streamOf } from "../console/methods.ts";
import { facts } from "../heap/facts.ts";
import { heap } from "../heap/segments.ts";
import { current } from "./execution.ts";
import { readHidden, writeHidden } from "./names.ts";
import { preview } from "./preview.ts";
import { noteShown } from "./unseen-reads.ts";

declare function $esg_console(): { createConsole: typeof createConsole };

const STATE = "@console";
let formatter: StepConsole | undefined;

export function write(text: string, stream: OutputStream, isBytes = false): void {
  current.noteWork();
  if (!current.halt && !current.failure) current.output.write({ text, stream, isBytes });
}

const hooks: ConsoleHooks = {
  write,
  writeLater: (stream) => current.output.reserve(stream),
  now: () => current.stopwatch.read(),
  stack: () => new realm.native.Error().stack ?? "",
  getState: () => readHidden(STATE) as string | undefined,
  setState: (state) => writeHidden(STATE, state),
  failAssertion(message) {
    const error = stepError("Error", message, "ERR_ASSERTION");
    Reflect.defineProperty(error, "name", { value: "AssertionError", writable: true, configurable: true });
    // Not thrown: a `catch` must not hide a failed check.
    current.failure ??= { error };
  },
  nativeThen: () => realm.originals.promiseThen,
  rejected(promise, reason, wasPending) {
    // An earlier step that kept a rejected promise has handled it, though a restored one does not show that.
    if (wasPending || heap.numberOf(promise) === undefined) current.printedRejections.set(promise, reason);
  },
  proxyDetails: (value) =>
    facts.get(value)?.kind === "proxy" ? (facts.get(value)?.inner as [object, object]) : undefined,
  weakEntries(value) {
    const entries = [...(facts.get(value)?.entries ?? [])];
    return Object.prototype.toString.call(value) === "[object WeakSet]" ? entries.map(([key]) => key) : entries.flat();
  },
};

/** The formatter's own errors belong to the kernel's realm, which step code is not to hold. */
function format<T>(use: (formatter: StepConsole) => T): T {
  formatter ??= $esg_console().createConsole(hooks);
  try {
    return use(formatter);
  } catch (error) {
    throw error instanceof Error
      ? stepError(error instanceof RangeError ? "RangeError" : "TypeError", error.message)
      : error;
  }
}

const isPlain = (value: unknown, index: number, all: unknown[]): boolean =>
  typeof value === "string" ? index > 0 || all.length === 1 || !value.includes("%") : !isObject(value);

export function callConsole(method: string, given: ArrayLike<unknown>): void {
  const args = listOf(given);
  if (/^(?:log|info|warn|error)$/.test(method) && args.every(isPlain) && hooks.getState() === undefined) {
    write(
      `${args.map((value) => (typeof value === "string" ? value : typeof value === "bigint" ? `${value}n` : preview(value))).join(" ")}\n`,
      streamOf(method),
    );
  } else if (method !== "assert" || !args[0]) {
    noteShown(args);
    format((formatter) => formatter.call(method, args));
  }
}

export const isProxy = (value: unknown): boolean => facts.get(value as object)?.kind === "proxy";
export const inspect = (value: unknown, options?: object): string =>
  format((formatter) => formatter.inspect(value, options));
export const formatValues = (values: ArrayLike<unknown>, options?: object): string =>
  format((formatter) => formatter.format(listOf(values), options));
export const inspectDefaults = (changes: object): string => format((formatter) => formatter.changeDefaults(changes));

/** As Node's REPL shows it. A value that cannot be shown does not fail its step. */
export function showValue(value: unknown): Promise<string> {
  if (typeof value === "number" || typeof value === "boolean" || value === null) return Promise.resolve(preview(value));
  noteShown([value]);
  return new Promise<string>((resolve) =>
    format((formatter) => formatter.inspectLater(value, resolve, { showProxy: true })),
  ).catch(() => preview(value));
}

/** The `events` package, with the functions that Node has gained since. */
import Emitter from "events/events.js";
import { invalidType } from "./native.ts";

type Listener = (...args: never[]) => void;
type Source = Emitter | EventTarget;
type EventName = string | symbol;

export const errorMonitor: symbol = Symbol("events.errorMonitor");
export const captureRejectionSymbol: symbol = Symbol.for("nodejs.rejection");

const CAPTURES = Symbol("captures");

function setCapturing(emitter: object, value: unknown): void {
  if (typeof value !== "boolean") throw invalidType("options.captureRejections", "of type boolean", value);
  Object.defineProperty(emitter, CAPTURES, { value, writable: true, configurable: true });
}

/** The package's own constructor takes no options. This one has its prototype and its static members. */
function EventEmitter(this: Emitter, options?: { captureRejections?: boolean }): void {
  Reflect.apply(Emitter, this, []);
  const captures = options?.captureRejections || EventEmitter.captureRejections;
  if (captures) setCapturing(this, captures);
}
EventEmitter.captureRejections = false;
EventEmitter.prototype = Object.defineProperty(Emitter.prototype, "constructor", { value: EventEmitter });
for (const key of Object.keys(Emitter))
  Object.defineProperty(EventEmitter, key, Object.getOwnPropertyDescriptor(Emitter, key) as PropertyDescriptor);
EventEmitter.EventEmitter = EventEmitter;

function reportRejection(emitter: Emitter, error: unknown, name: EventName, args: unknown[]): void {
  const handle = Reflect.get(emitter, captureRejectionSymbol);
  if (typeof handle === "function") {
    handle.call(emitter, error, name, ...args);
    return;
  }
  // Otherwise a listener for "error" that rejects would be called for ever.
  setCapturing(emitter, false);
  try {
    emitter.emit("error", error);
  } finally {
    setCapturing(emitter, true);
  }
}

const { emit, rawListeners } = Emitter.prototype;
Emitter.prototype.emit = function (this: Emitter, name: EventName, ...args: unknown[]): boolean {
  if (name === "error") emit.call(this, errorMonitor, ...args);
  const listeners = Reflect.get(this, CAPTURES) ? rawListeners.call(this, name) : [];
  if (listeners.length === 0) return emit.call(this, name, ...args);
  for (const listener of listeners) {
    const result = Reflect.apply(listener, this, args) as PromiseLike<unknown> | undefined;
    if (typeof result?.then !== "function") continue;
    result.then(undefined, (error) => require("node:process").nextTick(reportRejection, this, error, name, args));
  }
  return true;
};

const isEmitter = (source: Source): source is Emitter => typeof (source as Emitter).on === "function";

/** Listens for each event, and for errors and an abort. Returns what stops all of that. */
function listen(
  source: Source,
  listeners: Map<EventName, Listener>,
  signal: AbortSignal | undefined,
  fail: (error: unknown) => void,
): () => void {
  const abortError = (): Error =>
    Object.assign(new Error("The operation was aborted", { cause: signal?.reason }), {
      code: "ABORT_ERR",
      name: "AbortError",
    });
  if (signal?.aborted) throw abortError();
  const abort = (): void => fail(abortError());
  if (isEmitter(source) && !listeners.has("error")) listeners.set("error", fail);
  const forEach = (ofEmitter: string, ofTarget: string): void => {
    for (const [name, listener] of listeners)
      Reflect.get(source, isEmitter(source) ? ofEmitter : ofTarget).call(source, name, listener);
  };
  forEach("on", "addEventListener");
  signal?.addEventListener("abort", abort);
  return (): void => {
    forEach("removeListener", "removeEventListener");
    signal?.removeEventListener("abort", abort);
  };
}

export async function once(source: Source, name: EventName, options?: { signal?: AbortSignal }): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    const settle =
      <T>(tell: (outcome: T) => void) =>
      (outcome: T): void => {
        stop();
        tell(outcome);
      };
    const heard = (...args: unknown[]): void => settle(resolve)(args);
    const stop = listen(source, new Map([[name, heard]]), options?.signal, settle(reject));
  });
}

export function on(source: Source, name: EventName, options?: { signal?: AbortSignal; close?: string[] }): object {
  const heard: unknown[][] = [];
  const waiting: PromiseWithResolvers<IteratorResult<unknown>>[] = [];
  let failure: { error: unknown } | undefined;
  let isOver = false;
  const flush = (): void => {
    while (waiting.length > 0 && (heard.length > 0 || isOver)) {
      const next = waiting.shift();
      if (heard.length > 0) next?.resolve({ value: heard.shift(), done: false });
      else if (failure) next?.reject(failure.error);
      else next?.resolve({ value: undefined, done: true });
    }
  };
  const end = (): void => {
    isOver = true;
    stop();
    flush();
  };
  const listeners = new Map<EventName, Listener>(options?.close?.map((closing) => [closing, end]));
  listeners.set(name, (...args: unknown[]): void => {
    heard.push(args);
    flush();
  });
  const stop = listen(source, listeners, options?.signal, (error) => {
    failure = { error };
    end();
  });
  return {
    next(): Promise<unknown> {
      const next = Promise.withResolvers<IteratorResult<unknown>>();
      waiting.push(next);
      flush();
      return next.promise;
    },
    async return(): Promise<object> {
      end();
      return { value: undefined, done: true };
    },
    [Symbol.asyncIterator](): object {
      return this;
    },
  };
}

export function addAbortListener(signal: AbortSignal, listener: () => void): Disposable {
  if (signal.aborted) queueMicrotask(listener);
  else signal.addEventListener("abort", listener, { once: true });
  return { [Symbol.dispose]: (): void => signal.removeEventListener("abort", listener) };
}

/** An `EventTarget` has no limit here, as it never warns. */
export function setMaxListeners(count: number, ...sources: Source[]): void {
  if (sources.length === 0) Emitter.defaultMaxListeners = count;
  for (const source of sources) if (isEmitter(source)) source.setMaxListeners(count);
}

export function getEventListeners(source: Source, name: EventName): unknown[] {
  if (isEmitter(source)) return source.listeners(name);
  throw invalidType("emitter", "an EventEmitter: in the sandbox an EventTarget does not show its listeners", source);
}

export function getMaxListeners(source: Source): number {
  return isEmitter(source) ? source.getMaxListeners() : 0;
}

export default EventEmitter;

/**
 * What `AsyncLocalStorage` is built on: a value that follows the code through awaits, callbacks and timers.
 *
 * V8 keeps such a value only for its embedder, so here each job sets it as it starts. Before an `await`, a reaction that
 * does so is put just ahead of the function's own, which changes no order. Guarded by test/executor/stdlib/builtins.test.ts.
 */
import type { AsyncContextApi } from "../host-api.ts";
import type { AnyFunction } from "../realm-api.ts";
import { noteHandled } from "./handled.ts";
import { apply, native, promiseThen } from "./natives.ts";
import { written } from "./writes.ts";

const { Promise: NativePromise, TypeError: NativeTypeError } = native;
const promiseResolve: AnyFunction = NativePromise.resolve;
const { asyncIterator, iterator } = Symbol;
const settled = NativePromise.resolve();

/**
 * Stored with the built-ins, so later steps have it before their first `await`. It is off until the program makes a
 * storage. `top` is what `enterWith` has left at the top level.
 */
export const storedContext: { isOn: boolean; top: unknown } = { isOn: false, top: undefined };

let context: unknown;
/** Whether the code that is running was called from a step's top level, and not from a callback. */
let isAtTop = true;

export function beginAsyncContext(): void {
  context = storedContext.top;
  isAtTop = true;
}

function within(inner: unknown, work: AnyFunction, self: unknown, args: unknown[]): unknown {
  const outer = context;
  const wasAtTop = isAtTop;
  context = inner;
  isAtTop = false;
  try {
    return apply(work, self, args);
  } finally {
    context = outer;
    isAtTop = wasAtTop;
  }
}

/** The same callback, to be run later in the present context. */
export function carried<T>(callback: T): T {
  if (!storedContext.isOn || typeof callback !== "function") return callback;
  const saved = context;
  return function (this: unknown, ...args: unknown[]): unknown {
    return within(saved, callback as AnyFunction, this, args);
  } as T;
}

/** Stands between `await` and its operand. */
export function awaited(value: unknown, isTopLevel?: 1): unknown {
  noteHandled(value);
  if (!storedContext.isOn) return value;
  const saved = context;
  const resume = (): void => {
    context = saved;
    isAtTop = isTopLevel === 1;
  };
  // A thenable's own `then` is called in a job of its own.
  apply(promiseThen, settled, [resume]);
  const promise = apply(promiseResolve, NativePromise, [value]);
  apply(promiseThen, promise, [resume, resume]);
  return promise;
}

async function* fromSync(values: Iterable<unknown>): AsyncGenerator<unknown> {
  return yield* values;
}

/** Stands between `for await` or `yield*` and its operand. `text` is the operand as V8 would quote it. */
export function iterated(values: Record<symbol, AnyFunction | undefined>, text: string, isTopLevel?: 1): object {
  const open = values[asyncIterator];
  if (typeof open !== "function") {
    if (typeof values[iterator] !== "function") throw new NativeTypeError(`${text} is not async iterable`);
    return storedContext.isOn ? iterated(fromSync(values as never) as never, text, isTopLevel) : values;
  }
  const source = apply(open, values, []);
  const through = (method: unknown): unknown =>
    typeof method === "function" ? (...args: unknown[]) => awaited(apply(method, source, args), isTopLevel) : method;
  const steps = {
    __proto__: null,
    [asyncIterator]: (): object => steps,
    next: through(source.next),
    get return(): unknown {
      return through(source.return);
    },
    get throw(): unknown {
      return through(source.throw);
    },
  };
  return steps;
}

export const asyncContextApi: AsyncContextApi = {
  enable(): void {
    written(storedContext).isOn = true;
  },
  get: () => context,
  run: within,
  enter(inner): void {
    context = inner;
    if (isAtTop) written(storedContext).top = inner;
  },
};

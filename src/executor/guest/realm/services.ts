/** The globals that a bare isolate lacks and that every step has: console, timers and require. */
import { CONSOLE_METHODS } from "../console/methods.ts";
import type { HostApi } from "../host-api.ts";
import type { AnyFunction, KernelApi } from "../realm-api.ts";
import { asyncContextApi, carried, storedContext } from "./async-context.ts";
import { apply, define, defineProperty, native, promiseThen, realGlobal } from "./natives.ts";
import { written } from "./writes.ts";

export function installServices(kernel: KernelApi, hidden: Record<string, object>): void {
  const { timers } = kernel;
  const { Promise: NativePromise, TypeError: NativeTypeError } = native;

  const console: Record<string, AnyFunction> = {};
  for (const method of CONSOLE_METHODS)
    Object.assign(console, { [method]: (...args: unknown[]): void => kernel.console(method, args) });

  /** It holds all that starts it again, as `refresh` may come after it has fired, and in a later step. */
  class Timeout {
    /** Null once it has been cleared. */
    _onTimeout: AnyFunction | null = null;
    _timerArgs: unknown[] = [];
    _idleTimeout = 0;
    _repeat = false;
    _hasRef = true;
    ref(): this {
      written(this)._hasRef = true;
      timers.keepAlive(this, true);
      return this;
    }
    unref(): this {
      written(this)._hasRef = false;
      timers.keepAlive(this, false);
      return this;
    }
    hasRef(): boolean {
      return this._hasRef;
    }
    refresh(): this {
      start(this);
      return this;
    }
    close(): this {
      clear(this);
      return this;
    }
    [Symbol.dispose](): void {
      clear(this);
    }
    [Symbol.toPrimitive](): number {
      return timers.idOf(this);
    }
  }
  const start = (handle: Timeout): void => {
    const { _onTimeout: callback, _timerArgs: args } = handle;
    if (!callback) return;
    const run = carried(() => apply(callback, handle, args));
    timers.add(handle, run, +handle._idleTimeout || 0, handle._repeat === true);
    timers.keepAlive(handle, handle._hasRef === true);
  };
  const clear = (given: unknown): void => {
    const handle = timers.clear(given);
    if (handle instanceof Timeout) written(handle)._onTimeout = null;
  };
  const checkCallback = (callback: unknown): void => {
    if (typeof callback !== "function") throw new NativeTypeError('The "callback" argument must be of type function');
  };
  const schedule = (callback: AnyFunction, args: unknown[], delayMs: number, repeats: boolean): Timeout => {
    checkCallback(callback);
    const handle = new Timeout();
    handle._onTimeout = callback;
    handle._timerArgs = args;
    handle._idleTimeout = delayMs;
    handle._repeat = repeats;
    start(handle);
    return handle;
  };
  const delayOf = (delay: number): number => (+delay >= 1 && +delay < 2 ** 31 ? +delay | 0 : 1);
  const settled = NativePromise.resolve();

  const globals = {
    console,
    setTimeout: (callback: AnyFunction, delay: number, ...args: unknown[]): Timeout =>
      schedule(callback, args, delayOf(delay), false),
    setInterval: (callback: AnyFunction, delay: number, ...args: unknown[]): Timeout =>
      schedule(callback, args, delayOf(delay), true),
    setImmediate: (callback: AnyFunction, ...args: unknown[]): Timeout => schedule(callback, args, 0, false),
    clearTimeout: (handle: unknown): void => clear(handle),
    clearInterval: (handle: unknown): void => clear(handle),
    clearImmediate: (handle: unknown): void => clear(handle),
    queueMicrotask: (callback: () => void): void => {
      checkCallback(callback);
      const run = (): void => {
        try {
          callback();
        } catch (error) {
          kernel.fail(error);
        }
      };
      apply(promiseThen, settled, [carried(run)]);
    },
    require: (specifier: string): unknown => kernel.require(`${specifier}`, null),
  };
  for (const name of ["main", "resolve", "cache", "extensions"]) {
    const get = (): unknown =>
      (kernel.require("esg:module", null) as Record<string, AnyFunction>).membersOfRequire?.(null)[name];
    defineProperty(globals.require, name, { get, enumerable: true, configurable: true });
  }
  for (const [name, value] of Object.entries(globals)) define(realGlobal, name, value);

  const host: HostApi = {
    call: (kind, payload) => {
      let resolveAnswer = (_: string): void => {};
      const answer = new NativePromise<string>((resolve) => {
        resolveAnswer = resolve;
      });
      const id = kernel.call(`${kind}`, `${payload}`, resolveAnswer);
      return { answer, cancel: (): void => kernel.cancel(id) };
    },
    callSync: (kind, payload) => kernel.callSync(`${kind}`, `${payload}`),
    exit: (code, ends) => kernel.exit(code & 255, ends === true),
    require: (specifier, from) => kernel.require(`${specifier}`, from === null ? null : `${from}`),
    resolve: (specifier, from, isRequired) =>
      kernel.resolve(`${specifier}`, from === null ? null : `${from}`, isRequired === true),
    unload: (id) => kernel.unload(`${id}`),
    compute: (service, payload) => kernel.compute(`${service}`, `${payload}`),
    stopwatch: () => kernel.stopwatch(),
    randomHex: (count) => kernel.randomHex("crypto", +count),
    write: (text, stream, isBytes) =>
      kernel.write(`${text}`, stream === "stderr" ? stream : "stdout", isBytes === true),
    inspect: (value, options) => kernel.inspect(value, options),
    format: (...values) => kernel.format(values),
    formatWith: (options, values) => kernel.format(values, options),
    inspectDefaults: (changes) => kernel.inspectDefaults(changes),
    asyncContext: asyncContextApi,
    isProxy: (value) => kernel.isProxy(value),
  };
  Object.assign(hidden, { host, storedContext, timeout: Timeout.prototype });
}

/** The globals that a bare isolate lacks and that every step has: console, timers and require. */
import { CONSOLE_METHODS } from "../console/methods.ts";
import type { HostApi } from "../host-api.ts";
import type { AnyFunction, KernelApi } from "../realm-api.ts";
import { asyncContextApi, carried, storedContext } from "./async-context.ts";
import { apply, define, defineProperty, native, promiseThen, realGlobal } from "./natives.ts";

export function installServices(kernel: KernelApi, hidden: Record<string, object>): void {
  const { timers } = kernel;
  const { Promise: NativePromise, TypeError: NativeTypeError } = native;

  const console: Record<string, AnyFunction> = {};
  for (const method of CONSOLE_METHODS)
    Object.assign(console, { [method]: (...args: unknown[]): void => kernel.console(method, args) });

  class Timeout {
    ref(): this {
      timers.keepAlive(this, true);
      return this;
    }
    unref(): this {
      timers.keepAlive(this, false);
      return this;
    }
    hasRef(): boolean {
      return timers.keepAlive(this);
    }
    refresh(): this {
      timers.refresh(this);
      return this;
    }
    close(): this {
      timers.clear(this);
      return this;
    }
    [Symbol.dispose](): void {
      timers.clear(this);
    }
    [Symbol.toPrimitive](): number {
      return timers.idOf(this);
    }
  }
  const checkCallback = (callback: unknown): void => {
    if (typeof callback !== "function") throw new NativeTypeError('The "callback" argument must be of type function');
  };
  const schedule = (callback: AnyFunction, args: unknown[], delayMs: number, repeats: boolean): Timeout => {
    checkCallback(callback);
    const handle = new Timeout();
    timers.add(
      handle,
      carried(() => apply(callback, handle, args)),
      delayMs,
      repeats,
    );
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
    clearTimeout: (handle: unknown): void => timers.clear(handle),
    clearInterval: (handle: unknown): void => timers.clear(handle),
    clearImmediate: (handle: unknown): void => timers.clear(handle),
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
  defineProperty(globals.require, "main", {
    get: (): unknown => (kernel.require("esg:program", null) as { module: unknown }).module,
    enumerable: true,
    configurable: true,
  });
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
    compute: (service, payload) => kernel.compute(`${service}`, `${payload}`),
    stopwatch: () => kernel.stopwatch(),
    randomHex: (count) => kernel.randomHex("crypto", +count),
    write: (text, stream, isBytes) =>
      kernel.write(`${text}`, stream === "stderr" ? stream : "stdout", isBytes === true),
    inspect: (value, options) => kernel.inspect(value, options),
    format: (...values) => kernel.format(values),
    asyncContext: asyncContextApi,
    isProxy: (value) => kernel.isProxy(value),
  };
  Object.assign(hidden, { host, storedContext, timeout: Timeout.prototype });
}

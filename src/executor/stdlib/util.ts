import { isDeepEqual } from "./deep-equal.ts";
import { host, invalidType, native } from "./native.ts";

type Callable = (this: unknown, ...args: unknown[]) => unknown;

export function format(...values: unknown[]): string {
  return host.format(...values);
}

export function inspect(value: unknown, options?: object | boolean, depth?: number | null, colors?: boolean): string {
  if (typeof options === "object") return host.inspect(value, options);
  return host.inspect(value, {
    showHidden: Boolean(options),
    colors: Boolean(colors),
    ...(depth !== undefined && { depth }),
  });
}
inspect.custom = Symbol.for("nodejs.util.inspect.custom");

export function isDeepStrictEqual(a: unknown, b: unknown): boolean {
  return isDeepEqual(a, b, true);
}

export function promisify(original: Callable): Callable {
  if (typeof original !== "function") throw invalidType("original", "of type function", original);
  if ((original as unknown) === setTimeout) return require("node:timers/promises").setTimeout;
  if ((original as unknown) === setImmediate) return require("node:timers/promises").setImmediate;
  const custom: unknown = Reflect.get(original, promisify.custom);
  if (typeof custom === "function") return custom as Callable;
  return function (this: unknown, ...args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
    });
  };
}
promisify.custom = Symbol.for("nodejs.util.promisify.custom");

export function callbackify(original: Callable): Callable {
  if (typeof original !== "function") throw invalidType("original", "of type function", original);
  return function (this: unknown, ...args: unknown[]): void {
    const callback = args.pop() as Callable;
    Promise.resolve(original.apply(this, args)).then(
      (value) => callback.call(this, null, value),
      (reason) =>
        callback.call(this, reason || Object.assign(new Error("Promise was rejected with falsy value"), { reason })),
    );
  };
}

export function inherits(child: Callable, parent: Callable): void {
  Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

/** Warns of nothing: remembering that it had warned once would make all its callers depend on each other. */
export function deprecate(original: Callable): Callable {
  return original;
}

/** The environment is empty, so NODE_DEBUG names no section. */
export function debuglog(): Callable {
  return Object.assign(() => {}, { enabled: false });
}

/** A step's output is not a terminal, and Node adds no style then. */
export function styleText(_format: unknown, text: string): string {
  return text;
}

export function stripVTControlCharacters(text: string): string {
  return native("stripControls", text);
}

export const isArray: (value: unknown) => boolean = Array.isArray;
export { TextDecoder, TextEncoder } from "./encoding.ts";
export { default as types } from "./types.ts";

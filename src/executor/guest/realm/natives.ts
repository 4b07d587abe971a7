/**
 * The built-ins, taken before any step can replace them. Code in this folder runs beside step code, so once it is
 * installed it uses no global and no method of a shared prototype: no spread, `for … of` or array method.
 */
import type { AnyFunction } from "../realm-api.ts";

export const realGlobal = globalThis as unknown as Record<string, unknown>;
export const native = Object.create(null) as typeof globalThis;
for (const name of Object.getOwnPropertyNames(realGlobal)) Reflect.set(native, name, realGlobal[name]);

export const {
  apply,
  construct,
  defineProperty,
  deleteProperty,
  getOwnPropertyDescriptor,
  get,
  ownKeys,
  set,
  setPrototypeOf,
} = Reflect;
export const { getPrototypeOf, getOwnPropertyNames } = Object;
export const bind: AnyFunction = Function.prototype.bind;
export const promiseThen: AnyFunction = Promise.prototype.then;

export function define(object: object, key: PropertyKey, value: unknown): void {
  defineProperty(object, key, { __proto__: null, value, writable: true, configurable: true } as PropertyDescriptor);
}

/** V8 takes a global that has never changed for a constant, and optimised code then has no trace of its test. */
export function renewGlobal(name: string, value: unknown): void {
  // If the stack is too full for this call, it fails before the global is gone.
  define(realGlobal, name, value);
  deleteProperty(realGlobal, name);
  define(realGlobal, name, value);
}

function disguise(wrapper: AnyFunction, original: AnyFunction): void {
  defineProperty(wrapper, "name", { value: original.name });
  defineProperty(wrapper, "length", { value: original.length });
}

/** Replaces a method, getter or setter, if this version of V8 has it. */
export function wrap(
  holder: object,
  key: PropertyKey,
  wrapper: (original: AnyFunction, self: unknown, args: unknown[]) => unknown,
  part: "value" | "get" | "set" = "value",
): void {
  const original = getOwnPropertyDescriptor(holder, key)?.[part] as AnyFunction | undefined;
  if (!original) return;
  // A method, so that like the original it is no constructor.
  const { method } = {
    method(this: unknown, ...args: unknown[]): unknown {
      return wrapper(original, this, args);
    },
  };
  disguise(method, original);
  defineProperty(holder, key, { [part]: method });
}

/** Gives `wrapper` the place, the prototype and the static members of the constructor `original`. */
export function replaceConstructor(holder: object | undefined, original: AnyFunction, wrapper: AnyFunction): void {
  for (const key of ownKeys(original))
    defineProperty(wrapper, key, getOwnPropertyDescriptor(original, key) as PropertyDescriptor);
  if (original.prototype) defineProperty(original.prototype, "constructor", { value: wrapper });
  if (holder) define(holder, original.name, wrapper);
}

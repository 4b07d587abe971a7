/**
 * The write log's side in the step's realm: what compiled stores call, and the wrappers of built-ins that change objects.
 * guest/heap/write-log.ts has the whole list of ways in which an object can change.
 */
import type { AnyFunction, KernelApi, WriteReports } from "../realm-api.ts";
import { apply, bind, define, deleteProperty, getOwnPropertyNames, native, realGlobal, set, wrap } from "./natives.ts";

/** A property of the global object. */
declare const $esg_logging: boolean;
const FLAG = "$esg_logging";

let log: KernelApi["writes"];
let isComplete = false;
/** How many more writes are reported before the kernel is asked whether that still pays. */
let left = 0;
let last: unknown;

/** V8 takes a global that has never changed for a constant, so once the log is off, optimised code has no trace of it. */
function renewFlag(isOn: boolean): void {
  // If the stack is too full for this call, it fails before the flag is gone.
  define(realGlobal, FLAG, isOn);
  deleteProperty(realGlobal, FLAG);
  define(realGlobal, FLAG, isOn);
}

function report(object: unknown): void {
  try {
    if (--left < 0) {
      left = isComplete ? log.allowMore() : 0;
      if (left === 0) {
        isComplete = false;
        renewFlag(false);
      }
    }
    if (object === last || !isComplete) return;
    last = object;
    if (!log.note(object)) isComplete = false;
  } catch {
    // The stack is full. That is for the step's own code to find, as it must get an error of its own realm.
    isComplete = false;
  }
}

/** Called before the change. It is small enough that V8 always inlines it. */
export function written<T>(object: T): T {
  if ($esg_logging) report(object);
  return object;
}

/** Something may change that the log cannot name. */
export function unlogged<T>(value?: T): T | undefined {
  isComplete = false;
  return value;
}

export const writeReports: WriteReports = {
  begin(): void {
    if (!$esg_logging) renewFlag(true);
    isComplete = true;
    left = 0;
    last = undefined;
  },
  abandon: unlogged,
  end(): boolean {
    last = undefined;
    return isComplete;
  },
};

/** The flag must exist before any wrapper is called, and again once the global object has been emptied. */
export function defineLoggingFlag(): void {
  define(realGlobal, FLAG, false);
}

const nativePush: AnyFunction = Array.prototype.push;
const nativePop: AnyFunction = Array.prototype.pop;
const nativeSet: AnyFunction = Map.prototype.set;

/** These are common in loops, so each has a body of its own, for V8 to learn about apart from the others. */
const hot = {
  push(this: unknown, ...items: unknown[]): number {
    return apply(nativePush, written(this), items);
  },
  pop(this: unknown): unknown {
    return apply(nativePop, written(this), []);
  },
  set(this: unknown, key: unknown, value: unknown): unknown {
    return apply(nativeSet, written(this), [key, value]);
  },
};

/** What `list.push(item)` is compiled to (see compiler/writes.ts). */
export const pushing = {
  push: hot.push,
  pushTo: apply(bind, Function.prototype.call, [nativePush]) as AnyFunction,
  invoke(method: unknown, self: unknown, item: unknown, text: string): unknown {
    if (typeof method !== "function") throw new native.TypeError(`${text} is not a function`);
    return apply(method, self, [item]);
  },
};

/** By assignment, as defining a property of `RegExp.prototype` could cost every regular expression its fast path. */
function replace(holder: object, key: PropertyKey, wrapper: AnyFunction): void {
  const { name, length } = Reflect.get(holder, key);
  Object.defineProperties(wrapper, { name: { value: name }, length: { value: length } });
  set(holder, key, wrapper);
}

function watchReceiver(holder: object, keys: readonly PropertyKey[]): void {
  for (const key of keys) {
    const original: AnyFunction | undefined = Reflect.get(holder, key);
    if (!original) continue;
    const { method } = {
      method(this: unknown, ...args: unknown[]): unknown {
        return apply(original, written(this), args);
      },
    };
    replace(holder, key, method);
  }
}

/** Called before any other built-in is wrapped. The wrappers in reflection.ts report what they change themselves. */
export function watchWrites(kernel: KernelApi): void {
  log = kernel.writes;
  defineLoggingFlag();
  replace(Array.prototype, "push", hot.push);
  replace(Array.prototype, "pop", hot.pop);
  replace(Map.prototype, "set", hot.set);
  watchReceiver(Array.prototype, ["copyWithin", "fill", "reverse", "shift", "sort", "splice", "unshift"]);
  watchReceiver(Map.prototype, ["getOrInsert", "getOrInsertComputed"]);
  const dateSetters = getOwnPropertyNames(Date.prototype).filter((name) => name.startsWith("set"));
  watchReceiver(Date.prototype, dateSetters);
  // They set `lastIndex` on any object that they are called on.
  watchReceiver(RegExp.prototype, [Symbol.match, Symbol.matchAll, Symbol.replace, Symbol.search, Symbol.split]);

  wrap(Iterator.prototype, "constructor", (original, self, args) => apply(original, written(self), args), "set");
  wrap(Reflect, "deleteProperty", (original, self, args) => {
    written(args[0]);
    return apply(original, self, args);
  });
  wrap(JSON, "parse", (original, self, args) => {
    // A reviver can put an old object in the result, which is then walked and rewritten like the rest.
    if (args.length > 1 && typeof args[1] === "function") unlogged();
    return apply(original, self, args);
  });
}

/**
 * The write log's side in the step's realm: what compiled stores call, and the wrappers of built-ins that change objects.
 * guest/heap/write-log.ts has the whole list of ways in which an object can change.
 */
import type { AnyFunction, KernelApi, WriteReports } from "../realm-api.ts";
import { apply, bind, define, getOwnPropertyNames, native, realGlobal, renewGlobal, set, wrap } from "./natives.ts";

/** A property of the global object. It is `report` while the log is on, and `ignore` while it is off. */
declare const $esg_report: (object: unknown) => void;
const REPORTER = "$esg_report";

let log: KernelApi["writes"];
let isComplete = false;
/** How many more writes are reported before the kernel is asked whether that still pays. */
let left = 0;
let last: unknown;

/** A flag would not do: V8 drops its test only after it has decided which built-ins to inline, and the branch hinders that. */
const useReporter = (reporter: typeof $esg_report): void => renewGlobal(REPORTER, reporter);

function ignore(): void {}

function report(object: unknown): void {
  try {
    if (--left < 0) {
      left = isComplete ? log.allowMore() : 0;
      if (left === 0) {
        isComplete = false;
        useReporter(ignore);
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
  $esg_report(object);
  return object;
}

/** Something may change that the log cannot name. */
export function unlogged<T>(value?: T): T | undefined {
  isComplete = false;
  return value;
}

export const writeReports: WriteReports = {
  begin(): void {
    if ($esg_report !== report) useReporter(report);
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

/** It must exist before any wrapper is called, and again once the global object has been emptied. */
export function defineLoggingFlag(): void {
  define(realGlobal, REPORTER, ignore);
}

const nativePush: AnyFunction = Array.prototype.push;
/** The method as a function that takes its receiver first. V8 sees through this more cheaply than through `apply`. */
const uncurry = (method: AnyFunction): AnyFunction => apply(bind, Function.prototype.call, [method]);
const popFrom = uncurry(Array.prototype.pop);
const shiftFrom = uncurry(Array.prototype.shift);
const setIn = uncurry(Map.prototype.set);

/** These are common in loops, so each has a body of its own, for V8 to learn about apart from the others. */
const hot = {
  push(this: unknown, ...items: unknown[]): number {
    return apply(nativePush, written(this), items);
  },
  pop(this: unknown): unknown {
    return popFrom(written(this));
  },
  shift(this: unknown): unknown {
    return shiftFrom(written(this));
  },
  set(this: unknown, key: unknown, value: unknown): unknown {
    return setIn(written(this), key, value);
  },
};

/** What `list.push(item)` is compiled to (see compiler/writes.ts). */
export const pushing = {
  push: hot.push,
  pushTo: uncurry(nativePush),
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
  for (const name of ["push", "pop", "shift"] as const) replace(Array.prototype, name, hot[name]);
  replace(Map.prototype, "set", hot.set);
  watchReceiver(Array.prototype, ["copyWithin", "fill", "reverse", "sort", "splice", "unshift"]);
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

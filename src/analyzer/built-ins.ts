import { createRequire } from "node:module";

const SANDBOX_GLOBALS = `
  console tools fetch require module exports process global self __dirname __filename arguments
  setTimeout clearTimeout setInterval clearInterval setImmediate clearImmediate queueMicrotask
  URL URLSearchParams TextEncoder TextDecoder atob btoa Buffer structuredClone crypto performance
  AbortController AbortSignal DOMException Event EventTarget Headers Request Response Blob FormData
  WebAssembly DisposableStack AsyncDisposableStack SuppressedError`;

/** Loaded on first use, since a run with nothing to do should load no package. */
let builtIns: Set<string> | undefined;

export function isBuiltIn(name: string): boolean {
  builtIns ??= new Set([
    ...Object.keys(createRequire(import.meta.url)("globals").builtin),
    ...SANDBOX_GLOBALS.trim().split(/\s+/),
  ]);
  return builtIns.has(name);
}

const ANY = Number.POSITIVE_INFINITY;

/** The most arguments that each takes, which tells `set.add(x)` from a library's `date.add(1, "day")`. */
const MUTATING_METHODS = new Map<string, number>(
  Object.entries({
    push: ANY,
    unshift: ANY,
    splice: ANY,
    pop: 0,
    shift: 0,
    reverse: 0,
    clear: 0,
    sort: 1,
    add: 1,
    delete: 1,
    set: 2,
    fill: 3,
    copyWithin: 3,
  }),
);
const DATE_OR_VIEW_SETTER =
  /^set(?:(?:UTC)?(?:FullYear|Month|Date|Hours|Minutes|Seconds|Milliseconds)|Time|(?:Big)?(?:Int|Uint|Float)\d+)$/;

const MUTATING_FUNCTIONS = new Set([
  ..."assign defineProperty defineProperties setPrototypeOf freeze seal preventExtensions"
    .split(" ")
    .map((name) => `Object.${name}`),
  ..."set defineProperty deleteProperty setPrototypeOf preventExtensions".split(" ").map((name) => `Reflect.${name}`),
]);

/** Whether a built-in method of this name changes the object that it is called on. */
export function mutatesReceiver(method: string, argumentCount: number): boolean {
  return argumentCount <= (MUTATING_METHODS.get(method) ?? -1) || DATE_OR_VIEW_SETTER.test(method);
}

export function mutatesFirstArgument(object: string, method: string): boolean {
  return MUTATING_FUNCTIONS.has(`${object}.${method}`);
}

/** Whether the method gives a part of its receiver, as in `groups.get(key).push(row)`. */
export function returnsMember(method: string): boolean {
  return method === "get" || method === "at" || method === "find" || method === "findLast";
}

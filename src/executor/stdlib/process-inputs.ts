/** `process.env` and `process.argv`. Each is a proxy, so that a step depends only on the entries that it looks at. */
import { ENV_PREFIX } from "../../core/facts.ts";
import { fact } from "./facts.ts";
import { host } from "./native.ts";

const INSPECT = Symbol.for("nodejs.util.inspect.custom");

/** Printing a proxy bypasses its traps, and looks at the target. */
function shownAs<T extends object>(target: T, copy: (this: T) => object): T {
  return Object.defineProperty(target, INSPECT, { value: copy, configurable: true });
}

/** What the program has set. A variable that it has deleted is undefined here. */
type Assigned = Record<string | symbol, string | undefined>;

function variableIn(assigned: Assigned, name: string | symbol): string | undefined {
  if (typeof name === "symbol") return undefined;
  if (Object.hasOwn(assigned, name)) return assigned[name];
  return JSON.parse(host.callSync("fact", ENV_PREFIX + name)) ?? undefined;
}

function assign(assigned: Assigned, name: string | symbol, value: unknown): boolean {
  assigned[String(name)] = `${value}`;
  return true;
}

export const env: Assigned = new Proxy(
  shownAs<Assigned>({}, function () {
    return { ...this };
  }),
  {
    get: (assigned, name) => variableIn(assigned, name) ?? assigned[name],
    has: (assigned, name) => variableIn(assigned, name) !== undefined || name in Object.prototype,
    set: assign,
    defineProperty: (assigned, name, { value }) => assign(assigned, name, value),
    deleteProperty: (assigned, name) => Reflect.set(assigned, name, undefined),
    ownKeys: (assigned) =>
      [...new Set([...fact("variables"), ...Object.keys(assigned)])].filter(
        (name) => !Object.hasOwn(assigned, name) || assigned[name] !== undefined,
      ),
    getOwnPropertyDescriptor(assigned, name) {
      const value = variableIn(assigned, name);
      return value === undefined ? undefined : { value, writable: true, enumerable: true, configurable: true };
    },
  },
);

/** Whether the program has changed `argv`, which from then on is an ordinary array. */
let isOwn = false;

/** The path is left out unless it is asked for, so that `argv.slice(2)` still holds when the folder moves. */
function argumentsFor(own: string[], key?: string | symbol): string[] {
  if (isOwn || (key !== undefined && key in Array.prototype && key !== "length")) return own;
  return ["node", key === "1" ? fact("file") : "", ...fact("args")];
}

function owned(own: string[]): string[] {
  if (!isOwn) own.push("node", fact("file"), ...fact("args"));
  isOwn = true;
  return own;
}

export const argv: string[] = new Proxy(
  shownAs<string[]>([], function () {
    return [...this];
  }),
  {
    get: (own, key) => Reflect.get(argumentsFor(own, key), key),
    has: (own, key) => key in argumentsFor(own),
    ownKeys: (own) => Reflect.ownKeys(argumentsFor(own)),
    getOwnPropertyDescriptor: (own, key) => Reflect.getOwnPropertyDescriptor(argumentsFor(own, key), key),
    set: (own, key, value) => Reflect.set(owned(own), key, value),
    defineProperty: (own, key, descriptor) => Reflect.defineProperty(owned(own), key, descriptor),
    deleteProperty: (own, key) => Reflect.deleteProperty(owned(own), key),
  },
);

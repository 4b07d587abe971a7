/** The proxies through which steps and modules reach names without a guard. */

import { LAZY_GLOBALS } from "../../../core/globals.ts";
import {
  ACCESSOR,
  CONFIGURABLE,
  DECLARED,
  DELETED,
  ENUMERABLE,
  flagsOf,
  ORDINARY,
  WRITABLE,
} from "../../../core/state.ts";
import { cacheOf } from "../../code.ts";
import { ask, realm, stepError } from "../bridge.ts";
import { lineages } from "../heap/classify.ts";
import { current } from "./execution.ts";
import {
  ABSENT,
  builtinFlags,
  entryOf,
  FIXED,
  fetch,
  has,
  isDeclared,
  type NameLayer,
  pull,
  read,
  share,
  store,
  storeThroughSetter,
  valueIn,
  write,
} from "./names.ts";
import { noteUnseenReads } from "./unseen-reads.ts";

const isName = (key: string | symbol): key is string => typeof key === "string" && !/^[@.]/.test(key);

/** Behind the real global object. It meets the code of `eval` and `with`, and any use that has no guard. */
export const fallbackTraps: ProxyHandler<object> = {
  has: (_, key) => (isName(key) && has(key)) || key in lineages.objectPrototype,
  get(_, key, receiver) {
    if (isName(key) && has(key)) return read(key);
    // An inherited member such as `valueOf` can hand out the real global object, which has every variable.
    if (key in lineages.objectPrototype) noteUnseenReads("variables");
    return Reflect.get(lineages.objectPrototype, key, receiver);
  },
  set: (_, key, value) => isName(key) && store(key, value, false),
};

/** A symbol cannot be a name, but one that `Symbol.for` made can be spelt as one. */
function nameOf(key: string | symbol): string | undefined {
  if (typeof key === "string") return isName(key) ? key : undefined;
  const registered = Symbol.keyFor(key);
  return registered === undefined ? undefined : `Symbol.for(${registered})`;
}

function stepProperty(key: string | symbol, withValue: boolean): NameLayer | undefined {
  const name = nameOf(key);
  if (name === undefined) return undefined;
  const entry = entryOf(name);
  if (entry.hoisted) read(name);
  const layer = entry.property;
  if (withValue || entry.blocked) fetch(entry, layer, true);
  if (!layer.written) entry.views.add(withValue ? "property" : "property-kind");
  return layer.flags === ABSENT ? undefined : layer;
}

function sharedProperty(key: string | symbol): NameLayer | undefined {
  const name = nameOf(key);
  if (name === undefined) return undefined;
  const entry = entryOf(name);
  const layer = entry.shared;
  pull(entry);
  fetch(entry, layer, true);
  if (!layer.written) entry.views.add("shared");
  return layer.flags === ABSENT ? undefined : layer;
}

function defineFor(isModule: boolean, key: string | symbol, flags: number, value: unknown): boolean {
  const name = nameOf(key);
  if (name === undefined)
    throw stepError("TypeError", "globalThis cannot keep this key between steps. Use a name, or Symbol.for");
  if (FIXED.has(name)) return false;
  const entry = entryOf(name);
  const own = isModule && stepProperty(name, false);
  // A module leaves a step's variable alone, while a step that assigns to its own through `globalThis` shares it.
  if (own && isDeclared(own)) share(entry, flags, value);
  else {
    write(entry, entry.property, flags, value);
    if (isDeclared(entry.property)) share(entry, ORDINARY, value);
  }
  return true;
}

export function needShared(name: string): unknown {
  const layer = sharedProperty(name);
  if (!layer) throw stepError("ReferenceError", `${name} is not defined`);
  return valueIn(layer);
}

/** Reads one of `HOT_GLOBALS`, and leaves it where modules find it for the rest of the step. */
export function hot(name: string): unknown {
  const layer = sharedProperty(name);
  if (layer && !(layer.flags & ACCESSOR)) realm.real.set(cacheOf(name), layer.value);
  return layer && valueIn(layer);
}

function descriptorOf({ flags, value }: NameLayer): PropertyDescriptor {
  // A proxy may not report a property as fixed that its target lacks.
  const shared = { enumerable: !!(flags & ENUMERABLE), configurable: true };
  if (!(flags & ACCESSOR)) return { ...shared, value, writable: !!(flags & WRITABLE) };
  return { ...shared, get: (value as PropertyDescriptor).get, set: (value as PropertyDescriptor).set };
}

function trapsFor(isModule: boolean): ProxyHandler<object> {
  const property: typeof stepProperty = isModule ? sharedProperty : stepProperty;
  const define = defineFor.bind(undefined, isModule);
  return {
    has: (_, key) => !!property(key, false) || key in lineages.objectPrototype,
    get(_, key, receiver) {
      const layer = property(key, true);
      return layer ? valueIn(layer) : Reflect.get(lineages.objectPrototype, key, receiver);
    },
    set(_, key, value) {
      const entry = entryOf(nameOf(key) ?? "globalThis");
      entry.blocked = false;
      const flags = property(key, false)?.flags ?? ORDINARY;
      return flags & WRITABLE ? define(key, flags, value) : storeThroughSetter(property(key, true) as NameLayer, value);
    },
    getOwnPropertyDescriptor(_, key) {
      const layer = property(key, true);
      return layer && descriptorOf(layer);
    },
    defineProperty(_, key, given) {
      if (given.configurable === false)
        throw stepError(
          "TypeError",
          "A property of globalThis cannot be made non-configurable. Leave configurable out",
        );
      const layer = property(key, true);
      const isAccessor =
        "get" in given || "set" in given || (!!layer && !!(layer.flags & ACCESSOR) && !("value" in given));
      const merged = { ...(layer && descriptorOf(layer)), ...given };
      const flags = (merged.enumerable ? ENUMERABLE : 0) | (merged.configurable ? CONFIGURABLE : 0);
      if (!isAccessor) return define(key, flags | (merged.writable ? WRITABLE : 0), merged.value);
      return define(key, flags | ACCESSOR, Object.assign(realm.newObject(), { get: merged.get, set: merged.set }));
    },
    deleteProperty(_, key) {
      const layer = property(key, false);
      return !layer || (!!(layer.flags & CONFIGURABLE) && define(key, ABSENT, undefined));
    },
    ownKeys() {
      entryOf("globalThis").views.add("keys");
      const flags = new Map(
        [...Object.keys(realm.globals), ...Object.keys(LAZY_GLOBALS)].map((name) => [name, builtinFlags(name)]),
      );
      for (const [name, binding] of ask({ type: "keys" }))
        flags.set(name, binding === DELETED ? ABSENT : flagsOf(binding));
      for (const { name, property: layer, hoisted } of current.entries.values())
        if (layer.written || hoisted) flags.set(name, hoisted ? ORDINARY : layer.flags);
      return [...flags]
        .filter(([name, value]) => value !== ABSENT && !name.startsWith("Symbol.for("))
        .filter(
          ([name, value]) =>
            !isModule || (!(value & DECLARED) && !current.entries.get(name)?.hoisted) || !!sharedProperty(name),
        )
        .map(([name]) => name);
    },
    preventExtensions: () => false,
    setPrototypeOf: () => false,
  };
}

/** `globalThis`: the property layer of the namespace, without the `let`, `const` and `class` names. */
export const globalTraps: ProxyHandler<object> = trapsFor(false);
/** `globalThis` in a module: the same, without any step's `var` and function names either. */
export const moduleTraps: ProxyHandler<object> = trapsFor(true);

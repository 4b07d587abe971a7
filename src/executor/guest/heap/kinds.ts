/** The kinds of object, each with the inner state that its properties do not show: how to read it, and how to put it back. */
import type { FunctionCode } from "../../code.ts";
import { isObject, listOf, realm } from "../bridge.ts";
import type { AnyFunction, ClosureCell } from "../realm-api.ts";
import { fixName, type RestoredFunction, readCaptures, remake } from "./closures.ts";
import { codeTable } from "./code-table.ts";
import { collection } from "./collections.ts";
import { facts, factsOf } from "./facts.ts";
import type { SegmentMember } from "./segments.ts";
import { Boxed, type CodeSlot, Page, type Slots, sameBytes } from "./slots.ts";

/** Thrown on meeting state that cannot be read. The message completes "it holds …". */
export class Opaque {
  readonly what: string;
  constructor(what: string) {
    this.what = what;
  }
}

export interface ObjectKind<T = never> {
  /** Throws a TypeError if the object is not of this kind. */
  read(object: T): Slots;
  /** `need` gives an inner slot's value, making the object that it refers to first. */
  create(need: (index: number) => unknown, count: number): SegmentMember;
  fill?(object: T, inner: Slots, isNew: boolean): void;
  /** Whether the inner slots from `at` still hold, where that is quicker than reading them. */
  holds?(object: T, slots: Slots, at: number): boolean;
  /** It has no properties or prototype of its own to look at. */
  bare?: boolean;
}

const getter = (holder: object, key: PropertyKey): AnyFunction =>
  Reflect.getOwnPropertyDescriptor(holder, key)?.get as AnyFunction;
const always = (): boolean => true;
const given = (object: object): Slots =>
  facts.get(object)?.inner ?? fail("a built-in object that was made out of sight");
const PAGE = 1 << 16;
const typedPrototype = Object.getPrototypeOf(Int8Array.prototype);
export const typedLength = getter(typedPrototype, "length");
const typedName = getter(typedPrototype, Symbol.toStringTag);
const regExpFlags = Object.entries({
  d: "hasIndices",
  g: "global",
  i: "ignoreCase",
  m: "multiline",
  s: "dotAll",
  u: "unicode",
  v: "unicodeSets",
  y: "sticky",
});
const remade = new WeakMap<object, RestoredFunction>();

function fail(what: string): never {
  throw new Opaque(what);
}

function mismatch(): never {
  throw new TypeError("The object only has the prototype of this kind");
}

function read(holder: object, key: string, object: object): unknown {
  return getter(holder, key).call(object);
}

/** For a kind whose inner slots are given when it is made, and never change. */
function madeFrom(name: string, make: (...inner: never[]) => object, bare = false): ObjectKind<object> {
  return {
    read: given,
    holds: always,
    bare,
    create(need, count) {
      const inner = Array.from({ length: count }, (_, index) => need(index));
      const object = make(...(inner as never[]));
      Object.assign(factsOf(object), { kind: name, inner });
      return object;
    },
  };
}

function view(prototype: object, object: object, name: unknown, lengthKey: string): Slots {
  const buffer = read(prototype, "buffer", object) as ArrayBuffer;
  if (isDetached(buffer)) return [name, buffer, 0, 0];
  return [name, buffer, read(prototype, "byteOffset", object), read(prototype, lengthKey, object)];
}

function isDetached(buffer: object): boolean {
  try {
    return read(ArrayBuffer.prototype, "detached", buffer) as boolean;
  } catch {
    return false;
  }
}

const createView: ObjectKind["create"] = (need) => {
  const View = realm.native[need(0) as "Uint8Array"];
  return new View(need(1) as ArrayBuffer, need(2) as number, need(3) as number);
};

function pagesOf(buffer: ArrayBuffer): Uint8Array[] {
  const length = read(ArrayBuffer.prototype, "byteLength", buffer) as number;
  return Array.from(
    { length: Math.ceil(length / PAGE) },
    (_, page) => new Uint8Array(buffer, page * PAGE, Math.min(PAGE, length - page * PAGE)),
  );
}

function weak(name: "WeakMap" | "WeakSet"): ObjectKind<WeakMap<object, unknown>> {
  const { has, delete: remove } = globalThis[name].prototype;
  const add: AnyFunction = name === "WeakMap" ? WeakMap.prototype.set : WeakSet.prototype.add;
  return {
    read(collection) {
      has.call(collection, collection);
      const inner: Slots = [];
      for (const [key, value] of facts.get(collection)?.entries ?? []) inner.push(key, value);
      return inner;
    },
    create: () => Reflect.construct(realm.native[name], []),
    fill(collection, inner) {
      for (const key of facts.get(collection)?.entries?.keys() ?? []) remove.call(collection, key as object);
      const entries = new Map<unknown, unknown>();
      factsOf(collection).entries = entries;
      for (let at = 0; at < inner.length; at += 2) {
        add.call(collection, inner[at], inner[at + 1]);
        entries.set(inner[at], inner[at + 1]);
      }
    },
  };
}

const capturesAt = (code: FunctionCode): number => 1 + Number(code.usesThis) + Number(code.usesPrivate);

const closure: ObjectKind<AnyFunction> = {
  read(fn) {
    const slot =
      codeTable.find(fn) ??
      fail("a function that esg did not compile, such as a promise's resolver or one made by eval or WebAssembly");
    const { code } = slot;
    const { hooks, home } = facts.get(fn) ?? {};
    if (code.opaque) fail(code.opaque);
    fixName(fn);
    if (code.usesSuper && !home) fail("a method that uses super");
    try {
      const statics = hooks?.statics ? listOf(hooks.statics.read(fn)) : [];
      return [slot, ...readCaptures(fn, code), ...(code.usesSuper ? [home] : statics)];
    } catch {
      return fail("a function that captures a variable before it is initialised");
    }
  },
  holds(fn, slots, at) {
    const statics = (slots[at] as CodeSlot).code.form === "class" ? facts.get(fn)?.hooks?.statics : undefined;
    return (
      !statics ||
      listOf(statics.read(fn)).every((value, index, { length }) =>
        Object.is(value, slots[slots.length - length + index]),
      )
    );
  },
  create(need) {
    const { code } = need(0) as CodeSlot;
    const made = remake(
      code,
      code.usesThis ? need(1) : undefined,
      code.usesPrivate ? need(capturesAt(code) - 1) : undefined,
    );
    remade.set(made.fn, made);
    return made.fn;
  },
  fill(fn, inner) {
    const { code } = inner[0] as CodeSlot;
    const end = capturesAt(code) + code.captures.length;
    remade.get(fn)?.complete(inner.slice(capturesAt(code), end), inner[end]);
    remade.delete(fn);
    facts.get(fn)?.hooks?.statics?.write(fn, inner.slice(end));
  },
};

const kinds = {
  object: { read: () => [], holds: always, create: () => realm.newObject() },
  array: { read: () => [], holds: always, create: () => realm.newArray() },
  builtin: { read: () => [], holds: always, create: () => fail("a built-in") },
  "bare-builtin": { bare: true, read: () => [], holds: always, create: () => fail("a built-in") },
  function: closure,
  arguments: {
    read(list: object) {
      const callee = Reflect.getOwnPropertyDescriptor(list, "callee");
      const isStrict = !!callee?.get && !callee.configurable;
      // In a sloppy function its elements are the parameters themselves, which closures may share.
      const isTied =
        !isStrict && (typeof callee?.value !== "function" || codeTable.find(callee.value)?.code.arity !== 0);
      const isReal = !(Symbol.toStringTag in list) && Object.prototype.toString.call(list) === "[object Arguments]";
      // V8 gives each realm that looks its own `values`, until the property has been set.
      if (Reflect.getOwnPropertyDescriptor(list, Symbol.iterator)?.value === Array.prototype.values) {
        Reflect.set(list, Symbol.iterator, realm.originals.arrayValues);
      }
      return isReal && !isTied ? [isStrict] : fail("an arguments object");
    },
    holds: always,
    create: (need) => realm.evaluate(`(function(){${need(0) ? '"use strict";' : ""}return arguments})()`) as object,
  },
  /** Made by its class, whose `prototype` cannot be replaced. */
  prototype: { read: given, holds: always, create: (need) => (need(0) as AnyFunction).prototype },
  /** Made by its class, and listed after the class in the inner slots of that one's `prototype`. */
  "private-method": {
    read: given,
    holds: always,
    create: (need) => given((need(0) as AnyFunction).prototype)[1 + (need(1) as number)] as SegmentMember,
  },
  symbol: {
    bare: true,
    holds: always,
    read: (symbol: symbol) => [symbol.description],
    create: (need) => Symbol(need(0) as string),
  },
  boxed: {
    bare: true,
    holds: always,
    read: (box: Boxed) => [box.value],
    create(need) {
      const box = new Boxed(need(0));
      factsOf(box).kind = "boxed";
      return box;
    },
  },
  cell: {
    bare: true,
    read(cell: ClosureCell) {
      try {
        return [cell.$esg];
      } catch {
        return fail("a function that captures a variable before it is initialised");
      }
    },
    create() {
      const cell = realm.newCell();
      factsOf(cell).kind = "cell";
      return cell;
    },
    fill(cell: ClosureCell, [value]) {
      cell.$esg = value;
    },
  },
  proxy: madeFrom("proxy", (target: object, handler: object) => new realm.native.Proxy(target, handler), true),
  bound: {
    ...madeFrom("bound", (target: AnyFunction, ...args: unknown[]) =>
      Reflect.apply(realm.originals.bind, target, args),
    ),
    // Binding it again would run the proxy's traps.
    read: (bound: object) =>
      facts.get(given(bound)[0] as object)?.kind === "proxy" ? fail("a function bound to a proxy") : given(bound),
  },
  /** Its hidden name, whether it is a constructor, and the text that it shows. See realm/patches.ts. */
  patch: madeFrom("patch", (name: string, isConstructor: boolean) => realm.modules.standIn(name, isConstructor)),
  "weak-ref": madeFrom("weak-ref", (target: object) => new realm.native.WeakRef(target)),
  /** It never keeps what it is given, and never calls back, so any one is as good as another. */
  finalizer: madeFrom(
    "finalizer",
    () => new realm.native.FinalizationRegistry(realm.native.Function.prototype as never),
  ),
  /** Its name and arguments, then its `format` or `compare`, which holds it in turn. */
  intl: {
    read: (object: object) => [...given(object), WeakMap.prototype.get.call(realm.intlMethods, object)],
    holds: always,
    create(need) {
      const inner = [need(0), need(1)] as [name: string, args: string];
      const object = new (realm.originals.intl[inner[0]] as new (...args: unknown[]) => object)(
        ...JSON.parse(inner[1]),
      );
      Object.assign(factsOf(object), { kind: "intl", inner });
      return object;
    },
    fill: (object: object, inner) => void WeakMap.prototype.set.call(realm.intlMethods, object, inner[2]),
  },
  map: collection("Map"),
  set: collection("Set"),
  "weak-map": weak("WeakMap"),
  "weak-set": weak("WeakSet"),
  date: {
    read: (date: Date) => [Date.prototype.getTime.call(date)],
    holds: (date: Date, slots, at) => Object.is(Date.prototype.getTime.call(date), slots[at]),
    create: (need) => new realm.native.Date(need(0) as number),
    fill: (date: Date, [time]) => void Date.prototype.setTime.call(date, time as number),
  },
  regexp: {
    read: (pattern: RegExp) => [
      read(RegExp.prototype, "source", pattern),
      regExpFlags.map(([flag, key]) => (read(RegExp.prototype, key, pattern) ? flag : "")).join(""),
    ],
    create: (need) => new realm.native.RegExp(need(0) as string, need(1) as string),
    fill(pattern: RegExp, inner, isNew) {
      // Only `compile` can have changed it.
      if (!isNew && String(kinds.regexp.read(pattern)) !== String(inner)) fail("a recompiled regular expression");
    },
  },
  error: {
    read: (error: object) => (Error.isError(error) ? [] : mismatch()),
    holds: always,
    create: () => new realm.native.Error(),
  },
  wrapper: {
    read(wrapper: object) {
      for (const { prototype } of [Number, String, Boolean, BigInt, Symbol]) {
        try {
          return [(prototype.valueOf as AnyFunction).call(wrapper)];
        } catch {
          // It wraps one of the others, or none.
        }
      }
      return mismatch();
    },
    holds: always,
    create: (need) => realm.native.Object(need(0)),
  },
  buffer: {
    read(buffer: ArrayBuffer) {
      if (read(ArrayBuffer.prototype, "resizable", buffer)) fail("a resizable buffer");
      return isDetached(buffer)
        ? [-1]
        : [read(ArrayBuffer.prototype, "byteLength", buffer), ...pagesOf(buffer).map((page) => new Page(page.slice()))];
    },
    holds: (buffer: ArrayBuffer, slots, at) =>
      isDetached(buffer) === (slots[at] === -1) &&
      pagesOf(buffer).every((page, index) => sameBytes(page, (slots[at + 1 + index] as Page).bytes)),
    create: (need) => new realm.native.ArrayBuffer(Math.max(need(0) as number, 0)),
    fill(buffer: ArrayBuffer, [length, ...pages]) {
      if (length === -1 && !isDetached(buffer)) ArrayBuffer.prototype.transfer.call(buffer);
      for (const [index, page] of pagesOf(buffer).entries()) page.set((pages[index] as Page).bytes);
    },
  },
  typed: { read: (array: object) => view(typedPrototype, array, typedName.call(array), "length"), create: createView },
  "data-view": { read: (data: object) => view(DataView.prototype, data, "DataView", "byteLength"), create: createView },
  /** Its inner slots are noted by `watchPromise` before it is read. */
  promise: {
    read: (promise: object) => facts.get(promise)?.inner ?? fail("a pending promise"),
    holds: always,
    create(need) {
      const [fulfilled, value] = [need(0), need(1)];
      // Resolving would call the `then` that the value has gained since.
      if (fulfilled && isObject(value) && (facts.get(value)?.kind === "proxy" || "then" in value))
        fail("a promise of a thenable");
      const promise = new realm.native.Promise((resolve, reject) => (fulfilled ? resolve : reject)(value));
      watchPromise(promise);
      Object.assign(factsOf(promise), { kind: "promise", inner: [fulfilled, value] });
      return promise;
    },
  },
} satisfies Record<string, ObjectKind>;

export const KINDS = kinds as unknown as Record<string, ObjectKind<SegmentMember>>;

/** Notes a promise's state, one microtask from now, if it is settled. Throws a TypeError if it is no promise. */
export function watchPromise(promise: object): void {
  const note =
    (fulfilled: boolean) =>
    (value: unknown): void => {
      factsOf(promise).inner = [fulfilled, value];
    };
  realm.originals.promiseThen.call(promise, note(true), note(false));
}

/** Gives an object the state that its slots describe. An older object moves forward along changes that once succeeded, or back as reversal.ts allows. */
import { ACCESSOR, CONFIGURABLE, ENUMERABLE, ORDINARY, WRITABLE } from "../../../core/state.ts";
import { realm } from "../bridge.ts";
import { lineages } from "./classify.ts";
import { facts, factsOf } from "./facts.ts";
import { KINDS, type ObjectKind } from "./kinds.ts";
import { isStackAccessor, keysOf } from "./read.ts";
import type { SegmentMember } from "./segments.ts";
import { DENSE, END, FIRST_PROPERTY, PRIVATE, Shape, type Slots, STACK, type Tag } from "./slots.ts";

const PUSH_COUNT = 1_024;

export interface Property {
  key: PropertyKey;
  flags: number;
  value: unknown;
  set?: unknown;
}

export interface ParsedSlots {
  properties: Property[];
  privates: { at: number; count: number }[];
  innerAt: number;
}

/** Works on slots that still hold addresses, except that a key is then unusable. */
export function parseSlots(slots: Slots, isFlags: (slot: unknown) => boolean): ParsedSlots {
  const parsed: ParsedSlots = { properties: [], privates: [], innerAt: 0 };
  let at = FIRST_PROPERTY;
  while (slots[at] !== END) {
    if (slots[at] === PRIVATE) {
      const count = slots[at + 2] as number;
      parsed.privates.push({ at: at + 1, count });
      at += 3 + count;
      continue;
    }
    const flags = isFlags(slots[at]) ? ((slots[at++] as Tag).name as number) : ORDINARY;
    parsed.properties.push({
      key: slots[at++] as PropertyKey,
      flags,
      value: slots[at++],
      set: flags & ACCESSOR ? slots[at++] : undefined,
    });
  }
  parsed.innerAt = at + 1;
  return parsed;
}

function check(done: boolean): void {
  if (!done) throw new Error("A stored value could not be put back");
}

export const isIndex = (key: PropertyKey): boolean => typeof key === "string" && key === String(Number(key) >>> 0);
const classOfKey = (key: PropertyKey): number => (typeof key === "symbol" ? 2 : isIndex(key) ? 0 : 1);

/** Deletes the properties that are gone or out of order. Those that were kept come first, in their old order. */
function prune(object: object, current: readonly PropertyKey[], wanted: readonly Property[]): void {
  if (current.length === 0) return;
  const queues: PropertyKey[][] = [[], [], []];
  for (let at = wanted.length - 1; at >= 0; at--)
    queues[classOfKey((wanted[at] as Property).key)]?.push((wanted[at] as Property).key);
  const indexes = new Set(queues[0]);
  for (const key of current) {
    const queue = queues[classOfKey(key)] as PropertyKey[];
    if (indexes.has(key)) continue;
    if (queue.at(-1) === key) queue.pop();
    else check(Reflect.deleteProperty(object, key));
  }
}

function writeProperties(object: object, kind: string, wanted: readonly Property[], isNew: boolean): void {
  const keys = isNew && kind === "typed" ? [] : keysOf(object, kind, true);
  // Most objects are new, and have either no key or those that they are to begin with.
  let kept = 0;
  while (kept < keys.length && kept < wanted.length && keys[kept] === (wanted[kept] as Property).key) kept++;
  const isPrefix = kept === keys.length;
  if (!isPrefix) prune(object, keys, wanted);
  for (let at = 0; at < wanted.length; at++) {
    const property = wanted[at] as Property;
    if (isPrefix && at >= kept) writeProperty(object, property, undefined);
    // Reading a new function's `prototype` would make V8 create one.
    else if (isNew && isPrefix && kind === "function" && property.key === "prototype" && property.flags === WRITABLE)
      check(Reflect.set(object, "prototype", property.value));
    else writeProperty(object, property, Reflect.getOwnPropertyDescriptor(object, property.key));
  }
}

function writeProperty(object: object, property: Property, current: PropertyDescriptor | undefined): void {
  const { key, flags, value, set } = property;
  const enumerable = !!(flags & ENUMERABLE);
  const configurable = !!(flags & CONFIGURABLE);
  if (flags & STACK) {
    if (!current || !isStackAccessor(current)) realm.originals.captureStackTrace(object);
    check(Reflect.set(object, key, value) && Reflect.defineProperty(object, key, { enumerable, configurable }));
  } else if (flags & ACCESSOR) {
    check(Reflect.defineProperty(object, key, { get: value, set, enumerable, configurable } as PropertyDescriptor));
  } else if (!current || !Object.is(current.value, value) || flagsOf(current) !== flags) {
    check(Reflect.defineProperty(object, key, { value, writable: !!(flags & WRITABLE), enumerable, configurable }));
  }
}

function flagsOf(descriptor: PropertyDescriptor): number {
  if (!("value" in descriptor)) return ACCESSOR;
  return (
    (descriptor.writable ? WRITABLE : 0) |
    (descriptor.enumerable ? ENUMERABLE : 0) |
    (descriptor.configurable ? CONFIGURABLE : 0)
  );
}

function writePrototype(object: object, prototype: unknown): void {
  const current = Reflect.getPrototypeOf(object);
  if (current === prototype) return;
  // The new prototype may not tell what kind of object this is.
  if (current !== realm.native.Object.prototype && typeof object !== "function" && !Array.isArray(object))
    factsOf(object).origin ??= current;
  check(Reflect.setPrototypeOf(object, prototype as object | null));
}

/** The quick way for a plain record that has only had values changed and keys added. Returns whether it was one. */
export function extendRecord(member: SegmentMember, before: unknown, slots: Slots): boolean {
  const [shape] = slots;
  if (
    !(before instanceof Shape && shape instanceof Shape) ||
    before.prototype !== lineages.objectPrototype ||
    shape.prototype !== lineages.objectPrototype
  )
    return false;
  const { keys } = shape;
  if (keys.length < before.keys.length) return false;
  for (let at = 0; at < keys.length && before !== shape; at++) {
    const key = keys[at] as string;
    if (at < before.keys.length ? key !== before.keys[at] : key in lineages.objectPrototype) return false;
  }
  for (let at = 0; at < keys.length; at++) (member as Record<string, unknown>)[keys[at] as string] = slots[at + 1];
  return true;
}

function fillArray(array: unknown[], slots: Slots): void {
  let inherited = 0;
  while (inherited < slots.length - 1 && !(inherited in lineages.arrayPrototype)) inherited++;
  if (inherited < slots.length - 1) {
    // A step has put an index on a prototype, and `push` would call its setter.
    for (let at = 1; at < slots.length; at++)
      writeProperty(array, { key: at - 1, flags: ORDINARY, value: slots[at] }, undefined);
    return;
  }
  // Assigning here, where every kind of array passes, would make V8 box the numbers in all of them.
  for (let at = 1; at < slots.length; at += PUSH_COUNT)
    Reflect.apply(Array.prototype.push, array, slots.slice(at, at + PUSH_COUNT));
}

export function writeSlots(member: SegmentMember, slots: Slots, isNew: boolean): void {
  const first = slots[0];
  const object = member as object;
  if (first instanceof Shape) {
    writePrototype(object, first.prototype);
    writeProperties(
      object,
      "object",
      first.keys.map((key, at) => ({ key, flags: ORDINARY, value: slots[at + 1] })),
      isNew,
    );
  } else if (first === DENSE) {
    const array = object as unknown[];
    if (!isNew) {
      writePrototype(array, lineages.arrayPrototype);
      array.length = 0;
      for (const key of Reflect.ownKeys(array)) if (key !== "length") check(Reflect.deleteProperty(array, key));
    }
    fillArray(array, slots);
  } else {
    const name = (first as Tag).name as string;
    const kind = KINDS[name] as ObjectKind<SegmentMember>;
    const { properties, privates, innerAt } = parseSlots(slots, (slot) => typeof slot === "object");
    if (!kind.bare) {
      writePrototype(object, slots[1]);
      writeProperties(object, name, properties, isNew);
      for (const { at, count } of privates)
        facts.get(slots[at] as object)?.hooks?.fields?.write(object, slots.slice(at + 2, at + 2 + count));
      if (!slots[2]) Reflect.preventExtensions(object);
    }
    kind.fill?.(member, slots.slice(innerAt), isNew);
  }
}

/** Reads an object's state into slots. It runs no getter, trap or other code of the step's. */
import { ACCESSOR, CONFIGURABLE, ENUMERABLE, ORDINARY, WRITABLE } from "../../../core/state.ts";
import { listOf, realm } from "../bridge.ts";
import type { ClassHooks } from "../realm-api.ts";
import { lineages } from "./classify.ts";
import { caution, facts, factsOf, type ObjectFacts } from "./facts.ts";
import { addedKeys, elementsOf, hasSymbols } from "./keys.ts";
import { KINDS, type ObjectKind, Opaque, typedLength } from "./kinds.ts";
import { FOREIGN_STAMP, hasForeignStamp, MOVED_CLASS } from "./origins.ts";
import { records } from "./records.ts";
import type { SegmentMember } from "./segments.ts";
import { DENSE, END, FIRST_PROPERTY, PRIVATE, type Slots, STACK, Tag } from "./slots.ts";

/** An object with more keys than this is a dictionary, whose keys are data rather than a shape. */
const RECORD_KEYS = 64;
const { ownKeys, getPrototypeOf, isExtensible, getOwnPropertyDescriptor } = Reflect;
type Properties = Record<PropertyKey, unknown>;

export function readStack(object: object): unknown {
  return realm.originals.stackGetter.call(object);
}

export function isStackAccessor(descriptor: PropertyDescriptor): boolean {
  return descriptor.get === realm.originals.stackGetter;
}

function readDense(array: unknown[]): Slots | undefined {
  const values = hasSymbols(array) ? undefined : elementsOf(array);
  if (!values) return undefined;
  const slots = new Array<unknown>(values.length + 1);
  slots[0] = DENSE;
  for (let index = 0; index < values.length; index++) slots[index + 1] = values[index];
  return slots;
}

export function keysOf(object: object, kind: unknown, careful: boolean): PropertyKey[] {
  if (kind === "typed") {
    const length = typedLength.call(object);
    return !careful && addedKeys.leaveOnlyElements(object, length) ? [] : ownKeys(object).slice(length);
  }
  const keys = ownKeys(object);
  // A sloppy function's `arguments` and `caller` are views of the stack.
  if (kind === "function" && keys[2] === "arguments" && keys[3] === "caller") keys.splice(2, 2);
  return keys;
}

function readProperties(object: object, kind: string, careful: boolean, slots: Slots): void {
  const keys = keysOf(object, kind, careful);
  const isOrdinary = !careful && kind === "object" && Object.keys(object).length === keys.length;
  for (const key of keys) {
    if (isOrdinary) {
      slots.push(key, (object as Properties)[key]);
      continue;
    }
    const descriptor = getOwnPropertyDescriptor(object, key) as PropertyDescriptor;
    const flags =
      (descriptor.writable ? WRITABLE : 0) |
      (descriptor.enumerable ? ENUMERABLE : 0) |
      (descriptor.configurable ? CONFIGURABLE : 0);
    if (flags === ORDINARY) slots.push(key, descriptor.value);
    else if ("value" in descriptor) slots.push(Tag.of(flags), key, descriptor.value);
    else if (key === "stack" && isStackAccessor(descriptor)) slots.push(Tag.of(flags | STACK), key, readStack(object));
    else slots.push(Tag.of(flags | ACCESSOR), key, descriptor.get, descriptor.set);
  }
}

export function readPrivates(object: object, maker: unknown): unknown[] {
  try {
    return listOf((factsOf(maker as object).hooks as Required<ClassHooks>).fields.read(object));
  } catch {
    throw new Opaque("an object whose constructor failed half-way");
  }
}

/** The kind and inner slots, by what was noted of the object, else by the brand that its lineage suggests. */
function classify(
  object: object,
  known: ObjectFacts | undefined,
  lineageKind: string | undefined,
  opaque: string | undefined,
): [string, Slots] {
  const kind = known?.kind ?? (typeof object === "function" ? "function" : Array.isArray(object) ? "array" : undefined);
  if (kind) return [kind, (KINDS[kind] as ObjectKind<SegmentMember>).read(object)];
  if (opaque) throw new Opaque(opaque);
  try {
    if (lineageKind) return [lineageKind, (KINDS[lineageKind] as ObjectKind<SegmentMember>).read(object)];
  } catch (error) {
    if (error instanceof Opaque) throw error;
  }
  if (Object.hasOwn(object, "callee") && Object.hasOwn(object, Symbol.iterator))
    return ["arguments", (KINDS.arguments as ObjectKind<SegmentMember>).read(object)];
  return ["object", []];
}

/** `careful`: some of its properties may be accessors or have flags. Throws `Opaque`. */
export function readSlots(member: SegmentMember, careful: boolean): Slots {
  if (typeof member === "symbol") return [Tag.of("symbol"), null, true, END, member.description];
  const known = facts.get(member);
  const alike = !known && !careful && !caution.evalSeen && typeof member === "object" && records.readLikeLast(member);
  if (alike) return alike;
  if (known?.opaque) throw new Opaque(known.opaque);
  const bare = known?.kind ? KINDS[known.kind] : undefined;
  if (bare?.bare) return [Tag.of(known?.kind as string), null, true, END, ...bare.read(member)];

  const prototype = getPrototypeOf(member);
  const extensible = isExtensible(member);
  careful ||= !extensible || !!known?.redefined || caution.evalSeen;
  const origin = known?.origin === undefined ? prototype : known.origin;
  if ((known?.stamps || origin !== prototype) && hasForeignStamp(member, prototype, origin))
    throw new Opaque(FOREIGN_STAMP);
  if (!careful && !known?.kind && origin === prototype && typeof member === "object") {
    if (Array.isArray(member)) {
      const dense = prototype === lineages.arrayPrototype && readDense(member);
      if (dense) return dense;
    } else if (prototype === lineages.objectPrototype) {
      const keys = ownKeys(member);
      if (keys.length <= RECORD_KEYS && Object.keys(member).length === keys.length)
        return records.read(member, prototype, keys);
    }
  }

  const lineage = lineages.of(origin);
  if (lineage.misleading || (origin !== prototype && lineages.of(prototype).misleading)) throw new Opaque(MOVED_CLASS);
  const [kind, inner] = classify(member, known, lineage.kind, lineage.opaque);
  const slots: Slots = [Tag.of(kind), prototype, extensible];
  readProperties(member, kind, careful, slots);
  for (const maker of lineage.classes) {
    if (!facts.get(maker)?.hooks?.owns?.(member)) continue;
    const values = readPrivates(member, maker);
    slots.push(PRIVATE, maker, values.length, ...values);
  }
  if (typeof member === "function") notePrototype(member);
  const simpler = extensible && simplify(member, kind, prototype, slots);
  if (simpler) return simpler;
  slots.push(END);
  for (const value of inner) slots.push(value);
  return slots;
}

/** A generator function's `prototype` has the lineage of a generator, and is none. */
function notePrototype(fn: object): void {
  const prototype = getOwnPropertyDescriptor(fn, "prototype")?.value;
  if (typeof prototype !== "object" || !prototype || facts.has(prototype)) return;
  if (lineages.of(getPrototypeOf(prototype)).opaque === "a generator") factsOf(prototype).kind = "object";
}

/** The short form, if the object has one. Equal objects must give equal slots, however carefully they were read. */
function simplify(object: object, kind: string, prototype: object | null, slots: Slots): Slots | undefined {
  const count = (slots.length - FIRST_PROPERTY) / 2;
  const isDense = kind === "array" && prototype === lineages.arrayPrototype;
  if (!isDense && (kind !== "object" || count > RECORD_KEYS)) return undefined;
  const keys: string[] = [];
  let at = FIRST_PROPERTY;
  for (; typeof slots[at] === "string"; at += 2) keys.push(slots[at] as string);
  if (isDense)
    return slots[at] === Tag.of(WRITABLE) && at + 3 === slots.length ? readDense(object as unknown[]) : undefined;
  return at === slots.length ? records.read(object, prototype, keys) : undefined;
}

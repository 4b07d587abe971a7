/** A stored member's slots (see executor/guest/heap/slots.ts), taken apart into properties and the rest. */
import { PLAIN_CONSTRUCTORS } from "../../core/fields.ts";
import { ACCESSOR, BUILTINS, ORDINARY } from "../../core/state.ts";
import {
  DENSE,
  END,
  FIRST_PROPERTY,
  Page,
  PRIVATE,
  Shape,
  type Slots,
  sameBytes,
  Tag,
} from "../../executor/guest/heap/slots.ts";
import { StoredAddress, StoredFunction, StoredPrimitive } from "./stored-chunk.ts";
import { Unsure } from "./unsure.ts";

export interface StoredObject {
  /** "dense" is an array with nothing but its elements, which are then its `inner` slots. */
  readonly kind: string;
  /** Undefined for a dense array. */
  readonly prototype: unknown;
  readonly isExtensible: boolean;
  /** Strings, or the slots of symbols. */
  readonly keys: readonly unknown[];
  /** One for each key. That of an accessor is the list of its getter and setter. */
  readonly values: readonly unknown[];
  /** One for each key. Absent if all are ordinary. */
  readonly flags?: readonly number[];
  /** Private fields, entries, captures and whatever else no property shows. */
  readonly inner: readonly unknown[];
}

const NONE: readonly unknown[] = [];

export function objectOf(slots: Slots): StoredObject {
  const [first] = slots;
  if (first instanceof Shape) {
    const { prototype, keys } = first;
    return { kind: "object", prototype, isExtensible: true, keys, values: slots.slice(1), inner: NONE };
  }
  if (first === DENSE)
    return { kind: "dense", prototype: undefined, isExtensible: true, keys: NONE, values: NONE, inner: slots.slice(1) };
  const end = slots.indexOf(END);
  if (!(first instanceof Tag) || end < 0) throw new Unsure("a stored value of an unknown form");
  const [keys, values, flags]: [unknown[], unknown[], number[]] = [[], [], []];
  let at = FIRST_PROPERTY;
  while (at < end && slots[at] !== PRIVATE) {
    const own = slots[at] instanceof Tag ? ((slots[at++] as Tag).name as number) : ORDINARY;
    flags.push(own);
    keys.push(slots[at++]);
    values.push(own & ACCESSOR ? [slots[at++], slots[at++]] : slots[at++]);
  }
  const inner = slots.slice(at === end ? end + 1 : at);
  return { kind: first.name as string, prototype: slots[1], isExtensible: !!slots[2], keys, values, flags, inner };
}

export const flagsAt = ({ flags }: StoredObject, at: number): number => flags?.[at] ?? ORDINARY;

/** The position of its prototype among the built-ins, if it is one of those. */
export const builtInIndexOf = ({ prototype }: StoredObject): number | undefined =>
  prototype instanceof StoredAddress && prototype.segment === BUILTINS ? prototype.index : undefined;

/** Whether it inherits what a literal does, or nothing. */
export const isPlain = (object: StoredObject): boolean =>
  !object.prototype || /^(?:Object|Array)$/.test(PLAIN_CONSTRUCTORS[builtInIndexOf(object) ?? -1] ?? "");

/** The slot of an own data property. "absent" and "accessor" say why there is none. */
export function ownValueOf(object: StoredObject, key: string): { slot: unknown } | "absent" | "accessor" {
  if (object.kind === "dense") {
    if (key === "length") return { slot: object.inner.length };
    return key === String(Number(key)) && key in object.inner ? { slot: object.inner[Number(key)] } : "absent";
  }
  const at = object.keys.indexOf(key);
  if (at < 0) return "absent";
  return flagsAt(object, at) & ACCESSOR ? "accessor" : { slot: object.values[at] };
}

/** Addresses are alike here only if they are the very same. */
export function isSameSlot(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (a instanceof StoredAddress) return b instanceof StoredAddress && a.index === b.index && a.segment === b.segment;
  if (a instanceof StoredPrimitive) return b instanceof StoredPrimitive && a.text === b.text;
  if (a instanceof StoredFunction) return b instanceof StoredFunction && a.code.id === b.code.id;
  return a instanceof Page && b instanceof Page && sameBytes(a.bytes, b.bytes);
}

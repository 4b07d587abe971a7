/**
 * An object's whole state as one flat list of slots. The same list is its shadow, and what is encoded for the store.
 *
 * - A record (a plain object with few, ordinary properties): `[shape, value…]`.
 * - A dense array with nothing else about it: `[DENSE, element…]`.
 * - Anything else: `[kind, prototype, extensible, property…, END, inner…]`. A property is `key, value`, led by its flags
 *   unless it is ordinary; an accessor is `flags, key, get, set`; private fields are `PRIVATE, class, count, value…`.
 */
import type { FunctionCode } from "../../code.ts";

export type Slots = unknown[];

/** The kernel's own values among the slots. The brand can be checked without waking a step's proxy. */
export class Mark {
  readonly #mark = true;
  static is(value: unknown): value is Mark {
    return typeof value === "object" && value !== null && #mark in value;
  }
}

export class Tag extends Mark {
  static readonly #all = new Map<string | number, Tag>();
  readonly name: string | number;
  private constructor(name: string | number) {
    super();
    this.name = name;
  }
  /** A number stands for a property's flags. */
  static of(name: string | number): Tag {
    return Tag.#all.get(name) ?? (Tag.#all.set(name, new Tag(name)).get(name) as Tag);
  }
}

export const DENSE = Tag.of("dense");
export const END = Tag.of("end");
export const PRIVATE = Tag.of("private");
/** Among a property's flags: V8's `stack` accessor, whose value is kept where no property shows it. */
export const STACK = 16;
export const FIRST_PROPERTY = 3;

export class Shape extends Mark {
  prototype: unknown;
  readonly keys: readonly string[];
  constructor(prototype: unknown, keys: readonly string[]) {
    super();
    this.prototype = prototype;
    this.keys = keys;
  }
  matches(prototype: unknown, keys: readonly PropertyKey[]): boolean {
    if (prototype !== this.prototype || keys.length !== this.keys.length) return false;
    for (let index = 0; index < keys.length; index++) if (keys[index] !== this.keys[index]) return false;
    return true;
  }
}

/** Whether the slots are those of a record or a dense array. */
export const isShortForm = (slots: Slots): boolean => slots[0] instanceof Shape || slots[0] === DENSE;

export class CodeSlot extends Mark {
  readonly code: FunctionCode;
  constructor(code: FunctionCode) {
    super();
    this.code = code;
  }
}

/** A copy of one page of a buffer. */
export class Page extends Mark {
  readonly bytes: Uint8Array;
  constructor(bytes: Uint8Array) {
    super();
    this.bytes = bytes;
  }
}

/** Holds a long string that a name is bound to, so that it has an address like an object. */
export class Boxed {
  value: unknown;
  constructor(value?: unknown) {
    this.value = value;
  }
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  const words = a.byteOffset % 4 === 0 && b.byteOffset % 4 === 0 ? a.length >> 2 : 0;
  if (words > 0) {
    const [left, right] = [
      new Int32Array(a.buffer, a.byteOffset, words),
      new Int32Array(b.buffer, b.byteOffset, words),
    ];
    for (let index = 0; index < words; index++) if (left[index] !== right[index]) return false;
  }
  for (let index = words * 4; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}

export function sameSlot(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (!Mark.is(a) || !Mark.is(b)) return false;
  if (a instanceof Shape && b instanceof Shape) return a.matches(b.prototype, b.keys);
  return a instanceof Page && b instanceof Page && sameBytes(a.bytes, b.bytes);
}

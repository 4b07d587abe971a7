/**
 * Writes slots as JSON. A chunk is one flat list of entries:
 *
 * - `count, slot…`: a new member. A record leads with `-1 - shape` or, the first time, `{shape}`, in place of both.
 * - `null, member, start, removed, added, slot…`: a splice of an older member's slots.
 *
 * A slot is a JSON primitive, `[index]` for a member of this segment, `[link, index]` for another's, or a one-key object.
 * A string that repeats is `{string}` at its second place and `{stringAt}` after that; a long one is `{stored}`.
 */
import type { Chunk, SegmentRef } from "../../protocol.ts";
import { heap, type Segment, type SegmentMember } from "./segments.ts";
import { CodeSlot, Mark, Page, Shape, type Slots, type Tag } from "./slots.ts";
import { SHARED_FROM, STORED_FROM, StringTable } from "./strings.ts";

/** Small enough that a part's tokens are garbage before the collector has to copy them. */
const PART_WEIGHT = 1 << 18;

/** Whether JSON can hold it. */
const isPlainNumber = (value: number): boolean => Number.isFinite(value) && !Object.is(value, -0);

export function encodePrimitive(value: unknown): unknown {
  if (typeof value === "number")
    return isPlainNumber(value) ? value : { number: Object.is(value, -0) ? "-0" : String(value) };
  if (typeof value === "bigint") return { bigint: value.toString(16) };
  if (typeof value === "symbol") return { symbol: Symbol.keyFor(value) };
  return value === undefined ? {} : value;
}

export function decodePrimitive(token: unknown): unknown {
  if (typeof token !== "object" || token === null) return token;
  const { number, bigint, symbol } = token as Record<string, string | undefined>;
  if (number !== undefined) return Number(number);
  if (bigint !== undefined) return bigint.startsWith("-") ? -BigInt(`0x${bigint.slice(1)}`) : BigInt(`0x${bigint}`);
  return symbol === undefined ? undefined : Symbol.for(symbol);
}

/** Whether a value has an identity that must be kept. */
export function isMember(value: unknown): value is SegmentMember {
  if (typeof value === "object") return value !== null && !Mark.is(value);
  return typeof value === "function" || (typeof value === "symbol" && Symbol.keyFor(value) === undefined);
}

export class Encoder {
  readonly #segment: Segment;
  readonly #links = new Map<Segment, number>();
  readonly #shapes = new Map<Shape | string, number>();
  #shapeCount = 0;
  readonly #codes = new Map<CodeSlot, number>();
  readonly #strings = new StringTable();
  readonly #pages: Uint8Array[] = [];
  readonly #parts: string[] = [];
  /** The first `#count` are those of the part at hand. Growing a new list for each part would cost as much as filling it. */
  readonly #tokens: unknown[] = [];
  #count = 0;
  #lastShape: Shape | undefined;
  #lastHead = 0;
  #weight = 0;
  /** Members are mostly mentioned in the order in which they were claimed, which saves looking them up. */
  #expected = 0;

  constructor(segment: Segment) {
    this.#segment = segment;
  }

  member(slots: Slots): void {
    const first = slots[0];
    if (first === this.#lastShape) this.#add(this.#lastHead);
    else if (first instanceof Shape) {
      this.#add(this.#shape(first));
      this.#lastShape = first;
      this.#lastHead = this.#shape(first) as number;
    } else {
      this.#add(slots.length);
      this.#add(this.#token(first));
    }
    this.#slots(slots, 1, slots.length);
  }

  edit(index: number, start: number, removed: number, slots: Slots, end: number): void {
    for (const token of [null, index, start, removed, end - start]) this.#add(token);
    this.#weight += 32;
    this.#slots(slots, start, end);
  }

  finish(): Chunk<SegmentRef> {
    this.#flush();
    const chunk: Chunk<SegmentRef> = {
      parts: this.#parts,
      links: [...this.#links.keys()].map((segment) => segment.ref),
    };
    if (this.#strings.stored.length > 0) chunk.strings = this.#strings.stored;
    if (this.#pages.length === 0) return chunk;
    chunk.bytes = new Uint8Array(this.#pages.reduce((sum, page) => sum + page.length, 0));
    let offset = 0;
    for (const page of this.#pages) {
      chunk.bytes.set(page, offset);
      offset += page.length;
    }
    return chunk;
  }

  #add(token: unknown): void {
    this.#tokens[this.#count++] = token;
  }

  #slots(slots: Slots, start: number, end: number): void {
    for (let at = start; at < end; at++) {
      const value = slots[at];
      let token = value;
      if (typeof value === "string") {
        if (value.length >= SHARED_FROM) token = this.#strings.tokenOf(value);
        if (typeof token === "string" || "string" in (token as object)) this.#weight += value.length;
      } else if (typeof value === "number" ? !isPlainNumber(value) : typeof value !== "boolean")
        token = this.#token(value);
      this.#add(token);
      this.#weight += 8;
      if (this.#weight > PART_WEIGHT) this.#flush();
    }
  }

  #flush(): void {
    if (this.#count > 0) this.#parts.push(JSON.stringify(this.#tokens.slice(0, this.#count)));
    this.#count = 0;
    this.#weight = 0;
  }

  /** A number if the shape is known, else its definition. Shapes are told apart by content, so equal data gives equal text. */
  #shape(shape: Shape): unknown {
    let index = this.#shapes.get(shape);
    if (index !== undefined) return -1 - index;
    const keys = shape.keys.map((key) => (key.length < STORED_FROM ? key : this.#strings.tokenOf(key)));
    const definition = { shape: [this.#token(shape.prototype), ...keys] };
    const text = JSON.stringify(definition);
    index = this.#shapes.get(text);
    const assigned = index ?? this.#shapeCount++;
    this.#shapes.set(shape, assigned).set(text, assigned);
    return index === undefined ? definition : -1 - index;
  }

  #token(value: unknown): unknown {
    if (isMember(value)) {
      if (value === this.#segment.members[this.#expected]) return [this.#expected++];
      const number = heap.numberOf(value) as number;
      const { segment, index, first } = heap.runOf(number);
      if (segment === this.#segment) {
        this.#expected = Math.max(this.#expected, index + number - first + 1);
        return [index + number - first];
      }
      if (!this.#links.has(segment)) this.#links.set(segment, this.#links.size);
      return [this.#links.get(segment), index + number - first];
    }
    if (!Mark.is(value)) return encodePrimitive(value);
    if (value instanceof Shape) {
      const shape = this.#shape(value);
      return typeof shape === "number" ? { shapeAt: -1 - shape } : shape;
    }
    if (value instanceof Page) return { page: this.#pages[this.#pages.push(value.bytes) - 1]?.length };
    if (!(value instanceof CodeSlot)) return { tag: (value as Tag).name };
    if (this.#codes.has(value)) return { codeAt: this.#codes.get(value) };
    this.#codes.set(value, this.#codes.size);
    this.#weight += value.code.text.length;
    return { code: value.code };
  }
}

/** Reads a chunk (see encode.ts) into a segment's shadows. References stay addresses until every member exists. */
import type { FunctionCode } from "../../code.ts";
import type { Chunk } from "../../protocol.ts";
import { codeTable } from "./code-table.ts";
import { decodePrimitive } from "./encode.ts";
import { heap, type Segment } from "./segments.ts";
import { type CodeSlot, Mark, Page, Shape, type Slots, Tag } from "./slots.ts";
import { restoreString } from "./strings.ts";

export class Address extends Mark {
  readonly segment: Segment;
  readonly index: number;
  constructor(segment: Segment, index: number) {
    super();
    this.segment = segment;
    this.index = index;
  }
}

interface Token {
  tag?: string | number;
  shape?: unknown[];
  shapeAt?: number;
  code?: FunctionCode;
  codeAt?: number;
  page?: number;
  string?: string;
  stringAt?: number;
  stored?: number;
}

/** Adds the codes that it meets to `codes`, and the members that it edits to `edited`, each with its slots before that. */
export function decodeChunk(
  segment: Segment,
  { parts, bytes, strings = [], links }: Chunk,
  codes: Set<FunctionCode>,
  edited: Map<number, Slots>,
): void {
  const linked = links.map((id) => heap.live.get(id) as Segment);
  const shapes: Shape[] = [];
  const seenCodes: CodeSlot[] = [];
  const stored = strings.map(restoreString);
  const repeated: string[] = [];
  let tokens: unknown[] = [];
  let at = 0;
  let part = 0;
  let offset = 0;

  const next = (): unknown => {
    if (at === tokens.length) {
      tokens = JSON.parse(parts[part++] as string);
      at = 0;
    }
    return tokens[at++];
  };
  const slotOf = (value: unknown): unknown => {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value))
      return value.length === 1 ? new Address(segment, value[0]) : new Address(linked[value[0]] as Segment, value[1]);
    const token = value as Token;
    if (token.tag !== undefined) return Tag.of(token.tag);
    if (token.stored !== undefined) return stored[token.stored];
    if (token.stringAt !== undefined) return repeated[token.stringAt];
    if (token.string !== undefined) return repeated[repeated.push(token.string) - 1];
    if (token.shapeAt !== undefined) return shapes[token.shapeAt];
    if (token.codeAt !== undefined) return seenCodes[token.codeAt];
    if (token.shape)
      return shapes[shapes.push(new Shape(slotOf(token.shape[0]), token.shape.slice(1).map(slotOf) as string[])) - 1];
    if (token.page !== undefined) {
      offset += token.page;
      return new Page((bytes as Uint8Array).subarray(offset - token.page, offset));
    }
    if (!token.code) return decodePrimitive(token);
    codes.add(codeTable.slotFor(token.code).code);
    return seenCodes[seenCodes.push(codeTable.slotFor(token.code)) - 1];
  };
  const fill = (slots: Slots, start: number, end: number): Slots => {
    for (let index = start; index < end; index++) {
      const value = next();
      slots[index] = typeof value === "object" ? slotOf(value) : value;
    }
    return slots;
  };

  const { shadows, members } = segment;
  while (at < tokens.length || part < parts.length) {
    const head = next() as number | Token | null;
    if (typeof head === "number" && head >= 0) {
      shadows.push(fill(new Array(head), 0, head));
    } else if (head !== null) {
      const shape = (typeof head === "number" ? shapes[-1 - head] : slotOf(head)) as Shape;
      const slots = new Array<unknown>(shape.keys.length + 1);
      slots[0] = shape;
      shadows.push(fill(slots, 1, slots.length));
    } else {
      const index = next() as number;
      const start = next() as number;
      const removed = next() as number;
      const end = start + (next() as number);
      const old = shadows[index] as Slots;
      if (index < members.length && !edited.has(index)) edited.set(index, old.slice());
      shadows[index] = fill(start + removed === end ? old : resized(old, start, removed, end), start, end);
    }
  }
}

/** The slots with `removed` of them, from `start`, giving way to room up to `end`. */
function resized(old: Slots, start: number, removed: number, end: number): Slots {
  // A long array that grows at its end is not copied each time.
  if (start === old.length && start > 64) return old;
  const slots = new Array<unknown>(old.length - removed + end - start);
  for (let at = 0; at < start; at++) slots[at] = old[at];
  for (let at = end; at < slots.length; at++) slots[at] = old[at - end + start + removed];
  return slots;
}

/** Reads a chunk (see encode.ts) into a segment's shadows. References stay addresses until every member exists. */
import type { Code } from "../../code.ts";
import type { Chunk } from "../../protocol.ts";
import { slotFor } from "./closures.ts";
import { decodePrimitive } from "./encode.ts";
import { live, type Segment } from "./segments.ts";
import { type CodeSlot, Mark, Page, Shape, type Slots, Tag } from "./slots.ts";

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
  shape?: [unknown, ...string[]];
  shapeAt?: number;
  code?: Code;
  codeAt?: number;
  page?: number;
  edit?: [number, number, number, number];
}

/** Adds the codes that it meets to `codes`, and the older members that it edits to `edited`. */
export function decodeChunk(
  segment: Segment,
  { parts, bytes, links }: Chunk,
  codes: Set<Code>,
  edited: Set<number>,
): void {
  const linked = links.map((id) => live.get(id) as Segment);
  const shapes: Shape[] = [];
  const seenCodes: CodeSlot[] = [];
  let tokens: unknown[] = [];
  let at = 0;
  let part = 0;
  let offset = 0;

  const next = (): unknown => {
    if (at === tokens.length) [tokens, at] = [JSON.parse(parts[part++] as string), 0];
    return tokens[at++];
  };
  const slotOf = (value: unknown): unknown => {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value))
      return value.length === 1 ? new Address(segment, value[0]) : new Address(linked[value[0]] as Segment, value[1]);
    const token = value as Token;
    if (token.tag !== undefined) return Tag.of(token.tag);
    if (token.shapeAt !== undefined) return shapes[token.shapeAt];
    if (token.codeAt !== undefined) return seenCodes[token.codeAt];
    if (token.shape)
      return shapes[shapes.push(new Shape(slotOf(token.shape[0]), token.shape.slice(1) as string[])) - 1];
    if (token.page !== undefined) {
      offset += token.page;
      return new Page((bytes as Uint8Array).subarray(offset - token.page, offset));
    }
    if (!token.code) return decodePrimitive(token);
    codes.add(slotFor(token.code).code);
    return seenCodes[seenCodes.push(slotFor(token.code)) - 1];
  };
  const fill = (slots: Slots, start: number): Slots => {
    for (let index = start; index < slots.length; index++) slots[index] = slotOf(next());
    return slots;
  };

  while (at < tokens.length || part < parts.length) {
    const head = next() as number | Token;
    if (typeof head === "number" && head >= 0) {
      segment.shadows.push(fill(new Array(head), 0));
    } else if (typeof head === "number" || !head.edit) {
      const shape = (typeof head === "number" ? shapes[-1 - head] : slotOf(head)) as Shape;
      const slots = new Array<unknown>(shape.keys.length + 1);
      slots[0] = shape;
      segment.shadows.push(fill(slots, 1));
    } else {
      const [index, start, removed, added] = head.edit;
      const slots = segment.shadows[index] as Slots;
      const tail = slots.slice(start + removed);
      slots.length = start + added;
      fill(slots, start);
      for (const value of tail) slots.push(value);
      edited.add(index);
    }
  }
}

/**
 * Reads one change of a segment on the host, without making its objects (see executor/guest/heap/encode.ts). It parses
 * no further than it is asked to, so a difference near the start of a large value is found at once.
 */
import type { SegmentChange } from "../../core/state.ts";
import type { FunctionCode } from "../../executor/code.ts";
import { Page, Shape, type Slots, Tag } from "../../executor/guest/heap/slots.ts";
import type { BlobReader } from "../stored-functions.ts";
import { Unsure } from "./unsure.ts";

export class StoredAddress {
  readonly segment: string;
  readonly index: number;
  constructor(segment: string, index: number) {
    this.segment = segment;
    this.index = index;
  }
}

/** A primitive that JSON lacks, or a long string. Equal values have equal text. */
export class StoredPrimitive {
  readonly text: string;
  constructor(text: string) {
    this.text = text;
  }
}

export class StoredFunction {
  readonly code: FunctionCode;
  constructor(code: FunctionCode) {
    this.code = code;
  }
}

export interface SlotSplice {
  readonly start: number;
  readonly removed: number;
  readonly added: Slots;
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

const PRIMITIVE = /^\{(?:\}|"(?:number|bigint|symbol)":)/;

/** Steps that read one value are judged one after another, and share what was parsed until it is collected. */
const parsed = new WeakMap<SegmentChange, WeakRef<StoredChunk>>();

export class StoredChunk {
  readonly #change: SegmentChange;
  readonly #parts: readonly (string | Uint8Array)[];
  readonly #bytes: Uint8Array | undefined;
  readonly #members: Slots[] = [];
  readonly #splices = new Map<number, SlotSplice[]>();
  readonly #shapes: Shape[] = [];
  readonly #codes: StoredFunction[] = [];
  readonly #strings: string[] = [];
  #lastEdited = -1;
  #tokens: unknown[] = [];
  #at = 0;
  #part = 0;
  #offset = 0;
  #failure: unknown;

  static async read(change: SegmentChange, readBlobs: BlobReader): Promise<StoredChunk> {
    const known = parsed.get(change)?.deref();
    if (known) return known;
    if (change.opaque) throw new Unsure(change.opaque);
    const hashes = [...(change.blobs ?? []), ...(change.bytes ? [change.bytes] : [])];
    const blobs = hashes.length > 0 ? await readBlobs(hashes) : new Map<string, Uint8Array>();
    if (hashes.some((hash) => !blobs.has(hash))) throw new Unsure("a stored value that is missing");
    const chunk = new StoredChunk(change, blobs);
    parsed.set(change, new WeakRef(chunk));
    return chunk;
  }

  private constructor(change: SegmentChange, blobs: ReadonlyMap<string, Uint8Array>) {
    this.#change = change;
    this.#parts = change.text ?? (change.blobs ?? []).map((hash) => blobs.get(hash) as Uint8Array);
    this.#bytes = blobs.get(change.bytes ?? "");
  }

  /** The members that it adds. If there is one at `position`, the later ones may be left out. */
  membersUpTo(position: number): readonly Slots[] {
    while (this.#members.length <= position && this.#lastEdited < 0 && this.#readEntry());
    return this.#members;
  }

  /** What it does to an older member, in order. Edits follow the new members, and are sorted by member. */
  splicesOf(index: number): readonly SlotSplice[] | undefined {
    while (this.#lastEdited <= index && this.#readEntry());
    return this.#splices.get(index);
  }

  #readEntry(): boolean {
    // It is shared, and cannot go on from the middle of an entry.
    if (this.#failure) throw this.#failure;
    if (this.#at === this.#tokens.length && this.#part === this.#parts.length) return false;
    try {
      const head = this.#next();
      if (head === null) this.#readSplice();
      else if (typeof head === "number" && head >= 0) this.#members.push(this.#readSlots([], head));
      else {
        const shape = (typeof head === "number" ? this.#shapes[-1 - head] : this.#slotOf(head)) as Shape;
        this.#members.push(this.#readSlots([shape], shape.keys.length));
      }
      return true;
    } catch (error) {
      this.#failure = error;
      throw error;
    }
  }

  #readSplice(): void {
    const [index, start, removed, count] = this.#readSlots([], 4) as [number, number, number, number];
    if (index < this.#lastEdited) throw new Error("The edits of a stored value are out of order. Please report this.");
    this.#lastEdited = index;
    const splices = this.#splices.get(index) ?? [];
    splices.push({ start, removed, added: this.#readSlots([], count) });
    this.#splices.set(index, splices);
  }

  #readSlots(slots: Slots, count: number): Slots {
    for (let left = count; left > 0; left--) slots.push(this.#slotOf(this.#next()));
    return slots;
  }

  #next(): unknown {
    if (this.#at === this.#tokens.length) {
      const part = this.#parts[this.#part++];
      this.#tokens = JSON.parse(typeof part === "string" ? part : new TextDecoder().decode(part));
      this.#at = 0;
    }
    return this.#tokens[this.#at++];
  }

  #slotOf(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    const { segment, links, strings } = this.#change;
    if (Array.isArray(value))
      return new StoredAddress(value.length === 1 ? segment : (links[value[0]] as string), value.at(-1));
    const token = value as Token;
    if (token.tag !== undefined) return Tag.of(token.tag);
    if (token.shapeAt !== undefined) return this.#shapes[token.shapeAt];
    if (token.codeAt !== undefined) return this.#codes[token.codeAt];
    if (token.stringAt !== undefined) return this.#strings[token.stringAt];
    if (token.stored !== undefined) return new StoredPrimitive(strings?.[token.stored] as string);
    if (token.string !== undefined) return this.#strings[this.#strings.push(token.string) - 1];
    if (token.code) return this.#codes[this.#codes.push(new StoredFunction(token.code)) - 1];
    if (token.shape) {
      const [prototype, ...keys] = token.shape.map((part) => this.#slotOf(part));
      if (keys.some((key) => typeof key !== "string")) throw new Unsure("a very long key");
      return this.#shapes[this.#shapes.push(new Shape(prototype, keys as string[])) - 1];
    }
    if (token.page !== undefined) {
      this.#offset += token.page;
      return new Page((this.#bytes as Uint8Array).subarray(this.#offset - token.page, this.#offset));
    }
    const text = JSON.stringify(token);
    if (!PRIMITIVE.test(text)) throw new Unsure("a stored value of an unknown form");
    return new StoredPrimitive(text);
  }
}

/** The objects of one state of the program, read from the store as they are asked for. */
import type { SegmentChange } from "../../core/state.ts";
import type { Slots } from "../../executor/guest/heap/slots.ts";
import type { BlobReader } from "../stored-functions.ts";
import { type StoredAddress, StoredChunk } from "./stored-chunk.ts";
import { objectOf, type StoredObject } from "./stored-object.ts";
import { type ComparisonBudget, Unsure } from "./unsure.ts";

/** For each segment, the changes that make up its version, oldest first. */
export type SegmentHistories = (segment: string) => readonly SegmentChange[];

export class StoredHeap {
  readonly #historyOf: SegmentHistories;
  readonly #readBlobs: BlobReader;
  readonly #budget: ComparisonBudget;
  readonly #chunks = new Map<string, StoredChunk[]>();

  constructor(historyOf: SegmentHistories, readBlobs: BlobReader, budget: ComparisonBudget) {
    this.#historyOf = historyOf;
    this.#readBlobs = readBlobs;
    this.#budget = budget;
  }

  isLoaded(segment: string): boolean {
    return this.#chunks.has(segment);
  }

  async load(segment: string): Promise<void> {
    if (this.isLoaded(segment)) return;
    const changes = this.#historyOf(segment);
    for (const { size } of changes) this.#budget.spendOnReading(size);
    const chunks: StoredChunk[] = [];
    for (const change of changes) chunks.push(await StoredChunk.read(change, this.#readBlobs));
    this.#chunks.set(segment, chunks);
  }

  /** Its segment must be loaded. */
  objectAt(address: StoredAddress): StoredObject {
    const object = this.objectAfter(Infinity, address);
    if (!object) throw new Unsure("a stored value that is missing");
    return object;
  }

  /** The object as the first `count` changes of its segment left it, if they made it. */
  objectAfter(count: number, { segment, index }: StoredAddress): StoredObject | undefined {
    const chunks = this.#chunks.get(segment) as StoredChunk[];
    let slots: Slots | undefined;
    let isCopy = false;
    let position = index;
    for (let depth = 0; depth < count && depth < chunks.length; depth++) {
      const chunk = chunks[depth] as StoredChunk;
      if (!slots) {
        const members = chunk.membersUpTo(position);
        slots = members[position];
        position -= members.length;
        this.#budget.spend(slots?.length ?? 1);
        continue;
      }
      this.#budget.spend(1);
      for (const { start, removed, added } of chunk.splicesOf(index) ?? []) {
        this.#budget.spend(added.length);
        if (isCopy && (removed === added.length || start === slots.length)) {
          for (const [at, slot] of added.entries()) slots[start + at] = slot;
          continue;
        }
        slots = slots.slice(0, start).concat(added, slots.slice(start + removed));
        isCopy = true;
        this.#budget.spendOnReading(slots.length);
      }
    }
    return slots && objectOf(slots);
  }
}

/**
 * A quick check for the members that have no enumerable property, as most built-ins, functions and prototypes have not.
 * Listing the keys of a thousand of them would be most of a small step's cost.
 *
 * Without a call that tells the kernel, such a member can change in three ways only: a property is deleted, a writable
 * one gets another value, or an assignment adds one, which is then enumerable.
 */
import { ACCESSOR, ENUMERABLE, WRITABLE } from "../../../core/state.ts";
import { facts } from "./facts.ts";
import { KINDS } from "./kinds.ts";
import { heap, type Segment, type SegmentMember } from "./segments.ts";
import { DENSE, END, FIRST_PROPERTY, Shape, STACK, Tag } from "./slots.ts";

/** Kinds with no inner state that can change. */
const STEADY = new Set(["builtin", "function", "prototype", "object", "bound"]);
const BATCH = 2_000;
const { hasOwn, is } = Object;

export class Watchlist {
  /** The indexes of the members that it does not cover. */
  readonly others: number[] = [];
  readonly #segment: Segment;
  readonly #batches: object[][] = [];
  /** Pairs of an object and a key. */
  readonly #fixed: unknown[] = [];
  /** Triples of an object, a key and a value. */
  readonly #writable: unknown[] = [];

  constructor(segment: Segment) {
    this.#segment = segment;
    for (let index = 0; index < segment.shadows.length; index++) if (!this.#cover(index)) this.others.push(index);
  }

  holds(): boolean {
    for (const member of heap.redefined) {
      const number = heap.numberOf(member);
      if (number !== undefined && heap.runOf(number).segment === this.#segment) return false;
    }
    const added = Object.create(null);
    for (const batch of this.#batches) Object.assign(added, ...batch);
    if (Reflect.ownKeys(added).length > 0) return false;
    const fixed = this.#fixed;
    for (let at = 0; at < fixed.length; at += 2)
      if (!hasOwn(fixed[at] as object, fixed[at + 1] as string)) return false;
    const writable = this.#writable;
    for (let at = 0; at < writable.length; at += 3) {
      const object = writable[at] as Record<string, unknown>;
      const key = writable[at + 1] as string;
      if (!hasOwn(object, key) || !is(object[key], writable[at + 2])) return false;
    }
    return true;
  }

  #cover(index: number): boolean {
    const slots = this.#segment.shadows[index] as unknown[];
    const member = this.#segment.members[index] as SegmentMember & object;
    const first = slots[0];
    if (first instanceof Shape || first === DENSE) return false;
    const kind = (first as Tag).name as string;
    if (!STEADY.has(kind) || KINDS[kind]?.bare || facts.get(member)?.hooks?.statics) return false;
    const fixed = this.#fixed;
    const writable = this.#writable;
    const fixedBefore = fixed.length;
    const writableBefore = writable.length;
    for (let at = FIRST_PROPERTY; slots[at] !== END; ) {
      const tag = slots[at];
      const flags = tag instanceof Tag ? tag.name : undefined;
      if (typeof flags !== "number" || flags & (ENUMERABLE | STACK)) {
        fixed.length = fixedBefore;
        writable.length = writableBefore;
        return false;
      }
      if (flags & WRITABLE) writable.push(member, slots[at + 1], slots[at + 2]);
      else fixed.push(member, slots[at + 1]);
      at += flags & ACCESSOR ? 4 : 3;
    }
    if ((this.#batches.at(-1)?.length ?? BATCH) === BATCH) this.#batches.push([]);
    this.#batches.at(-1)?.push(member);
    return true;
  }
}

/** Which object of the present state stands for each one that a record saw. No two share one, so `===` gives the same. */
import type { StoredAddress } from "./stored-chunk.ts";

type AddressTable = Map<string, (StoredAddress | undefined)[]>;

function rowOf(table: AddressTable, segment: string): (StoredAddress | undefined)[] {
  let row = table.get(segment);
  if (!row) {
    row = [];
    table.set(segment, row);
  }
  return row;
}

const isSame = (a: StoredAddress, b: StoredAddress): boolean => a.index === b.index && a.segment === b.segment;

export class ObjectPairing {
  readonly #isUnchanged: (segment: string) => boolean;
  readonly #present: AddressTable = new Map();
  readonly #recorded: AddressTable = new Map();
  /** Null where a segment's objects have gone to several segments, or to other places in one. */
  readonly #successors = new Map<string, string | null>();

  /** The objects of an unchanged segment stand for themselves, so that they need not be visited. */
  constructor(isUnchanged: (segment: string) => boolean) {
    this.#isUnchanged = isUnchanged;
  }

  /** Returns false if either already stands with another. */
  join(recorded: StoredAddress, present: StoredAddress): boolean {
    if (this.#isUnchanged(recorded.segment) || this.#isUnchanged(present.segment)) return isSame(recorded, present);
    const [forward, backward] = [rowOf(this.#present, recorded.segment), rowOf(this.#recorded, present.segment)];
    const known = forward[recorded.index];
    if (known || backward[present.index]) return !!known && isSame(known, present);
    forward[recorded.index] = present;
    backward[present.index] = recorded;
    const successor = this.#successors.get(recorded.segment);
    const isInPlace = recorded.index === present.index && (successor === undefined || successor === present.segment);
    this.#successors.set(recorded.segment, isInPlace ? present.segment : null);
    return true;
  }

  partnerOf(recorded: StoredAddress): StoredAddress | undefined {
    return this.#isUnchanged(recorded.segment) ? recorded : this.#present.get(recorded.segment)?.[recorded.index];
  }

  /** The segment that has every paired object of this one, each at the same index. */
  successorOf(segment: string): string | undefined {
    return this.#isUnchanged(segment) ? segment : (this.#successors.get(segment) ?? undefined);
  }
}

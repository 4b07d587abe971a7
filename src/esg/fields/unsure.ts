/** Single fields cannot be relied on here, so the step depends on whole values. The message says what was met. */
export class Unsure extends Error {}

/** What any comparison may spend: about 100,000 rows of a few columns, in both versions. */
const FREE_SLOTS = 2_000_000;
/** About half of what can be compared in the time that the step took. */
const SLOTS_PER_MS = 2_500;
/** Reading this many bytes from the store takes about as long as comparing a slot. */
const BYTES_PER_SLOT = 32;

/** Bounds the work of sparing a step by the work of running it. */
export class ComparisonBudget {
  #slots: number;

  constructor(durationMs: number) {
    this.#slots = FREE_SLOTS + durationMs * SLOTS_PER_MS;
  }

  spend(slots: number): void {
    this.#slots -= slots;
    if (this.#slots < 0) throw new Unsure("more data than the step is worth");
  }

  spendOnReading(bytes: number): void {
    this.spend(bytes / BYTES_PER_SLOT);
  }
}

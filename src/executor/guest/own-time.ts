/** Measures the time that a step would also take in Node, which is what reusing it saves. */
export class OwnTime {
  #began = 0;
  #ended = 0;
  #overhead = 0;
  #isPaused = false;

  get ms(): number {
    return Math.max(0, this.#ended - this.#began);
  }

  start(): void {
    this.#began = this.#ended = Date.now();
    this.#overhead = 0;
  }

  /** Says that the step's code has run up to now. Storing its values comes after the last of these. */
  mark(): void {
    this.#ended = Date.now() - this.#overhead;
  }

  /** For esg's own work in the middle of a step, such as restoring a value. */
  without<T>(work: () => T): T {
    if (this.#isPaused) return work();
    this.#isPaused = true;
    const from = Date.now();
    try {
      return work();
    } finally {
      this.#overhead += Date.now() - from;
      this.#isPaused = false;
    }
  }
}

export const ownTime: OwnTime = new OwnTime();

import type { Step } from "../core/step.ts";

/**
 * Finds steps by id, for a whole family of programs that were edited from one another, so that an edit copies no map.
 * It holds every id that any of them has, with the index where it was last seen; that index is only a hint.
 */
export class StepIndex {
  readonly #hints: Map<string, number>;

  constructor(steps: readonly Step[]) {
    this.#hints = new Map(steps.map((step, index) => [step.id, index]));
  }

  find(steps: readonly Step[], id: string): number {
    const hint = this.#hints.get(id);
    if (hint === undefined) return -1;
    const start = Math.min(hint, steps.length);
    for (let distance = 0; distance <= start || start + distance < steps.length; distance++) {
      let index = start + distance;
      if (index >= steps.length || steps[index]?.id !== id) index = start - distance;
      if (index < 0 || index >= steps.length || steps[index]?.id !== id) continue;
      if (index !== hint) this.#hints.set(id, index);
      return index;
    }
    return -1;
  }

  /** The index for `steps`, which has gained `id` near `hint`. It starts afresh once most of its ids are gone. */
  adding(steps: readonly Step[], id: string, hint: number): StepIndex {
    if (this.#hints.size > 2 * steps.length + 64) return new StepIndex(steps);
    this.#hints.set(id, hint);
    return this;
  }
}

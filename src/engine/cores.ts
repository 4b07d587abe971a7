/** Shares the machine's cores among the steps that a workspace and its forks run at once. A step that waits needs none. */
import { availableParallelism } from "node:os";

export class Cores {
  readonly count = availableParallelism();
  readonly #holders = new Set<object>();
  /** In the order in which they asked. */
  readonly #waiting = new Map<object, PromiseWithResolvers<void>>();

  get #hasFree(): boolean {
    return this.#holders.size < this.count;
  }

  /** How many have or want a core, apart from these. */
  countBeside(holders: readonly unknown[]): number {
    return [...this.#holders, ...this.#waiting.keys()].filter((holder) => !holders.includes(holder)).length;
  }

  /** Undefined if the holder has a core at once. */
  acquire(holder: object): Promise<void> | undefined {
    if (this.#hasFree || this.#holders.has(holder)) return this.seize(holder);
    if (!this.#waiting.has(holder)) this.#waiting.set(holder, Promise.withResolvers());
    return this.#waiting.get(holder)?.promise;
  }

  /** For the step whose turn it is, which waits for nobody. */
  seize(holder: object): undefined {
    this.#holders.add(holder);
    this.#waiting.get(holder)?.resolve();
    this.#waiting.delete(holder);
  }

  /** Gives up a core, or the wait for one. */
  release(holder: object): void {
    this.#holders.delete(holder);
    this.#waiting.delete(holder);
    for (const next of this.#waiting.keys()) if (this.#hasFree) this.seize(next);
  }
}

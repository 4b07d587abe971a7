interface Timer {
  run: () => void;
  delay: number;
  due: number;
  repeats: boolean;
  keepsAlive: boolean;
}

/** A step's timers, on a virtual clock in microseconds, so that their order never depends on how fast the machine is. */
export class Timers {
  now = 0;
  /** In the order in which they were set, which settles ties. */
  readonly #timers = new Map<unknown, Timer>();
  /** The handles that were turned into numbers. A handle's number is its position from 1. */
  readonly #numbered: object[] = [];

  add(handle: object, run: () => void, delayMs: number, repeats: boolean): void {
    this.#timers.delete(handle);
    this.#timers.set(handle, { run, delay: delayMs * 1000, due: this.now + delayMs * 1000, repeats, keepsAlive: true });
  }

  clear(given: unknown): unknown {
    const isId = typeof given === "number" || typeof given === "string";
    const handle = isId ? this.#numbered[Number(given) - 1] : given;
    this.#timers.delete(handle);
    return handle;
  }

  idOf(handle: object): number {
    return this.#numbered.indexOf(handle) + 1 || this.#numbered.push(handle);
  }

  keepAlive(handle: object, keep: boolean): void {
    const timer = this.#timers.get(handle);
    if (timer) timer.keepsAlive = keep;
  }

  /** What keeps the step from ending, if anything does. */
  get holding(): "interval" | "timer" | undefined {
    let holding: "timer" | undefined;
    for (const { keepsAlive, repeats } of this.#timers.values()) {
      if (keepsAlive && repeats) return "interval";
      if (keepsAlive) holding = "timer";
    }
    return holding;
  }

  get nextDue(): number | undefined {
    return this.#next()?.[1].due;
  }

  fireNext(): void {
    const [handle, timer] = this.#next() as [unknown, Timer];
    this.#timers.delete(handle);
    if (timer.repeats) this.#timers.set(handle, { ...timer, due: this.now + timer.delay });
    timer.run();
  }

  #next(): [unknown, Timer] | undefined {
    let next: [unknown, Timer] | undefined;
    for (const entry of this.#timers) if (!next || entry[1].due < next[1].due) next = entry;
    return next;
  }
}

/**
 * Caps WebAssembly's memory, which the isolate's limit does not count. Compiled code can grow a memory that no script
 * sees, and can make any number of them, so the size of the whole process is watched as well.
 */
const MB = 2 ** 20;
const INTERVAL_MS = 20;
/** For compiled code, and for this process's own copies of what a step reads and prints. */
const SLACK_BYTES = 128 * MB;

export class WasmWatch {
  readonly #limit: number;
  readonly #onExcess: () => void;
  /** Unset until the isolate first uses WebAssembly. */
  #ceiling: number | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** WebAssembly gets `memoryMb`, apart from the heap's. */
  constructor(memoryMb: number, onExcess: () => void) {
    this.#limit = memoryMb * MB;
    this.#onExcess = onExcess;
  }

  /** A step uses WebAssembly, and has a memory of `bytes`. If that is too large, it is never answered. */
  note(bytes: number): Promise<never> | undefined {
    this.#ceiling ??= process.memoryUsage.rss() + 2 * this.#limit + SLACK_BYTES;
    this.resume();
    if (bytes <= this.#limit) return undefined;
    this.#onExcess();
    return new Promise(() => {});
  }

  /** Called as each step starts. */
  resume(): void {
    const ceiling = this.#ceiling;
    if (ceiling === undefined) return;
    this.#timer ??= setInterval(() => process.memoryUsage.rss() > ceiling && this.#onExcess(), INTERVAL_MS);
  }

  pause(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

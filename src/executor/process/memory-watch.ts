/**
 * Stops a step whose memory isolated-vm would let grow. It watches the size of the whole process while step code runs.
 *
 * isolated-vm raises the heap's limit by a gigabyte whenever it is reached, and checks only after some collections, so
 * a loop of large allocations can go on to many times the limit. It does not count WebAssembly's memory at all, and
 * compiled code can make and grow memories that no script sees. Guarded by test/executor/memory.test.ts.
 */
import { getHeapStatistics } from "node:v8";

const MB = 2 ** 20;
const INTERVAL_MS = 10;
/** A heap within its limit takes more than that from the system: garbage, the young generation, and compiled code. */
const HEAP_FACTOR = 1.6;
const HEAP_SLACK_BYTES = 64 * MB;
/** For compiled WebAssembly, and for this process's own copies of what a step reads and prints. */
const WASM_SLACK_BYTES = 128 * MB;

/** The size of the process, less its own JavaScript values, among which are the messages to and from the host. */
function measure(): number {
  const { total_physical_size, external_memory } = getHeapStatistics();
  return process.memoryUsage.rss() - total_physical_size - external_memory;
}

export class MemoryWatch {
  readonly #limit: number;
  readonly #onExcess: () => void;
  /** Unset until the isolate first uses WebAssembly. */
  #wasmCeiling: number | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** WebAssembly gets `memoryMb`, apart from the heap's. */
  constructor(memoryMb: number, onExcess: () => void) {
    this.#limit = memoryMb * MB;
    this.#onExcess = onExcess;
  }

  /** A step uses WebAssembly, and has a memory of `bytes`. If that is too large, it is never answered. */
  noteWasm(bytes: number): Promise<never> | undefined {
    this.#wasmCeiling ??= process.memoryUsage.rss() + 2 * this.#limit + WASM_SLACK_BYTES;
    if (bytes <= this.#limit) return undefined;
    this.#onExcess();
    return new Promise(() => {});
  }

  /** Called as each step starts, with what the heap holds. Growth counts from the first look, so a short step pays for none. */
  start(heapBytes: number): void {
    const room = Math.max(this.#limit * HEAP_FACTOR, this.#limit + HEAP_SLACK_BYTES) - heapBytes;
    let ceiling: number | undefined;
    const isOver = (): boolean => {
      if (this.#wasmCeiling !== undefined) return process.memoryUsage.rss() > this.#wasmCeiling;
      const size = measure();
      ceiling ??= size + room;
      return size > ceiling;
    };
    this.stop();
    this.#timer = setInterval(() => isOver() && this.#onExcess(), INTERVAL_MS);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

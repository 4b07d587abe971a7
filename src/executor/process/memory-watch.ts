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
/** For this process's own copies of what a step sends and is sent, and for compiled WebAssembly. */
const COPIES_BYTES = 128 * MB;

/** This process's own JavaScript values, among which are the messages to and from the host. */
function ownBytes(): number {
  const { total_physical_size, external_memory } = getHeapStatistics();
  return total_physical_size + external_memory;
}

export class MemoryWatch {
  readonly #limit: number;
  readonly #onExcess: () => void;
  /** Unset until the isolate first uses WebAssembly. */
  #wasmCeiling: number | undefined;
  #hasMovedData = false;
  #timer: NodeJS.Timeout | undefined;

  /** WebAssembly gets `memoryMb`, apart from the heap's. */
  constructor(memoryMb: number, onExcess: () => void) {
    this.#limit = memoryMb * MB;
    this.#onExcess = onExcess;
  }

  /** A step uses WebAssembly, and has a memory of `bytes`. If that is too large, it is never answered. */
  noteWasm(bytes: number): Promise<never> | undefined {
    this.#wasmCeiling ??= process.memoryUsage.rss() + 2 * this.#limit + COPIES_BYTES;
    if (bytes <= this.#limit) return undefined;
    this.#onExcess();
    return new Promise(() => {});
  }

  /** The running step has made a call, used a service, or had values or code sent to it. */
  noteData(): void {
    this.#hasMovedData = true;
  }

  /** Called as each step starts, with what the heap holds. Growth counts from the first look, so a short step pays for none. */
  start(heapBytes: number): void {
    const room = Math.max(this.#limit * HEAP_FACTOR, this.#limit + HEAP_SLACK_BYTES) - heapBytes;
    let ceiling: number | undefined;
    // The most so far, since the allocator keeps much of what is freed.
    let own = 0;
    const isOver = (): boolean => {
      if (this.#wasmCeiling !== undefined) return process.memoryUsage.rss() > this.#wasmCeiling;
      own = Math.max(own, ownBytes());
      const size = process.memoryUsage.rss() - own;
      ceiling ??= size + room;
      return size > ceiling + (this.#hasMovedData ? COPIES_BYTES : 0);
    };
    this.stop();
    this.#hasMovedData = false;
    this.#timer = setInterval(() => isOver() && this.#onExcess(), INTERVAL_MS);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

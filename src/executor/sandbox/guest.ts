/** One isolate, with the step's realm and the kernel in it. No object of isolated-vm's is given to the step's realm. */
import { readFileSync } from "node:fs";
import ivm from "isolated-vm";
import { distPath } from "../dist.ts";
import type { Question } from "../protocol.ts";

type Entry = "boot" | "start" | "wake" | "settle" | "takeValue" | "end" | "salvage";

export interface GuestOptions {
  memoryMb: number;
  answer(question: Question): unknown;
  onRejection(reason: unknown): void;
  /** V8 could not stop in time, and the process cannot go on. */
  onCatastrophe(): void;
}

/** The share of the limit past which values that no step is using should make room. */
const CROWDED = 0.5;
const scripts = new Map<string, string>();

export function guestScript(name: "realm" | "kernel" | "console"): string {
  if (!scripts.has(name)) scripts.set(name, readFileSync(distPath(`guest-${name}.js`), "utf8"));
  return scripts.get(name) as string;
}

export class Guest {
  readonly #isolate: ivm.Isolate;
  readonly #kernel: ivm.Reference;
  readonly #entries = new Map<Entry, ivm.Reference>();
  readonly #limit: number;

  constructor({ memoryMb, answer, onRejection, onCatastrophe }: GuestOptions) {
    this.#limit = memoryMb * 2 ** 20;
    this.#isolate = new ivm.Isolate({ memoryLimit: memoryMb, onUnhandledRejection: onRejection, onCatastrophicError: onCatastrophe });
    const load = (name: "realm" | "kernel"): ivm.Reference =>
      this.#isolate.createContextSync().evalSync(guestScript(name), { reference: true, filename: `esg-${name}` });
    const install = load("realm").getSync("install", { reference: true, accessors: true });
    this.#kernel = load("kernel");
    const bridge = new ivm.Reference(async (question: Question) => new ivm.ExternalCopy(await answer(question)).copyInto({ release: true }));
    this.#entry("boot").applySync(undefined, [install.derefInto(), bridge]);
  }

  get disposed(): boolean {
    return this.#isolate.isDisposed;
  }

  get crowded(): boolean {
    if (this.disposed) return false;
    const { used_heap_size, externally_allocated_size } = this.#isolate.getHeapStatisticsSync();
    return used_heap_size + externally_allocated_size > this.#limit * CROWDED;
  }

  /** Resolves once the call and its microtasks have run. */
  call<T>(name: Entry, args: unknown[], timeout?: number): Promise<T> {
    return this.#entry(name).apply(undefined, args, { arguments: { copy: true }, result: { copy: true, promise: true }, timeout }) as Promise<T>;
  }

  dispose(): void {
    if (!this.disposed) this.#isolate.dispose();
  }

  #entry(name: Entry): ivm.Reference {
    if (!this.#entries.has(name)) this.#entries.set(name, this.#kernel.getSync(name, { reference: true, accessors: true }));
    return this.#entries.get(name) as ivm.Reference;
  }
}

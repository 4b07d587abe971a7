/** One isolate, with the step's realm and the kernel in it. No object of isolated-vm's is given to the step's realm. */
import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import ivm from "isolated-vm";
import type { OutputStream } from "../../core/output.ts";
import { distPath } from "../../platform/dist.ts";
import type { CompiledUnit } from "../code.ts";
import type { Question } from "../protocol.ts";
import { LateAnswer } from "./late-answer.ts";

type Entry =
  | "boot"
  | "compileAhead"
  | "start"
  | "wake"
  | "proceed"
  | "settle"
  | "endQuietly"
  | "takeTurn"
  | "takeValue"
  | "end"
  | "salvage";

/** V8's compiled form of the two scripts that start an isolate. */
export type GuestCode = Record<"realm" | "kernel", Uint8Array>;

export interface GuestOptions {
  code?: GuestCode;
  memoryMb: number;
  /** It may give a promise, except during `callNow`. */
  answer(question: Question): unknown;
  onRejection(reason: unknown): void;
  /** V8 could not stop in time, and the process cannot go on. */
  onCatastrophe(): void;
}

const MEMBER = { reference: true, accessors: true } as const;

const read = (name: string): string => readFileSync(distPath(`guest-${name}.js`), "utf8");
const SCRIPTS = {
  realm: read("realm"),
  kernel: `${read("kernel")};function $esg_console(){${read("console")};return esgConsole}`,
};

/**
 * isolated-vm leaves 5 MB at most for new objects, so a step that makes many spends much of its time moving them. It has
 * no option for that, but V8 prefers its own flag. The flag is taken back, as compiled code is only good for equal flags.
 */
function createIsolate(options: ivm.IsolateOptions & { memoryLimit: number }): ivm.Isolate {
  const semiSpaceMb = options.memoryLimit >= 2048 ? 32 : options.memoryLimit >= 1024 ? 16 : 0;
  setFlagsFromString(`--max-semi-space-size=${semiSpaceMb}`);
  try {
    return new ivm.Isolate(options);
  } finally {
    setFlagsFromString("--max-semi-space-size=0");
  }
}

export class Guest {
  readonly #isolate: ivm.Isolate;
  readonly #kernel: ivm.Reference;
  readonly #proceed: ivm.Reference;
  readonly #entries = new Map<Entry, ivm.Reference>();

  constructor({ code, memoryMb, answer, onRejection, onCatastrophe }: GuestOptions) {
    this.#isolate = createIsolate({
      memoryLimit: memoryMb,
      onUnhandledRejection: onRejection,
      onCatastrophicError: onCatastrophe,
    });
    const realm = this.#isolate.createContextSync();
    const install = this.#evaluate("realm", realm, code).getSync("install", MEMBER);
    this.#kernel = this.#evaluate("kernel", this.#isolate.createContextSync(), code);
    this.#proceed = realm.evalClosureSync("return $0", [this.#entry("proceed").derefInto()], {
      result: { reference: true },
    });
    const late = new LateAnswer();
    const ask = new ivm.Reference((question: Question) => {
      const given = answer(question);
      return given instanceof Promise ? late.expect(given) : [given];
    });
    const take = new ivm.Reference(() => [late.take()]);
    const signal = new ivm.ExternalCopy(late.signal).copyInto({ release: true });
    const write = new ivm.Reference((text: string, stream: OutputStream, isBytes: boolean) =>
      answer({ type: "output", text, stream, isBytes }),
    );
    this.#entry("boot").applySync(undefined, [install.derefInto(), ask, take, signal, write]);
  }

  get disposed(): boolean {
    return this.#isolate.isDisposed;
  }

  get heapBytes(): number {
    if (this.disposed) return 0;
    const { used_heap_size, externally_allocated_size } = this.#isolate.getHeapStatisticsSync();
    return used_heap_size + externally_allocated_size;
  }

  /**
   * Runs step code, and resolves once its microtasks have run too. The arguments are copied into the kernel's realm,
   * but the call itself must enter through the step's, or V8 would make its `eval` do nothing.
   */
  async run(name: "start" | "wake", args: unknown[], timeout: number): Promise<void> {
    this.#entry(name).applySync(undefined, args, { arguments: { copy: true } });
    await this.#proceed.apply(undefined, [], { timeout });
  }

  /** Has V8 compile the step that starts next. None of its code runs. */
  compileNow(unit: CompiledUnit): void {
    this.#entry("compileAhead").applySync(undefined, [unit], { arguments: { copy: true } });
    this.#proceed.applySync(undefined, []);
  }

  call<T>(name: Entry, args: unknown[]): Promise<T> {
    return this.#entry(name).apply(undefined, args, {
      arguments: { copy: true },
      result: { copy: true, promise: true },
    }) as Promise<T>;
  }

  /** On this thread, which is quicker. The process can do nothing else meanwhile. */
  callNow<T>(name: Entry): T {
    return this.#entry(name).applySync(undefined, [], { result: { copy: true } }) as T;
  }

  dispose(): void {
    if (!this.disposed) this.#isolate.dispose();
  }

  /** Compiling a script again finds the first in V8's own cache, with all the functions that have run since. */
  compiledCode(): GuestCode {
    const produce = (name: keyof GuestCode): Uint8Array => {
      const { cachedData } = this.#compile(name, { produceCachedData: true }) as ivm.CachedDataResult;
      return new Uint8Array(cachedData?.copy() ?? new ArrayBuffer());
    };
    return { realm: produce("realm"), kernel: produce("kernel") };
  }

  #compile(name: keyof GuestCode, options: ivm.CachedDataOptions): ivm.Script {
    return this.#isolate.compileScriptSync(SCRIPTS[name], { ...options, filename: `esg-${name}` });
  }

  #evaluate(name: keyof GuestCode, context: ivm.Context, code: GuestCode | undefined): ivm.Reference {
    const cachedData = code && new ivm.ExternalCopy(new Uint8Array(code[name]).buffer);
    return this.#compile(name, { cachedData }).runSync(context, { reference: true, release: true });
  }

  #entry(name: Entry): ivm.Reference {
    if (!this.#entries.has(name)) this.#entries.set(name, this.#kernel.getSync(name, MEMBER));
    return this.#entries.get(name) as ivm.Reference;
  }
}

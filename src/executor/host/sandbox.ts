/** Runs step code in a process that it takes from the pool when one is first needed, and again whenever that is lost or given up. */
import { NOTHING_USED } from "../../core/calls.ts";
import { BUILTINS } from "../../core/state.ts";
import type { Store } from "../../store/store.ts";
import type { Tenant } from "./admission.ts";
import { allowanceFor, type Executed, Execution, type ExecutionRequest } from "./execution.ts";
import { Hints } from "./hints.ts";
import { LiveHeap } from "./live-heap.ts";
import { pool } from "./pool.ts";
import type { SandboxProcess } from "./sandbox-process.ts";

export interface SandboxOptions {
  env: Readonly<Record<string, string>>;
  memoryMb: number;
  outputChars: number;
}

/** After this many steps a process is ended, not reused, since it never gives back all the memory that they took. */
const MAX_REUSABLE_AGE = 1_000;

const NOTHING_SEEN = { reads: [], roots: [], stdout: "", ...NOTHING_USED };

export class Sandbox implements Tenant {
  readonly heap: LiveHeap;
  readonly #hints: Hints;
  readonly #options: SandboxOptions;
  #process: SandboxProcess | undefined;
  #starting: Promise<SandboxProcess | undefined> | undefined;
  #stopStarting = new AbortController();
  /** How many steps the isolate has compiled. It never unloads one. */
  age = 0;

  constructor(store: Store, options: SandboxOptions) {
    this.heap = new LiveHeap(store);
    this.#hints = new Hints(this.heap);
    this.#options = options;
  }

  get isReplaceable(): boolean {
    return this.heap.isReplaceable;
  }

  get isWorking(): boolean {
    return this.#process?.alive === true ? this.#process.isWorking : this.#starting !== undefined;
  }

  /** Waits until a step can start at once. Undefined if `signal` aborts or the sandbox is closed before that. */
  async start(signal?: AbortSignal): Promise<SandboxProcess | undefined> {
    pool.resume(this);
    if (this.#process?.alive) return this.#process;
    if (signal?.aborted) return undefined;
    const stop = (): void => void this.close();
    signal?.addEventListener("abort", stop);
    this.#starting ??= this.#take(this.#stopStarting.signal);
    return this.#starting.finally(() => signal?.removeEventListener("abort", stop));
  }

  /** After a step that succeeded, the caller must give the heap its new versions. */
  async execute(job: ExecutionRequest): Promise<Executed> {
    const { heap } = this;
    const process = await this.start(job.signal);
    if (!process) return { ...NOTHING_SEEN, ending: { status: "interrupted" }, leftMs: 0 };
    const always = job.state.closure([BUILTINS]);
    const allowance = allowanceFor(always, heap);
    if (!(await heap.prepare(always)))
      return { ...NOTHING_SEEN, ending: { status: "rebuild", segments: [BUILTINS], spoiled: [] } };
    // If the sandbox has been closed meanwhile, the process may be another's by now.
    if (!process.alive || process !== this.#process)
      return { ...NOTHING_SEEN, ending: { status: "crashed", detail: "it was killed" } };

    const { orders, reset } = heap.takeOrders();
    const { names, ready, restoreMs } = this.#hints.take(job, reset);
    this.age = reset ? 1 : this.age + 1;
    const { source, next, mode, effects } = job;
    const footprint = always.map(({ change }) => change.segment);
    const { memoryMb, outputChars } = this.#options;
    const start = {
      source,
      mode,
      orders,
      footprint,
      names,
      ready,
      readings: { clock: effects.readings.clock, stopwatch: effects.readings.stopwatch },
      outputChars,
    };
    const timeoutMs = Math.min(2 ** 31 - 1, Math.ceil(job.timeoutMs + allowance + restoreMs + source.length / 1000));
    process.setBusy(true);
    const request = { type: "start" as const, start, next, reset, memoryMb, timeoutMs };
    const executed = await new Execution(process, heap, job).run(request);
    if (process.alive) process.setBusy(false);

    const { ending, roots } = executed;
    this.#hints.lastRoots = roots;
    if ("spoiled" in ending && !(ending.status === "rebuild" && ending.unreadable)) heap.drop(ending.spoiled);
    else if (ending.status !== "ok") heap.clear();
    return executed;
  }

  rest(): void {
    if (this.#process?.isBetweenSteps) pool.rest(this, this.#options);
    else if (!this.#process?.alive && !this.#starting) void this.close();
  }

  /** The next step, if there is one, starts in a new isolate. */
  async close(): Promise<void> {
    const process = this.#process;
    this.#stopStarting.abort();
    this.#stopStarting = new AbortController();
    this.#process = this.#starting = undefined;
    if (this.age > MAX_REUSABLE_AGE) void process?.kill();
    this.age = 0;
    this.heap.clear();
    await pool.leave(this, process, this.#options);
  }

  async #take(signal: AbortSignal): Promise<SandboxProcess | undefined> {
    this.heap.clear();
    try {
      const process = await pool.take(this, this.#options, signal);
      process?.setBusy(false);
      if (signal.aborted) return void process?.kill();
      this.#process = process;
      this.#starting = undefined;
      return process;
    } catch (error) {
      if (!signal.aborted) await this.close();
      throw error;
    }
  }
}

/** Runs step code in a process that starts when it is first needed, and again whenever it is lost. */
import { NOTHING_USED } from "../../core/calls.ts";
import { addressOf, BUILTINS } from "../../core/state.ts";
import type { Store } from "../../store/store.ts";
import type { StartRequest } from "../protocol.ts";
import { startSandboxProcess } from "./confinement.ts";
import { allowanceFor, type Executed, Execution, type ExecutionRequest } from "./execution.ts";
import { LiveHeap } from "./live-heap.ts";
import type { SandboxProcess } from "./sandbox-process.ts";

export interface SandboxOptions {
  env: Readonly<Record<string, string>>;
  memoryMb: number;
  outputChars: number;
}

/** Past this many, a name is cheaper to ask for than to send ahead. */
const MAX_HINTS = 200;
const NOTHING_SEEN = { reads: [], footprint: [], stdout: "", ...NOTHING_USED };

export class Sandbox {
  readonly heap: LiveHeap;
  readonly #options: SandboxOptions;
  #process: SandboxProcess | undefined;
  #starting: Promise<SandboxProcess> | undefined;
  /** How many steps the isolate has compiled. It never unloads one. */
  age = 0;

  constructor(store: Store, options: SandboxOptions) {
    this.heap = new LiveHeap(store);
    this.#options = options;
  }

  /** Waits until a step can start at once. */
  async start(): Promise<SandboxProcess> {
    if (!this.#starting || !this.#process?.alive) {
      this.heap.clear();
      this.#starting = startSandboxProcess(this.#options.env, (attempt) => {
        this.#process = attempt;
      });
    }
    const process = await this.#starting;
    process.setBusy(false);
    return process;
  }

  /** After a step that succeeded, the caller must give the heap its new versions. */
  async execute(job: ExecutionRequest): Promise<Executed> {
    const { heap } = this;
    const process = await this.start();
    const always = job.state.closure([BUILTINS]);
    const allowance = allowanceFor(always, heap);
    if (!(await heap.prepare(always)))
      return { ...NOTHING_SEEN, ending: { status: "rebuild", segments: [BUILTINS], spoiled: [] } };
    if (!process.alive) return { ...NOTHING_SEEN, ending: { status: "crashed", detail: "it was killed" } };

    const { names, ready, restoreMs } = this.#findHints(job);
    const { orders, reset } = heap.takeOrders();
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
      readings: effects.readings,
      outputChars,
    };
    const timeoutMs = Math.min(2 ** 31 - 1, Math.ceil(job.timeoutMs + allowance + restoreMs + source.length / 1000));
    process.setBusy(true);
    const request = { type: "start" as const, start, next, reset, memoryMb, timeoutMs };
    const executed = await new Execution(process, heap, job).run(request);
    if (process.alive) process.setBusy(false);

    const { ending } = executed;
    if ("spoiled" in ending && !(ending.status === "rebuild" && ending.unreadable)) heap.drop(ending.spoiled);
    else if (ending.status !== "ok") heap.clear();
    return executed;
  }

  /** The next step, if there is one, starts a new process. */
  async close(): Promise<void> {
    this.age = 0;
    await this.#process?.kill();
  }

  /** Answers, ahead of time, what the sandbox is likely to ask about the words in the source. */
  #findHints({ source, state }: ExecutionRequest): Pick<StartRequest, "names" | "ready"> & { restoreMs: number } {
    const words = new Set(["@console"]);
    for (const [word] of source.slice(0, 100 * MAX_HINTS).matchAll(/(?<![\w$]|[^.]\.)[A-Za-z_$][\w$]*/g)) {
      if (words.add(word).size >= MAX_HINTS) break;
    }
    const names = [...words].map((name): StartRequest["names"][number] => [name, state.describe(name)]);
    const ready: StartRequest["ready"] = [];
    let restoreMs = 0;
    for (const id of new Set(
      names.flatMap(([, { lexical, property }]) => addressOf(lexical ?? property)?.segment ?? []),
    )) {
      const versions = state.closure([id]);
      if (versions.every((version) => this.heap.holds(version)))
        ready.push([id, versions.map(({ change }) => change.segment)]);
      else restoreMs += allowanceFor(versions, this.heap);
    }
    return { names, ready, restoreMs };
  }
}

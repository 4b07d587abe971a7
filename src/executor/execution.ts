/** One execution of a step, from the host's side: it answers the sandbox's questions and keeps the deadline. */
import type { StepEffects } from "../effects/types.ts";
import type { ClockReadings } from "../model/calls.ts";
import type { Binding, Version } from "../model/state.ts";
import type { LiveHeap } from "./live-heap.ts";
import type {
  Compiled,
  Ending,
  FromSandbox,
  HostQuestions,
  NameInfo,
  Observed,
  Question,
  Request,
  StartRequest,
} from "./protocol.ts";
import type { SandboxEvent, SandboxProcess } from "./sandbox-process.ts";
import { Schedule } from "./schedule.ts";

/** The program's state just before a step. */
export interface Scene {
  describe(name: string): NameInfo;
  properties(): [name: string, binding: Binding][];
  /** These segments, and all that they link to. */
  closure(ids: Iterable<string>): Version[];
}

export interface Job {
  source: string;
  /** The source that will probably be run next. The sandbox compiles it while the host stores this result. */
  next?: string;
  mode: StartRequest["mode"];
  scene: Scene;
  effects: StepEffects;
  timeoutMs: number;
  /** Timers are not really waited for. */
  instant?: boolean;
  /** Starting a call may wait for a person, which is not the step's time. */
  asksApproval?: boolean;
  signal?: AbortSignal;
  onOutput?(text: string): void;
}

export interface Executed extends Observed {
  ending: Ending | { status: "interrupted" } | { status: "crashed"; detail: string };
  compiled?: Compiled;
  usedSeed: boolean;
  /** The isolate is short of memory. */
  crowded?: boolean;
}

/** isolated-vm's own timeout is given this long to act, as it leaves the process alive and the output whole. */
const GRACE_MS = 500;
/** A sandbox that is silent for this long after the deadline is stuck. */
const STORING_MS = 300_000;
/** Preparing modules is not the step's time, up to this much. A loop of failing imports must still end. */
const LOADING_MS = 60_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Restoring values is esg's work, so a step is given this much more time for it. */
export const allowanceFor = (versions: readonly Version[], heap: LiveHeap): number => {
  let size = 0;
  for (const wanted of versions) {
    for (let version: Version | undefined = wanted; version && !heap.holds(version); version = version.parent)
      size += version.change.size;
  }
  return size / 1000;
};

export class Execution {
  readonly #process: SandboxProcess;
  readonly #heap: LiveHeap;
  readonly #job: Job;
  readonly #schedule: Schedule;
  readonly #result = Promise.withResolvers<Executed>();
  #deadline = 0;
  #loadingMs = LOADING_MS;
  #watchdog: NodeJS.Timeout | undefined;
  #clock: ClockReadings = [];
  #stdout = "";
  #done = false;

  constructor(process: SandboxProcess, heap: LiveHeap, job: Job) {
    this.#process = process;
    this.#heap = heap;
    this.#job = job;
    this.#schedule = new Schedule(job.instant === true);
  }

  async run(request: Extract<Request, { type: "start" }>): Promise<Executed> {
    const { signal } = this.#job;
    const interrupt = (): void => this.#abandon({ status: "interrupted" });
    signal?.addEventListener("abort", interrupt);
    this.#process.listener = (event): void => void this.#hear(event).catch(this.#result.reject);
    this.#deadline = performance.now();
    this.#extend(request.timeoutMs);
    if (signal?.aborted) interrupt();
    else this.#process.send({ type: "request", request });
    try {
      return await this.#result.promise;
    } catch (error) {
      this.#process.kill();
      throw error;
    } finally {
      this.#done = true;
      clearTimeout(this.#watchdog);
      signal?.removeEventListener("abort", interrupt);
      this.#schedule.close();
    }
  }

  async #hear(event: SandboxEvent): Promise<void> {
    if (this.#done) return;
    if (event.type === "question") this.#process.send({ type: "answer", answer: await this.#answer(event.question) });
    else if (event.type === "turn") await this.#takeTurn(event);
    else if (event.type === "output") this.#print(event.text);
    else if (event.type === "compiled") this.#extend(this.#spend(event.ms));
    else if (event.type === "overdue" && performance.now() >= this.#deadline) this.#abandon({ status: "timeout" });
    else if (event.type === "out-of-memory") this.#abandon({ status: "memory" });
    else if (event.type === "died") this.#abandon({ status: "crashed", detail: event.detail });
  }

  async #takeTurn({ turn, type: _, ...facts }: Extract<FromSandbox, { type: "turn" }>): Promise<void> {
    this.#print(turn.output);
    if (turn.type === "ended") {
      const { ending, reads, footprint, stdout, clock } = turn;
      if (ending.status === "memory") this.#abandon(ending);
      else this.#result.resolve({ ending, reads, footprint, stdout, clock, ...facts });
      return;
    }
    const wake = await this.#schedule.next(turn.timer, this.#deadline);
    const timeoutMs = Math.min(MAX_TIMER_MS, Math.max(1, Math.ceil(this.#deadline - performance.now())));
    this.#process.send({ type: "request", request: wake ? { type: "wake", wake, timeoutMs } : { type: "stop" } });
  }

  async #answer(question: Question<keyof HostQuestions>): Promise<unknown> {
    const { scene, effects } = this.#job;
    switch (question.type) {
      case "name":
        return scene.describe(question.name);
      case "keys":
        return scene.properties();
      case "cancel":
        return this.#schedule.cancel(question.id);
      case "segment": {
        const versions = scene.closure([question.id]);
        this.#extend(allowanceFor(versions, this.#heap));
        if (!(await this.#offTheClock(this.#heap.prepare(versions)))) return undefined;
        return { orders: this.#heap.takeOrders().orders, footprint: versions.map(({ change }) => change.segment) };
      }
      case "call": {
        this.#clock = question.clock ?? this.#clock;
        const starting = effects.call(question.call, this.#clock);
        const isLoading = question.call.kind === "module-load";
        const isExempt = isLoading || (question.awaited && this.#job.asksApproval);
        const started = await (isExempt ? this.#offTheClock(starting, isLoading) : starting);
        if (question.awaited) return this.#schedule.add(started);
        return "answer" in started ? started.answer : started.pending;
      }
    }
  }

  async #offTheClock<T>(work: Promise<T>, isBounded = false): Promise<T> {
    clearTimeout(this.#watchdog);
    const began = performance.now();
    const result = await work;
    const ms = performance.now() - began;
    this.#extend(isBounded ? this.#spend(ms) : ms);
    return result;
  }

  #spend(ms: number): number {
    const granted = Math.min(ms, this.#loadingMs);
    this.#loadingMs -= granted;
    return granted;
  }

  #extend(ms: number): void {
    this.#deadline += ms;
    clearTimeout(this.#watchdog);
    if (this.#done) return;
    const delay = Math.min(MAX_TIMER_MS, this.#deadline + GRACE_MS - performance.now());
    const expire = (): void => {
      this.#process.send({ type: "deadline" });
      this.#watchdog = setTimeout(() => this.#abandon({ status: "timeout" }), STORING_MS);
    };
    this.#watchdog = setTimeout(expire, Math.max(0, delay));
  }

  #print(text: string): void {
    if (text === "") return;
    this.#stdout += text;
    this.#job.onOutput?.(text);
  }

  /** Ends a step that cannot be asked to stop, with what the host has heard of it. */
  #abandon(ending: Executed["ending"]): void {
    this.#done = true;
    this.#process.kill();
    this.#result.resolve({
      ending,
      reads: [],
      footprint: [],
      stdout: this.#stdout,
      clock: this.#clock,
      usedSeed: false,
    });
  }
}

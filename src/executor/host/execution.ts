/** One execution of a step, from the host's side: it answers the sandbox's questions and keeps the deadline. */
import { AsyncResource } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { type Call, type ClockNews, type Clocks, NOTHING_USED, type RandomUse } from "../../core/calls.ts";
import type { OutputPiece } from "../../core/output.ts";
import type { Binding, Version } from "../../core/state.ts";
import type { StepEffects, StepStop } from "../../effects/types.ts";
import type {
  Compiled,
  Ending,
  FromSandbox,
  HostQuestions,
  NameInfo,
  Observed,
  Question,
  SandboxRequest,
  StartRequest,
} from "../protocol.ts";
import type { LiveHeap } from "./live-heap.ts";
import type { SandboxEvent, SandboxProcess } from "./sandbox-process.ts";
import { Schedule } from "./schedule.ts";

/** The program's state just before a step. */
export interface StateBeforeStep {
  describe(name: string): NameInfo;
  properties(): [name: string, binding: Binding][];
  /** These segments, and all that they link to. */
  closure(ids: Iterable<string>): Version[];
  /** The same for one segment, if they are many. While it gives the same map, segments are only added at its end. */
  largeRegion?(root: string): ReadonlyMap<string, Version> | undefined;
}

/** Lets the caller hold a step back. A method gives a promise if the step must wait, and that wait is not the step's time. */
export interface Pace {
  /** The step runs ahead of its turn. It is told only what it asks for, since all that it is told must still hold then. */
  readonly isAhead?: boolean;
  /** Called before its code runs or goes on, and `rest` when it waits or has ended. */
  compute(): Promise<void> | undefined;
  rest(): void;
  /** For a call that its code stands still for. */
  beforeCall?(call: Call): Promise<void> | undefined;
  beforeClock?(): Promise<void> | undefined;
  beforeSleep?(): Promise<void> | undefined;
}

export interface ExecutionRequest {
  source: string;
  /** The source that will probably be run next. The sandbox compiles it while the host stores this result. */
  next?: string;
  mode: StartRequest["mode"];
  state: StateBeforeStep;
  effects: StepEffects;
  timeoutMs: number;
  /** Timers are not really waited for. */
  instant?: boolean;
  signal?: AbortSignal;
  pace?: Pace;
  onOutput?(text: string): void;
}

export interface Executed extends Observed, RandomUse {
  ending: Ending | StepStop | { status: "interrupted" } | { status: "crashed"; detail: string };
  compiled?: Compiled;
  /** The output as it was written. */
  pieces?: OutputPiece[] | "too-long";
  /** How much of its time limit was left. */
  leftMs?: number;
  /** The isolate is short of memory. */
  crowded?: boolean;
}

/** isolated-vm's own timeout is given this long to act, as it leaves the process alive and the output whole. */
const GRACE_MS = 500;
/** A sandbox that does not answer its deadline in this time is stuck. */
const SILENT_MS = 5_000;
/** One that is storing a step's values is given this long. */
const STORING_MS = 300_000;
/** Preparing modules is not the step's time, up to this much. A loop of failing imports must still end. */
const LOADING_MS = 60_000;
/** The file operations that cannot change what a tool would find on disk. */
const LOOKS = /^\{"op":"(?:read|exists|access|realpath|stat|modified|list)"/;
const STOP = { type: "stop", now: 0 } as const;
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

function takeNews(readings: number[], news: ClockNews | undefined): void {
  if (news) for (const [offset, value] of news.runs.entries()) readings[news.at + offset] = value;
}

type StartOrder = Extract<SandboxRequest, { type: "start" }>;

/** esg's own tests set this variable. */
const withWriteCheck = (request: StartOrder): StartOrder =>
  process.env.ESG_CHECK_WRITES === "1" ? { ...request, start: { ...request.start, checksWrites: true } } : request;

export class Execution {
  readonly #process: SandboxProcess;
  readonly #heap: LiveHeap;
  readonly #job: ExecutionRequest;
  readonly #schedule: Schedule;
  readonly #result = Promise.withResolvers<Executed>();
  #deadline = 0;
  #loadingMs = LOADING_MS;
  #watchdog: NodeJS.Timeout | undefined;
  /** The calls that the step has issued since it last waited. They start together, so that they can be judged together. */
  readonly #queue = new Map<number, Call>();
  #lastId = 0;
  /** They grow in place, which happens only while no call is being judged. */
  readonly #clocks: Record<keyof Clocks, number[]> = { clock: [], stopwatch: [] };
  #used: Clocks & RandomUse = { ...NOTHING_USED, ...this.#clocks };
  #stop: StepStop | undefined;
  #stdout = "";
  #pieces: OutputPiece[] | "too-long" = [];
  #isStoring = false;
  #done = false;

  constructor(process: SandboxProcess, heap: LiveHeap, job: ExecutionRequest) {
    this.#process = process;
    this.#heap = heap;
    this.#job = job;
    this.#schedule = new Schedule(job.instant === true);
  }

  async run(request: StartOrder): Promise<Executed> {
    const { signal } = this.#job;
    const interrupt = (): void => this.#abandon({ status: "interrupted" });
    signal?.addEventListener("abort", interrupt);
    // Otherwise tools would run in the asynchronous context of whoever started the process.
    const context = new AsyncResource("esg.execution");
    this.#process.listener = (event): void =>
      void context.runInAsyncScope(this.#hear, this, event).catch(this.#result.reject);
    this.#deadline = performance.now();
    this.#extend(request.timeoutMs);
    if (signal?.aborted) interrupt();
    else this.#whenFree(() => withWriteCheck(request));
    try {
      return { ...(await this.#result.promise), pieces: this.#pieces };
    } catch (error) {
      this.#process.kill();
      throw error;
    } finally {
      this.#done = true;
      this.#job.pace?.rest();
      this.#process.listener = undefined;
      clearTimeout(this.#watchdog);
      signal?.removeEventListener("abort", interrupt);
      this.#schedule.close();
    }
  }

  async #hear(event: SandboxEvent): Promise<void> {
    if (this.#done) return;
    if ("random" in event) this.#used = { ...this.#used, ...event.random };
    if (event.type === "question") {
      const answer = await this.#answer(event.question);
      // Step code is running, and could catch any error, so only ending its process stops it for certain.
      if (this.#stop) this.#abandon(this.#stop);
      else if (!this.#done) this.#process.answer(answer);
    } else if (event.type === "turn") await this.#takeTurn(event);
    else if (event.type === "output") {
      this.#print(event.text);
      this.#stdout = event.stdout ?? this.#stdout;
    } else if (event.type === "raw-output") {
      if (event.pieces === "too-long") this.#pieces = event.pieces;
      else if (this.#pieces !== "too-long") for (const piece of event.pieces) this.#pieces.push(piece);
    } else if (event.type === "compiled") this.#extend(this.#spend(event.ms));
    else if (event.type === "storing") this.#isStoring = true;
    else if (event.type === "overdue" && performance.now() >= this.#deadline) this.#abandon({ status: "timeout" });
    else if (event.type === "out-of-memory") this.#abandon({ status: "memory" });
    else if (event.type === "died") this.#abandon({ status: "crashed", detail: event.detail });
  }

  async #takeTurn({ turn, compiled, random, crowded }: Extract<FromSandbox, { type: "turn" }>): Promise<void> {
    this.#print(turn.output);
    if (turn.type === "ended") {
      const { reads, roots, stdout, clock, stopwatch, ownMs } = turn;
      const ending = this.#stop && turn.ending.status === "stopped" ? { ...turn.ending, ...this.#stop } : turn.ending;
      if (ending.status === "memory") return this.#abandon(ending);
      const { comparison, undoDepths = [] } = turn;
      if (comparison?.missed) throw new Error(`The write log missed a change to ${comparison.missed}`);
      this.#heap.noteUndoDepths(undoDepths);
      // The next step may count on a wait at the end of this one.
      if (ending.status === "ok" && this.#schedule.owedMs > 0) await this.#offTheClock(this.#serveWait());
      const leftMs = this.#deadline - performance.now();
      const facts = { comparison, compiled, crowded, leftMs, ownMs, ...random };
      return this.#result.resolve({ ending, reads, roots, stdout, clock, stopwatch, ...facts });
    }
    const { pace } = this.#job;
    pace?.rest();
    await this.#startQueued();
    if (!this.#stop && this.#schedule.isSleeping(turn.timer)) await this.#heldBack(pace?.beforeSleep?.());
    if (this.#done) return;
    // A step that has read the real time would see that its timers were skipped.
    const mayOwe = turn.timer !== undefined && !turn.isTiming && this.#job.effects.isCatchingUp?.() === true;
    const wake = this.#stop ? STOP : await this.#schedule.next(turn.timer, this.#deadline, mayOwe);
    this.#whenFree(() => {
      const leftMs = this.#stop ? STORING_MS : Math.ceil(this.#deadline - performance.now());
      return wake ? { type: "wake", wake, timeoutMs: Math.min(MAX_TIMER_MS, Math.max(1, leftMs)) } : { type: "stop" };
    });
  }

  /** Sends a request once there is a core for it. */
  #whenFree(requestOf: () => SandboxRequest): void {
    const send = (): void => void (this.#done || this.#process.send({ type: "request", request: requestOf() }));
    const waiting = this.#done ? undefined : this.#heldBack(this.#job.pace?.compute());
    if (waiting) void waiting.then(send);
    else send();
  }

  #heldBack(waiting: Promise<void> | undefined): Promise<void> | undefined {
    return waiting && this.#offTheClock(waiting);
  }

  async #answer(question: Question<keyof HostQuestions>): Promise<unknown> {
    const { state, effects, pace } = this.#job;
    switch (question.type) {
      case "name":
        return state.describe(question.name);
      case "keys":
        return state.properties();
      case "seeds":
        return { seed: effects.readings.seed, draws: effects.readings.draws };
      case "clock":
        return this.#heldBack(pace?.beforeClock?.());
      case "cancel":
        return this.#queue.delete(question.id) ? undefined : this.#schedule.cancel(question.id);
      case "units":
        return this.#offTheClock(this.#process.modules.compile(question.job), true);
      case "cut":
        return this.#offTheClock(this.#process.modules.cut(question.modules), true);
      case "segment": {
        const versions = state.closure([question.id]);
        this.#extend(allowanceFor(versions, this.#heap));
        if (!(await this.#offTheClock(this.#heap.prepare(versions)))) return undefined;
        return { orders: this.#heap.takeOrders().orders, footprint: versions.map(({ change }) => change.segment) };
      }
      case "call": {
        const { call, awaited, clocks } = question;
        takeNews(this.#clocks.clock, clocks?.clock);
        takeNews(this.#clocks.stopwatch, clocks?.stopwatch);
        if (awaited) {
          this.#queue.set(++this.#lastId, call);
          return this.#lastId;
        }
        await this.#heldBack(pace?.beforeCall?.(call));
        // A tool must find its files as they were when the step called it.
        if (call.kind === "fs" && !LOOKS.test(call.payload) && this.#queue.size > 0 && !this.#done) {
          pace?.rest();
          await this.#startQueued();
          if (!this.#done) await this.#heldBack(pace?.compute());
        }
        if (this.#stop || this.#done) return undefined;
        const answering = effects.answer(call);
        const answer = await (call.kind === "module-load" ? this.#offTheClock(answering, true) : answering);
        if (typeof answer === "string") return answer;
        this.#stop = answer;
        return undefined;
      }
    }
  }

  /** Judging calls is esg's work, and may wait for a person, so it is not the step's time. */
  async #startQueued(): Promise<void> {
    if (this.#queue.size === 0) return;
    const queued = [...this.#queue];
    this.#queue.clear();
    const moment = { used: this.#used, timersFired: this.#schedule.timersFired, serveWait: () => this.#serveWait() };
    const calls = queued.map(([, call]) => call);
    const started = await this.#offTheClock(this.#job.effects.start(calls, moment));
    if (!Array.isArray(started)) this.#stop = started;
    else for (const [at, call] of started.entries()) this.#schedule.add(queued[at]?.[0] as number, call);
  }

  async #serveWait(): Promise<void> {
    const { owedMs } = this.#schedule;
    this.#schedule.owedMs = 0;
    if (owedMs > 0) await sleep(owedMs, undefined, { signal: this.#job.signal }).catch(() => {});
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
      this.#watch(SILENT_MS, () => (this.#isStoring ? this.#watch(STORING_MS, giveUp) : giveUp()));
    };
    const giveUp = (): void => this.#abandon({ status: "timeout" });
    this.#watch(Math.max(0, delay), expire);
  }

  /** After a host has been kept busy, its timers fire before it reads its pipes. The second timer lets it read them. */
  #watch(ms: number, act: () => void): void {
    this.#watchdog = setTimeout(() => {
      this.#watchdog = setTimeout(act, 1);
    }, ms);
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
    const leftMs = ending.status === "interrupted" ? 0 : this.#deadline - performance.now();
    this.#result.resolve({ ending, reads: [], roots: [], stdout: this.#stdout, leftMs, ...this.#used });
  }
}

/**
 * One execution of a step ahead of its turn, in a sandbox of its own.
 *
 * Invariant: it is taken over only if the real state and the real effects give every answer that it has had, so that it
 * is the execution that would have begun at its turn. Guarded by test/engine/ahead and test/property/replay.test.ts.
 */
import { type Call, NOTHING_USED } from "../../core/calls.ts";
import type { Step } from "../../core/step.ts";
import type { EarlyStepEffects, LiveEffects, StepEffects } from "../../effects/types.ts";
import type { StepRecord } from "../../esg/record.ts";
import type { Timeline } from "../../esg/timeline.ts";
import type { Executed, Pace } from "../../executor/host/execution.ts";
import { Batch } from "../../store/store.ts";
import type { StepExecution } from "../lookahead.ts";
import { recordOf } from "../recording.ts";
import type { Runner, StepAttempt } from "../runner.ts";
import type { Engine } from "../walk.ts";
import { ToldState } from "./told-state.ts";

export interface EarlyRunOptions {
  engine: Engine;
  step: Step;
  /** Its timeline holds the state that the step is expected to meet. */
  runner: Runner;
  effects: EarlyStepEffects;
  /** The pace of the step whose turn it is. */
  paceInTurn: Pace;
  signal: AbortSignal | undefined;
  timeoutMs: number;
  /** Asked when it has done little and waits for one call. If true, it is stopped, which leaves the call under way. */
  stepsAside(answered: Promise<unknown>): boolean;
  /** Called when it has ended, or has given up its core. */
  onChange(): void;
}

/** A step that has run for longer than this keeps its sandbox while it waits. */
const REPEATABLE_MS = 300;

export class EarlyRun implements Pace {
  readonly isAhead = true;
  readonly effects: EarlyStepEffects;
  /** Resolves when it no longer uses its sandbox. */
  readonly ended: Promise<unknown>;
  state: "starting" | "running" | "ended" = "starting";
  /** It waits for a call, a timer or its turn. */
  isResting = false;
  /** It has been stopped at a call, so that its sandbox can serve another step. */
  hasSteppedAside = false;
  /** It is past the point where it might do so. */
  keepsSandbox = false;
  /** What it gave, if it has ended well. The ids of its segments are those that it will probably get. */
  record: StepRecord | undefined;
  readonly #options: EarlyRunOptions;
  readonly #told: ToldState;
  readonly #controller = new AbortController();
  readonly #result: Promise<Executed | undefined>;
  readonly #turn = Promise.withResolvers<void>();
  readonly #sleep = Promise.withResolvers<void>();
  #runner: Runner | undefined;
  #isClaimed = false;
  /** It has ended in a way that can stand as the step's result. */
  #hasResult = false;
  #hasTurn = false;
  #maySleep = false;
  /** It has stood still in the middle of its code, where the isolate's own time limit goes on. */
  #hasStalled = false;
  #output = "";
  #onOutput: ((text: string) => void) | undefined;
  #began = 0;
  #endedAt: number | undefined;
  #waitedMs = 0;
  #waitingSince: number | undefined;

  constructor(options: EarlyRunOptions) {
    this.#options = options;
    this.effects = options.effects;
    this.#runner = options.runner;
    this.#told = new ToldState(options.runner.timeline);
    this.#result = this.#run(options.runner);
    this.ended = this.#result.catch(() => {});
  }

  compute(): Promise<void> | undefined {
    this.isResting = false;
    if (this.#hasTurn) return this.#options.paceInTurn.compute();
    const core = this.#options.engine.parallelism.cores.acquire(this);
    return core && this.#wait(core);
  }

  rest(): void {
    this.isResting = true;
    this.#options.engine.parallelism.cores.release(this);
    if (this.#hasTurn) this.#options.paceInTurn.rest();
    this.#options.onChange();
  }

  beforeCall(call: Call): Promise<void> | undefined {
    return this.#hasTurn || this.effects.answersEarly(call) ? undefined : this.beforeClock();
  }

  beforeClock(): Promise<void> | undefined {
    if (this.#hasTurn) return undefined;
    this.#hasStalled = true;
    this.rest();
    return this.#wait(this.#turn.promise).then(() => this.compute());
  }

  beforeSleep(): Promise<void> | undefined {
    return this.#maySleep ? undefined : this.#wait(this.#sleep.promise);
  }

  allowSleep(): void {
    this.#maySleep = true;
    this.#sleep.resolve();
  }

  /**
   * Has `timeline` answer what the step asks from now on, or a call could be made with a value that it has yet to look at
   * and that has changed. Returns false if `timeline` would not have given the answers so far.
   */
  moveTo(timeline: Timeline): boolean {
    if (!this.#told.holdsIn(timeline)) return false;
    this.#runner?.timeline.follow(timeline);
    return true;
  }

  discard(): void {
    this.effects.discard();
    if (!this.hasSteppedAside) this.#controller.abort();
    void this.ended.then(() => this.#release(false));
  }

  /** Called at the step's turn. Undefined if it has to run again. `onRunning` is called if it is not over by then. */
  async takeOver(attempt: StepAttempt, onRunning: () => unknown): Promise<StepExecution | undefined> {
    const { runner: own, parallelism } = this.#options.engine;
    const isOver = this.state === "ended";
    if (this.state === "starting" || this.hasSteppedAside || (isOver && !this.#hasResult) || !this.moveTo(own.timeline))
      return void this.discard();
    this.#isClaimed = true;
    const aheadMs = this.#durationMs();
    let effects: LiveEffects | undefined;
    let executed: Executed | undefined;
    const abandon = async (): Promise<undefined> => {
      this.discard();
      const used = { ...NOTHING_USED, ...executed };
      await effects?.end({ outcome: "abandoned", used, leftMs: executed?.leftMs, signal: attempt.signal }, new Batch());
    };
    try {
      effects = await attempt.startEffects();
      if (await this.effects.handOver(effects)) {
        this.#hasTurn = true;
        this.#onOutput = attempt.onOutput;
        if (this.#output !== "") attempt.onOutput?.(this.#output);
        if (this.state !== "ended" && !this.isResting) parallelism.cores.seize(this);
        this.#turn.resolve();
        this.allowSleep();
        if (this.state !== "ended") await onRunning();
        executed = await this.#result;
      }
    } catch (error) {
      await abandon();
      throw error;
    }
    const sandbox = executed && this.#findSandbox(executed);
    if (!executed || !sandbox) return abandon();
    const durationMs = this.#durationMs();
    const ownMs = executed.ownMs && Math.min(executed.ownMs, Math.ceil(durationMs));
    return { executed: { ...executed, ownMs }, effects, durationMs, aheadMs, sandbox };
  }

  async #run(runner: Runner): Promise<Executed | undefined> {
    const { step, engine, signal: outer, effects, timeoutMs, onChange } = this.#options;
    const signal = AbortSignal.any([this.#controller.signal, ...(outer ? [outer] : [])]);
    let timer: NodeJS.Timeout | undefined;
    const keepSandbox = (): void => {
      this.keepsSandbox = true;
      onChange();
    };
    const timed: StepEffects = {
      readings: effects.readings,
      answer: (call) => effects.answer(call),
      start: async (calls, moment) => {
        const started = await this.#wait(effects.start(calls, moment));
        const answered = this.#isClaimed || this.keepsSandbox ? undefined : effects.findSoleWait();
        this.hasSteppedAside = answered !== undefined && this.#options.stepsAside(answered);
        if (answered && !this.hasSteppedAside) keepSandbox();
        return this.hasSteppedAside ? { status: "going-back" } : started;
      },
      isCatchingUp: () => effects.isCatchingUp?.() === true,
    };
    const onOutput = (text: string): void => {
      if (this.#hasTurn) this.#onOutput?.(text);
      else this.#output += text;
    };
    try {
      await runner.start(signal);
      if (signal.aborted) return undefined;
      [this.state, this.#began] = ["running", performance.now()];
      timer = setTimeout(keepSandbox, REPEATABLE_MS);
      const job = { source: step.source, state: this.#told, effects: timed, timeoutMs, signal, onOutput };
      const executed = await runner.executeOnce({ ...job, mode: "step", pace: this });
      this.#endedAt = performance.now();
      if (!this.#isClaimed) await this.#keep(runner, executed);
      return executed;
    } catch (error) {
      if (this.#isClaimed) throw error;
      // Whatever went wrong is met again, and reported, when the step runs in its turn.
      return undefined;
    } finally {
      clearTimeout(timer);
      this.state = "ended";
      engine.parallelism.cores.release(this);
      if (!this.#isClaimed) this.#release(false);
      onChange();
    }
  }

  /** Makes the result available to the steps below, and frees the sandbox for one of them. */
  async #keep(runner: Runner, executed: Executed): Promise<void> {
    const { step, engine } = this.#options;
    const { status } = executed.ending;
    if (status === "going-back") return this.#release(true);
    // Any other limit may have been met only because of the steps that were running beside it.
    this.#hasResult = executed.ending.status === "timeout" && executed.ending.waitingFor !== undefined;
    if ((status !== "ok" && status !== "failed") || isOpaque(executed)) return;
    this.#hasResult = true;
    const [batch, previous] = [new Batch(), engine.results.head(step)];
    const { conditions, parallelism } = engine;
    const input = { step, executed, conditions, batch, previous, timeline: runner.timeline };
    const record = recordOf({ ...input, tape: undefined, why: { reason: "" }, durationMs: 0 });
    runner.adopt(record, executed);
    this.#release(true);
    [this.record, this.state] = [record, "ended"];
    await parallelism.store.commit(batch);
  }

  /** Undefined where the walk's own sandbox must try the step, as it has the means to rebuild and to try again. */
  #findSandbox(executed: Executed): StepExecution["sandbox"] | undefined {
    const { status } = executed.ending;
    const { runner: own } = this.#options.engine;
    if (/^(?:rebuild|crashed|memory)$/.test(status) || (status === "timeout" && this.#hasStalled)) return undefined;
    if (isOpaque(executed)) {
      // A value that cannot be stored exists only in the sandbox that made it.
      if (!this.#runner || !own.takeSandboxOf(this.#runner)) return undefined;
      this.#release(true);
      return own;
    }
    return {
      adopt: (record) => {
        this.#runner?.adopt(record, executed);
        this.#release(true);
      },
      reset: () => this.#release(false),
    };
  }

  #release(isHeapKnown: boolean): void {
    if (!this.#runner) return;
    if (!isHeapKnown) this.#runner.reset();
    this.#options.engine.parallelism.giveBack(this.#runner);
    this.#runner = undefined;
  }

  /** The time that it waits for its turn or for a core is not the step's. */
  async #wait<T>(waiting: Promise<T>): Promise<T> {
    if (this.#hasTurn) return waiting;
    const since = performance.now();
    this.#waitingSince = since;
    const result = await waiting;
    this.#waitedMs += performance.now() - since;
    this.#waitingSince = undefined;
    return result;
  }

  #durationMs(): number {
    return Math.max(0, (this.#endedAt ?? this.#waitingSince ?? performance.now()) - this.#began - this.#waitedMs);
  }
}

const isOpaque = ({ ending }: Executed): boolean =>
  ending.status === "ok" && [...ending.born, ...ending.changed].some(({ opaque }) => opaque !== undefined);

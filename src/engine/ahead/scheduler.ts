/** Starts steps ahead of their turn while the walk waits for a slow one, and hands each to the walk when it gets there. */
import type { Step } from "../../core/step.ts";
import type { Outlook } from "../../effects/types.ts";
import { Timeline } from "../../esg/timeline.ts";
import type { Pace } from "../../executor/host/execution.ts";
import { pool } from "../../executor/host/pool.ts";
import { type StepExecution, type StepTurn, TINY_MS } from "../lookahead.ts";
import type { StepAttempt } from "../runner.ts";
import type { Engine, WalkPlan } from "../walk.ts";
import { EarlyRun } from "./early-run.ts";
import { mayWait, type ReadyStep, Survey } from "./survey.ts";
import { WaitingRoom } from "./waiting-room.ts";

/** About how many bytes of stored values a sandbox restores in a millisecond. */
const BYTES_PER_MS = 15_000;

export class Scheduler {
  readonly #engine: Engine;
  readonly #plan: WalkPlan;
  readonly #paceInTurn: Pace;
  readonly #expected = new Timeline();
  /** By the key of the step or prelude. */
  readonly #runs = new Map<string, { run: EarlyRun; index: number; id: string }>();
  /** Those that still use a sandbox, also after they have been taken over or given up. */
  readonly #open = new Set<EarlyRun>();
  /** Those that are expected to give up their sandbox at their first call. */
  readonly #brief = new Set<EarlyRun>();
  readonly #waitingRoom: WaitingRoom;
  /** A step is waiting for one of those sandboxes. */
  #isSandboxWanted = false;
  /** False once such a step has kept its sandbox after all. */
  #trustsBrief = true;
  #isCoreWanted = false;
  /** What `onAhead` threw. It is thrown in the walk, as that of `onEvent` would be. */
  #failure: { error: unknown } | undefined;
  #watched: { turn: StepTurn; began: number } | undefined;
  #taken: EarlyRun | undefined;
  #surveying: Promise<void> | undefined;
  #isOutdated = false;
  #timer: NodeJS.Timeout | undefined;
  #changed = Promise.withResolvers<void>();
  #announced = "";

  constructor(engine: Engine, plan: WalkPlan, paceInTurn: Pace) {
    this.#engine = engine;
    this.#plan = plan;
    this.#paceInTurn = paceInTurn;
    this.#waitingRoom = new WaitingRoom(engine.conditions.timeoutMs);
  }

  get isBusy(): boolean {
    return this.#runs.size > 0;
  }

  /** From now until `pause`, the timeline and the pass stand still, just before this step. */
  watch(turn: StepTurn, began: number): void {
    this.#watched = { turn, began };
    this.#update();
  }

  pause(): void {
    this.#watched = undefined;
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** Waits until no step can get further ahead by computing. */
  async settle(): Promise<void> {
    const isActive = (run: EarlyRun): boolean => run !== this.#taken && !run.isResting;
    while (this.#surveying || this.#open.values().some(isActive)) await (this.#surveying ?? this.#changed.promise);
  }

  /** Called when the walk comes to a step that has to run. Gives the time that it has waited without a sandbox. */
  arriveAt({ step, index, startReason }: StepTurn): { waitedMs: number; timeoutMs: number } {
    const waited = this.#waitingRoom.leave(step.key);
    if (startReason !== "anew") this.#discard(step.key);
    this.#taken = this.#runs.get(step.key)?.run;
    this.#runs.delete(step.key);
    this.#waitingRoom.forget(step.key);
    for (const [key, other] of this.#runs) if (other.index < index) this.#discard(key);
    this.#announce();
    if (this.#failure) throw this.#failure.error;
    return waited;
  }

  /** Follows `arriveAt`. Undefined if the step has not run ahead, or has to run again. */
  async takeOver(attempt: StepAttempt, onRunning: () => unknown): Promise<StepExecution | undefined> {
    const taken = await this.#taken?.takeOver(attempt, onRunning);
    if (!taken) this.#taken = undefined;
    return taken;
  }

  async stop(): Promise<void> {
    this.pause();
    await this.#surveying;
    for (const key of this.#runs.keys()) this.#discard(key);
    this.#waitingRoom.clear();
    this.#taken?.discard();
    await Promise.all([...this.#open, this.#taken].map((run) => run?.ended));
    this.#announce();
    await this.#engine.parallelism.trim();
  }

  #update(): void {
    if (!this.#watched) return;
    this.#isOutdated = true;
    this.#surveying ??= this.#survey().finally(() => {
      this.#surveying = undefined;
      if (this.#isOutdated) this.#update();
    });
  }

  #updateLater(ms: number): void {
    if (!this.#watched) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#update();
    }, ms);
  }

  async #survey(): Promise<void> {
    const watched = this.#watched;
    this.#isOutdated = false;
    if (!watched || this.#plan.signal?.aborted) return;
    const isCurrent = (): boolean => this.#watched === watched;
    const { turn, began } = watched;
    const findRun = (step: Step): EarlyRun | undefined => {
      if (isCurrent() && this.#runs.get(step.key)?.run.moveTo(this.#expected) === false) this.#discard(step.key);
      return isCurrent() ? this.#runs.get(step.key)?.run : undefined;
    };
    try {
      const outlook = await turn.pass.outlook();
      if (!isCurrent()) return;
      const [engine, plan, expected] = [this.#engine, this.#plan, this.#expected];
      const survey = new Survey({ engine, plan, turn, outlook, expected, findRun, isCurrent });
      await survey.take();
      if (isCurrent()) this.#startAll(survey, outlook, turn, performance.now() - began);
    } catch (error) {
      // The walk meets a store or a file that cannot be read by itself, and knows how to report it.
      if (this.#engine.parallelism.isEager) throw error;
    }
  }

  #startAll({ wanted, allowsSleep }: Survey, outlook: Outlook, turn: StepTurn, elapsedMs: number): void {
    const { parallelism } = this.#engine;
    const { cores, jobs, isEager } = parallelism;
    let isDeferred = false;
    this.#isSandboxWanted = this.#isCoreWanted = false;
    for (const ready of wanted) {
      if (this.#runs.has(ready.step.key)) continue;
      const others = this.#open.values().filter((run) => run !== this.#taken && !run.hasSteppedAside);
      if ([...others].length + this.#waitingRoom.size >= jobs - 1 || !pool.hasRoom) break;
      const computes = !isEager && !mayWait(ready.reach);
      // The step whose turn it is may wake at any moment, so a core is kept for it.
      if (computes && cores.countBeside([this.#paceInTurn, this.#taken]) >= cores.count - 1) {
        this.#isCoreWanted = true;
        continue;
      }
      const isOneComing = !parallelism.hasIdleRunner && this.#brief.size > 0 && this.#trustsBrief;
      if (!computes && isOneComing) this.#isSandboxWanted = true;
      else if (!isEager && !this.#isWorthLoading(ready, turn.step, elapsedMs)) {
        isDeferred = true;
        // A step further down must not take the core meanwhile.
        if (computes && ready.reach.loopDepth > 1) break;
      } else {
        const run = this.#start(ready, outlook);
        if (computes) cores.seize(run);
      }
    }
    for (const { run } of allowsSleep ? this.#runs.values() : []) run.allowSleep();
    if (isDeferred) this.#updateLater(Math.max(TINY_MS, elapsedMs / 2));
    this.#announce();
  }

  /** Whether the step is likely to gain more than it costs to load its inputs into another sandbox. */
  #isWorthLoading({ step, reach }: ReadyStep, running: Step, elapsedMs: number): boolean {
    const { parallelism, results } = this.#engine;
    const loadMs = parallelism.bytesToLoad(reach.versions) / BYTES_PER_MS;
    const [ownMs, runningMs] = [results.head(step)?.ownMs, results.head(running)?.ownMs ?? 0];
    // One pass over some data takes about as long as loading it, so that pays only while there is much time to spare.
    const isLong = ownMs === undefined ? reach.loopDepth > 1 || mayWait(reach) : ownMs > loadMs;
    return loadMs <= TINY_MS || loadMs <= Math.max(elapsedMs, runningMs) * (isLong ? 4 : 0.2);
  }

  #start({ step, index, depth, reach, permit }: ReadyStep, outlook: Outlook): EarlyRun {
    const engine = this.#engine;
    const { key } = step;
    const runner = engine.parallelism.takeRunner(reach.versions);
    runner.timeline.follow(this.#expected, depth);
    runner.sweep();
    const effects = outlook.startEarly(step, engine.results.head(step)?.tape);
    const isPrelude = step !== this.#plan.steps[index];
    if (!isPrelude) effects.permit(permit);
    const mayStepAside = this.#waitingRoom.admits(key, reach);
    const onChange = (): void => {
      if (run.state === "ended") this.#open.delete(run);
      const wasBrief = (run.state === "ended" || run.keepsSandbox) && this.#brief.delete(run);
      if (wasBrief && run.keepsSandbox && this.#isSandboxWanted) this.#trustsBrief = false;
      this.#changed.resolve();
      this.#changed = Promise.withResolvers();
      this.#announce();
      if (run === this.#taken) return;
      if (run.state === "ended" || wasBrief) this.#update();
      // A step with many calls rests often, and a survey each time would slow it down.
      else if (this.#isCoreWanted) this.#updateLater(TINY_MS);
    };
    const stepsAside = (answered: Promise<unknown>): boolean => {
      if (!mayStepAside || !this.#isSandboxWanted || this.#runs.get(key)?.run !== run) return false;
      this.#waitingRoom.enter(key, answered, () => {
        this.#runs.delete(key);
        this.#update();
      });
      return true;
    };
    // As in its turn, the time for restoring its inputs is added to its limit.
    const timeoutMs = this.#waitingRoom.leave(key).timeoutMs + runner.bytesToLoad(reach.versions) / 1000;
    const setting = { engine, step, runner, effects, timeoutMs, signal: this.#plan.signal };
    const run: EarlyRun = new EarlyRun({ ...setting, paceInTurn: this.#paceInTurn, onChange, stepsAside });
    this.#runs.set(key, { run, index, id: step.id });
    this.#open.add(run);
    if (isPrelude || (mayStepAside && mayWait(reach))) this.#brief.add(run);
    return run;
  }

  #discard(key: string): void {
    this.#runs.get(key)?.run.discard();
    this.#runs.delete(key);
    this.#waitingRoom.forget(key);
  }

  #announce(): void {
    const running = [...this.#runs].filter(([key, { run }]) => run.state !== "ended" || this.#waitingRoom.has(key));
    const ids = running
      .map(([, entry]) => entry)
      .sort((a, b) => a.index - b.index)
      .map(({ id }) => id);
    if (ids.join("\n") === this.#announced) return;
    this.#announced = ids.join("\n");
    try {
      this.#plan.onAhead?.(ids);
    } catch (error) {
      this.#failure ??= { error };
    }
  }
}

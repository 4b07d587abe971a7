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

/** About how many bytes of stored values a sandbox restores in a millisecond. */
const BYTES_PER_MS = 20_000;

export class Scheduler {
  readonly #engine: Engine;
  readonly #plan: WalkPlan;
  readonly #paceInTurn: Pace;
  readonly #expected = new Timeline();
  /** By the key of the step or prelude. */
  readonly #runs = new Map<string, { run: EarlyRun; index: number; id: string }>();
  /** Those that still use a sandbox, also after they have been taken over or given up. */
  readonly #open = new Set<EarlyRun>();
  /** The keys of the steps that are not to start early again. */
  readonly #spent = new Set<string>();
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
  }

  /** Waits until no step can get further ahead by computing. */
  async settle(): Promise<void> {
    const isActive = (run: EarlyRun): boolean => run !== this.#taken && !run.isResting;
    while (this.#surveying || this.#open.values().some(isActive)) await (this.#surveying ?? this.#changed.promise);
  }

  /** Undefined if the step has not run ahead, or has to run again. */
  async takeOver(turn: StepTurn, attempt: StepAttempt, onRunning: () => unknown): Promise<StepExecution | undefined> {
    const { run } = this.#runs.get(turn.step.key) ?? {};
    this.#runs.delete(turn.step.key);
    for (const [key, { index }] of this.#runs) if (index < turn.index) this.#discard(key);
    this.#announce();
    if (turn.startReason !== "anew") return void run?.discard();
    this.#taken = run;
    return run?.takeOver(attempt, onRunning);
  }

  async stop(): Promise<void> {
    this.pause();
    await this.#surveying;
    for (const key of this.#runs.keys()) this.#discard(key);
    this.#taken?.discard();
    await Promise.all([...this.#open, this.#taken].map((run) => run?.ended));
    this.#announce();
    await this.#engine.parallelism.trim();
  }

  #update(): void {
    this.#isOutdated = true;
    this.#surveying ??= this.#surveyWhileOutdated().finally(() => {
      this.#surveying = undefined;
      if (this.#isOutdated && this.#watched) this.#update();
    });
  }

  async #surveyWhileOutdated(): Promise<void> {
    const watched = this.#watched;
    this.#isOutdated = false;
    if (!watched || this.#plan.signal?.aborted) return;
    const isCurrent = (): boolean => this.#watched === watched;
    const { turn, began } = watched;
    const findRun = (step: Step): EarlyRun | undefined => {
      if (isCurrent() && this.#runs.get(step.key)?.run.holdsIn(this.#expected) === false) this.#discard(step.key);
      return isCurrent() ? this.#runs.get(step.key)?.run : undefined;
    };
    try {
      const outlook = await turn.pass.outlook();
      if (!isCurrent()) return;
      const [engine, plan, expected] = [this.#engine, this.#plan, this.#expected];
      const survey = new Survey({ engine, plan, turn, outlook, expected, findRun, isCurrent });
      await survey.take();
      if (isCurrent()) this.#startAll(survey, outlook, turn, began);
    } catch (error) {
      // The walk meets a store or a file that cannot be read by itself, and knows how to report it.
      if (this.#engine.parallelism.isEager) throw error;
    }
  }

  #startAll({ wanted, allowsSleep }: Survey, outlook: Outlook, turn: StepTurn, began: number): void {
    const { parallelism, results } = this.#engine;
    const { cores, jobs, isEager } = parallelism;
    const elapsedMs = performance.now() - began;
    const lastMs = (step: Step): number => results.head(step)?.ownMs ?? 0;
    let isDeferred = false;
    for (const ready of wanted) {
      const { step, reach } = ready;
      if (this.#runs.has(step.key) || this.#spent.has(step.key)) continue;
      if (this.#open.size - Number(!!this.#taken && this.#open.has(this.#taken)) >= jobs - 1 || !pool.hasRoom) break;
      const computes = !isEager && !mayWait(reach);
      // The step whose turn it is may wake at any moment, so a core is kept for it.
      if (computes && cores.countBeside([this.#paceInTurn, this.#taken]) >= cores.count - 1) continue;
      // Loading its inputs into another sandbox must be likely to pay.
      const loadMs = isEager ? 0 : parallelism.bytesToLoad(reach.versions) / BYTES_PER_MS;
      if (loadMs > 2 * Math.max(elapsedMs, TINY_MS, Math.min(lastMs(turn.step), lastMs(step)))) {
        isDeferred = true;
        // A step further down must not take the core meanwhile.
        if (computes) break;
      } else {
        const run = this.#start(ready, outlook);
        if (computes) cores.seize(run);
      }
    }
    for (const { run } of allowsSleep ? this.#runs.values() : []) run.allowSleep();
    clearTimeout(this.#timer);
    if (isDeferred) this.#timer = setTimeout(() => this.#update(), Math.max(TINY_MS, elapsedMs / 2));
    this.#announce();
  }

  #start({ step, index, depth, reach, permit }: ReadyStep, outlook: Outlook): EarlyRun {
    const engine = this.#engine;
    const runner = engine.parallelism.takeRunner(reach.versions);
    runner.timeline.follow(this.#expected, depth);
    runner.sweep();
    const effects = outlook.startEarly(step, engine.results.head(step)?.tape);
    if (step === this.#plan.steps[index]) effects.permit(permit);
    const onChange = (): void => {
      if (run.state === "ended") this.#open.delete(run);
      this.#changed.resolve();
      this.#changed = Promise.withResolvers();
      this.#announce();
      if (run !== this.#taken && this.#watched) this.#update();
    };
    const { signal } = this.#plan;
    const options = { engine, step, runner, effects, signal, onChange, paceInTurn: this.#paceInTurn };
    const run: EarlyRun = new EarlyRun({ ...options, restoreMs: runner.bytesToLoad(reach.versions) / 1000 });
    this.#runs.set(step.key, { run, index, id: step.id });
    this.#open.add(run);
    return run;
  }

  #discard(key: string): void {
    const { run } = this.#runs.get(key) ?? {};
    this.#runs.delete(key);
    run?.discard();
    // The answers that it has had are kept for the step's turn.
    if (run?.effects.hasMadeCalls) this.#spent.add(key);
  }

  #announce(): void {
    const running = [...this.#runs.values()]
      .filter(({ run }) => run.state !== "ended")
      .sort((a, b) => a.index - b.index);
    const ids = running.map(({ id }) => id);
    if (ids.join("\n") === this.#announced) return;
    this.#announced = ids.join("\n");
    this.#plan.onAhead?.(ids);
  }
}

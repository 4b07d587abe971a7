/**
 * Executes the step whose turn it is. Once that has taken a while, later steps are started beside it (see ahead/), and
 * when the walk comes to one of those, its execution is taken over. A quick step pays for one timer.
 */
import type { Step } from "../core/step.ts";
import type { LiveEffects, Pass, StartReason } from "../effects/types.ts";
import type { Executed, Pace } from "../executor/host/execution.ts";
import type { Scheduler } from "./ahead/scheduler.ts";
import type { Runner, StepAttempt } from "./runner.ts";
import type { Engine, WalkPlan } from "./walk.ts";

export interface StepExecution {
  executed: Executed;
  effects: LiveEffects;
  durationMs: number;
  /** How long it had run when its turn came. */
  aheadMs?: number;
  /** Where it ran. This must be told of the record, or that there is none. */
  sandbox: Pick<Runner, "adopt" | "reset">;
}

export interface StepTurn {
  /** The step, or the prelude, that is to be executed. */
  step: Step;
  /** The place in the plan of the step, or of the prelude's owner. */
  index: number;
  /** Undefined where every step is to run in one sandbox. */
  startReason: StartReason | undefined;
  pass: Pass;
}

/** A step that takes less than this is tiny. Handing it to another sandbox would take about as long. */
export const TINY_MS = 30;
/** A second process is worth starting only for a step that computes this long. A new sandbox's own start takes less. */
const SLOW_MS = 120;

export class Lookahead {
  readonly #engine: Engine;
  readonly #plan: WalkPlan;
  readonly #pace: Pace;
  #scheduler: Scheduler | undefined;
  #isComputing = false;
  #timer: NodeJS.Timeout | undefined;
  /** The step that is running in its turn, while the timeline and the pass stand just before it. */
  #watched: StepTurn | undefined;

  constructor(engine: Engine, plan: WalkPlan) {
    const { cores, isFork } = engine.parallelism;
    this.#engine = engine;
    this.#plan = plan;
    this.#pace = {
      compute: () => {
        this.#isComputing = true;
        return isFork ? cores.acquire(this.#pace) : cores.seize(this.#pace);
      },
      rest: () => {
        this.#isComputing = false;
        cores.release(this.#pace);
      },
    };
  }

  async execute(turn: StepTurn, attempt: StepAttempt): Promise<StepExecution> {
    const { runner, parallelism } = this.#engine;
    if (parallelism.jobs === 1 || !turn.startReason) return { ...(await runner.execute(attempt)), sandbox: runner };
    const { waitedMs = 0, timeoutMs } = this.#scheduler?.arriveAt(turn) ?? {};
    try {
      const taken = await this.#scheduler?.takeOver(attempt, () => this.#watch(turn));
      if (taken) return withWait(taken, waitedMs);
      this.#pause();
      const result = await runner.execute({
        ...attempt,
        timeoutMs,
        pace: this.#pace,
        startEffects: async () => {
          const effects = await attempt.startEffects();
          await this.#watch(turn);
          return effects;
        },
        onRebuild: (entry, what) => {
          this.#pause();
          return attempt.onRebuild?.(entry, what) ?? ((): void => {});
        },
      });
      return withWait({ ...result, sandbox: runner }, waitedMs);
    } finally {
      this.#pause();
    }
  }

  /** Gives up all that has run ahead, as the walk ends or begins again. */
  async stop(): Promise<void> {
    await this.#scheduler?.stop();
  }

  #watch(turn: StepTurn): Promise<void> | undefined {
    const { steps } = this.#plan;
    const { results, parallelism } = this.#engine;
    this.#pause();
    if (turn.step !== steps[turn.index] || turn.index === steps.length - 1) return undefined;
    const watched = { ...turn };
    this.#watched = watched;
    const began = performance.now();
    if (parallelism.isEager) return this.#lookAhead(watched, began).then(() => this.#scheduler?.settle());
    const wasSlow = (results.head(turn.step)?.ownMs ?? 0) > SLOW_MS;
    const delay = wasSlow || this.#scheduler?.isBusy ? 2 : TINY_MS;
    const check = (): void => {
      const isDue = this.#scheduler || wasSlow || !this.#isComputing || performance.now() - began >= SLOW_MS;
      // If the scheduler cannot be loaded, the steps run one after another.
      if (isDue) this.#lookAhead(watched, began).catch(() => {});
      else this.#timer = setTimeout(check, TINY_MS);
    };
    this.#timer = setTimeout(check, delay);
    return undefined;
  }

  async #lookAhead(turn: StepTurn, began: number): Promise<void> {
    if (!this.#scheduler && !this.#mayFindWork(turn)) return;
    const { Scheduler } = await import("./ahead/scheduler.ts");
    this.#scheduler ??= new Scheduler(this.#engine, this.#plan, this.#pace);
    if (this.#watched === turn) this.#scheduler.watch(turn, began);
  }

  /** False if every step below is known to be tiny, which spares loading the parser. */
  #mayFindWork({ index }: StepTurn): boolean {
    const { results, parallelism } = this.#engine;
    const isTiny = (step: Step): boolean => (results.head(step)?.ownMs ?? Infinity) < TINY_MS;
    return parallelism.isEager || !this.#plan.steps.slice(index + 1).every(isTiny);
  }

  #pause(): void {
    clearTimeout(this.#timer);
    this.#watched = undefined;
    this.#scheduler?.pause();
  }
}

/** Adds the time that the step has waited for its calls without a sandbox. */
function withWait(execution: StepExecution, waitedMs: number): StepExecution {
  if (waitedMs === 0) return execution;
  const { executed, durationMs, aheadMs = 0 } = execution;
  const ownMs = (executed.ownMs ?? 0) + Math.round(waitedMs);
  return {
    ...execution,
    executed: { ...executed, ownMs },
    durationMs: durationMs + waitedMs,
    aheadMs: aheadMs + waitedMs,
  };
}

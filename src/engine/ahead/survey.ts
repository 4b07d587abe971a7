/**
 * One look down the program from the step that is running. It works out the state that each later step is expected to
 * meet, and which of them could start now. It starts nothing itself.
 */
import type { Step } from "../../core/step.ts";
import type { EarlyPermit, Outlook, Pass } from "../../effects/types.ts";
import { preludesOf } from "../../esg/preludes.ts";
import type { StepRecord } from "../../esg/record.ts";
import { codeOf } from "../../esg/results.ts";
import { appliesTo, isFromOtherConditions, judge } from "../../esg/staleness.ts";
import type { Timeline } from "../../esg/timeline.ts";
import { builtinIdOf } from "../../modules/library.ts";
import { type StepTurn, TINY_MS } from "../lookahead.ts";
import type { Engine, WalkPlan } from "../walk.ts";
import type { Ability } from "./abilities.ts";
import type { EarlyRun } from "./early-run.ts";
import { Hazards } from "./hazards.ts";
import { findReach, type StepReach } from "./reach.ts";
import { summarizeStep } from "./summary.ts";

/** A step, or a prelude, that has to run and needs nothing from the unfinished steps above. */
export interface ReadyStep {
  readonly step: Step;
  readonly index: number;
  /** How many entries of the expected timeline come before it. */
  readonly depth: number;
  readonly reach: StepReach;
  readonly permit: EarlyPermit;
}

export interface SurveyOptions {
  engine: Engine;
  plan: WalkPlan;
  turn: StepTurn;
  outlook: Outlook;
  /** It is moved to the walk's timeline, and from there along the results that are expected. */
  expected: Timeline;
  /** The run of this step, if there is one that `expected` bears out. */
  findRun(step: Step): EarlyRun | undefined;
  isCurrent(): boolean;
}

/** How many steps below the running one are looked at. */
const HORIZON = 100;
const NO_CALLS: EarlyPermit = { pure: false, read: false };
const WAITS: readonly Ability[] = ["pure", "read", "act", "sleep"];

export class Survey {
  /** In program order: the steps that are worth starting, and the tiny ones that such steps need. */
  readonly wanted = new Set<ReadyStep>();
  /**
   * Whether timers may run at the same time. A pause may be there to let time pass before a later step calls a service or
   * reads the clock, so there must be no such step.
   */
  allowsSleep = false;
  readonly #options: SurveyOptions;
  readonly #hazards = new Hazards();
  /** For an unfinished step that nothing slow holds up: the ready steps that would have to run first, or itself. */
  readonly #firstSteps = new Map<StepReach, ReadyStep[]>();

  constructor(options: SurveyOptions) {
    this.#options = options;
  }

  async take(): Promise<void> {
    const { engine, plan, turn, outlook, expected, isCurrent } = this.#options;
    expected.follow(engine.runner.timeline);
    const end = Math.min(plan.steps.length, turn.index + 1 + HORIZON);
    const abilities = new Set<Ability>();
    let index = turn.index;
    for (; index < end && !expected.exited && !this.#hazards.isOpen && isCurrent(); index++) {
      const step = plan.steps[index] as Step;
      const reach = await findReach(step, expected, outlook, engine.parallelism.store);
      // A statement whose callbacks outlast it keeps the rest of a split script from running.
      if (step.isStatement && mayWait(reach) && !summarizeStep(step).awaits) reach.abilities.add("exit");
      for (const ability of reach.abilities) abilities.add(ability);
      if (index > turn.index && (await this.#visit(step, index, reach))) this.#hazards.addFinished(reach);
      else this.#hazards.addUnfinished(reach);
    }
    abilities.delete("sleep");
    this.allowsSleep = index === plan.steps.length && abilities.size === 0 && !this.#hazards.isOpen;
    for (const ready of this.wanted) {
      const waitsInVain = ready.reach.abilities.has("sleep") && !this.allowsSleep && !hasCalls(ready);
      if (waitsInVain && !engine.parallelism.isEager) this.wanted.delete(ready);
    }
  }

  /** Returns whether the step has a result, which is then on the expected timeline. */
  async #visit(step: Step, index: number, reach: StepReach): Promise<boolean> {
    const { plan, outlook, expected } = this.#options;
    if (step.id === plan.replay || reach.names.values().some((name) => expected.blocked.has(name))) return false;
    const permit = outlook.allowsCalls ? this.#hazards.permit(reach) : NO_CALLS;
    const blockers = this.#hazards.findBlockers(reach);
    let firstSteps: ReadyStep[];
    if (blockers.length > 0) {
      if (!blockers.every((blocker) => this.#firstSteps.has(blocker))) return false;
      firstSteps = [...new Set(blockers.flatMap((blocker) => this.#firstSteps.get(blocker) ?? []))];
    } else {
      const next = await this.#advance(step, permit);
      if (typeof next === "boolean") return next;
      firstSteps = [{ step: next, index, depth: expected.entries.length, reach, permit }];
    }
    const isWorthIt = this.#isWorthIt(step, reach, outlook.allowsCalls ? this.#hazards.permitOnceFree() : NO_CALLS);
    if (isWorthIt) for (const ready of firstSteps) this.wanted.add(ready);
    else this.#firstSteps.set(reach, firstSteps);
    return false;
  }

  /** Applies the expected results of the step and its preludes. Gives the first that has to run, or whether all had one. */
  async #advance(step: Step, permit: EarlyPermit): Promise<Step | boolean> {
    const { expected } = this.#options;
    for (const prelude of preludesOf(step, expected)) {
      const found = await this.#findResult(prelude, NO_CALLS);
      // Restoring a package takes as long as importing it, so importing it elsewhere gains nothing.
      if (found === "stale") return builtinIdOf(/"(.*)"/.exec(prelude.source)?.[1] ?? "") !== undefined && prelude;
      if (found?.status !== "ok") return false;
      expected.push({ step, prelude, record: found, status: "ok" });
    }
    const found = await this.#findResult(step, permit);
    if (found === "stale") return step;
    if (found?.status !== "ok") return false;
    expected.push({ step, record: found, status: "ok" });
    return true;
  }

  /** Undefined if it is running, or must be left to the walk. */
  async #findResult(step: Step, permit: EarlyPermit): Promise<StepRecord | "stale" | undefined> {
    const { engine, plan, outlook, expected, findRun } = this.#options;
    const run = findRun(step);
    run?.effects.permit(permit);
    if (run) return run.record && appliesTo(run.record, expected) ? run.record : undefined;

    let isUnknown = false;
    const findObjection: Pass["findObjection"] = async (...asked) => {
      const objection = await outlook.findObjection(...asked);
      isUnknown ||= objection === null;
      return objection === null ? { reason: "unknown" } : objection;
    };
    const { results, conditions } = engine;
    const context = { results, conditions, timeline: expected, pass: { findObjection } as Pass };
    const verdict = await judge(step, context);
    if (isUnknown) return undefined;
    if ("record" in verdict && !(verdict.record.status === "failed" && plan.retries(step))) return verdict.record;
    const makesOpaque = results.head(step)?.changes.some(({ opaque }) => opaque);
    return outlook.mayRunAhead(step) && !isFromOtherConditions(step, context) && !makesOpaque ? "stale" : undefined;
  }

  #isWorthIt(step: Step, reach: StepReach, permit: EarlyPermit): boolean {
    const { results, parallelism } = this.#options.engine;
    if (parallelism.isEager) return true;
    const head = results.head(step);
    const wasTiny = head?.status === "ok" && head.id.startsWith(codeOf(step)) && (head.ownMs ?? Infinity) < TINY_MS;
    // Its calls may have come from the record then.
    const mayBeCalling = head?.tape?.calls.some(({ basis }) => basis.type === "call" && !basis.made);
    if ((wasTiny && !mayBeCalling) || reach.abilities.has("clock")) return false;
    if (!mayWait(reach)) return reach.mayBeSlow;
    return summarizeStep(step).awaits && (hasCalls({ reach, permit }) || reach.abilities.has("sleep"));
  }
}

export const mayWait = ({ abilities }: StepReach): boolean => WAITS.some((ability) => abilities.has(ability));

/** Whether the step has calls that it may make now. */
const hasCalls = ({ reach: { abilities }, permit }: Pick<ReadyStep, "reach" | "permit">): boolean =>
  (permit.read && abilities.has("read")) || (permit.pure && abilities.has("pure"));

/**
 * One walk down the program: each step's stored result is applied where it still holds, and the step is run where not.
 * The timeline outlives the walk, so the next one starts where the programs first differ.
 */

import { EsgError } from "../core/errors.ts";
import { isHold } from "../core/ledger.ts";
import type { RunReport, StepReport } from "../core/report.ts";
import type { Step } from "../core/step.ts";
import type { Effects } from "../effects/effects.ts";
import { FilesOutdated } from "../effects/files/pass.ts";
import type { Pass, PassOptions, StartReason, StepEnd } from "../effects/types.ts";
import { findAncestors, inputsOf } from "../esg/ancestors.ts";
import { entryOf, findBlock } from "../esg/blocking.ts";
import { entryAfterExit } from "../esg/exit.ts";
import { isInvisible, preludesOf, wantedBy } from "../esg/preludes.ts";
import type { StepRecord } from "../esg/record.ts";
import type { Results } from "../esg/results.ts";
import {
  type Conditions,
  findUnchanged,
  hasSameInputs,
  isFromOtherConditions,
  judge,
  type StalenessContext,
  type StalenessVerdict,
  type StaleReason,
} from "../esg/staleness.ts";
import type { Timeline, TimelineEntry } from "../esg/timeline.ts";
import type { Executed } from "../executor/host/execution.ts";
import { inSpan } from "../platform/spans.ts";
import { Batch, type Store } from "../store/store.ts";
import { Lookahead } from "./lookahead.ts";
import { onlyLoading } from "./only-loading.ts";
import type { Parallelism } from "./parallelism.ts";
import { errorOf, recordOf } from "./recording.ts";
import { Interrupted, type Runner, UnusableResult } from "./runner.ts";
import type { RunOptions } from "./types.ts";
import { roundMs, WalkReporter } from "./walk-reporter.ts";

export interface Engine {
  readonly store: Store;
  readonly effects: Effects;
  readonly results: Results;
  readonly runner: Runner;
  readonly conditions: Conditions;
  readonly parallelism: Parallelism;
}

export interface WalkPlan extends RunOptions, PassOptions {
  /** The steps to walk: the program, or its start. */
  steps: readonly Step[];
  replay?: string;
  /** Whether a step that failed is run again although nothing has changed. */
  retries(step: Step): boolean;
}

/** How often one step's result may prove unusable in a walk, before no stored result is trusted. */
const MAX_RESTARTS = 3;

/** The walk must begin again, as other clock and random values are to be tried. */
class GoingBack extends Error {}

export class Walk {
  readonly #engine: Engine;
  readonly #plan: WalkPlan;
  readonly #timeline: Timeline;
  readonly #reporter: WalkReporter;
  readonly #lookahead: Lookahead;
  readonly #restarts = new Map<string, number>();
  #context: StalenessContext;
  /** The steps that were started and abandoned. They run when the walk comes to them again. */
  readonly #unfinished = new Map<Step, { why: StaleReason; startReason: StartReason }>();
  /** Whether every step that has run did so only because esg, Node or a limit changed. */
  #isUpgrade = true;
  #batch = new Batch();
  #replay: string | undefined;
  /** Set once every step is to run, in a new isolate, so that nothing need be restored or rebuilt. */
  #afresh: StaleReason | undefined;
  #taken: Set<string> | undefined;
  #index = 0;
  /** What the step that was interrupted had printed. */
  #interruptedOutput = "";
  /** Results were taken off the timeline, so the isolate may hold values that are no longer needed. */
  rewound = false;

  constructor(engine: Engine, plan: WalkPlan) {
    this.#engine = engine;
    this.#plan = plan;
    this.#timeline = engine.runner.timeline;
    this.#reporter = new WalkReporter(plan.steps, this.#timeline, plan.onEvent);
    this.#lookahead = new Lookahead(engine, plan);
    this.#replay = plan.replay;
    const { results, effects, conditions } = engine;
    this.#context = { results, timeline: this.#timeline, conditions, pass: effects.pass(plan) };
  }

  get pass(): Pass {
    return this.#context.pass;
  }

  get interrupted(): boolean {
    return this.#reporter.isInterrupted;
  }

  /** Walks to the end, then does `last` there. Both are done again if the walk has to go back. */
  async go<T>(last?: () => Promise<T>): Promise<T | undefined> {
    try {
      for (;;) {
        try {
          await this.#walk();
          return await last?.();
        } catch (error) {
          await this.#lookahead.stop();
          if (error instanceof UnusableResult) this.#forget(error);
          else if (error instanceof FilesOutdated) this.#timeline.rewind(0);
          else if (!(error instanceof GoingBack)) throw error;
          this.#context = { ...this.#context, pass: this.pass.restart() };
        }
      }
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error;
      const reason = errorOf({ status: "interrupted" }, this.#engine.conditions);
      this.#reporter.interrupt(this.#index, reason, this.#interruptedOutput);
      return undefined;
    } finally {
      await this.#lookahead.stop();
      await this.pass.endEarlyCalls();
      await this.#commit();
    }
  }

  report(warnings: string[]): RunReport {
    return this.#reporter.report(warnings);
  }

  lastReport(): StepReport {
    return this.#reporter.lastReport();
  }

  async #walk(): Promise<void> {
    const { steps } = this.#plan;
    await this.#resume();
    for (; this.#index < steps.length; this.#index++) {
      const step = steps[this.#index] as Step;
      const isSimple =
        this.#timeline.blocked.size === 0 &&
        !this.#timeline.exited &&
        step.id !== this.#replay &&
        !this.#unfinished.has(step) &&
        wantedBy(step).length === 0;
      const record = isSimple && !this.#afresh ? findUnchanged(step, this.#context) : undefined;
      this.#timeline.push(
        record?.status === "ok" && !record.tape ? { step, status: "ok", record } : await this.#visit(step),
      );
      this.#reporter.end(this.#index, this.#timeline.entries.length - 1);
    }
  }

  /** Keeps as much of the last walk's timeline as still holds. */
  async #resume(): Promise<void> {
    const { steps, retries } = this.#plan;
    const { entries } = this.#timeline;
    const { results } = this.#engine;
    let depth = 0;
    for (this.#index = 0; depth < entries.length; depth++) {
      const { step, prelude, record, status } = entries[depth] as TimelineEntry;
      if (step !== steps[this.#index] || step.id === this.#replay) break;
      if (status === "failed" && !prelude && retries(step)) break;
      if (record && results.head(prelude ?? step) !== record) break;
      if (record?.tape) {
        if (await this.pass.findObjection(prelude ?? step, record.tape)) break;
        await this.pass.reuse(prelude ?? step, record.tape, status === "ok" ? "ok" : "failed");
        this.pass.keepReadsFor(record.tape, () => findAncestors(entries.slice(0, depth), inputsOf(record)));
      } else if (status !== "ok" && !prelude) this.pass.skip(step);
      if (prelude) continue;
      this.#reporter.end(this.#index, depth);
      this.#index++;
    }
    this.rewound = this.#timeline.rewind(depth).length > 0 || this.rewound;
  }

  async #visit(step: Step): Promise<TimelineEntry> {
    const timeline = this.#timeline;
    const unreached = timeline.exited && entryAfterExit(step, timeline.exited);
    const blocked = unreached ?? (timeline.blocked.size > 0 ? await findBlock(step, timeline) : undefined);
    if (blocked) {
      if (this.pass.goesBackFrom(step)) throw new GoingBack();
      if (blocked.status !== "ok") this.pass.skip(step);
      return blocked;
    }
    for (const prelude of preludesOf(step, timeline)) {
      const verdict = await this.#judge(prelude);
      const record =
        "record" in verdict
          ? await this.#reuse(prelude, verdict.record)
          : await this.#execute(prelude, verdict.why, "anew", step);
      timeline.push({ step, prelude, record, status: isInvisible(record) ? "ok" : "failed" });
    }

    const verdict = await this.#judge(step);
    const known = "record" in verdict ? verdict.record : verdict.unchanged;
    let record: StepRecord;
    const unfinished = this.#unfinished.get(step);
    if (unfinished) record = await this.#execute(step, unfinished.why, unfinished.startReason);
    else if (step.id === this.#replay) {
      this.#replay = undefined;
      if (known) this.#engine.results.forget(known.id, this.#batch);
      record = await this.#execute(step, { reason: "replayed" }, "replay", undefined, known);
    } else if (known?.status === "failed" && this.#plan.retries(step) && !this.#reporter.hasRun(step)) {
      const isOwn = known === this.#engine.results.head(step);
      const why = isOwn
        ? { reason: isHold(known.error?.code) ? "was waiting" : "failed before" }
        : { reason: this.#engine.results.head(step) ? "it failed like this before" : "new" };
      record = await this.#execute(step, why, "anew");
    } else if ("record" in verdict) record = await this.#reuse(step, verdict.record);
    else record = await this.#execute(step, verdict.why, this.#startReasonOf(step));
    return entryOf(step, record, timeline);
  }

  /** Hashes of values may differ between versions of esg, so inputs also count as unchanged where nothing above has changed. */
  #startReasonOf(step: Step): StartReason {
    const head = this.#engine.results.head(step);
    if (head?.status !== "ok" || !(this.#afresh || isFromOtherConditions(step, this.#context))) return "anew";
    const isSameCode = this.#afresh === undefined || findUnchanged(step, this.#context) !== undefined;
    return isSameCode && (this.#isUpgrade || hasSameInputs(head, this.#timeline)) ? "upgrade" : "anew";
  }

  #judge(step: Step): StalenessVerdict | Promise<StalenessVerdict> {
    return this.#afresh ? { why: this.#afresh } : judge(step, this.#context);
  }

  async #reuse(step: Step, record: StepRecord): Promise<StepRecord> {
    // A record that was rebased on the present inputs is not stored yet.
    if (this.#engine.results.get(record.id) !== record) {
      const register = this.#engine.results.write(record, this.#batch);
      await this.#commit();
      register();
    }
    if (record.tape) await this.pass.reuse(step, record.tape, record.status === "ok" ? "ok" : "failed");
    else if (record.status !== "ok") this.pass.skip(step);
    this.#keepReadsFor(record);
    if (this.#engine.results.head(step) !== record) this.#reporter.noteChange(step);
    if (!this.#plan.trial) this.#engine.results.setHead(step.key, record.id, this.#batch);
    return record;
  }

  #keepReadsFor(record: StepRecord): void {
    if (record.tape) this.pass.keepReadsFor(record.tape, () => findAncestors(this.#timeline.entries, inputsOf(record)));
  }

  /** `owner` is given where `step` is a prelude. */
  #execute(
    step: Step,
    why: StaleReason,
    startReason: StartReason,
    owner?: Step,
    previous = this.#engine.results.head(step),
  ): Promise<StepRecord> {
    const { results, conditions } = this.#engine;
    const { signal, trial } = this.#plan;
    if (signal?.aborted) throw new Interrupted();
    const following = owner ?? this.#plan.steps[this.#index + 1];
    const work = async (): Promise<StepRecord> => {
      const done = owner ? undefined : this.#reporter.start(step, why.reason);
      const echo = owner ? undefined : this.#reporter.echoOf(step);
      if (!owner) this.#unfinished.set(step, { why, startReason });
      if (!owner && startReason !== "upgrade") this.#isUpgrade = false;
      const turn = { step, index: this.#index, startReason: this.#afresh ? undefined : startReason, pass: this.pass };
      const { executed, effects, durationMs, aheadMs, sandbox } = await this.#lookahead.execute(turn, {
        source: step.source,
        next: following && !results.heads.has(following.key) ? following.source : undefined,
        mode: "step",
        signal,
        onOutput: echo && ((text): void => echo.print(text)),
        startEffects: async () => {
          echo?.rewind();
          const effects = await this.pass.start(step, startReason, previous?.tape);
          return owner ? onlyLoading(effects) : effects;
        },
        onRebuild: (entry, what) => this.#announceRebuild(entry, `rebuilt for ${step.id}, as its state holds ${what}`),
      });
      if (aheadMs) this.#reporter.addTime(step, aheadMs);
      try {
        const { ending, reads, roots } = executed;
        const batch = this.#batch;
        const end = { ...endOf(executed), signal };
        // Whether it has used files is not known here, so it is taken to have.
        const ancestors = (): Set<string> =>
          findAncestors(this.#timeline.entries, { reads, segments: [], roots, usesFiles: true });
        const goesBack = ending.status !== "interrupted" && (await effects.goesBack(executed, ancestors));
        if (goesBack || ending.status === "going-back") {
          await effects.end({ ...end, outcome: "abandoned" }, new Batch());
          throw new GoingBack();
        }
        const tape = await effects.end(end, batch);
        this.#unfinished.delete(step);
        this.#reporter.noteCalls(step, this.#engine.effects.callsOf(tape, true));
        const isTaken = (id: string): boolean => this.#findTaken().has(id);
        const record = recordOf({
          step,
          executed,
          tape,
          why,
          durationMs: roundMs(durationMs),
          timeline: this.#timeline,
          conditions,
          batch,
          previous,
          isTaken,
        });
        this.#keepReadsFor(record);
        const isKept = ending.status !== "interrupted";
        const register = isKept ? results.write(record, batch) : undefined;
        if (isKept && !trial) results.setHead(step.key, record.id, batch);
        await this.#commit();
        register?.();
        await effects.committed();
        sandbox.adopt(record, executed);
        if (isKept) return record;
        this.#interruptedOutput = executed.stdout;
        throw new Interrupted();
      } catch (error) {
        // A step that was stopped at a call has been rolled back. Any other leaves changes that no record names.
        if (!(error instanceof GoingBack && executed.ending.status === "going-back")) sandbox.reset();
        throw error;
      } finally {
        done?.();
      }
    };
    if (owner) return work();
    return inSpan("esg.step", { "esg.step.id": step.id, "esg.step.reason": why.reason }, async (span) => {
      const record = await work();
      span.setAttributes({ "esg.step.status": record.status });
      if (record.error) span.fail(record.error.name);
      return record;
    });
  }

  #announceRebuild(entry: TimelineEntry, reason: string): () => void {
    if (entry.prelude) return (): void => {};
    return this.#reporter.startRebuild(entry, reason, this.#engine.effects.callsOf(entry.record?.tape, false));
  }

  /** The segments that the steps below this one made when they last ran. Taking one's id would make that step run. */
  #findTaken(): Set<string> {
    const later = this.#taken ? [] : this.#plan.steps.slice(this.#index + 1);
    this.#taken ??= new Set(
      later.flatMap(
        (step) => this.#engine.results.head(step)?.changes.flatMap(({ born, segment }) => (born ? segment : [])) ?? [],
      ),
    );
    return this.#taken;
  }

  #forget({ entry, message }: UnusableResult): void {
    const { key } = entry.prelude ?? entry.step;
    const count = (this.#restarts.get(key) ?? 0) + 1;
    if (this.#afresh) {
      throw new EsgError(
        "unusable-result",
        `The result of step "${entry.step.id}" cannot be used again: ${message}. "esg verify" checks every step.`,
      );
    }
    if (count > MAX_RESTARTS) {
      this.#afresh = { reason: `rebuilt, as the result of ${entry.step.id} could not be used again` };
      this.#engine.runner.reset();
    }
    this.#restarts.set(key, count);
    this.#engine.results.forget((entry.record as StepRecord).id, this.#batch);
    this.#timeline.rewind(0);
  }

  async #commit(): Promise<void> {
    const batch = this.#batch;
    if (batch.empty) return;
    this.#batch = new Batch();
    await this.#engine.store.commit(batch);
  }
}

function endOf(executed: Executed): StepEnd {
  const { ending, leftMs } = executed;
  if (ending.status !== "failed") return { outcome: ending.status === "ok" ? "ok" : "stopped", used: executed, leftMs };
  const { code, message } = ending.error;
  const isOfCall = code === "tool-error" || message.startsWith("fetch failed");
  const isDeliberate = !isOfCall && (ending.thrownAt !== undefined || code === "ERR_ASSERTION" || code === "exit");
  return { outcome: "threw", error: message, isDeliberate, used: executed, leftMs };
}

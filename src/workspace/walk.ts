/**
 * One walk down the program: each step's stored result is applied where it still holds, and the step is run where not.
 * The timeline outlives the walk, so the next one starts where the programs first differ.
 */
import type { Effects } from "../effects/effects.ts";
import type { LiveEffects, Occasion, Pass, PassOptions } from "../effects/types.ts";
import { entryOf, findBlock } from "../esg/blocking.ts";
import { isInvisible, isLoading, preludesOf, wantedBy } from "../esg/preludes.ts";
import type { StepRecord } from "../esg/record.ts";
import type { Results } from "../esg/results.ts";
import { type Conditions, findUnchanged, judge, type Place, type Verdict, type Why } from "../esg/staleness.ts";
import type { Entry, Timeline } from "../esg/timeline.ts";
import { EsgError } from "../model/errors.ts";
import type { RunReport, StepReport } from "../model/report.ts";
import type { Step } from "../model/step.ts";
import { Batch, type Store } from "../store/store.ts";
import { inSpan } from "../telemetry/spans.ts";
import { errorOf, recordOf } from "./recording.ts";
import { type Activity, reportOf } from "./reports.ts";
import { Interrupted, type Runner, UnusableResult } from "./runner.ts";
import type { RunOptions } from "./types.ts";

export interface Engine {
  readonly store: Store;
  readonly effects: Effects;
  readonly results: Results;
  readonly runner: Runner;
  readonly conditions: Conditions;
}

export interface Itinerary extends RunOptions, PassOptions {
  steps: readonly Step[];
  replay?: string;
  /** Whether a step that failed is run again although nothing has changed. */
  retries(step: Step): boolean;
}

/** How often one step's result may prove unusable in a walk, before no stored result is trusted. */
const MAX_RESTARTS = 3;

export class Walk {
  readonly #engine: Engine;
  readonly #itinerary: Itinerary;
  readonly #timeline: Timeline;
  readonly #activity = new Map<Step, Activity>();
  readonly #restarts = new Map<string, number>();
  #place: Place;
  #batch = new Batch();
  #replay: string | undefined;
  /** Set once every step is to run, in a new isolate, so that nothing need be restored or rebuilt. */
  #afresh: Why | undefined;
  #taken: Set<string> | undefined;
  /** How many steps have been reported to `onEvent`. */
  #told = 0;
  #index = 0;
  #interrupted: { stdout: string } | undefined;
  /** Results were taken off the timeline, so the isolate may hold values that are no longer needed. */
  rewound = false;

  constructor(engine: Engine, itinerary: Itinerary) {
    this.#engine = engine;
    this.#itinerary = itinerary;
    this.#timeline = engine.runner.timeline;
    this.#replay = itinerary.replay;
    this.#place = this.#begin();
  }

  get pass(): Pass {
    return this.#place.pass;
  }

  get interrupted(): boolean {
    return this.#interrupted !== undefined;
  }

  /** Walks to the end, then does `last` there. Both are done again if a stored result proves unusable. */
  async go<T>(last?: () => Promise<T>): Promise<T | undefined> {
    try {
      for (;;) {
        try {
          await this.#walk();
          return await last?.();
        } catch (error) {
          if (!(error instanceof UnusableResult)) throw error;
          this.#forget(error);
          this.#place = this.#begin();
        }
      }
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error;
      this.#interrupted ??= { stdout: "" };
      const report = this.#itinerary.steps[this.#index] && this.#reportCutShort(this.#index);
      if (report?.ran) this.#itinerary.onEvent?.({ type: "step-end", id: report.id, report });
      return undefined;
    } finally {
      await this.#commit();
    }
  }

  report(warnings: string[]): RunReport {
    const { entries } = this.#timeline;
    const steps: StepReport[] = [];
    for (let depth = 0; depth < entries.length; depth++)
      if (!entries[depth]?.prelude) steps.push(this.#reportAt(depth));
    while (steps.length < this.#itinerary.steps.length) steps.push(this.#reportCutShort(steps.length));
    return { ok: steps.every(({ status }) => status === "ok"), steps, warnings };
  }

  lastReport(): StepReport {
    const index = this.#itinerary.steps.length - 1;
    return this.#index > index ? this.#reportAt(this.#timeline.entries.length - 1) : this.#reportCutShort(index);
  }

  #begin(): Place {
    const { results, effects, conditions } = this.#engine;
    const { trial, force, job } = this.#itinerary;
    return { results, timeline: this.#timeline, conditions, pass: effects.pass({ trial, force, job }) };
  }

  async #walk(): Promise<void> {
    const { steps } = this.#itinerary;
    await this.#resume();
    for (; this.#index < steps.length; this.#index++) {
      const step = steps[this.#index] as Step;
      const isSimple = this.#timeline.blocked.size === 0 && step.id !== this.#replay && wantedBy(step).length === 0;
      const record = isSimple && !this.#afresh ? findUnchanged(step, this.#place) : undefined;
      this.#timeline.push(
        record?.status === "ok" && !record.tape ? { step, status: "ok", record } : await this.#visit(step),
      );
      this.#tell(this.#timeline.entries.length - 1);
    }
  }

  /** Keeps as much of the last walk's timeline as still holds. */
  async #resume(): Promise<void> {
    const { steps, retries } = this.#itinerary;
    const { entries } = this.#timeline;
    const { results } = this.#engine;
    let depth = 0;
    for (this.#index = 0; depth < entries.length; depth++) {
      const { step, prelude, record, status } = entries[depth] as Entry;
      if (step !== steps[this.#index] || step.id === this.#replay) break;
      if (status === "failed" && !prelude && retries(step)) break;
      if (record && results.head(prelude ?? step) !== record) break;
      if (record?.tape) {
        if (await this.pass.findObjection(prelude ?? step, record.tape)) break;
        await this.pass.reuse(prelude ?? step, record.tape, status === "ok" ? "ok" : "failed");
      } else if (status !== "ok" && !prelude) this.pass.skip(step);
      if (prelude) continue;
      this.#tell(depth);
      this.#index++;
    }
    this.rewound = this.#timeline.rewind(depth).length > 0 || this.rewound;
  }

  async #visit(step: Step): Promise<Entry> {
    const timeline = this.#timeline;
    const blocked = timeline.blocked.size > 0 ? await findBlock(step, timeline) : undefined;
    if (blocked) {
      this.pass.skip(step);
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
    if (step.id === this.#replay) {
      this.#replay = undefined;
      if (known) this.#engine.results.forget(known.id, this.#batch);
      record = await this.#execute(step, { reason: "replayed" }, "replay", undefined, known);
    } else if (known?.status === "failed" && this.#itinerary.retries(step) && !this.#activity.has(step)) {
      const isOwn = known === this.#engine.results.head(step);
      const why = isOwn
        ? { reason: "failed before" }
        : { reason: this.#engine.results.head(step) ? "it failed like this before" : "new" };
      record = await this.#execute(step, why, isOwn ? "retry" : "anew");
    } else if ("record" in verdict) record = await this.#reuse(step, verdict.record);
    else record = await this.#execute(step, verdict.why, "anew");
    return entryOf(step, record, timeline);
  }

  #judge(step: Step): Verdict | Promise<Verdict> {
    return this.#afresh ? { why: this.#afresh } : judge(step, this.#place);
  }

  async #reuse(step: Step, record: StepRecord): Promise<StepRecord> {
    if (record.tape) await this.pass.reuse(step, record.tape, record.status === "ok" ? "ok" : "failed");
    else if (record.status !== "ok") this.pass.skip(step);
    if (!this.#itinerary.trial) this.#engine.results.setHead(step.key, record.id, this.#batch);
    return record;
  }

  /** `owner` is given where `step` is a prelude. */
  #execute(
    step: Step,
    why: Why,
    occasion: Occasion,
    owner?: Step,
    previous = this.#engine.results.head(step),
  ): Promise<StepRecord> {
    const { runner, results, conditions } = this.#engine;
    const { signal, onEvent, trial } = this.#itinerary;
    if (signal?.aborted) throw new Interrupted();
    const following = owner ?? this.#itinerary.steps[this.#index + 1];
    const work = async (): Promise<StepRecord> => {
      const done = owner ? undefined : this.#announce(step, why.reason);
      const { executed, effects, durationMs } = await runner.execute({
        source: step.source,
        next: following && !results.heads.has(following.key) ? following.source : undefined,
        mode: "step",
        asksApproval: !!trial?.approve,
        signal,
        onOutput: owner ? undefined : (text): void => onEvent?.({ type: "output", id: step.id, text }),
        startEffects: async () =>
          owner ? onlyLoading(await this.pass.start(step, occasion)) : this.pass.start(step, occasion),
        onRebuild: (entry, what) => this.#announceRebuild(entry, `rebuilt for ${step.id}, as its state holds ${what}`),
      });
      try {
        const { ending, usedSeed, clock } = executed;
        const batch = this.#batch;
        const tape = await effects.end(ending.status === "ok" ? "ok" : "failed", { seed: usedSeed, clock }, batch);
        const isTaken = (id: string): boolean => this.#findTaken().has(id);
        const record = recordOf({
          step,
          executed,
          tape,
          why,
          durationMs: round(durationMs),
          timeline: this.#timeline,
          conditions,
          batch,
          previous,
          isTaken,
        });
        const isKept = ending.status !== "interrupted";
        const shelve = isKept ? results.write(record, batch) : undefined;
        if (isKept && !trial) results.setHead(step.key, record.id, batch);
        await this.#commit();
        shelve?.();
        await effects.committed();
        runner.adopt(record, executed);
        if (isKept) return record;
        this.#interrupted = { stdout: executed.stdout };
        throw new Interrupted();
      } catch (error) {
        runner.reset();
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

  /** Notes that a step is being executed. It returns what to call when it has been. */
  #announce(step: Step, reason: string): () => void {
    const activity = this.#activity.get(step) ?? { reason, durationMs: 0 };
    this.#activity.set(step, activity);
    this.#itinerary.onEvent?.({ type: "step-start", id: step.id, reason });
    const began = performance.now();
    return (): void => {
      activity.durationMs = round(activity.durationMs + performance.now() - began);
    };
  }

  #announceRebuild(entry: Entry, reason: string): () => void {
    if (entry.prelude) return (): void => {};
    const done = this.#announce(entry.step, reason);
    return (): void => {
      done();
      const entries = [...this.#timeline.entries, entry];
      this.#itinerary.onEvent?.({
        type: "step-end",
        id: entry.step.id,
        report: reportOf(entries, entries.length - 1, this.#activity.get(entry.step)),
      });
    };
  }

  #tell(depth: number): void {
    const { onEvent } = this.#itinerary;
    if (!onEvent) return;
    const { step } = this.#timeline.entries[depth] as Entry;
    if (this.#index < this.#told && !this.#restarts.has(step.key)) return;
    this.#told = Math.max(this.#told, this.#index + 1);
    onEvent({ type: "step-end", id: step.id, report: this.#reportAt(depth) });
  }

  /** The segments that the steps below this one made when they last ran. Taking one's id would make that step run. */
  #findTaken(): Set<string> {
    const later = this.#taken ? [] : this.#itinerary.steps.slice(this.#index + 1);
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

  #reportAt(depth: number): StepReport {
    const { entries } = this.#timeline;
    return reportOf(entries, depth, this.#activity.get((entries[depth] as Entry).step));
  }

  #reportCutShort(index: number): StepReport {
    const step = this.#itinerary.steps[index] as Step;
    const report = {
      id: step.id,
      ran: false,
      reason: "interrupted",
      stdout: "",
      writes: [],
      durationMs: 0,
      savedMs: 0,
    };
    if (index > this.#index) return { ...report, status: "blocked" };
    const activity = this.#activity.get(step);
    const error = errorOf({ status: "interrupted" }, this.#engine.conditions);
    return {
      ...report,
      ...activity,
      status: "failed",
      ran: !!activity,
      stdout: this.#interrupted?.stdout ?? "",
      error,
    };
  }
}

const round = (ms: number): number => Math.round(ms * 100) / 100;

/** A module that reaches outside as it loads must do so as part of its step, and only once. */
function onlyLoading(effects: LiveEffects): LiveEffects {
  return {
    seed: effects.seed,
    clock: effects.clock,
    // A kind that does not exist is refused, and shows on the tape.
    call: (call, clock) => effects.call(isLoading(call.kind) ? call : { kind: "withheld", payload: "" }, clock),
    end: (outcome, used, batch) => effects.end(outcome, used, batch),
    committed: () => effects.committed(),
  };
}

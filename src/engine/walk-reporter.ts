/** What a walk tells its caller: events as steps start and end, and each step's report. */
import type { StepCall } from "../core/ledger.ts";
import type { RunEvent, RunReport, StepError, StepReport } from "../core/report.ts";
import type { Step } from "../core/step.ts";
import type { Timeline, TimelineEntry } from "../esg/timeline.ts";
import { OutputEcho } from "./echo.ts";
import { reportOf, type StepActivity } from "./reports.ts";

export const roundMs = (ms: number): number => Math.round(ms * 100) / 100;

export class WalkReporter {
  readonly #steps: readonly Step[];
  readonly #timeline: Timeline;
  readonly #onEvent: ((event: RunEvent) => void) | undefined;
  readonly #activity = new Map<Step, StepActivity>();
  readonly #echoes = new Map<Step, OutputEcho>();
  /** How many steps have had their `step-end` event. A walk that begins again passes them in silence. */
  #ended = 0;
  /** The steps that have been started, or given another result, since that event. */
  readonly #changed = new Set<Step>();
  #interruption: { index: number; error: StepError | undefined; stdout: string } | undefined;

  constructor(steps: readonly Step[], timeline: Timeline, onEvent: ((event: RunEvent) => void) | undefined) {
    this.#steps = steps;
    this.#timeline = timeline;
    this.#onEvent = onEvent;
  }

  get isInterrupted(): boolean {
    return this.#interruption !== undefined;
  }

  hasRun(step: Step): boolean {
    return this.#activity.has(step);
  }

  /** Notes that a step is being executed. It returns what to call when it has been. */
  start(step: Step, reason: string): () => void {
    this.noteChange(step);
    return this.#time(step, reason);
  }

  /** The same for an earlier step that runs again only to rebuild a value. `calls` are those on its tape. */
  startRebuild(entry: TimelineEntry, reason: string, calls: StepCall[]): () => void {
    const isFirst = !this.hasRun(entry.step);
    const done = this.#time(entry.step, reason);
    if (isFirst) this.noteCalls(entry.step, calls);
    return (): void => {
      done();
      const entries = [...this.#timeline.entries, entry];
      const report = reportOf(entries, entries.length - 1, this.#activity.get(entry.step));
      this.#onEvent?.({ type: "step-end", id: entry.step.id, report });
    };
  }

  noteChange(step: Step): void {
    this.#changed.add(step);
  }

  /** For a step that had been running for some time when its turn came. */
  addTime(step: Step, ms: number): void {
    const activity = this.#activity.get(step);
    if (!activity) return;
    activity.durationMs += ms;
    activity.aheadMs = roundMs((activity.aheadMs ?? 0) + ms);
  }

  noteCalls(step: Step, calls: StepCall[]): void {
    const activity = this.#activity.get(step);
    if (activity) activity.calls = calls;
  }

  /** Undefined where nobody listens. */
  echoOf(step: Step): OutputEcho | undefined {
    const onEvent = this.#onEvent;
    if (onEvent && !this.#echoes.has(step))
      this.#echoes.set(step, new OutputEcho((text) => onEvent({ type: "output", id: step.id, text })));
    return this.#echoes.get(step);
  }

  /** Called once the program's step `index` has its entry at `depth` on the timeline. */
  end(index: number, depth: number): void {
    if (!this.#onEvent) return;
    const { step } = this.#timeline.entries[depth] as TimelineEntry;
    if (!this.#changed.delete(step) && index < this.#ended) return;
    this.#ended = Math.max(this.#ended, index + 1);
    this.#onEvent({ type: "step-end", id: step.id, report: this.#reportAt(depth) });
  }

  interrupt(index: number, error: StepError | undefined, stdout: string): void {
    this.#interruption = { index, error, stdout };
    const report = this.#steps[index] && this.#reportUnfinished(index);
    if (report?.ran) this.#onEvent?.({ type: "step-end", id: report.id, report });
  }

  report(warnings: string[]): RunReport {
    const steps = this.#timeline.entries.flatMap(({ prelude }, depth) => (prelude ? [] : this.#reportAt(depth)));
    while (steps.length < this.#steps.length) steps.push(this.#reportUnfinished(steps.length));
    const exitCode = steps.findLast((step) => step.exitCode !== undefined)?.exitCode;
    const ok = steps.every(({ status }) => status === "ok");
    return { ok, steps, warnings, ...(exitCode !== undefined && { exitCode }) };
  }

  lastReport(): StepReport {
    const last = this.#steps.length - 1;
    const isReached = (this.#interruption?.index ?? Infinity) > last;
    return isReached ? this.#reportAt(this.#timeline.entries.length - 1) : this.#reportUnfinished(last);
  }

  #time(step: Step, reason: string): () => void {
    const activity = this.#activity.get(step) ?? { reason, durationMs: 0, calls: [] };
    this.#activity.set(step, activity);
    this.#onEvent?.({ type: "step-start", id: step.id, reason });
    const began = performance.now();
    return (): void => {
      activity.durationMs = roundMs(activity.durationMs + performance.now() - began);
    };
  }

  #reportAt(depth: number): StepReport {
    const { entries } = this.#timeline;
    return reportOf(entries, depth, this.#activity.get((entries[depth] as TimelineEntry).step));
  }

  /** For the step that was interrupted, and those below it. */
  #reportUnfinished(index: number): StepReport {
    const step = this.#steps[index] as Step;
    const blank = { id: step.id, ran: false, reason: "interrupted", stdout: "", writes: [], durationMs: 0, savedMs: 0 };
    if (index !== this.#interruption?.index) return { ...blank, status: "blocked" };
    const activity = this.#activity.get(step);
    const { stdout, error } = this.#interruption;
    return { ...blank, ...activity, status: "failed", ran: !!activity, stdout, error };
  }
}

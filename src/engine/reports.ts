/** Makes a step's report from its record. Stack frames are stored by function, and get their step and line here. */

import type { StepCall } from "../core/ledger.ts";
import { ENDED_IN, type StepError, type StepReport } from "../core/report.ts";
import type { Step } from "../core/step.ts";
import { exitOf } from "../esg/exit.ts";
import type { StepRecord } from "../esg/record.ts";
import type { TimelineEntry } from "../esg/timeline.ts";
import { stripTypes } from "../executor/compiler/strip-types.ts";
import { SITE_TOKEN } from "../executor/sites.ts";

/** What is known of a step that was executed during this run, including why it ran. */
export interface StepActivity {
  reason: string;
  durationMs: number;
  aheadMs?: number;
  calls: StepCall[];
}

type Sited = Pick<StepRecord, "sites" | "moved">;
/** What an execution shows to people. */
type Visible = Sited & Pick<StepRecord, "stdout" | "value" | "error" | "thrownAt">;

interface Position {
  step: Step;
  line: number;
  column: number;
}

export function reportOf(
  entries: readonly TimelineEntry[],
  depth: number,
  activity: StepActivity | undefined,
): StepReport {
  const entry = entries[depth] as TimelineEntry;
  const { step, status, record, blockedBy, endedBy } = entry;
  const unrun = endedBy === undefined ? "reused" : `${ENDED_IN}${endedBy}`;
  const reason =
    status === "blocked" ? `blocked by ${blockedBy}${entry.why ? `, ${entry.why}` : ""}` : (activity?.reason ?? unrun);
  const exit = exitOf(entry);
  const report: StepReport = {
    id: step.id,
    status,
    ran: activity !== undefined,
    reason,
    stdout: "",
    writes: [],
    durationMs: activity?.durationMs ?? 0,
    ...(activity?.aheadMs && { aheadMs: activity.aheadMs }),
    savedMs: activity || status !== "ok" ? 0 : (record?.ownMs ?? record?.durationMs ?? 0),
    ...(activity && { calls: activity.calls }),
    ...(exit && { exitCode: exit.code }),
  };
  if (!record) return report;
  const locate = (id: string, offset: number): Position | undefined =>
    findSite(id, offset, step, record, entries, depth);
  report.stdout = render(record.stdout, locate);
  if (record.value !== undefined) report.value = render(record.value, locate);
  report.writes = record.writes.map(({ name, preview }) => ({ name, preview: render(preview, locate) }));
  if (record.error) report.error = locateError(record, step, locate);
  return report;
}

/**
 * Combines the reports of code that was split into several steps. The status comes from the first that is not ok, or
 * else from the last.
 */
export function joinReports(id: string, reports: StepReport[]): StepReport {
  const blank: StepReport = {
    id,
    status: "ok",
    ran: false,
    reason: "empty",
    stdout: "",
    writes: [],
    durationMs: 0,
    savedMs: 0,
  };
  return {
    ...(reports.find(({ status }) => status !== "ok") ?? reports.at(-1) ?? blank),
    stdout: reports.map(({ stdout }) => stdout).join(""),
    writes: reports.flatMap(({ writes }) => writes),
    calls: reports.flatMap(({ calls }) => calls ?? []),
  };
}

/** Builds the result of code that is not a step, such as a peek, which ran after all of `entries`. */
export function showOf(
  step: Step,
  visible: Visible,
  entries: readonly TimelineEntry[],
): Pick<StepReport, "stdout" | "value" | "error"> {
  const locate = (id: string, offset: number): Position | undefined =>
    findSite(id, offset, step, visible, entries, entries.length);
  return {
    stdout: render(visible.stdout, locate),
    ...(visible.value !== undefined && { value: render(visible.value, locate) }),
    ...(visible.error && { error: locateError(visible, step, locate) }),
  };
}

/** Adds step ids and line numbers to the stack frames in text that the step at `depth` printed. */
export function renderAt(text: string, entries: readonly TimelineEntry[], depth: number): string {
  const { step, record } = entries[depth] as TimelineEntry;
  return render(text, (id, offset) => record && findSite(id, offset, step, record, entries, depth));
}

function render(text: string, locate: (id: string, offset: number) => Position | undefined): string {
  if (!text.includes("<esg:")) return text;
  return text.replace(SITE_TOKEN, (token, id: string, offset: string) => {
    const position = locate(id, Number(offset));
    return position ? `${position.step.id}:${position.line}:${position.column}` : token;
  });
}

function locateError(
  visible: Visible,
  step: Step,
  locate: (id: string, offset: number) => Position | undefined,
): StepError {
  const error = visible.error as StepError;
  const frames = [...error.stack.matchAll(SITE_TOKEN)].map(([, id, offset]) => locate(id as string, Number(offset)));
  const own = frames.find((frame) => frame?.step === step);
  const position = own ?? (visible.thrownAt === undefined ? undefined : positionIn(step, visible, visible.thrownAt));
  const added = position && !own ? `\n    at ${step.id}:${position.line}:${position.column}` : "";
  return {
    ...error,
    message: render(error.message, locate),
    stack: render(error.stack, locate) + added,
    ...(position && { line: position.line, column: position.column }),
  };
}

function findSite(
  id: string,
  offset: number,
  step: Step,
  own: Sited,
  entries: readonly TimelineEntry[],
  depth: number,
): Position | undefined {
  if (Object.hasOwn(own.sites, id)) return positionIn(step, own, (own.sites[id] as number) + offset);
  for (let at = depth - 1; at >= 0; at--) {
    const { step: earlier, record, prelude, status } = entries[at] as TimelineEntry;
    if (record && status === "ok" && !prelude && Object.hasOwn(record.sites, id))
      return positionIn(earlier, record, (record.sites[id] as number) + offset);
  }
  return undefined;
}

const stripped = new WeakMap<Step, (offset: number) => number>();

function positionIn(step: Step, { moved }: Sited, offset: number): Position {
  if (moved && !stripped.has(step)) stripped.set(step, stripTypes(step.source).toSourceOffset);
  const before = step.source.slice(0, Math.max(0, (moved ? stripped.get(step)?.(offset) : undefined) ?? offset));
  return { step, line: before.split("\n").length, column: before.length - before.lastIndexOf("\n") };
}

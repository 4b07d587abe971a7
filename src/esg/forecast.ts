/** Walks the program as a run would, but executes nothing. A step that would run is taken to do what it last did. */
import type { Step } from "../core/step.ts";
import { entryOf, findBlock } from "./blocking.ts";
import { entryAfterExit } from "./exit.ts";
import { isInvisible, preludesOf } from "./preludes.ts";
import type { StepRecord } from "./record.ts";
import type { Results } from "./results.ts";
import { judge, type StalenessContext, type StaleReason } from "./staleness.ts";
import type { TimelineEntry } from "./timeline.ts";

export interface Forecast {
  readonly entries: readonly TimelineEntry[];
  /** The entries that hold no current result. */
  readonly stale: ReadonlyMap<TimelineEntry, StaleReason>;
  /** The failures that came from a file or a module that has changed since, and which that is. */
  readonly outdated: ReadonlyMap<TimelineEntry, string>;
  readonly results: Results;
}

export async function forecast(steps: readonly Step[], context: StalenessContext): Promise<Forecast> {
  const { timeline, results, pass } = context;
  const stale = new Map<TimelineEntry, StaleReason>();
  const outdated = new Map<TimelineEntry, string>();
  const foresee = async (step: Step, prelude?: Step): Promise<void> => {
    const own = prelude ?? step;
    const verdict = await judge(own, context);
    const last = results.head(own);
    const record: StepRecord | undefined = "record" in verdict ? verdict.record : last;
    if (record?.tape) await pass.reuse(own, record.tape, record.status === "ok" ? "ok" : "failed");
    else if (record && record.status !== "ok" && !prelude) pass.skip(step);
    let entry: TimelineEntry;
    if (prelude) entry = { step, prelude, record, status: !record || isInvisible(record) ? "ok" : "failed" };
    else if ("record" in verdict) entry = await entryOf(step, verdict.record, timeline);
    else if (record?.status === "failed" && verdict.unchanged) entry = await entryOf(step, record, timeline);
    else entry = { step, record, status: record?.status === "failed" ? "failed" : "ok" };
    if ("why" in verdict) {
      // A failure stands until its step has run again, so that it can be diagnosed whatever has changed outside.
      if (verdict.unchanged?.status !== "failed") stale.set(entry, verdict.why);
      else if (verdict.isOnDisk) outdated.set(entry, verdict.why.reason);
    }
    timeline.push(entry);
  };
  for (const step of steps) {
    if (timeline.exited) {
      timeline.push(entryAfterExit(step, timeline.exited));
      continue;
    }
    const blocked = timeline.blocked.size > 0 ? await findBlock(step, timeline) : undefined;
    if (blocked) {
      pass.skip(step);
      timeline.push(blocked);
      continue;
    }
    for (const prelude of preludesOf(step, timeline)) await foresee(step, prelude);
    await foresee(step);
  }
  return { entries: [...timeline.entries], stale, outdated, results };
}

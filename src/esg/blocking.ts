/** Which steps cannot run because an earlier one failed. The analyzer is loaded only once something has. */
import type { Step } from "../core/step.ts";
import type { StepRecord } from "./record.ts";
import type { Timeline, TimelineEntry } from "./timeline.ts";

const analyze = async (step: Step): Promise<{ needs: ReadonlySet<string>; writes: ReadonlySet<string> }> =>
  (await import("../analyzer/analyze.ts")).analyze(step.source);

function rootOf(name: string | undefined, timeline: Timeline): string | undefined {
  const entry = timeline.blocked.get(name ?? "");
  return entry?.blockedBy ?? entry?.step.id;
}

/** The step's entry, if its text shows that it needs a blocked name. */
export async function findBlock(step: Step, timeline: Timeline): Promise<TimelineEntry | undefined> {
  const { needs, writes } = await analyze(step);
  const blockedBy = rootOf(
    [...needs].find((name) => timeline.blocked.has(name)),
    timeline,
  );
  return blockedBy === undefined ? undefined : { step, status: "blocked", blocks: writes, blockedBy };
}

export async function entryOf(step: Step, record: StepRecord, timeline: Timeline): Promise<TimelineEntry> {
  const { status, needed } = record;
  if (status === "ok") return { step, status, record };
  return { step, status, record, blocks: (await analyze(step)).writes, blockedBy: rootOf(needed, timeline) };
}

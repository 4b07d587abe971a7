/** `process.exit` and `process.exitCode`. Both are calls on a step's tape, so a reused step ends the program as it did. */
import type { ExitRequest } from "../core/facts.ts";
import type { Step } from "../core/step.ts";
import type { TimelineEntry } from "./timeline.ts";

/** The last exit status that the step asked for. A failed step's `exitCode` is rolled back with the rest of its work. */
export function exitOf({ record, status }: TimelineEntry): ExitRequest | undefined {
  const basis = record?.tape?.calls.findLast((call) => call.basis.type === "exit")?.basis;
  return basis?.type === "exit" && (status === "ok" || basis.ends) ? basis : undefined;
}

/** Whether a statement of a split script has run callbacks that belong after the statements below it. */
export const runsOutOfOrder = (entry: TimelineEntry): boolean =>
  !!entry.step.isStatement && !entry.prelude && !!entry.record?.hasLateWork && !exitOf(entry)?.ends;

/** The entry of a step below the one that ended the program. */
export function entryAfterExit(step: Step, exited: TimelineEntry): TimelineEntry {
  const { id } = exited.step;
  if (runsOutOfOrder(exited)) {
    const why = `which left callbacks that Node would run later. Await its work, put it in a block with what follows, or leave out --split`;
    return { step, status: "blocked", blockedBy: id, why };
  }
  return exited.status === "ok" ? { step, status: "ok", endedBy: id } : { step, status: "blocked", blockedBy: id };
}

/** Runs a program from scratch in a sandbox of its own, on the recorded effects, and compares with the stored results. */

import { EsgError } from "../core/errors.ts";
import { isHold } from "../core/ledger.ts";
import { ENDED_IN } from "../core/report.ts";
import { blobsOfChange } from "../core/state.ts";
import type { Forecast } from "../esg/forecast.ts";
import type { StepRecord } from "../esg/record.ts";
import type { TimelineEntry } from "../esg/timeline.ts";
import type { Store } from "../store/store.ts";
import { findDifference, Interrupted, type Runner, UnusableResult } from "./runner.ts";
import type { RunOptions, Verification } from "./types.ts";

type Finding = Omit<Verification["steps"][number], "id">;

export async function verify(
  { entries, stale }: Forecast,
  runner: Runner,
  store: Store,
  { signal, onEvent }: RunOptions,
): Promise<Verification> {
  const check = async (entry: TimelineEntry): Promise<Finding> => {
    const why = stale.get(entry);
    if (why) return { verdict: "stale", detail: why.reason };
    if (entry.status === "blocked") return { verdict: "skipped", detail: `blocked by ${entry.blockedBy}` };
    if (entry.endedBy) return { verdict: "skipped", detail: ENDED_IN + entry.endedBy };
    const stored = entry.record as StepRecord;
    if (entry.prelude && entry.status !== "ok") return { verdict: "same" };
    if (isHold(stored.error?.code)) return { verdict: "skipped", detail: "it waits at a held call" };
    if (stored.after) return { verdict: "skipped", detail: "it was stopped at a limit" };
    if (!entry.prelude) onEvent?.({ type: "step-start", id: entry.step.id, reason: "verifying" });
    const hashes = new Set(stored.changes.flatMap(blobsOfChange));
    const isWhole = (await store.readBlobs([...hashes])).size === hashes.size;
    try {
      const { record, executed } = await runner.repeat(entry, signal);
      if (executed.ending.status === "rebuild")
        return { verdict: "skipped", detail: "it needs a value that was not verified" };
      const difference = findDifference(stored, record);
      if (difference) return { verdict: "different", detail: `a run from scratch differs in ${difference}` };
      return isWhole ? { verdict: "same" } : { verdict: "different", detail: "a stored value is missing or damaged" };
    } catch (error) {
      if (error instanceof Interrupted) throw new EsgError("interrupted", "Verifying was interrupted.");
      if (error instanceof UnusableResult) return { verdict: "different", detail: error.message };
      throw error;
    }
  };

  const steps: Verification["steps"] = [];
  let ofPreludes: Finding | undefined;
  for (const entry of entries) {
    const finding = await check(entry);
    runner.timeline.push(entry);
    if (entry.prelude) ofPreludes ??= finding.verdict === "same" ? undefined : finding;
    else {
      steps.push({ id: entry.step.id, ...(finding.verdict === "same" ? (ofPreludes ?? finding) : finding) });
      ofPreludes = undefined;
    }
  }
  return { ok: steps.every(({ verdict }) => verdict === "same" || verdict === "skipped"), steps };
}

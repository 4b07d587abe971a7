/** What a walk that has reached the last step knows: which calls the program no longer makes, and which holds are gone. */
import type { Step } from "../../core/step.ts";
import type { CallRecord } from "../call-record.ts";
import { codeHashOf, type RunState } from "../run.ts";
import { lists } from "./call-index.ts";
import type { Ledger } from "./ledger.ts";
import type { LedgerProgress } from "./progress.ts";

export interface WalkedProgram {
  ledger: Ledger;
  run: RunState;
  progress: LedgerProgress;
  /** The steps that made calls. */
  acted: readonly Step[];
  /** By key: the steps that are not ok. */
  unfinished: ReadonlyMap<string, "held" | "failed">;
}

/** So many dropped calls are looked at for the warnings. */
const MAX_DROPPED = 10_000;

export function markOvertaken({ ledger, run, progress, acted, unfinished }: WalkedProgram): void {
  for (const step of acted) {
    const code = codeHashOf(step);
    const own = ledger.index
      .list(lists.ofStep(step.key))
      .filter(({ state, effect }) => state === "done" && effect === "action");
    const claimed = own.filter((record) => progress.isClaimed(record)).sort((a, b) => a.time - b.time);
    const newest = new Map(claimed.map((record) => [record.target, record]));
    for (const record of own) {
      if (progress.isClaimed(record) || record.superseded || (record.code === code && !record.former)) continue;
      const other = record.run === run.settings.runId ? newest.get(record.target) : undefined;
      // Code that is sent after a failed `exec` takes over its key, and is no edit of it.
      if (run.settings.isSent?.(step)) ledger.update(record, { code, codeSince: Date.now() });
      else if (other && tookPlaceOf(other, record) && record.overtaken !== true)
        ledger.update(record, { overtaken: unfinished.has(step.key) ? other.id : true });
    }
  }
}

/** Whether `other` was made by later code than any that made `record`. Format 1 kept only the order of writes. */
function tookPlaceOf(other: CallRecord, record: CallRecord): boolean {
  if (record.former) return other.place > record.place;
  return other.firstCode !== record.code && other.time > (record.codeSince ?? record.time);
}

/** A hold ends when its step has got past it, or is held at another call, or is gone. A decision is kept. */
export function dropUnreachedHolds({ ledger, run, unfinished }: WalkedProgram): void {
  for (const record of [...ledger.index.list(lists.allHeld)]) {
    if (run.reached.has(record) || record.approved || record.denial !== undefined) continue;
    const waitsForStep = record.hold?.code === "after-failure";
    if (record.detached && (!waitsForStep || unfinished.size > 0)) continue;
    if (unfinished.get(record.stepKey) === "failed") continue;
    if (record.state === "new") ledger.remove(record);
    else ledger.update(record, { hold: undefined, cause: undefined });
  }
}

export function findLedgerWarnings({ ledger: { index }, run, progress, unfinished }: WalkedProgram): string[] {
  const unknown = index
    .list(lists.allUnknown)
    .filter(({ hold, approved }) => !hold && !approved)
    .map(
      ({ description, stepId, id }) =>
        `The outcome of ${description} in ${stepId} is unknown: it was started, and no sure answer came. Check whether it happened, and settle the call ${id}.`,
    );
  const dropped: CallRecord[] = [];
  for (const record of index.list(lists.made(run.settings.runId))) {
    if (!progress.isClaimed(record) && !unfinished.has(record.stepKey) && dropped.push(record) === MAX_DROPPED) break;
  }
  const groups = Map.groupBy(dropped, ({ stepKey, tool, resource }) => JSON.stringify([stepKey, tool ?? resource]));
  const stray = [...groups.values()].map((group) => {
    const { description, stepId } = group[0] as CallRecord;
    const [calls, them] =
      group.length > 1 ? [`${description} and ${group.length - 1} more like it`, "them"] : [description, "it"];
    return `Step ${stepId} made ${calls}, which the program no longer makes. esg cannot undo ${them}.`;
  });
  return [...unknown, ...stray];
}

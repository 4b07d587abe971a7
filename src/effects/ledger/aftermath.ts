/** What the order of a step's calls, and the way it ended, say about its reads and its failed calls. */

import { type CallRecord, changesOutside, isAction } from "../call-record.ts";
import type { StepEnd } from "../types.ts";
import type { Ledger } from "./ledger.ts";

/** One call of one execution. */
export interface CallUse {
  readonly record: CallRecord;
  /** How many times the step had started calls before this one, and by the time that it heard the answer. */
  readonly issuedAt: number;
  heardAt?: number;
  /** The hash of the error that the step was given. */
  error?: string;
  errorText?: string;
  /** That error came from the record. */
  readonly isRepeatedError?: boolean;
}

const hasActed = ({ record, error }: CallUse): boolean =>
  isAction(record.effect) && (record.state === "unknown" || (record.state === "done" && error === undefined));

/** The calls that failed or may have, with the attempts at each. */
function findFailures(uses: readonly CallUse[]): Map<CallRecord, CallUse[]> {
  const failed = uses.filter(({ record, error }) => error && record.state !== "done");
  return Map.groupBy(failed, ({ record }) => record);
}

/** Called before an action is made, which may be the step's way around these errors. A crash must not forget that. */
export function noteFallback(ledger: Ledger, stepKey: string, heardErrors: readonly CallUse[]): void {
  for (const [record, attempts] of findFailures(heardErrors)) {
    if (!ledger.index.records.has(record.id) || (record.caught && record.caught.times === undefined)) continue;
    const times = (record.caught?.times ?? 0) + attempts.filter(({ isRepeatedError }) => !isRepeatedError).length;
    ledger.update(record, { caught: { stepKey, answer: attempts.at(-1)?.error as string, times } });
  }
}

/** Called when the step issues an action. `heardReads` are those since its last one. */
export function noteFeeding(ledger: Ledger, heardReads: readonly CallRecord[], action: CallRecord): void {
  for (const read of heardReads) if (ledger.index.records.has(read.id)) ledger.update(read, { feeds: action.id });
}

export function recordAftermath(
  ledger: Ledger,
  stepKey: string,
  uses: readonly CallUse[],
  end: StepEnd,
  isReal: boolean,
): void {
  const lastAct = uses.findLast(hasActed)?.issuedAt ?? -1;
  const isFollowed = ({ heardAt }: CallUse): boolean => heardAt !== undefined && heardAt <= lastAct;
  const reads = uses.filter(({ record }) => !changesOutside(record.effect) && ledger.index.records.has(record.id));
  for (const use of reads) if (isFollowed(use)) ledger.update(use.record, { pinned: true });
  if (end.outcome === "abandoned") return;

  for (const [record, attempts] of findFailures(uses)) {
    const last = attempts.at(-1) as CallUse;
    if (!ledger.index.records.has(record.id)) continue;
    const wasGoneAround = record.caught !== undefined && record.caught.times === undefined;
    // A step that ends with this error, or that collects failures and then throws, has not found a way around it.
    const endsWithIt = end.error !== undefined && last.errorText?.includes(JSON.stringify(end.error)) === true;
    const givesUp = endsWithIt || (end.isDeliberate === true && !(wasGoneAround && isFollowed(last)));
    if (isFollowed(last) && !givesUp) {
      const times = end.outcome === "ok" || wasGoneAround ? undefined : attempts.length;
      ledger.update(record, { caught: { stepKey, answer: last.error as string, times } });
    } else if ((givesUp && isReal) || (!last.isRepeatedError && record.caught?.stepKey === stepKey))
      ledger.update(record, { caught: undefined });
  }

  const lastRead = reads.findLast(({ record }) => record.effect === "read")?.record;
  if (end.outcome !== "threw" || !isReal || !lastRead) return;
  for (const { record } of reads)
    if (record.identity === lastRead.identity && record.state === "done") ledger.update(record, { suspect: true });
}

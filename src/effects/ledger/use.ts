/** What it means for the ledger that a step has been answered by a record, whether the step ran or was reused. */
import type { Step } from "../../core/step.ts";
import { type CallRecord, isAction } from "../call-record.ts";
import { codeHashOf, type RunState } from "../run.ts";
import type { Ledger } from "./ledger.ts";
import type { LedgerProgress } from "./progress.ts";

/** Whether a clean run would have made this action in other circumstances: after a new call, or with other files written. */
export function isOutdated(
  record: CallRecord,
  after: string | undefined,
  run: RunState,
  progress: LedgerProgress,
): boolean {
  if (record.effect !== "action" || run.isFresh(record)) return false;
  return (run.firstWrite !== undefined && progress.hasPassed(run.firstWrite)) || (record.after ?? after) !== after;
}

/** The call is this step's from now on, and is no longer dropped. */
export function noteUse(
  ledger: Ledger,
  record: CallRecord,
  step: Step,
  after: string | undefined,
  changes: Partial<CallRecord> = {},
): void {
  const owner = { stepKey: step.key, stepId: step.id, code: codeHashOf(step) };
  const codeSince = record.code === owner.code ? record.codeSince : Date.now();
  const isNowAction = isAction(changes.effect ?? record.effect);
  ledger.update(record, {
    ...changes,
    ...owner,
    codeSince,
    ...(isNowAction && { after }),
    excused: undefined,
    overtaken: undefined,
  });
}

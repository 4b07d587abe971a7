/** The calls on a stored result's tape: whether the ledger would still answer them alike, and what they were. */
import type { StepCall } from "../../core/ledger.ts";
import type { Step } from "../../core/step.ts";
import { type CallRecord, changesOutside, summaryOf } from "../call-record.ts";
import { type EffectsContext, findGrantChange, findRedefinition } from "../context.ts";
import type { RunState } from "../run.ts";
import type { Basis, CallBasis, Tape, TapeCall } from "../types.ts";
import { lists } from "./call-index.ts";
import type { Ledger } from "./ledger.ts";
import { isOvertakenHere, stands } from "./match.ts";
import type { LedgerProgress } from "./progress.ts";

export interface TapeSite {
  context: EffectsContext;
  run: RunState;
  step: Step;
  progress: LedgerProgress;
  isBelowFailure: boolean;
}

/** `isLast` says that the tape holds no later attempt at the call. */
export function findCallChange(
  site: TapeSite,
  basis: CallBasis,
  { answer }: TapeCall,
  isLast: boolean,
): string | undefined {
  const { context, run, progress } = site;
  const record = progress.index.records.get(basis.id);
  if (!record || record.former) return "its calls are no longer on record";
  const change = findRedefinition(context, record) ?? findGrantChange(context, record);
  if (change) return change;
  const outlivesRuns = record.effect === "pure" || record.key !== undefined;
  if (record.run !== run.settings.runId && !outlivesRuns) return "this is a new run";
  if (record.effect === "read") {
    if (run.settings.refresh && !run.isFresh(record)) return "its reads are asked again";
    const after = progress.contextOf(record) as string;
    const name = JSON.stringify(record.resource);
    if (record.after?.split("/")[1] !== after.split("/")[1]) return `${name} was invalidated`;
    if (record.after !== after) return `the earlier writes to ${name} changed`;
  }
  if (basis.state) return isLast ? findErrorChange(site, record, basis) : undefined;
  if (record.state !== "done" || record.answer !== answer || record.superseded)
    return `${record.description} was made again since`;
  return changesOutside(record.effect) ? findWriteChange(site, record) : undefined;
}

function findErrorChange({ run, step }: TapeSite, record: CallRecord, { state }: CallBasis): string | undefined {
  if (state === "denied") return record.denial === undefined ? `${record.description} is no longer denied` : undefined;
  if (!changesOutside(record.effect)) return undefined;
  if (record.approved) return `${record.description} was approved`;
  const isStillGiven = record.caught?.stepKey === step.key && run.isBelow(record.stepKey, step.key);
  return record.state === state || isStillGiven ? undefined : `the outcome of ${record.description} changed`;
}

function findWriteChange({ progress, step, run }: TapeSite, record: CallRecord): string | undefined {
  const { description, effect } = record;
  if (
    record.key === undefined &&
    progress.firstUnclaimed(lists.twins("done", record, run.settings.runId, undefined)) !== record
  )
    return `the calls that are identical to ${description} changed`;
  if (progress.index.list(lists.repeatsOf(record.id))[0]?.approved) return `${description} is to be made again`;
  if (isOvertakenHere(record, { progress, stepKey: step.key })) return `another call took the place of ${description}`;
  if (effect !== "write" || stands(record, { progress, lacksGrant: () => false })) return undefined;
  const name = JSON.stringify(record.resource);
  return record.after === progress.contextOf(record)
    ? `${name} was last written otherwise`
    : `the earlier writes to ${name} changed`;
}

export function findHoldChange(site: TapeSite, { hold, call, isTrial }: Basis & { type: "held" }): string | undefined {
  const { run, progress, isBelowFailure } = site;
  if (isTrial) return "a call was waiting for approval";
  if (hold.code === "after-failure" && !isBelowFailure) return "it no longer waits for a step above";
  const record = call && progress.index.records.get(call.id);
  const isStillHeld = !call || (record?.hold && record.denial === undefined && record.run === run.settings.runId);
  return isStillHeld && (!record?.approved || isBelowFailure) ? undefined : `${call?.description} is no longer held`;
}

/** Moves `progress` past a call on a tape. Returns its record if the step is the first to be answered by it. */
export function passTapedCall({ progress, step }: TapeSite, { id, round, state }: CallBasis): CallRecord | undefined {
  const record = progress.index.records.get(id);
  if (!record || state === "denied") return undefined;
  const isFirstClaim = !state && !progress.isClaimed(record);
  if (state) progress.failures.set(record, step.key);
  else progress.claim(record, step.key);
  progress.pass(record, round);
  return isFirstClaim ? record : undefined;
}

/** With `asMade`, each call is shown as the execution met it. Otherwise none counts as made now. */
export function listTapedCalls({ index }: Ledger, tape: Tape | undefined, asMade: boolean): StepCall[] {
  return (tape?.calls ?? []).flatMap(({ basis }): StepCall | [] => {
    if (basis.type === "held") {
      const isUnknown = index.records.get(basis.call?.id ?? "")?.state === "unknown";
      return basis.call ? { ...basis.call, how: "held", hold: basis.hold, ...(isUnknown && { state: "unknown" }) } : [];
    }
    const record = basis.type === "call" ? index.records.get(basis.id) : undefined;
    if (!record || basis.type !== "call") return [];
    const { made, state, outdated } = basis;
    return {
      ...summaryOf(record),
      how: made && asMade ? "made" : "recorded",
      ...(state && { state }),
      ...(outdated && asMade && { outdated }),
    };
  });
}

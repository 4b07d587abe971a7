/** What a person can say about a call: approve it, deny it, or tell what became of it. */
import { EsgError, messageOf } from "../../core/errors.ts";
import type { LedgerCall, Settlement } from "../../core/ledger.ts";
import { type CallRecord, summaryOf } from "../call-record.ts";
import { fetchAnswerOf } from "../fetch/request.ts";
import { toolAnswerOf } from "../tools/call.ts";
import { lists } from "./call-index.ts";
import type { Ledger } from "./ledger.ts";
import { shorten } from "./messages.ts";

/** Whether the program makes a call. */
export type ProgramTest = (record: CallRecord) => boolean;

export function ledgerCallOf(record: CallRecord, isInProgram: ProgramTest): LedgerCall {
  const { stepId, hold, approved, denial } = record;
  let state: LedgerCall["state"] = "held";
  if (record.state === "unknown" || record.state === "done") state = record.state;
  else if (denial !== undefined) state = "denied";
  else if (record.state === "failed" && !hold) state = "failed";
  const waits = hold !== undefined && denial === undefined;
  return {
    ...summaryOf(record),
    stepId,
    state,
    inProgram: isInProgram(record),
    ...(waits && { hold }),
    ...(waits && record.details !== undefined && { details: record.details }),
    ...(approved && { approved }),
  };
}

/** `id` may be the start of one. */
export function findCall({ index }: Ledger, id: string): CallRecord {
  const text = typeof id === "string" ? id.trim().toLowerCase() : "";
  const exact = index.records.get(text);
  const found = exact ? [exact] : [...index.records.values()].filter((call) => text !== "" && call.id.startsWith(text));
  if (found.length === 1) return found[0] as CallRecord;
  const problem = found.length === 0 ? "There is no call" : "Several calls begin with";
  throw new EsgError(
    "unknown-call",
    `${problem} ${shorten(JSON.stringify(String(id)))}. The list of calls gives each one's id.`,
  );
}

export function approveCall(ledger: Ledger, record: CallRecord, isInProgram: ProgramTest): void {
  checkWaiting(record, "approved");
  excuseCauses(ledger, record, isInProgram);
  ledger.update(record, { approved: true, denial: undefined });
}

export function denyCall(ledger: Ledger, record: CallRecord, reason = ""): void {
  if (typeof reason !== "string") throw new EsgError("bad-option", "The reason for a denial must be a string.");
  checkWaiting(record, "denied");
  ledger.update(record, { denial: reason, approved: undefined });
}

export function settleCall(ledger: Ledger, record: CallRecord, settlement: Settlement, isInProgram: ProgramTest): void {
  if (typeof settlement?.done !== "boolean")
    throw new EsgError("bad-option", "Say what happened: { done: true, result } or { done: false }.");
  if (record.state === "done") throw notWaiting(record, "is done, so there is nothing to settle");
  if (!settlement.done) {
    if (record.state !== "unknown")
      throw notWaiting(record, "has no unknown outcome. A held call is approved or denied");
    recordNotDone(ledger, record);
    return;
  }
  const cause = ledger.index.records.get(record.cause ?? "");
  // A held call that counts as made is most often the very call that caused the hold.
  const inherited = settlement.result === undefined && cause?.state === "done" ? cause.answer : undefined;
  const answer = inherited ?? ledger.buffer.keep(answerOf(record, settlement.result));
  excuseCauses(ledger, record, isInProgram);
  recordDone(ledger, record, answer);
}

/** For an outcome that was learnt after the attempt. `answer` is the hash of a blob. */
export function recordDone(ledger: Ledger, record: CallRecord, answer: string): void {
  const repeated = ledger.index.records.get(record.repeats ?? "");
  if (repeated) ledger.update(repeated, { superseded: true });
  const place = repeated?.place ?? ledger.index.nextPlace();
  const round = record.state === "new" ? 0 : 1;
  ledger.update(record, { ...UNDECIDED, state: "done", answer, place, round, caught: undefined, excused: undefined });
}

export function recordNotDone(ledger: Ledger, record: CallRecord): void {
  const repeated = ledger.index.records.get(record.repeats ?? "");
  if (repeated) ledger.update(repeated, { superseded: undefined });
  ledger.update(record, {
    ...UNDECIDED,
    state: "failed",
    answer: undefined,
    unknownSince: undefined,
  });
}

export const UNDECIDED = {
  hold: undefined,
  details: undefined,
  cause: undefined,
  approved: undefined,
  denial: undefined,
  detached: undefined,
};

/** The dropped calls that caused a hold cause no other, until the program makes them again. */
export function excuseCauses(ledger: Ledger, record: CallRecord, isInProgram: ProgramTest): void {
  const { index } = ledger;
  const { effect, target, likeness, run } = record;
  if (record.cause === undefined) return;
  const rivals = (["done", "unknown"] as const).flatMap((scope) => [
    ...(effect === "once" ? index.list(lists.rivals(scope, record.key ? "keyless" : "once", target, run)) : []),
    ...(likeness ? index.list(lists.rivals(scope, "shape", likeness.shape, run)) : []),
  ]);
  for (const cause of [...rivals, index.records.get(record.cause)]) {
    if (!cause || cause.id === record.id || (cause.state !== "unknown" && isInProgram(cause))) continue;
    const isAlike = cause.likeness === undefined || cause.likeness.shape === likeness?.shape;
    ledger.update(cause, { excused: isAlike && !cause.former ? "all" : (cause.excused ?? "others") });
  }
}

function checkWaiting(record: CallRecord, verb: string): void {
  if (record.hold?.code === "after-failure")
    throw notWaiting(record, `cannot be ${verb}: it waits for a step above it. Mend or remove that step`);
  if (!record.hold && record.denial === undefined && record.state !== "unknown")
    throw notWaiting(record, `${record.state === "done" ? "is done" : "has failed"}, and does not wait to be ${verb}`);
}

function notWaiting({ id, description }: CallRecord, problem: string): EsgError {
  return new EsgError("not-waiting", `The call ${id}, ${description}, ${problem}.`);
}

function answerOf({ tool, target }: CallRecord, result: unknown): string {
  try {
    return tool === undefined ? fetchAnswerOf(target, result) : toolAnswerOf(result);
  } catch (error) {
    throw new EsgError("bad-option", `The result cannot be given to a step: ${messageOf(error)}. Give plain data.`);
  }
}

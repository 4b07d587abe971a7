/** Matches the calls that a step issued together, on a fork of its progress. Nothing is stored or made here. */
import { randomBytes } from "node:crypto";
import type { Step } from "../../core/step.ts";
import type { CallRecord } from "../call-record.ts";
import type { NamedFiles } from "../files/pass.ts";
import type { OutsideCall } from "../outside-call.ts";
import { codeHashOf, type SeenFailure } from "../run.ts";
import type { CallBasis } from "../types.ts";
import type { AttemptMatch, HoldSite } from "./holds.ts";
import type { Ledger } from "./ledger.ts";
import { findMatch, type Match } from "./match.ts";
import { shorten } from "./messages.ts";

export interface IssuedCall {
  readonly call: OutsideCall;
  readonly named?: NamedFiles;
  /** Its position among the calls that were issued together. */
  readonly at: number;
}

export interface JudgedCall extends IssuedCall, Pick<CallBasis, "round" | "state"> {
  readonly match: Match;
  /** For a call that the ledger has never seen, a record that is not in it yet. */
  readonly record: CallRecord;
  /** What came before it: see `CallRecord.after`. */
  readonly after: string | undefined;
  /** No earlier call of this pass has claimed the record. */
  readonly isFirstClaim: boolean;
}

export type NewAttempt = JudgedCall & { match: AttemptMatch };

export const isAttempt = (judged: JudgedCall): judged is NewAttempt => judged.match.type === "attempt";

/** `seen` is an error that an abandoned try of this step was given for the call. */
export function judgeCall(
  ledger: Ledger,
  step: Step,
  issued: IssuedCall,
  site: HoldSite,
  seen: SeenFailure | undefined,
): JudgedCall {
  const { call } = issued;
  const { progress } = site;
  const after = progress.contextOf(call);
  const sibling = call.key === undefined ? undefined : site.sibling(call.key);
  let match: Match;
  if (seen) match = { type: "error", record: seen.record, answer: seen.answer };
  else if (sibling?.identity === call.identity) match = { type: "recorded", record: sibling };
  else match = findMatch(call, site);
  const replaces = match.type === "attempt" ? match.replaces : undefined;
  const record = match.record ?? draftOf(ledger, step, call, { after, run: site.run, replaces });
  const isFirstClaim = !progress.isClaimed(record);
  const wasSeenFailing = progress.failures.get(record) !== undefined;

  let { round } = record;
  let state: CallBasis["state"];
  if (match.type === "recorded" || match.type === "attempt") {
    progress.claim(record, step.key);
    if (match.type === "attempt" && match.fed) progress.rereads.set(match.fed.target, match.fed);
    if (replaces && !progress.isClaimed(replaces)) progress.claims.set(replaces, step.key);
    const isShortcut = match.type === "recorded" && record.retried && !wasSeenFailing && !site.isFresh(record);
    if (match.type === "recorded") progress.shortcuts.set(call.identity, isShortcut ? record : undefined);
  } else {
    round = seen?.round ?? 0;
    state = seen?.state ?? (match.type === "denied" ? "denied" : record.state === "unknown" ? "unknown" : "failed");
    if (state !== "denied") progress.failures.set(record, step.key);
  }
  if (state !== "denied") progress.pass(record, round);
  return { ...issued, match, record, after, round, state, isFirstClaim };
}

/** How the call's tool or host is declared now. */
export function declarationOf({ effect, resource, key, likeness, version }: OutsideCall): Partial<CallRecord> {
  return { effect, resource, key, likeness, version };
}

function draftOf(
  ledger: Ledger,
  step: Step,
  call: OutsideCall,
  { after, run, replaces }: { after: string | undefined; run: string | undefined; replaces: CallRecord | undefined },
): CallRecord {
  const { target, tool, effect, resource, identity, exact, key, likeness, version } = call;
  const isRead = effect === "read" || effect === "pure";
  return {
    ...{ target, tool, effect, resource, identity, exact, key, likeness, version, after, run },
    id: ledger.newId(),
    description: shorten(call.describe()),
    idempotencyKey: randomBytes(16).toString("hex"),
    state: "new",
    place: 0,
    round: 0,
    time: Date.now(),
    stepKey: step.key,
    stepId: step.id,
    code: codeHashOf(step),
    firstCode: codeHashOf(step),
    codeSince: Date.now(),
    repeats: isRead ? undefined : replaces?.id,
    pinned: isRead ? replaces?.pinned : undefined,
  };
}

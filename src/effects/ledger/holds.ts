/**
 * Which calls must wait for a decision. These functions change nothing, and cost the same however long the ledger is.
 *
 * Invariant: an action that may already have been made is not made unless someone has asked for that.
 * Guarded by test/effects/ledger/rules.test.ts.
 */
import { type HoldCode, yieldsToAgain } from "../../core/ledger.ts";
import { type CallFacts, type CallRecord, changesOutside, isAction } from "../call-record.ts";
import { indexAfter, lists, type RivalScope, type RivalTrait } from "./call-index.ts";
import type { CallSite, Match } from "./match.ts";

export type AttemptMatch = Extract<Match, { type: "attempt" }>;

export interface HoldSite extends CallSite {
  readonly now: number;
  /** The hash of the step's code. */
  readonly code: string;
  /** The step is code that was just sent, as by `exec`. */
  readonly isSent?: boolean;
  readonly isBelowFailure?: boolean;
  readonly force?: boolean;
  /** Whether this execution has read a clock or taken random values. */
  readonly hasOwnReadings?: boolean;
  /** Whether the program has taken random values so far, and where any `crypto` values from before this run come from. */
  readonly hasRandom?: boolean;
  readonly oldDraws?: "reused" | "tried";
  /** An identical call that the step has stopped waiting for, as after `Promise.race` with a timer. */
  outrun(identity: string): CallRecord | undefined;
  /** The first action on this target that the step's last result had, and that it has not come to now. */
  ownAction(target: string): CallRecord | undefined;
  /** Another call with this key among those issued together. */
  sibling(key: string): CallRecord | undefined;
  /** By list: up to this place, every record is claimed or belongs to a step below. It lasts for one execution. */
  readonly skipped: Map<string, number>;
}

export interface HoldReason {
  code: HoldCode;
  kind:
    | "failure"
    | "approval"
    | "unknown"
    | "key"
    | "dropped"
    | "twin"
    | "alike"
    | "token"
    | "retry"
    | "overtaken"
    | "reread";
  /** The earlier call that it may repeat. */
  cause?: CallRecord;
}

/** Services keep an idempotency key for about this long. */
const IDEMPOTENCY_MS = 24 * 60 * 60 * 1000;

/** Asked once every call that was issued together with this one has claimed its record. */
export function findHold(call: CallFacts, attempt: AttemptMatch, site: HoldSite): HoldReason | undefined {
  if (site.isBelowFailure && changesOutside(call.effect)) return { code: "after-failure", kind: "failure" };
  const { record } = attempt;
  const doubt = isAction(call.effect) ? findDoubt(call, attempt, site) : undefined;
  // An approval answers the question that was asked, and not one that has come up since.
  if (record?.approved && (!doubt || doubt.code === (record.hold?.code ?? doubt.code))) return undefined;
  if (doubt && !isWaived(doubt, record, site)) return doubt;
  const isFirstAttempt = (record?.state ?? "new") === "new";
  return call.needsApproval && isFirstAttempt ? { code: "needs-approval", kind: "approval" } : undefined;
}

function isWaived({ code }: HoldReason, record: CallRecord | undefined, site: HoldSite): boolean {
  if (yieldsToAgain(code)) return site.again === true || site.repeats.has("action");
  // Force is given for one further attempt, not for a retry loop or each delivery of a job.
  return site.force === true && !(record?.state === "unknown" && site.isFresh(record));
}

export function mayRetry(call: CallFacts, record: CallRecord, now: number): boolean {
  return (
    call.idempotent === true &&
    record.wasIdempotent === true &&
    now - (record.unknownSince ?? record.time) < IDEMPOTENCY_MS
  );
}

/** Why the action may have been made already. */
export function findDoubt(call: CallFacts, { record, replaces }: AttemptMatch, site: HoldSite): HoldReason | undefined {
  const { progress } = site;
  const isOnce = call.effect === "once";
  if (record?.state === "unknown") {
    if (mayRetry(call, record, site.now)) return undefined;
    return { code: isOnce ? "once-refused" : "outcome-unknown", kind: "unknown" };
  }
  if (replaces)
    return replaces.overtaken && record?.state !== "failed"
      ? { code: "overtaken", kind: "overtaken", cause: replaces }
      : undefined;
  const sameKey = findSameKey(call, site);
  if (sameKey) return { code: "once-refused", kind: "key", cause: sameKey };
  // Another attempt at a call that failed is not a new call.
  if (record?.state === "failed") return undefined;

  // Code that is sent a second time stamps its call with a new time or id.
  const shape = site.isSent && isStamped(call, site) && !call.key ? call.likeness?.shape : undefined;
  const twin = [call.identity, shape ?? ""]
    .map((name) => progress.firstClaims.get(name))
    .find((first) => first && (progress.claims.get(first) ?? site.stepKey) !== site.stepKey);
  if (twin && twin.identity !== call.identity)
    return { code: isOnce ? "once-refused" : "maybe-repeat", kind: "alike", cause: twin };
  if (twin && (isOnce || site.isSent))
    return { code: isOnce ? "once-refused" : "already-made", kind: "twin", cause: twin };
  const retried = progress.shortcuts.get(call.identity) ?? site.outrun(call.identity);
  if (retried) return { code: isOnce ? "once-refused" : "maybe-repeat", kind: "retry", cause: retried };
  const fed = progress.rereads.get(call.target);
  if (fed && !call.key && !fed.excused && !progress.isClaimed(fed))
    return { code: isOnce ? "once-refused" : "maybe-repeat", kind: "reread", cause: fed };
  if (isOnce) {
    const trait = call.key === undefined ? "once" : "keyless";
    const dropped =
      progress.firstUnclaimed(lists.rivals("done", trait, call.target, site.run)) ??
      findDropped("unknown", trait, call.target, site) ??
      (call.key === undefined ? findAlike(call, ["done", "unknown"], site) : undefined);
    if (dropped) return { code: "once-refused", kind: "dropped", cause: dropped };
  } else {
    const alike = findAlike(call, ["done", "unknown"], site) ?? findFormer(call, site);
    if (alike) return { code: "maybe-repeat", kind: "alike", cause: alike };
  }
  const lender = findTokenLender(call, site);
  return lender && { code: "maybe-repeat", kind: "token", cause: lender };
}

/** Whether the step may have made up the parts of the call that its shape leaves out. An id is data if nothing was drawn. */
function isStamped({ likeness }: CallFacts, { hasOwnReadings, hasRandom }: HoldSite): boolean {
  return hasOwnReadings === true && (hasRandom === true || !likeness?.tokens.some((token) => token.startsWith("!")));
}

function findSameKey({ key, identity }: CallFacts, site: HoldSite): CallRecord | undefined {
  if (key === undefined) return undefined;
  const others = site.progress.index.list(lists.keyed(key)).filter((other) => other.identity !== identity);
  const sibling = site.sibling(key);
  return (
    others.find(({ state }) => state === "done" || state === "unknown") ??
    (sibling?.identity === identity ? undefined : sibling)
  );
}

/**
 * The recorded calls that a new action would perhaps be, had the program been given their clock and random values.
 * There are only a few, likeliest first. One alone would not do, as its values may not fit where another's would.
 */
export function findLookalikes(call: CallFacts, site: HoldSite): { record: CallRecord; isAlike: boolean }[] {
  const { progress, run, stepKey } = site;
  const scopes = ["waiting", "unknown", "done"] as const;
  // A new run is on the present clock, whatever an earlier one left open.
  const usable = (records: (CallRecord | undefined)[]): CallRecord[] =>
    [...new Set(records)].flatMap((record) =>
      record?.readings && record.run === run && !progress.isClaimed(record) ? record : [],
    );
  // The newest is the one that a person has just approved or settled.
  const newest = scopes.map((scope) =>
    progress.index.list(lists.rivals(scope, "shape", call.likeness?.shape ?? "", run)).at(-1),
  );
  const alike = usable([
    ...scopes.map((scope) => findAlike(call, [scope], site)),
    ...newest.filter((record) => record && !site.isBelow(record.stepKey, record.code)),
    findSameKey(call, site),
  ]);
  if (alike.length > 0) return alike.map((record) => ({ record, isAlike: true }));
  const [record] = usable([
    site.ownAction(call.target),
    ...scopes.map((scope) => findDropped(scope, "ownTarget", `${stepKey} ${call.target}`, site)),
    ...scopes.map((scope) => findDropped(scope, "target", call.target, site)),
  ]);
  return record ? [{ record, isAlike: record.former === true }] : [];
}

function findAlike({ likeness }: CallFacts, scopes: readonly RivalScope[], site: HoldSite): CallRecord | undefined {
  for (const scope of likeness ? scopes : []) {
    const alike =
      findDropped(scope, "shape", likeness?.shape as string, site) ??
      (site.hasRandom ? findDropped(scope, "looseShape", likeness?.looseShape as string, site) : undefined);
    if (alike) return alike;
  }
  return undefined;
}

/** Format 1 kept nothing by which to compare shapes. A step that is unchanged should come to all its old calls. */
function findFormer({ target }: CallFacts, site: HoldSite): CallRecord | undefined {
  const former = site.progress.index.list(lists.formerOfStep(site.stepKey, target));
  return former.find((old) => old.code === site.code && old.state !== "failed" && !old.excused);
}

/** A dropped call in which a random value of this one has already gone out. */
function findTokenLender({ likeness, target }: CallFacts, site: HoldSite): CallRecord | undefined {
  if (!site.oldDraws) return undefined;
  for (const token of likeness?.tokens ?? []) {
    if (site.oldDraws === "reused" && !token.startsWith("!")) continue;
    // A value that the program still sends in another call, such as a session's id, is meant to be shared.
    const [first] = site.progress.index.list(lists.rivals("done", "token", token, site.run));
    if (first && site.progress.isClaimed(first)) continue;
    const lender = findDropped("done", "token", token, site) ?? findDropped("unknown", "token", token, site);
    if (lender?.target === target) return lender;
  }
  return undefined;
}

/** The first call on a list that the program has not made so far, and that no unchanged step below is still to make. */
function findDropped(scope: RivalScope, trait: RivalTrait, value: string, site: HoldSite): CallRecord | undefined {
  const { progress, skipped } = site;
  const name = lists.rivals(scope, trait, value, site.run);
  const list = progress.index.list(name);
  if (scope !== "done") return list.find((record) => !progress.isClaimed(record));
  const first = progress.firstUnclaimed(name);
  for (
    let at = first ? indexAfter(list, Math.max(first.place - 1, skipped.get(name) ?? 0)) : Infinity;
    at < list.length;
    at++
  ) {
    const record = list[at] as CallRecord;
    if (!progress.isClaimed(record) && !site.isBelow(record.stepKey, record.code)) return record;
    skipped.set(name, record.place);
  }
  return undefined;
}

/**
 * Which recorded call a call is. These functions change nothing, and cost the same however long the ledger is.
 *
 * Invariant: the nth identical call that succeeds in the program matches the nth that succeeded before, whichever step
 * made it. Guarded by test/effects/ledger/rules.test.ts and test/property/ledger.test.ts.
 */

import { type CallFacts, type CallRecord, changesOutside, isAction } from "../call-record.ts";
import { lists } from "./call-index.ts";
import type { LedgerProgress } from "./progress.ts";

/** Where in which run a call is issued. */
export interface CallSite {
  readonly progress: LedgerProgress;
  readonly stepKey: string;
  /** The `runId`. */
  readonly run: string | undefined;
  /** Which kinds of recorded call the user has asked to have made again here. */
  readonly repeats: ReadonlySet<CallFacts["effect"]>;
  /** Only esg or Node has changed, so the step is to see what it saw before, errors included. */
  readonly isUpgrade?: boolean;
  /** The code is no part of the program, and makes no action. */
  readonly isLook?: boolean;
  readonly again?: boolean;
  /** Whether this run, or an earlier delivery of its job, has made the call, which need not be made again. */
  isFresh(record: CallRecord): boolean;
  /** Whether the step is in the program, below this one. With `code`, it must also have that code. */
  isBelow(stepKey: string, code?: string): boolean;
  /** The next read of this identity that the step's last result was given. */
  ownRead(identity: string): CallRecord | undefined;
  /** How often this execution has been given the call's recorded error. */
  errorsGiven(record: CallRecord): number;
  /** Whether the grants that a request was made under have changed. */
  lacksGrant(record: CallRecord): boolean;
}

export type Match =
  /** Its answer is the record's. The record is done, or is being made under the same key. */
  | { type: "recorded"; record: CallRecord }
  /** The step is given an error again, as it went another way because of it. `answer` is the hash of a blob. */
  | { type: "error"; record: CallRecord; answer: string }
  | { type: "denied"; record: CallRecord }
  /**
   * It must be made, unless it is held. `record` is there if it was attempted or held before.
   * `replaces` is a recorded call that is stale or to be repeated. `fed` is an action that came from a read's old answer.
   */
  | { type: "attempt"; record?: CallRecord; replaces?: CallRecord; fed?: CallRecord };

export function findMatch(call: CallFacts, site: CallSite): Match {
  return changesOutside(call.effect) ? matchWrite(call, site) : matchRead(call, site);
}

/** A step keeps its own reads, since an action may have been computed from them. Two steps may then share one. */
function matchRead(call: CallFacts, site: CallSite): Match {
  const { progress, run } = site;
  const context = progress.contextOf(call);
  const name = lists.twins("done", call, run, context);
  const own = site.ownRead(call.identity);
  const isTwin = own && lists.twins("done", own, own.run, own.after) === name;
  const record = isTwin ? own : progress.firstUnclaimed(name);
  if (record && !isStaleRead(call, record, site)) return { type: "recorded", record };
  const failed = findOpen(lists.twins("open", call, run, context), progress);
  if (failed?.denial !== undefined) return { type: "denied", record: failed };
  const answer = failed && findErrorToRepeat(call, failed, site);
  if (failed && answer) return { type: "error", record: failed, answer };
  if (record) return { type: "attempt", record: failed, replaces: site.isLook ? undefined : record };

  // The writes before it differ. Where they were only dropped, reordered or tried again, asking anew would show the effect
  // of the very action that came from this read, and a second action would be computed from that.
  const feeder = own?.feeds && !progress.isClaimed(own) ? own : progress.firstUnclaimed(lists.feeding(call, run));
  const isComparable = feeder?.after?.split("/")[1] === context?.split("/")[1];
  const fed = feeder && isComparable && !isStaleRead(call, feeder, site) ? findFed(feeder, progress) : undefined;
  if (feeder && fed && !progress.hasNewWriteSince(feeder)) return { type: "recorded", record: feeder };
  return { type: "attempt", record: failed, replaces: own?.pinned ? undefined : own, fed };
}

/** The action that came from a read, if it may have happened and the program has not come to it. */
function findFed({ feeds }: CallRecord, progress: LedgerProgress): CallRecord | undefined {
  const fed = progress.index.records.get(feeds ?? "");
  return (fed?.state === "done" || fed?.state === "unknown") && !progress.isClaimed(fed) ? fed : undefined;
}

function isStaleRead(call: CallFacts, record: CallRecord, site: CallSite): boolean {
  if (site.isFresh(record)) return false;
  if (site.repeats.has(call.effect) || site.lacksGrant(record)) return true;
  // Someone who looks wants to know how things are now, not what an action was computed from.
  if (site.isLook && call.effect === "read" && findFed(record, site.progress)) return true;
  return !record.pinned && (record.suspect === true || (record.version ?? call.version) !== call.version);
}

function matchWrite(call: CallFacts, site: CallSite): Match {
  const { progress, run } = site;
  const keyed = call.key === undefined ? [] : progress.index.list(lists.keyed(call.key));
  const sameKey = keyed.find(({ identity }) => identity === call.identity);
  if (sameKey && progress.isClaimed(sameKey)) return { type: "recorded", record: sameKey };
  const record =
    sameKey ??
    progress.firstUnclaimed(lists.twins("done", call, run, undefined)) ??
    findOpen(lists.twins("open", call, run, undefined), progress) ??
    findOpen(lists.unknown(call.identity), progress);
  if (!record) return { type: "attempt" };
  const answer = findErrorToRepeat(call, record, site);
  if (answer) return { type: "error", record, answer };
  if (record.state !== "done")
    return record.denial === undefined ? { type: "attempt", record } : { type: "denied", record };

  const repeat = progress.index.list(lists.repeatsOf(record.id))[0];
  const isAsked = site.repeats.has(call.effect) && !site.isFresh(record);
  const isOvertaken = isOvertakenHere(record, site);
  if (isAsked || isOvertaken || repeat?.approved || (call.effect === "write" && !stands(record, site)))
    return repeat?.denial === undefined
      ? { type: "attempt", record: repeat, replaces: record }
      : { type: "denied", record: repeat };
  return { type: "recorded", record };
}

export function isOvertakenHere(
  record: CallRecord,
  { progress, stepKey }: Pick<CallSite, "progress" | "stepKey">,
): boolean {
  const { effect, overtaken } = record;
  if (effect !== "action" || !overtaken || record.stepKey !== stepKey) return false;
  const other = overtaken === true ? undefined : progress.index.records.get(overtaken);
  return !other || !progress.isClaimed(other);
}

/** A write stands while the writes to its resource up to it are the ones last made, in order. */
export function stands(
  record: CallRecord,
  { progress, lacksGrant }: Pick<CallSite, "progress" | "lacksGrant">,
): boolean {
  if (!record.standing || lacksGrant(record)) return false;
  return progress.hasPassed(record) || record.after === progress.contextOf(record);
}

/** One that is claimed is being made. A call that a person approved comes before an identical one that still waits. */
function findOpen(name: string, progress: LedgerProgress): CallRecord | undefined {
  const open = progress.index.list(name).filter((record) => !progress.isClaimed(record));
  return open.find(({ approved }) => approved) ?? open[0];
}

/** The error that the step must be given although the call could now succeed, or has since. */
export function findErrorToRepeat(
  call: Pick<CallFacts, "effect" | "idempotent">,
  record: CallRecord,
  site: Pick<CallSite, "progress" | "stepKey" | "repeats" | "again" | "isUpgrade" | "isBelow" | "errorsGiven">,
): string | undefined {
  const { caught, state } = record;
  if (site.isUpgrade && state !== "done" && !record.approved && record.answer) return record.answer;
  if (!caught || record.approved || site.repeats.has(call.effect)) return undefined;
  const isOwn = caught.stepKey === site.stepKey;
  // A later step tried again and succeeded. Were this one given that answer, that one would make a second call.
  if (state === "done") return isOwn && site.isBelow(record.stepKey) ? caught.answer : undefined;
  const sawIt = site.progress.failures.get(record);
  const isFirstToMeetIt = sawIt === undefined || (sawIt === site.stepKey && site.errorsGiven(record) > 0);
  // An unknown call that cannot be tried again is held, so that someone finds out what became of it.
  const wouldBeTried = state === "failed" || call.idempotent === true || !isAction(call.effect);
  const isDue = isFirstToMeetIt && !site.again && site.errorsGiven(record) < (caught.times ?? Infinity);
  return wouldBeTried && isDue ? caught.answer : undefined;
}

/** Gives each judged call of one execution its answer and its place on the tape, and notes what the step has heard. */

import { type CallRecord, changesOutside, isAction } from "../call-record.ts";
import { findLostOrigin } from "../context.ts";
import { notGranted } from "../fetch/request.ts";
import type { SeenFailure } from "../run.ts";
import type { CallBasis, StartedCall } from "../types.ts";
import { refusal } from "../wire.ts";
import type { CallUse } from "./aftermath.ts";
import type { CallInFlight, CallsInFlight } from "./in-flight.ts";
import { declarationOf, type JudgedCall } from "./judge.ts";
import { describeDenial } from "./messages.ts";
import type { StepSetting } from "./step-site.ts";
import { isOutdated, noteUse } from "./use.ts";

/** `basis` may change until the call is answered. */
export interface CallReply {
  at: number;
  basis: CallBasis;
  started: StartedCall;
}

export interface ReplyBatch {
  /** The recorded answers, by hash. */
  answers: ReadonlyMap<string, string>;
  /** The step, and for an action its clock and random values, as a record holds them. */
  origin: Partial<CallRecord>;
  timersFired: number;
}

export class CallReplies {
  readonly uses: CallUse[] = [];
  readonly seen: SeenFailure[] = [];
  /** The errors that the step has heard since it last made an action. */
  readonly heardErrors: CallUse[] = [];
  /** The same for the answers of its reads. */
  readonly heardReads: CallRecord[] = [];
  /** How many times the step has started calls. */
  batches = 0;
  readonly #setting: StepSetting;
  readonly #flights: CallsInFlight;
  /** By identity: an action that the step has not heard back from, and how many timers had fired when it was issued. */
  readonly #unheard = new Map<string, { record: CallRecord; timersFired: number }>();

  constructor(setting: StepSetting, flights: CallsInFlight) {
    this.#setting = setting;
    this.#flights = flights;
  }

  /** An identical action that a timer has overtaken, as in `Promise.race`. */
  findOutrun(identity: string, timersFired: number): CallRecord | undefined {
    const earlier = this.#unheard.get(identity);
    const isOutrun = earlier && earlier.timersFired < timersFired && this.#setting.progress.isClaimed(earlier.record);
    return isOutrun ? earlier.record : undefined;
  }

  reply(judged: JudgedCall, batch: ReplyBatch): CallReply {
    const { at, call, match, record, named, round, state } = judged;
    const isOwn = this.#setting.run.attempted.has(record) && (match.type !== "recorded" || judged.isFirstClaim);
    const basis: CallBasis = { type: "call", id: record.id, round, state, named, made: isOwn || undefined };
    if (match.type === "denied")
      return { at, basis, started: { answer: refusal("denied", describeDenial(record)), latency: 0 } };

    const use: CallUse = { record, issuedAt: this.batches, isRepeatedError: match.type === "error" };
    this.uses.push(use);
    const delivered = (latency: number, isHeard: boolean): void => this.#deliver(judged, use, latency, isHeard);
    if (match.type === "error") {
      this.#noteError(use, basis, match.answer, batch.answers.get(match.answer));
      return { at, basis, started: { answer: batch.answers.get(match.answer) as string, latency: 0, delivered } };
    }
    this.#flights.noteIssued(record);
    if (isAction(call.effect)) this.#unheard.set(call.identity, { record, timersFired: batch.timersFired });
    const flight = this.#flights.latest.get(record);
    const isPending = flight && (match.type === "attempt" || !batch.answers.has(record.answer ?? ""));
    const started = isPending ? this.#await(flight, use, basis) : this.#fromRecord(judged, basis, batch);
    return { at, basis, started: { ...started, delivered } };
  }

  #await(flight: CallInFlight, use: CallUse, basis: CallBasis): StartedCall {
    basis.state = changesOutside(use.record.effect) ? "unknown" : "failed";
    const pending = flight.answer.then(({ answer, after }) => {
      if (this.#flights.isOver) return answer;
      const state = after.state === "done" ? undefined : after.state === "unknown" ? "unknown" : "failed";
      Object.assign(basis, { state, round: after.round, changes: after.changes });
      if (state && after.answer) this.#noteError(use, basis, after.answer, answer);
      return answer;
    });
    pending.catch(() => {});
    return { pending, cancel: () => flight.attempt.controller.abort() };
  }

  #fromRecord(judged: JudgedCall, basis: CallBasis, { answers, origin }: ReplyBatch): StartedCall {
    const { context, run, step, filePass, progress, isBelowFailure } = this.#setting;
    const { call, record, after, isFirstClaim } = judged;
    basis.changes = record.changes;
    basis.outdated = (isFirstClaim && !isBelowFailure && isOutdated(record, after, run, progress)) || undefined;
    if (run.news.has(record)) filePass.noteNewInput();
    // A read that is kept for an action's sake is still the old tool's answer.
    const declared = { ...declarationOf(call), version: (record.pinned && record.version) || call.version };
    // A read that is kept for an action's sake belongs to the place where the program now makes it.
    if (call.effect === "read") context.ledger.update(record, { after });
    if (isFirstClaim && run.isReal) noteUse(context.ledger, record, step, after, { ...declared, ...origin });
    else if (record.effect !== call.effect || record.key !== call.key) context.ledger.update(record, declared);
    // It has been made, so it is not made again. But what that host said is no longer the step's to read.
    const lost = findLostOrigin(context, record);
    if (lost) return { answer: notGranted(new URL(lost), ""), latency: 0 };
    return { answer: answers.get(record.answer as string) as string, latency: record.latency ?? 0 };
  }

  #noteError(use: CallUse, { round, state }: CallBasis, answer: string, text: string | undefined): void {
    use.error = answer;
    use.errorText = text;
    this.seen.push({ record: use.record, answer, round, state });
  }

  #deliver({ call, match, record }: JudgedCall, use: CallUse, latency: number, isHeard: boolean): void {
    const { context, run } = this.#setting;
    const isTimed = match.type === "attempt" || (!isHeard && run.isReal);
    // A step that gave up waiting is answered at once when it next runs.
    if (isTimed && record.state === "done" && context.ledger.index.records.has(record.id))
      context.ledger.update(record, { latency: isHeard ? latency : 0 });
    if (!isHeard) return;
    use.heardAt = this.batches;
    if (use.error) this.heardErrors.push(use);
    else if (record.effect === "read") this.heardReads.push(record);
    if (this.#unheard.get(call.identity)?.record === record) this.#unheard.delete(call.identity);
  }
}

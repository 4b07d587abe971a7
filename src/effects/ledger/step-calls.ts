import { type CallRecord, changesOutside, isAction, summaryOf } from "../call-record.ts";
import { hasReadings } from "../readings/streams.ts";
import { codeHashOf } from "../run.ts";
import type { Basis, ExecutionPoint, StepEnd, StepStop } from "../types.ts";
import { durableBatch } from "../write-buffer.ts";
import { noteFallback, noteFeeding, recordAftermath } from "./aftermath.ts";
import { CallAttempt } from "./attempt.ts";
import { lists } from "./call-index.ts";
import { excuseCauses } from "./decisions.ts";
import { CallGate, type HeldCall } from "./gate.ts";
import { findDoubt, findLookalikes, type HoldSite } from "./holds.ts";
import { CallsInFlight } from "./in-flight.ts";
import { declarationOf, type IssuedCall, isAttempt, type JudgedCall, type NewAttempt } from "./judge.ts";
import { adoptFormer } from "./migration.ts";
import { CallReplies, type CallReply } from "./replies.ts";
import { type Judgement, type StepSetting, StepSite } from "./step-site.ts";

export type BatchResult = { replies: CallReply[] } | { stop: StepStop; bases: { at: number; basis: Basis }[] };

const GOING_BACK: BatchResult = { stop: { status: "going-back" }, bases: [] };

export class StepCalls {
  readonly #setting: StepSetting;
  readonly #site: StepSite;
  readonly #gate: CallGate;
  readonly #flights: CallsInFlight;
  readonly #replies: CallReplies;
  #hasMade = false;

  constructor(setting: StepSetting) {
    const { context, run, step, files, failedStep } = setting;
    this.#setting = setting;
    this.#site = new StepSite(setting);
    this.#flights = new CallsInFlight(setting);
    this.#replies = new CallReplies(setting, this.#flights);
    const { ledger, checkMs } = context;
    this.#gate = new CallGate({
      ledger,
      run,
      step,
      files,
      failedStep,
      checkMs,
      hasEnded: () => this.#flights.hasEnded,
    });
  }

  isCatchingUp(): boolean {
    const { context, step, progress, run } = this.#setting;
    if (this.#hasMade || this.#site.repeats.size > 0) return false;
    const isAhead = (record: CallRecord): boolean =>
      record.state === "done" && record.run === run.settings.runId && !progress.isClaimed(record);
    return context.ledger.index.list(lists.ofStep(step.key)).findLast(isAhead) !== undefined;
  }

  async start(issued: readonly IssuedCall[], moment: ExecutionPoint): Promise<BatchResult> {
    const { readings, run } = this.#setting;
    await this.#flights.awaitAborted();
    for (let isFirst = true; !this.#flights.hasEnded; ) {
      const judgement = this.#judge(issued, moment);
      const { site, judged } = judgement;
      const answers = await this.#readAnswers(judged);
      const attempts = judged.filter(isAttempt);
      if (!answers) continue;
      if (isFirst && this.#goesBack(judged, site, moment)) return GOING_BACK;
      isFirst = false;
      if (attempts.length === 0) return this.#begin(judgement, answers, moment);
      if (!site.isBelowFailure && (await this.#gate.check(attempts))) continue;

      let held = await this.#gate.findHolds(attempts, site);
      if (held.length > 0 && run.isReal) {
        held = await this.#gate.ask(held, this.#whereOf(moment, readings.store(moment.used)), this.#isInProgram(site));
        if (held.length === 0) continue;
        return stopFor(held, true);
      }
      if (held.length === 0) held = await this.#gate.findTrialHolds(attempts);
      return held.length > 0 ? stopFor(held, false) : this.#begin(judgement, answers, moment);
    }
    return GOING_BACK;
  }

  async end(end: StepEnd): Promise<void> {
    const { context, run, step } = this.#setting;
    const { uses, seen } = this.#replies;
    await this.#flights.end(end);
    recordAftermath(context.ledger, step.key, uses, end, run.isReal);
    if (seen.length > (run.failures.get(step.key)?.length ?? 0)) run.failures.set(step.key, seen);
  }

  #judge(issued: readonly IssuedCall[], { used, timersFired }: ExecutionPoint): Judgement {
    const { context, run, step, readings } = this.#setting;
    const outrun = (identity: string): CallRecord | undefined => this.#replies.findOutrun(identity, timersFired);
    return this.#site.judge(
      issued,
      { outrun, hasOwnReadings: hasReadings(readings.taken(used)), ...readings.describeRandom(used) },
      ({ call }, progress) => {
        adoptFormer(context.ledger, call, progress, step.key, run.changedResources.has(call.resource));
        // A tool that was declared a read, and is now known to act, has already acted.
        const { effect, identity, key, likeness } = call;
        for (const record of isAction(effect) ? this.#site.ownReadsOf(identity) : [])
          context.ledger.update(record, { effect, key, likeness, exact: undefined, after: undefined });
      },
    );
  }

  /** The recorded answers, by hash. Undefined if one is lost, in which case its record has been amended. */
  async #readAnswers(judged: readonly JudgedCall[]): Promise<Map<string, string> | undefined> {
    const { context, run, step } = this.#setting;
    const answers = new Map<string, string>();
    for (const { match, record } of judged) {
      const isKnown = match.type === "recorded" && record.state === "done";
      const hash = match.type === "error" ? match.answer : isKnown ? (record.answer ?? "") : undefined;
      if (hash === undefined || answers.has(hash)) continue;
      const answer = await context.ledger.buffer.blob(hash);
      if (answer) answers.set(hash, answer.toString());
      else {
        run.failures.delete(step.key);
        const state = isKnown ? "unknown" : record.state;
        if (!changesOutside(record.effect)) context.ledger.remove(record);
        else context.ledger.update(record, { state, unknownSince: 0, answer: undefined, caught: undefined });
        return undefined;
      }
    }
    return answers;
  }

  /** Whether to try other clock and random values before anything is made or held. */
  #goesBack(judged: readonly JudgedCall[], site: HoldSite, { used }: ExecutionPoint): boolean {
    const { readings, startReason } = this.#setting;
    const actions = judged.filter(({ call }) => isAction(call.effect));
    const isKnown = ({ match }: JudgedCall): boolean =>
      match.type !== "attempt" || match.replaces !== undefined || (match.record?.state ?? "failed") !== "failed";
    readings.noteActions(used, actions.length, actions.filter(isKnown).length);
    const unknown = judged.filter(
      (one) => changesOutside(one.call.effect) && isAttempt(one) && !(isAction(one.call.effect) && isKnown(one)),
    );
    if (unknown.length === 0 || startReason === "look") return false;
    const lookalikes = unknown.map(({ call }) =>
      isAction(call.effect) && !site.repeats.has(call.effect) ? findLookalikes(call, site) : [],
    );
    const likeliest = lookalikes.find(([first]) => first?.isAlike) ?? lookalikes.find(([first]) => first);
    return readings.stopsBefore(used, likeliest ?? []);
  }

  /** Stores what is about to be made, starts it, and answers the rest. */
  async #begin(
    { site, judged, accept }: Judgement,
    answers: Map<string, string>,
    moment: ExecutionPoint,
  ): Promise<BatchResult> {
    const { context, run, step, files, trail, readings, progress } = this.#setting;
    const { ledger } = context;
    const fresh = judged.filter(isAttempt);
    for (const { match, record } of judged)
      if (match.type === "recorded" && record.state === "done" && record.changes) await files.apply(record.changes);
    if (fresh.length > 0) await moment.serveWait();
    for (const named of new Set(fresh.map((one) => one.named))) await files.expose(named);
    if (this.#flights.hasEnded) return GOING_BACK;

    const acts = judged.some(({ call, match }) => isAction(call.effect) && (match.type === "attempt" || run.isReal));
    const where = this.#whereOf(moment, acts ? readings.store(moment.used) : undefined);
    for (const one of fresh) this.#excuse(one, site);
    accept();
    const attempts = new Map<JudgedCall, CallAttempt>();
    for (const one of fresh) {
      const attempt = new CallAttempt(ledger, progress, one.call, one.record, one.match.replaces);
      attempt.begin({
        ...declarationOf(one.call),
        ...originFor(one, where),
        after: one.after,
        run: site.run,
        job: run.settings.job,
      });
      attempts.set(one, attempt);
    }
    const action = judged.find(({ call, state }) => isAction(call.effect) && !state);
    if (action) noteFeeding(ledger, this.#replies.heardReads.splice(0), action.record);
    const writes = fresh.filter(({ call }) => changesOutside(call.effect));
    if (writes.some(({ call }) => isAction(call.effect))) {
      noteFallback(ledger, step.key, this.#replies.heardErrors.splice(0));
      ledger.setActing(true);
    }
    if (writes.length > 0 && !(await this.#commitIntent([...attempts.values()]))) return GOING_BACK;
    if (writes.length > 0) trail.freeze(step.key);

    const replies: CallReply[] = [];
    this.#hasMade ||= fresh.length > 0;
    for (const one of judged) {
      const attempt = attempts.get(one);
      if (attempt) this.#flights.launch(one as NewAttempt, attempt);
      replies.push(
        this.#replies.reply(one, { answers, origin: originFor(one, where), timersFired: moment.timersFired }),
      );
    }
    this.#replies.batches++;
    return { replies };
  }

  /** Returns whether the step is still there to make the calls. */
  async #commitIntent(attempts: readonly CallAttempt[]): Promise<boolean> {
    const { buffer } = this.#setting.context.ledger;
    try {
      await buffer.commit(durableBatch());
      if (!this.#flights.hasEnded) return true;
    } catch (error) {
      for (const attempt of attempts) attempt.revoke();
      throw error;
    }
    for (const attempt of attempts) attempt.revoke();
    await buffer.commit();
    return false;
  }

  /** A call that is made in spite of a doubt settles that doubt, as an approval would. */
  #excuse({ call, match, record }: NewAttempt, site: HoldSite): void {
    const cause = isAction(call.effect) && !record.approved ? findDoubt(call, match, site)?.cause : undefined;
    if (cause) excuseCauses(this.#setting.context.ledger, { ...record, cause: cause.id }, this.#isInProgram(site));
  }

  #isInProgram({ progress, isBelow }: HoldSite): (record: CallRecord) => boolean {
    return (record) => progress.isClaimed(record) || isBelow(record.stepKey, record.code);
  }

  #whereOf({ used }: ExecutionPoint, mark: CallRecord["readings"]): Partial<CallRecord> {
    const { step, readings, context } = this.#setting;
    if (used.usedSeed) context.ledger.keepSecret();
    const followsRandom = readings.describeRandom(used).hasRandom || undefined;
    return { stepKey: step.key, stepId: step.id, code: codeHashOf(step), readings: mark, followsRandom };
  }
}

/** Only an action needs to know which clock and random values went into it. */
function originFor({ call }: JudgedCall, origin: Partial<CallRecord>): Partial<CallRecord> {
  return isAction(call.effect) ? origin : { ...origin, readings: undefined, followsRandom: undefined };
}

function stopFor(held: readonly HeldCall[], isStored: boolean): BatchResult {
  const bases = held.map(({ judged: { at, record }, hold }) => {
    const basis: Basis = { type: "held", hold, call: summaryOf(record), ...(!isStored && { isTrial: true }) };
    return { at, basis };
  });
  const { hold } = held[0] as HeldCall;
  const others =
    held.length > 1 ? ` ${held.length - 1} more ${held.length > 2 ? "calls wait" : "call waits"} with it.` : "";
  return { stop: { status: "held", hold: { ...hold, message: hold.message + others } }, bases };
}

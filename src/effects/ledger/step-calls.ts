/** The tool calls and requests of one execution: each is answered from the ledger, held or made. */
import { setTimeout as sleep } from "node:timers/promises";
import type { FilePass, StepFiles } from "../files/pass.ts";
import type { LiveReadings, ReadingsTrail } from "../readings/trail.ts";
import { codeHashOf, type SeenFailure } from "../run.ts";
import type { Basis, CallBasis, Moment, StartedCall, StepEnd, Stop } from "../types.ts";
import { refusal } from "../wire.ts";
import { durableBatch } from "../write-buffer.ts";
import { type CallUse, noteFallback, recordAftermath } from "./aftermath.ts";
import { CallAttempt } from "./attempt.ts";
import { lists } from "./call-index.ts";
import { excuseCauses } from "./decisions.ts";
import { CallGate, type HeldCall } from "./gate.ts";
import { findDoubt, findLookalike, type HoldSite } from "./holds.ts";
import { type IssuedCall, isAttempt, type JudgedCall, type NewAttempt } from "./judge.ts";
import { describeDenial } from "./messages.ts";
import { adoptFormer } from "./migration.ts";
import { type CallRecord, changesOutside, isAction, summaryOf } from "./record.ts";
import { type Judgement, type StepSetting, StepSite } from "./step-site.ts";
import { isOutdated, noteUse } from "./use.ts";

export interface StepCallsSetting extends StepSetting {
  files: StepFiles;
  filePass: FilePass;
  trail: ReadingsTrail;
  readings: LiveReadings;
  failedStep: string | undefined;
}

/** A call's place on the tape. `basis` may change until the call is answered. */
export interface CallReply {
  at: number;
  basis: Basis;
  started: StartedCall;
}

export type BatchResult = { replies: CallReply[] } | { stop: Stop; bases: { at: number; basis: Basis }[] };

interface CallInFlight {
  attempt: CallAttempt;
  record: CallRecord;
  /** Resolves once the outcome is in the store, with a copy of the record as this attempt left it. */
  answer: Promise<{ answer: string; after: CallRecord }>;
}

const GOING_BACK: BatchResult = { stop: { status: "going-back" }, bases: [] };

export class StepCalls {
  readonly uses: CallUse[] = [];
  readonly #setting: StepCallsSetting;
  readonly #site: StepSite;
  readonly #gate: CallGate;
  readonly #inFlight = new Map<CallRecord, CallInFlight>();
  /** The last attempt at each call, under way or not. A call with the same key shares its answer. */
  readonly #flights = new Map<CallRecord, CallInFlight>();
  /** By identity: an action that the step has not heard back from, and how many timers had fired when it was issued. */
  readonly #unheard = new Map<string, { record: CallRecord; timersFired: number }>();
  readonly #seen: SeenFailure[] = [];
  readonly #heardErrors: CallUse[] = [];
  #batches = 0;
  #hasMade = false;
  #hasEnded = false;
  #isOver = false;

  constructor(setting: StepCallsSetting) {
    const { world, run, step, files, failedStep } = setting;
    this.#setting = setting;
    this.#site = new StepSite(setting);
    const { ledger, checkMs } = world;
    this.#gate = new CallGate({ ledger, run, step, files, failedStep, checkMs, hasEnded: () => this.#hasEnded });
  }

  isCatchingUp(): boolean {
    const { world, step, progress, run } = this.#setting;
    if (this.#hasMade || this.#site.repeats.size > 0) return false;
    const isAhead = (record: CallRecord): boolean =>
      record.state === "done" && record.run === run.settings.runId && !progress.isClaimed(record);
    return world.ledger.index.list(lists.ofStep(step.key)).findLast(isAhead) !== undefined;
  }

  async start(issued: readonly IssuedCall[], moment: Moment): Promise<BatchResult> {
    const { readings, run } = this.#setting;
    // An attempt that the step has aborted must be known as unknown before the next one is judged.
    for (const { attempt, answer } of this.#inFlight.values()) if (attempt.controller.signal.aborted) await answer;
    for (let isFirst = true; !this.#hasEnded; ) {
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

  /** A step that fails does not abort its writes, as that would leave their outcomes unknown. */
  async end(end: StepEnd): Promise<void> {
    const { world, run, step } = this.#setting;
    this.#hasEnded = true;
    const flights = [...this.#inFlight.values()];
    const writes = flights.filter(({ record }) => changesOutside(record.effect));
    for (const { record, attempt } of flights) if (!changesOutside(record.effect)) attempt.controller.abort();
    if (writes.length > 0 && (end.leftMs ?? 0) > 0) {
      const done = new AbortController();
      const signal = AbortSignal.any([done.signal, ...(end.signal ? [end.signal] : [])]);
      const patience = sleep(Math.min(end.leftMs ?? 0, 2 ** 31 - 1), undefined, { signal }).catch(() => {});
      await Promise.race([Promise.allSettled(writes.map(({ answer }) => answer)), patience]);
      done.abort();
    }
    this.#isOver = true;
    for (const { attempt } of this.#inFlight.values()) attempt.controller.abort();
    recordAftermath(world.ledger, step.key, this.uses, end, run.isReal);
    const isLonger = this.#seen.length > (run.failures.get(step.key)?.length ?? 0);
    if (isLonger) run.failures.set(step.key, this.#seen);
  }

  #judge(issued: readonly IssuedCall[], { used, timersFired }: Moment): Judgement {
    const { world, run, step, readings, progress: own } = this.#setting;
    const outrun = (identity: string): CallRecord | undefined => {
      const earlier = this.#unheard.get(identity);
      return earlier && earlier.timersFired < timersFired && own.isClaimed(earlier.record) ? earlier.record : undefined;
    };
    return this.#site.judge(issued, { outrun, ...readings.describeRandom(used) }, ({ call }, progress) => {
      adoptFormer(world.ledger, call, progress, step.key, run.changedResources.has(call.resource));
      // A tool that was declared a read, and is now known to act, has already acted.
      const { effect, identity, key, likeness } = call;
      for (const record of isAction(effect) ? this.#site.ownReadsOf(identity) : [])
        world.ledger.update(record, { effect, key, likeness, exact: undefined, after: undefined });
    });
  }

  /** The recorded answers, by hash. Undefined if one is lost, in which case its record has been amended. */
  async #readAnswers(judged: readonly JudgedCall[]): Promise<Map<string, string> | undefined> {
    const { world, run, step } = this.#setting;
    const answers = new Map<string, string>();
    for (const { match, record } of judged) {
      const isKnown = match.type === "recorded" && record.state === "done";
      const hash = match.type === "error" ? match.answer : isKnown ? (record.answer ?? "") : undefined;
      if (hash === undefined || answers.has(hash)) continue;
      const answer = await world.ledger.buffer.blob(hash);
      if (answer) answers.set(hash, answer.toString());
      else {
        run.failures.delete(step.key);
        const state = isKnown ? "unknown" : record.state;
        if (!changesOutside(record.effect)) world.ledger.remove(record);
        else world.ledger.update(record, { state, unknownSince: 0, answer: undefined, caught: undefined });
        return undefined;
      }
    }
    return answers;
  }

  /** Whether to try other clock and random values before anything is made or held. */
  #goesBack(judged: readonly JudgedCall[], site: HoldSite, { used }: Moment): boolean {
    const { readings, occasion } = this.#setting;
    const actions = judged.filter(({ call }) => isAction(call.effect));
    const isKnown = ({ match }: JudgedCall): boolean =>
      match.type !== "attempt" || match.replaces !== undefined || (match.record?.state ?? "failed") !== "failed";
    readings.noteActions(used, actions.length, actions.filter(isKnown).length);
    const unknown = judged.filter(
      (one) => changesOutside(one.call.effect) && isAttempt(one) && !(isAction(one.call.effect) && isKnown(one)),
    );
    if (unknown.length === 0 || occasion === "look") return false;
    const lookalikes = unknown.flatMap(({ call }) =>
      isAction(call.effect) && !site.repeats.has(call.effect) ? (findLookalike(call, site) ?? []) : [],
    );
    return readings.stopsBefore(used, lookalikes.find(({ isAlike }) => isAlike) ?? lookalikes[0]);
  }

  /** Stores what is about to be made, starts it, and answers the rest. */
  async #begin(
    { site, judged, accept }: Judgement,
    answers: Map<string, string>,
    moment: Moment,
  ): Promise<BatchResult> {
    const { world, run, step, files, trail, readings, progress } = this.#setting;
    const { ledger } = world;
    const fresh = judged.filter(isAttempt);
    for (const { match, record } of judged)
      if (match.type === "recorded" && record.state === "done" && record.changes) await files.apply(record.changes);
    if (fresh.length > 0) await moment.serveWait();
    for (const named of new Set(fresh.map((one) => one.named))) await files.expose(named);
    if (this.#hasEnded) return GOING_BACK;

    const acts = judged.some(({ call, match }) => isAction(call.effect) && (match.type === "attempt" || run.isReal));
    const where = this.#whereOf(moment, acts ? readings.store(moment.used) : undefined);
    for (const one of fresh) this.#excuse(one, site);
    accept();
    const attempts = new Map<JudgedCall, CallAttempt>();
    for (const one of fresh) {
      const attempt = new CallAttempt(ledger, progress, one.call, one.record, one.match.replaces);
      attempt.begin({
        ...factsOf(one),
        ...where,
        ...(!isAction(one.call.effect) && NO_ORIGIN),
        after: one.after,
        run: site.run,
        job: run.settings.job,
      });
      attempts.set(one, attempt);
    }
    const writes = fresh.filter(({ call }) => changesOutside(call.effect));
    if (writes.some(({ call }) => isAction(call.effect))) {
      noteFallback(ledger, step.key, this.#heardErrors.splice(0));
      ledger.setActing(true);
    }
    if (writes.length > 0 && !(await this.#commitIntent([...attempts.values()]))) return GOING_BACK;
    if (writes.length > 0) trail.freeze(step.key);

    const replies: CallReply[] = [];
    this.#hasMade ||= fresh.length > 0;
    for (const one of judged) {
      const attempt = attempts.get(one);
      if (attempt) this.#launch(one as NewAttempt, attempt);
      replies.push(this.#reply(one, answers, where, moment));
    }
    this.#batches++;
    return { replies };
  }

  /** Returns whether the step is still there to make the calls. */
  async #commitIntent(attempts: readonly CallAttempt[]): Promise<boolean> {
    const { buffer } = this.#setting.world.ledger;
    try {
      await buffer.commit(durableBatch());
      if (!this.#hasEnded) return true;
    } catch (error) {
      for (const attempt of attempts) attempt.revoke();
      throw error;
    }
    for (const attempt of attempts) attempt.revoke();
    await buffer.commit();
    return false;
  }

  #launch({ record, named, match: { replaces } }: NewAttempt, attempt: CallAttempt): void {
    const { world, run, step, files, filePass, progress } = this.#setting;
    const writes = changesOutside(record.effect);
    if (attempt.followsUnknown && !attempt.isRetry)
      run.warnings.add(`The outcome of ${record.description} in ${step.id} was unknown, and it was made again.`);
    run.attempted.add(record);
    if (writes) run.changedResources.add(record.resource);
    const settle = async (): CallInFlight["answer"] => {
      const outcome = await attempt.perform();
      const changes = named && !this.#isOver ? await files.capture(named) : undefined;
      attempt.finish(outcome, changes, this.#isOver || (this.#hasEnded && !writes));
      if (!writes && replaces && record.state === "done") {
        if (record.effect === "read" && replaces.content !== undefined && replaces.content !== record.content) {
          run.news.add(record);
          filePass.noteNewInput();
        }
        const isOthers = progress.claims.get(replaces) !== step.key;
        if (!isOthers && (run.isReal || replaces.after === record.after)) world.ledger.remove(replaces);
      }
      const after = { ...record };
      await world.ledger.buffer.commit(writes ? durableBatch() : undefined);
      return { answer: outcome.answer, after };
    };
    const answer = settle().finally(() => {
      if (this.#inFlight.get(record)?.attempt === attempt) this.#inFlight.delete(record);
    });
    // After the step has ended, nobody waits for it.
    answer.catch(() => {});
    for (const flights of [this.#inFlight, this.#flights]) flights.set(record, { attempt, record, answer });
  }

  #reply(
    one: JudgedCall,
    answers: Map<string, string>,
    where: Partial<CallRecord>,
    { timersFired }: Moment,
  ): CallReply {
    const { world, run, step, filePass, isBelowFailure } = this.#setting;
    const { ledger } = world;
    const { at, call, match, record, named, round, state } = one;
    const basis: CallBasis = {
      type: "call",
      id: record.id,
      round,
      state,
      named,
      ...(run.attempted.has(record) && { made: true }),
    };
    const use: CallUse = { record, issuedAt: this.#batches, isRepeatedError: match.type === "error" };
    const noteError = (answer: string): void => {
      use.error = answer;
      this.#seen.push({ record, answer, round: basis.round, state: basis.state });
    };
    let latency: number | undefined;
    const delivered = (assigned: number, isHeard: boolean): void => {
      // A step that gave up waiting is answered at once when it next runs.
      latency = isHeard ? assigned : 0;
      const isTimed = match.type === "attempt" || (!isHeard && run.isReal);
      if (isTimed && record.state === "done" && ledger.index.records.has(record.id)) ledger.update(record, { latency });
      if (!isHeard) return;
      use.heardAt = this.#batches;
      if (use.error) this.#heardErrors.push(use);
      if (this.#unheard.get(call.identity)?.record === record) this.#unheard.delete(call.identity);
    };
    if (match.type === "denied")
      return { at, basis, started: { answer: refusal("denied", describeDenial(record)), latency: 0 } };
    this.uses.push(use);
    if (match.type === "error") {
      noteError(match.answer);
      return { at, basis, started: { answer: answers.get(match.answer) as string, latency: 0, delivered } };
    }
    if (isAction(call.effect)) this.#unheard.set(call.identity, { record, timersFired });
    const flight = this.#flights.get(record);
    if (flight && (match.type === "attempt" || !answers.has(record.answer ?? ""))) {
      if (match.type !== "attempt") basis.made = undefined;
      basis.state = changesOutside(record.effect) ? "unknown" : "failed";
      const pending = flight.answer.then(({ answer, after }) => {
        if (this.#isOver) return answer;
        const state = after.state === "done" ? undefined : after.state === "unknown" ? "unknown" : "failed";
        Object.assign(basis, { state, round: after.round, changes: after.changes });
        if (state && after.answer) noteError(after.answer);
        return answer;
      });
      pending.catch(() => {});
      return { at, basis, started: { pending, delivered, cancel: () => flight.attempt.controller.abort() } };
    }
    if (!one.isFirstClaim) basis.made = undefined;
    basis.changes = record.changes;
    basis.outdated = (one.isFirstClaim && !isBelowFailure && isOutdated(record, one.after, run)) || undefined;
    if (run.news.has(record)) filePass.noteNewInput();
    if (one.isFirstClaim && run.isReal) {
      const origin = isAction(call.effect) ? where : { ...where, ...NO_ORIGIN };
      const version = record.pinned ? (record.version ?? call.version) : call.version;
      noteUse(ledger, record, step, one.after, { ...factsOf(one), ...origin, version });
    } else if (record.effect !== call.effect || record.key !== call.key) ledger.update(record, factsOf(one));
    const answer = answers.get(record.answer as string) as string;
    return { at, basis, started: { answer, latency: record.latency ?? 0, delivered } };
  }

  /** A call that is made in spite of a doubt settles that doubt, as an approval would. */
  #excuse({ call, match, record }: NewAttempt, site: HoldSite): void {
    const cause = isAction(call.effect) && !record.approved ? findDoubt(call, match, site)?.cause : undefined;
    if (cause) excuseCauses(this.#setting.world.ledger, { ...record, cause: cause.id }, this.#isInProgram(site));
  }

  #isInProgram({ progress, isBelow }: HoldSite): (record: CallRecord) => boolean {
    return (record) => progress.isClaimed(record) || isBelow(record.stepKey, record.code);
  }

  #whereOf({ used }: Moment, mark: CallRecord["readings"]): Partial<CallRecord> {
    const { step, readings, world } = this.#setting;
    if (used.usedSeed) world.ledger.keepSecret();
    const followsRandom = readings.describeRandom(used).hasRandom || undefined;
    return { stepKey: step.key, stepId: step.id, code: codeHashOf(step), readings: mark, followsRandom };
  }
}

/** Only an action needs to know which clock and random values went into it. */
const NO_ORIGIN = { readings: undefined, followsRandom: undefined };

/** How the call's tool or host is declared now. */
function factsOf({ call: { effect, resource, key, likeness, version } }: JudgedCall): Partial<CallRecord> {
  return { effect, resource, key, likeness, version };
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

/**
 * The outside world for a step that runs ahead of its turn. All that the step asks and hears goes into a log. At its turn
 * the log is played to the real effects, which record it as if the step were asking only then.
 *
 * Invariant: an execution is handed over only if the real effects give every answer that it has had.
 * Guarded by test/engine/ahead/calls.test.ts.
 */
import { type Call, NO_READINGS, type Readings } from "../../core/calls.ts";
import { hashOf } from "../../core/hash.ts";
import type { Step } from "../../core/step.ts";
import { prepare } from "../context.ts";
import { findPaths, looksLikePath, stringsIn } from "../files/named.ts";
import { lists } from "../ledger/call-index.ts";
import { type IssuedCall, isAttempt, type JudgedCall } from "../ledger/judge.ts";
import type { LedgerProgress } from "../ledger/progress.ts";
import { type Judgement, StepSite } from "../ledger/step-site.ts";
import type { OutsideCall } from "../outside-call.ts";
import type { EffectsPass } from "../pass.ts";
import { offerOf } from "../readings/streams.ts";
import { codeHashOf } from "../run.ts";
import type {
  EarlyPermit,
  EarlyStepEffects,
  ExecutionPoint,
  LiveEffects,
  StartedCall,
  StepStop,
  Tape,
} from "../types.ts";
import type { EarlyCall } from "./calls.ts";
import { answerLook, isLook } from "./looks.ts";

/** A tool call or request of the step. `live` is the same call as the real effects have it. */
interface LoggedCall {
  readonly judged: JudgedCall;
  /** Absent where the ledger had the answer. */
  readonly early?: EarlyCall;
  answer?: string;
  live?: StartedCall;
}

type EarlyEvent =
  | { type: "look"; call: Call; answer: string }
  | { type: "start"; calls: readonly Call[]; moment: ExecutionPoint; logged: LoggedCall[] }
  | { type: "delivered"; logged: LoggedCall; latency: number; isHeard: boolean }
  | { type: "cancel"; logged: LoggedCall };

export class EarlyEffects implements EarlyStepEffects {
  readonly readings: Required<Readings>;
  readonly #pass: EffectsPass;
  readonly #step: Step;
  readonly #previous: Tape | undefined;
  readonly #progress: LedgerProgress;
  readonly #site: StepSite;
  readonly #log: EarlyEvent[] = [];
  readonly #used = new Set<EarlyCall>();
  readonly #unheard = new Set<LoggedCall>();
  #permit: EarlyPermit = { pure: false, read: false };
  #changed = Promise.withResolvers<void>();
  #callCount = 0;
  #hasReadFiles = false;
  #isDiscarded = false;
  #live: LiveEffects | undefined;
  /** The step goes on while it is handed over, so the two take turns. */
  #last: Promise<unknown> = Promise.resolve();

  constructor(pass: EffectsPass, step: Step, previous: Tape | undefined) {
    [this.#pass, this.#step, this.#previous] = [pass, step, previous];
    const seed = pass.seedOf(step, previous);
    this.readings = pass.early.readings.get(step.key) ?? offerOf(NO_READINGS, () => seed);
    pass.early.readings.set(step.key, this.readings);
    this.#progress = pass.progress.fork();
    this.#site = this.#siteAt(this.#progress);
  }

  permit(permit: EarlyPermit): void {
    const isWider = (permit.pure && !this.#permit.pure) || (permit.read && !this.#permit.read);
    this.#permit = permit;
    if (isWider) this.#wake();
  }

  findSoleWait(): Promise<unknown> | undefined {
    const [{ early } = {}] = this.#unheard;
    return this.#unheard.size === 1 && early?.hasEnded === false ? early.outcome : undefined;
  }

  answersEarly(call: Call): boolean {
    return isLook(call);
  }

  isCatchingUp(): boolean {
    return this.#live?.isCatchingUp?.() === true;
  }

  async answer(call: Call): Promise<string | StepStop> {
    const early = await this.#inTurn(async () => {
      if (this.#live) return undefined;
      const answer = await answerLook(this.#pass, call);
      this.#hasReadFiles ||= call.kind === "fs";
      this.#log.push({ type: "look", call, answer: hashOf(answer) });
      return answer;
    });
    return early ?? (this.#live as LiveEffects).answer(call);
  }

  async start(calls: readonly Call[], moment: ExecutionPoint): Promise<StartedCall[] | StepStop> {
    while (!this.#live) {
      const changed = this.#changed.promise;
      const started = await this.#inTurn(async () => (this.#live ? undefined : this.#startEarly(calls, moment)));
      if (started) return started;
      await changed;
    }
    return this.#live.start(calls, moment);
  }

  handOver(live: LiveEffects): Promise<boolean> {
    return this.#inTurn(async () => {
      if (!this.#hasSameReadings(live) || !this.#matchesAlike()) return false;
      const started: LoggedCall[] = [];
      let checked = 0;
      // The step may add to the log meanwhile, so nothing is awaited between its last entry and the change of hands.
      for (let at = 0; at < this.#log.length || checked < started.length; ) {
        const entry = this.#log[at];
        if (entry) at++;
        if (entry?.type === "start") started.push(...entry.logged);
        if (!(await (entry ? play(entry, live) : agrees(started[checked++] as LoggedCall)))) return false;
      }
      this.#live = live;
      this.#wake();
      return true;
    });
  }

  discard(): void {
    this.#isDiscarded = true;
    this.#pass.early.giveBack(this.#step.key);
  }

  /** Undefined if any of the calls must wait. */
  async #startEarly(calls: readonly Call[], moment: ExecutionPoint): Promise<StartedCall[] | undefined> {
    const { context, run, early: earlyCalls } = this.#pass;
    if (this.#callCount + calls.length > context.callLimit) return undefined;
    const issued: IssuedCall[] = [];
    for (const [at, given] of calls.entries()) {
      const call = given.kind === "tool" || given.kind === "fetch" ? await prepare(context, given) : undefined;
      if (!call || "refusal" in call || !this.#isPermitted(call) || (await this.#namesFiles(call))) return undefined;
      issued.push({ call, at });
    }
    const { judged, accept } = judge(this.#site, issued);
    // Steps share the record of a failed read. If one above asks again, this step's stored result may hold after all.
    const mayBeMended = ({ call, match: { record } }: JudgedCall): boolean =>
      record?.state === "failed" && (run.settings.refresh === true || record.version !== call.version);
    if (judged.some(mayBeMended)) return undefined;
    const answers = new Map<JudgedCall, string>();
    for (const one of judged.filter((one) => !isAttempt(one))) {
      const answer = await this.#findRecorded(one);
      if (answer === undefined) return undefined;
      answers.set(one, answer);
    }
    if (this.#isDiscarded || !issued.every(({ call }) => this.#isPermitted(call))) return undefined;

    accept();
    this.#callCount += calls.length;
    const step = this.#step;
    const owner = { stepKey: step.key, stepId: step.id, code: codeHashOf(step), job: run.settings.job };
    const logged = judged.map((one): LoggedCall => {
      if (!isAttempt(one)) return { judged: one, answer: answers.get(one) };
      const made = earlyCalls.find(one.call, step.key, this.#progress).find((early) => !this.#used.has(early));
      const early = made ?? earlyCalls.make(one, this.#progress, owner);
      this.#used.add(early);
      return { judged: one, early };
    });
    this.#log.push({ type: "start", calls, moment, logged });
    return logged.map((one) => this.#follow(one));
  }

  #isPermitted(call: OutsideCall): boolean {
    const { pure, read } = this.#permit;
    // What a step has read from a file may be in its arguments, and a tool above may change that file.
    const isKind = call.effect === "read" ? read : call.effect === "pure" && (this.#hasReadFiles ? read : pure);
    const isInOldStore = this.#pass.context.ledger.index.list(lists.former(call.formerIdentity())).length > 0;
    return isKind && !call.needsApproval && !isInOldStore;
  }

  /** What a tool does to the files that it is given is recorded, which only the walk can do. */
  async #namesFiles({ tool, args }: OutsideCall): Promise<boolean> {
    if (tool === undefined) return false;
    const view = await this.#pass.files.glance();
    const strings = stringsIn(args);
    if (findPaths(view, strings.filter(looksLikePath)).length > 0) return true;
    return findPaths(view, strings).some((path) => view.at(path).type !== "absent" || view.historyOf(path));
  }

  /** Undefined where a step in between may claim the record first, or it holds more than an answer. */
  async #findRecorded({ match, record }: JudgedCall): Promise<string | undefined> {
    const { context, run } = this.#pass;
    const isFree = record.stepKey === this.#step.key || run.positionOf(record.stepKey) === undefined;
    if (match.type !== "recorded" || record.state !== "done" || record.changes || !isFree) return undefined;
    return (await context.ledger.buffer.blob(record.answer ?? ""))?.toString();
  }

  #follow(logged: LoggedCall): StartedCall {
    const { early, judged } = logged;
    this.#unheard.add(logged);
    const delivered = (latency: number, isHeard: boolean): void => {
      this.#unheard.delete(logged);
      if (this.#live) logged.live?.delivered?.(latency, isHeard);
      else this.#log.push({ type: "delivered", logged, latency, isHeard });
    };
    if (!early) return { answer: logged.answer as string, latency: judged.record.latency ?? 0, delivered };
    const pending = early.outcome.then(({ answer }) =>
      this.#inTurn(async () => {
        // Once the call is the ledger's, the step may hear only what is on record.
        if (this.#live && logged.live) return answerOf(logged.live);
        logged.answer = answer;
        return answer;
      }),
    );
    const cancel = (): void => {
      early.controller.abort();
      if (this.#live) logged.live?.cancel?.();
      else this.#log.push({ type: "cancel", logged });
    };
    return { pending, delivered, cancel };
  }

  #hasSameReadings({ readings: { seed, clock, stopwatch, draws } }: LiveEffects): boolean {
    const own = this.readings;
    return seed === own.seed && clock.length + stopwatch.length === 0 && draws[0]?.[0] === own.draws[0]?.[0];
  }

  /** Whether the ledger now takes each call as it did then. If not, playing the log would make new calls. */
  #matchesAlike(): boolean {
    const { progress, early: earlyCalls } = this.#pass;
    const site = this.#siteAt(progress.fork());
    return this.#log.every((entry) => {
      if (entry.type !== "start") return true;
      const { judged, accept } = judge(
        site,
        entry.logged.map((one) => one.judged),
      );
      accept();
      return entry.logged.every(({ judged: then, early }, at) => {
        const { match, record } = judged[at] as JudgedCall;
        if (match.type !== then.match.type) return false;
        return early ? earlyCalls.isCurrent(early, progress) : record === then.record;
      });
    });
  }

  #siteAt(progress: LedgerProgress): StepSite {
    const { context, run } = this.#pass;
    const [step, previous] = [this.#step, this.#previous];
    return new StepSite({ context, run, step, previous, progress, startReason: "anew", isBelowFailure: false });
  }

  #wake(): void {
    this.#changed.resolve();
    this.#changed = Promise.withResolvers();
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }
}

const judge = (site: StepSite, issued: readonly IssuedCall[]): Judgement =>
  site.judge(issued, { outrun: () => undefined }, () => {});

const answerOf = (started: StartedCall): string | Promise<string> =>
  "answer" in started ? started.answer : started.pending;

/** A call that has no answer yet agrees. */
async function agrees({ answer, live }: LoggedCall): Promise<boolean> {
  return answer === undefined || (live !== undefined && (await answerOf(live)) === answer);
}

/** Returns whether the real effects answer as the log says. */
async function play(entry: EarlyEvent, live: LiveEffects): Promise<boolean> {
  switch (entry.type) {
    case "look": {
      const answer = await live.answer(entry.call);
      return typeof answer === "string" && hashOf(answer) === entry.answer;
    }
    case "start": {
      const started = await live.start(entry.calls, entry.moment);
      if (!Array.isArray(started)) return false;
      for (const [at, logged] of entry.logged.entries()) logged.live = started[at];
      return entry.logged.every(({ early, live }) => live && "pending" in live === (early !== undefined));
    }
    case "delivered":
      if (entry.isHeard && !(await agrees(entry.logged))) return false;
      entry.logged.live?.delivered?.(entry.latency, entry.isHeard);
      return true;
    case "cancel":
      entry.logged.live?.cancel?.();
      return true;
  }
}

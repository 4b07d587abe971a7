import { AsyncResource } from "node:async_hooks";
import type { Call, Clocks, RandomUse, Readings } from "../core/calls.ts";
import { hashOf } from "../core/hash.ts";
import type { Step } from "../core/step.ts";
import type { Batch } from "../store/store.ts";
import { prepare, toolNamesAnswer } from "./context.ts";
import { identityOfNamed, type NamedFiles, type StepFiles } from "./files/pass.ts";
import { dropReportedRefusals } from "./files/refusals.ts";
import { allowForFolder } from "./folder-in-calls.ts";
import { ForkCalls } from "./fork-calls.ts";
import type { IssuedCall } from "./ledger/judge.ts";
import { describeFailureHold } from "./ledger/messages.ts";
import { formerReadings } from "./ledger/migration.ts";
import type { LedgerProgress } from "./ledger/progress.ts";
import { type BatchResult, StepCalls } from "./ledger/step-calls.ts";
import { passFileCall } from "./objections.ts";
import type { OutsideCall } from "./outside-call.ts";
import type { EffectsPass } from "./pass.ts";
import { hasReadings, readingsOf } from "./readings/streams.ts";
import { LiveReadings } from "./readings/trail.ts";
import type {
  AncestorFinder,
  Basis,
  ExecutionPoint,
  LiveEffects,
  StartedCall,
  StartReason,
  StepEnd,
  StepStop,
  Tape,
  TapeCall,
} from "./types.ts";
import { errorAnswer, refusal } from "./wire.ts";

/** A call on the tape while its answer is still to come. */
type OpenTapeCall = Pick<TapeCall, "kind" | "asked"> & { latency: number; answer?: string; basis?: Basis };

const CUT_SHORT = {
  basis: { type: "never", why: "it ended before a call was answered" },
  answer: errorAnswer({ name: "AbortError", message: "The step ended before this call was answered" }),
} as const;
const NO_SUCH_KIND = {
  basis: { type: "always" },
  answer: errorAnswer({ name: "TypeError", message: "The host has no such kind of call" }),
} as const;

/** One execution of a step, recorded on a tape as it happens. */
export class StepRecorder implements LiveEffects {
  readonly #pass: EffectsPass;
  readonly #step: Step;
  readonly #isReplay: boolean;
  readonly #progress: LedgerProgress;
  readonly #files: StepFiles;
  readonly #readings: LiveReadings;
  readonly #calls: StepCalls;
  readonly #inFork: ForkCalls | undefined;
  readonly #tape: OpenTapeCall[] = [];
  /** Calls arrive in the context of whatever started the sandbox, which would make them children of another span. */
  readonly #stepContext = new AsyncResource("esg.step");
  #callCount = 0;
  #isRemembered = false;
  #hasEnded = false;
  #saved: (() => void) | undefined;

  constructor(pass: EffectsPass, step: Step, startReason: StartReason, previous: Tape | undefined) {
    const { context, run, trail, files: filePass, failedStep } = pass;
    const { ledger } = context;
    this.#pass = pass;
    this.#step = step;
    const progress = pass.progress.fork();
    const files = filePass.start(step, startReason === "replay");
    const isSameTake = previous?.take === ledger.takeOf(step.key) && previous?.run === run.settings.runId;
    const kept = startReason === "upgrade" && previous && isSameTake ? keptReadings(previous) : undefined;
    const seedOf = (): string => pass.seedOf(step, previous);
    const readings = new LiveReadings(trail, step.key, seedOf, kept ?? pass.early.readings.get(step.key));
    const isBelowFailure = pass.isBelowFailure(step);
    const setting = { context, run, step, startReason, previous, progress, isBelowFailure, failedStep };
    this.#calls = new StepCalls({ ...setting, files, filePass, trail, readings });
    [this.#progress, this.#files, this.#readings] = [progress, files, readings];
    this.#isReplay = startReason === "replay";
    // A look changes nothing outside, and cannot begin again.
    const turn = startReason === "look" ? { goAlone: async () => false } : context.forkTurn;
    this.#inFork = context.forkTurn && turn && new ForkCalls(context, turn, progress);
  }

  get readings(): Required<Readings> {
    return this.#readings.offered;
  }

  isCatchingUp(): boolean {
    return this.#calls.isCatchingUp();
  }

  async answer(call: Call): Promise<string | StepStop> {
    if (this.#hasEnded) return CUT_SHORT.answer;
    const taped = this.#open(call);
    const reply = await this.#answerNow(call);
    if ("held" in reply) {
      const hold = { code: "after-failure", message: describeFailureHold(reply.held, this.#pass.failedStep) } as const;
      taped.basis = { type: "held", hold };
      return { status: "held", hold };
    }
    if (reply.basis.type === "file") passFileCall({ progress: this.#progress }, reply.basis);
    return this.#close(taped, reply).answer;
  }

  async start(calls: readonly Call[], moment: ExecutionPoint): Promise<StartedCall[] | StepStop> {
    const refused = new Map<number, { basis: Basis; answer: string }>();
    const issued: IssuedCall[] = [];
    for (const [at, call] of calls.entries()) {
      const prepared = await this.#prepare(call);
      if ("basis" in prepared) refused.set(at, prepared);
      else issued.push({ ...prepared, at });
    }
    const proceed = (): Promise<BatchResult> =>
      this.#stepContext.runInAsyncScope(() => this.#calls.start(issued, moment));
    const result = await (this.#inFork ? this.#inFork.start(issued, proceed) : proceed());
    if ("stop" in result) {
      for (const { at, basis } of result.bases) this.#open(calls[at] as Call).basis = basis;
      return result.stop;
    }
    const replies = new Map(result.replies.map((reply) => [reply.at, reply]));
    return calls.map((call, at) => {
      const taped = this.#open(call);
      const reply = replies.get(at);
      if (!reply) return this.#close(taped, refused.get(at) ?? CUT_SHORT);
      const { basis, started } = reply;
      taped.basis = basis;
      if ("answer" in started) {
        taped.latency = started.latency;
        return { ...this.#close(taped, { basis, answer: started.answer }), ...started };
      }
      const pending = started.pending.then((answer) =>
        this.#hasEnded ? answer : this.#close(taped, { basis, answer }).answer,
      );
      pending.catch(() => {});
      const delivered = (latency: number, isHeard: boolean): void => {
        taped.latency = latency;
        started.delivered?.(latency, isHeard);
      };
      return { ...started, pending, delivered };
    });
  }

  goesBack(used: Clocks & RandomUse, findAncestors: AncestorFinder): Promise<boolean> {
    this.#readings.remember(used);
    this.#isRemembered = true;
    return this.#readings.goesBack(used, findAncestors);
  }

  async end(end: StepEnd, batch: Batch): Promise<Tape | undefined> {
    const pass = this.#pass;
    const { ledger } = pass.context;
    const { outcome, used } = end;
    if (!this.#hasEnded) await this.#calls.end(end);
    this.#hasEnded = true;
    this.#inFork?.end();
    if (!this.#isRemembered) this.#readings.remember(used);
    if (used.usedSeed) ledger.keepSecret();
    const status = outcome === "ok" ? "ok" : "failed";
    await this.#files.end(outcome === "abandoned" ? outcome : status);
    dropReportedRefusals(this.#tape, end.error);
    const tape = this.#finishTape(used);
    if (outcome !== "abandoned") {
      this.#progress.merge();
      pass.run.executed.add(this.#step.key);
      // The user asked for its new values, so no later call may take them back.
      if (this.#isReplay) pass.run.search.frozen.add(this.#step.key);
      pass.pass(this.#step, tape, status, true);
    }
    // The ledger outlives a trial and an abandoned execution, whose batch may never be committed.
    if (pass.run.settings.trial || outcome === "abandoned") await ledger.buffer.commit();
    else this.#saved = ledger.buffer.addTo(batch);
    return tape;
  }

  async committed(): Promise<void> {
    this.#saved?.();
    await this.#files.committed();
  }

  #open({ kind, payload }: Call): OpenTapeCall {
    const taped = { kind, asked: hashOf(payload), latency: 0 };
    this.#tape.push(taped);
    return taped;
  }

  #close(taped: OpenTapeCall, { basis, answer }: { basis: Basis; answer: string }): { answer: string; latency: 0 } {
    Object.assign(taped, { basis, answer: this.#pass.context.ledger.buffer.keep(answer) });
    return { answer, latency: 0 };
  }

  async #prepare(call: Call): Promise<{ call: OutsideCall; named?: NamedFiles } | { basis: Basis; answer: string }> {
    const { context } = this.#pass;
    const { callLimit: limit } = context;
    if (call.kind !== "tool" && call.kind !== "fetch") return NO_SUCH_KIND;
    if (++this.#callCount > limit) {
      const message = `A step may make ${limit} tool calls and requests. Split the step, or raise limits.toolCalls.`;
      return { basis: { type: "limit", limit }, answer: refusal("call-limit", message) };
    }
    const prepared = await prepare(context, call);
    if ("refusal" in prepared) {
      const { again, refusal: answer } = prepared;
      return {
        basis: again ? { type: "refused", payload: context.ledger.buffer.keep(again) } : { type: "always" },
        answer,
      };
    }
    const located = await allowForFolder(context, call, prepared);
    const named = prepared.tool === undefined ? undefined : await this.#files.findNamed(prepared.args, prepared.tool);
    const whole = withFiles(located, named && JSON.stringify(identityOfNamed(named)));
    return { call: this.#pass.early.substitute(whole, this.#step.key, this.#progress), named };
  }

  async #answerNow(call: Call): Promise<{ basis: Basis; answer: string } | { held: string }> {
    const { context } = this.#pass;
    switch (call.kind) {
      case "fs":
        return this.#files.answer(call.payload, this.#pass.isBelowFailure(this.#step));
      case "module-resolve":
      case "module-load": {
        const written = await this.#files.answerImport(call);
        if (written !== undefined)
          return { basis: { type: "module", payload: call.payload, fingerprint: hashOf(written) }, answer: written };
        // Asked in this order and together, the fingerprint is that of this very answer, however the file changes.
        const [answer, fingerprint] = await Promise.all([
          context.modules.answer(call),
          context.modules.fingerprint(call),
        ]);
        return { basis: { type: "module", payload: call.payload, fingerprint }, answer };
      }
      case "fact":
        return { basis: { type: "fact", name: call.payload }, answer: context.facts.answer(call.payload) };
      case "exit": {
        const [, code, ends] = /^\{"code":(\d{1,3}),"ends":(true|false)\}$/.exec(call.payload) ?? [];
        return code ? { basis: { type: "exit", code: Number(code), ends: ends === "true" }, answer: "" } : NO_SUCH_KIND;
      }
      case "tool-names":
        return { basis: { type: "tool-names" }, answer: toolNamesAnswer(context) };
      default:
        return NO_SUCH_KIND;
    }
  }

  #finishTape(used: Clocks & RandomUse): Tape | undefined {
    const { context, run } = this.#pass;
    const taken = this.#readings.taken(used);
    if (!hasReadings(taken) && this.#tape.length === 0) return undefined;
    const calls = this.#tape.map(
      ({ answer, basis, ...call }): TapeCall => ({
        ...call,
        answer: answer ?? context.ledger.buffer.keep(CUT_SHORT.answer),
        basis: basis ? { ...basis } : CUT_SHORT.basis,
      }),
    );
    if (!hasReadings(taken) && this.#callCount === 0) return { calls };
    const { seed, clock, stopwatch, draws } = taken;
    return {
      step: this.#step.key,
      take: context.ledger.takeOf(this.#step.key),
      run: run.settings.runId,
      seed,
      ...(clock.length > 0 && { clock }),
      ...(stopwatch.length > 0 && { stopwatch }),
      // Its presence also tells this tape from one of format 1.
      draws,
      calls,
    };
  }
}

function keptReadings(tape: Tape): Readings {
  return tape.draws === undefined && tape.seed ? formerReadings(tape.seed, tape.clock ?? []) : readingsOf(tape);
}

/** The files that a tool's arguments name are part of the call, by content. */
function withFiles(call: OutsideCall, files: string | undefined): OutsideCall {
  if (files === undefined) return call;
  const { identity, exact, likeness } = call;
  const mix = (hash: string): string => hashOf(hash + files);
  return {
    ...call,
    identity: mix(identity),
    exact: exact && mix(exact),
    likeness: likeness && { ...likeness, shape: mix(likeness.shape), looseShape: mix(likeness.looseShape) },
  };
}

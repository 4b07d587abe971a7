import { randomUUID } from "node:crypto";
import type { Step } from "../core/step.ts";
import { type CallRecord, changesOutside, isAction } from "./call-record.ts";
import type { EffectsContext } from "./context.ts";
import { EarlyCalls } from "./early/calls.ts";
import { StepRecorder } from "./execution.ts";
import { FilePass } from "./files/pass.ts";
import { describeCaughtRefusals } from "./files/refusals.ts";
import { dropUnreachedHolds, findLedgerWarnings, markOvertaken } from "./ledger/closing.ts";
import { LedgerProgress } from "./ledger/progress.ts";
import { passTapedCall, type TapeSite } from "./ledger/taped-calls.ts";
import { isOutdated, noteUse } from "./ledger/use.ts";
import { findObjection, passFileCall } from "./objections.ts";
import { ProcessWarnings } from "./process-warnings.ts";
import { readingsOf } from "./readings/streams.ts";
import { ReadingsTrail } from "./readings/trail.ts";
import type { RunState } from "./run.ts";
import type { AncestorFinder, LiveEffects, Outlook, Pass, StartReason, Tape, TapeObjection } from "./types.ts";

const MAX_WARNINGS = 20;

/** A pass: the calls, readings and files of the steps that it has come past. */
export class EffectsPass implements Pass {
  readonly context: EffectsContext;
  readonly run: RunState;
  readonly progress: LedgerProgress;
  readonly trail: ReadingsTrail;
  readonly files: FilePass;
  /** Shared by the passes of one run. */
  readonly early: EarlyCalls;
  /** The id of the first step that failed or is held, where Node would have stopped. */
  failedStep: string | undefined;
  readonly #onStart: (pass: EffectsPass) => void;
  readonly #unfinished = new Map<string, "held" | "failed">();
  readonly #acted: Step[] = [];
  /** By step key: the reads that no action is known to depend on. */
  readonly #looseReads = new Map<string, CallRecord[]>();
  readonly #refusals = new Set<string>();
  readonly #processWarnings: ProcessWarnings;
  #hasNewReads = false;
  #lastRan: Tape | undefined;
  /** The reused actions that a clean run would have made after a new call, or with other files. */
  readonly #outdated: CallRecord[] = [];

  constructor(context: EffectsContext, run: RunState, onStart: (pass: EffectsPass) => void, previous?: EffectsPass) {
    const { trial, runId, program: steps } = run.settings;
    this.context = context;
    this.run = run;
    this.progress = new LedgerProgress(context.ledger.index);
    this.trail = new ReadingsTrail(context.ledger.history, run.search);
    this.files = new FilePass(context.files, { trial: !!trial, runId, steps }, previous?.files);
    this.early = previous?.early ?? new EarlyCalls(context.ledger);
    this.#processWarnings = new ProcessWarnings(context);
    this.#onStart = onStart;
    onStart(this);
  }

  isBelowFailure(step: Step): boolean {
    return this.failedStep !== undefined || this.run.settings.mayAct?.(step) === false;
  }

  async findObjection(step: Step, tape: Tape, isOld = false): Promise<TapeObjection | undefined> {
    if (tape.step !== undefined) await this.context.ledger.load();
    const files = usesFiles(tape) ? await this.files.check(step, tape) : undefined;
    const objection = await findObjection(tape, {
      ...this.#siteOf(step),
      progress: this.progress.fork(),
      files,
      filePass: this.files,
      isOld,
    });
    if (!objection) files?.accept();
    return objection;
  }

  async reuse(step: Step, tape: Tape, outcome: "ok" | "failed"): Promise<void> {
    const { context, run, progress } = this;
    if (tape.step !== undefined) await context.ledger.load();
    const site = this.#siteOf(step);
    for (const { basis } of tape.calls) {
      if (basis.type === "file") passFileCall(site, basis);
      const record = basis.type === "call" ? progress.index.records.get(basis.id) : undefined;
      const held = basis.type === "held" && progress.index.records.get(basis.call?.id ?? "");
      if (held) run.reached.add(held);
      if (!record || basis.type !== "call") continue;
      if (run.news.has(record)) this.files.noteNewInput();
      const after = progress.contextOf(record);
      if (!passTapedCall(site, basis) || run.settings.trial || !changesOutside(record.effect)) continue;
      if (!site.isBelowFailure && isOutdated(record, after, run, progress)) this.#outdated.push(record);
      noteUse(context.ledger, record, step, site.isBelowFailure ? record.after : after);
    }
    if (usesFiles(tape)) await this.files.reuse(step, tape, outcome);
    else if (outcome === "failed") this.files.skip(step);
    this.pass(step, tape, outcome, false);
  }

  skip(step: Step): void {
    this.files.skip(step);
    this.pass(step, undefined, "failed", false);
  }

  /** Moves past a step, once its calls and files have been seen to. */
  pass(step: Step, tape: Tape | undefined, outcome: "ok" | "failed", ran: boolean): void {
    const { run, progress } = this;
    // A module that fails to load ahead of its step is loaded again by the step.
    if (outcome === "failed" && run.positionOf(step.key) !== undefined) {
      this.failedStep ??= step.id;
      this.#unfinished.set(step.key, tape?.calls.some(({ basis }) => basis.type === "held") ? "held" : "failed");
    }
    this.#processWarnings.note(step, tape);
    for (const warning of describeCaughtRefusals(step, tape)) this.#refusals.add(warning);
    this.#lastRan = ran ? tape : undefined;
    if (tape?.step === undefined) return;
    this.#acted.push(step);
    if (outcome === "ok") {
      const offer = run.search.offers.get(step.key);
      this.trail.add(step.key, readingsOf(tape), run.executed.has(step.key) && !offer?.isOld);
    }
    const reads = tape.calls
      .flatMap(({ basis }) => (basis.type === "call" && progress.index.records.get(basis.id)) || [])
      .filter(({ effect, pinned }) => !changesOutside(effect) && !pinned);
    if (reads.length > 0) this.#looseReads.set(step.key, reads);
    this.#hasNewReads ||= reads.some((record) => run.attempted.has(record));
  }

  async start(step: Step, startReason: StartReason, previous?: Tape): Promise<LiveEffects> {
    const { context, run } = this;
    await context.ledger.load();
    if (startReason === "replay" && !run.replayed.has(step.key)) {
      run.replayed.add(step.key);
      context.ledger.setTake(step.key, run.settings.job ?? randomUUID());
    }
    return new StepRecorder(this, step, startReason, previous);
  }

  /** The seed of the step's `Math.random`, which it keeps through edits. */
  seedOf(step: Step, previous: Tape | undefined): string {
    const { ledger } = this.context;
    const { runId } = this.run.settings;
    const isSameTake = previous?.take === ledger.takeOf(step.key) && previous?.run === runId;
    return (isSameTake && previous?.seed) || ledger.seedOf(step.key, runId);
  }

  async outlook(): Promise<Outlook> {
    await this.context.ledger.load();
    return new (await import("./early/outlook.ts")).PassOutlook(this, await this.files.glance());
  }

  endEarlyCalls(): Promise<void> {
    return this.early.end();
  }

  keepReadsFor(tape: Tape, findAncestors: AncestorFinder): void {
    const { ledger } = this.context;
    const ran = this.#lastRan === tape;
    const hasActed = ({ basis }: Tape["calls"][number]): boolean => {
      const record = basis.type === "call" && ledger.index.records.get(basis.id);
      return !!record && isAction(record.effect) && (record.state === "done" || record.state === "unknown");
    };
    if (this.#looseReads.size > 0 && (ran || this.#hasNewReads) && tape.calls.some(hasActed)) {
      for (const key of findAncestors()) {
        for (const read of this.#looseReads.get(key) ?? [])
          if (ledger.index.records.has(read.id)) ledger.update(read, { pinned: true });
        this.#looseReads.delete(key);
      }
    }
    if (ran) ledger.setActing(false);
  }

  goesBackFrom(step: Step): boolean {
    const { search } = this.run;
    if (!search.isTryingFor(step.key)) return false;
    search.tryNext();
    return true;
  }

  restart(): Pass {
    return new EffectsPass(this.context, this.run, this.#onStart, this);
  }

  async finish(): Promise<string[]> {
    const { run, progress } = this;
    const { ledger } = this.context;
    const warnings = [...run.warnings, ...(await this.files.finish())];
    if (!run.settings.trial) {
      warnings.push(...this.#refusals, ...(await this.#processWarnings.describe(run.settings.program)));
      await ledger.load();
      const walked = { ledger, run, progress, acted: this.#acted, unfinished: this.#unfinished };
      markOvertaken(walked);
      dropUnreachedHolds(walked);
      warnings.push(...describeOutdated(this.#outdated), ...findLedgerWarnings(walked));
    }
    if (!run.settings.offline) await ledger.buffer.commit();
    const over = warnings.length - MAX_WARNINGS;
    return over > 1 ? [...warnings.slice(0, MAX_WARNINGS), `There are ${over} more warnings like these.`] : warnings;
  }

  #siteOf(step: Step): TapeSite {
    const { context, run, progress } = this;
    return { context, run, progress, step, isBelowFailure: this.isBelowFailure(step) };
  }
}

function usesFiles(tape: Tape): boolean {
  return tape.calls.some(({ basis }) => basis.type === "file" || (basis.type === "call" && basis.named !== undefined));
}

function describeOutdated(records: readonly CallRecord[]): string[] {
  const [first] = records;
  if (!first) return [];
  const more = records.length - 1;
  const calls = `${first.description} in ${first.stepId}${more > 0 ? ` and ${more} more ${more > 1 ? "actions" : "action"} were` : " was"}`;
  return [
    `${calls} not repeated, although an earlier call or written file has changed. Replaying a step repeats its actions.`,
  ];
}

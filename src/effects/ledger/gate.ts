/** Decides whether a step may make the calls that the ledger cannot answer, and asks a person where it may not. */
import type { Hold } from "../../core/ledger.ts";
import type { Step } from "../../core/step.ts";
import { type CallRecord, changesOutside, isAction, summaryOf } from "../call-record.ts";
import type { StepFiles } from "../files/pass.ts";
import type { RunState } from "../run.ts";
import { CallAttempt } from "./attempt.ts";
import { approveCall, denyCall, type ProgramTest, recordDone, recordNotDone } from "./decisions.ts";
import { findHold, type HoldSite } from "./holds.ts";
import type { NewAttempt } from "./judge.ts";
import type { Ledger } from "./ledger.ts";
import { describeHold, detailsOf } from "./messages.ts";

export interface HeldCall {
  judged: NewAttempt;
  hold: Hold;
  cause?: CallRecord;
}

export interface GateOptions {
  ledger: Ledger;
  run: RunState;
  step: Step;
  files: StepFiles;
  checkMs: number;
  /** The id of the first step above that failed. */
  failedStep: string | undefined;
  /** Whether the step has ended, as it may while a person thinks. */
  hasEnded(): boolean;
}

export class CallGate {
  readonly #options: GateOptions;
  /** The attempt, by its time and place, about which each service has been asked. */
  readonly #checked = new Map<CallRecord, string>();

  constructor(options: GateOptions) {
    this.#options = options;
  }

  /** Lets tools ask their services about unknown outcomes. Returns whether any is now known. */
  async check(attempts: readonly NewAttempt[]): Promise<boolean> {
    const { ledger, run, step, checkMs } = this.#options;
    const learn = async ({ call, record }: NewAttempt): Promise<boolean> => {
      const attempt = `${record.time} ${record.place}`;
      if (!call.check || record.state !== "unknown" || this.#checked.get(record) === attempt) return false;
      // A tool that is still running may yet do what the service has not seen.
      if (run.settings.offline || CallAttempt.isUnderWay(record)) return false;
      this.#checked.set(record, attempt);
      const signal = AbortSignal.timeout(checkMs);
      const timeout = new Promise<undefined>((resolve) => signal.addEventListener("abort", () => resolve(undefined)));
      const found = await Promise.race([
        call.check({ signal, stepId: step.id, idempotencyKey: record.idempotencyKey }),
        timeout,
      ]);
      if (!found || found.state === "unknown" || record.state !== "unknown") return false;
      if ("answer" in found) recordDone(ledger, record, ledger.buffer.keep(found.answer));
      else recordNotDone(ledger, record);
      return true;
    };
    return (await Promise.all(attempts.map(learn))).includes(true);
  }

  async findHolds(attempts: readonly NewAttempt[], site: HoldSite): Promise<HeldCall[]> {
    const { ledger, failedStep } = this.#options;
    // All are judged at one moment, before any answer can arrive.
    const reasons = attempts.map((judged) => ({ judged, reason: findHold(judged.call, judged.match, site) }));
    const held: HeldCall[] = [];
    for (const { judged, reason } of reasons) {
      if (!reason) continue;
      const { code, cause } = reason;
      const answer = cause?.state === "done" ? (await ledger.buffer.blob(cause.answer ?? ""))?.toString() : undefined;
      held.push({
        judged,
        cause,
        hold: { code, message: describeHold(judged.record.description, reason, { answer, failedStep }) },
      });
    }
    return held;
  }

  /** Stores the holds, then asks about each. Returns those that nobody has decided. */
  async ask(held: readonly HeldCall[], where: Partial<CallRecord>, isInProgram: ProgramTest): Promise<HeldCall[]> {
    const { ledger, run, step, hasEnded } = this.#options;
    const { approve, isFork, isSent } = run.settings;
    for (const { judged, hold, cause } of held) {
      const { record } = judged;
      const isNew = record.state === "new";
      // Waiting for a step above is no new question, so the answer to an earlier one stands.
      if (hold.code === "after-failure" && record.approved) continue;
      ledger.update(record, {
        ...(isNew && { ...where, place: record.place || ledger.index.nextPlace() }),
        hold,
        details: detailsOf(judged.call.args, record.description),
        cause: cause?.id,
        approved: undefined,
        detached: isFork || isSent?.(step) || undefined,
      });
    }
    for (const { judged } of held) run.reached.add(judged.record);
    await ledger.buffer.commit();
    const left: HeldCall[] = [];
    for (const one of held) {
      const { judged, hold } = one;
      const { time: _, ...summary } = summaryOf(judged.record);
      const request = { ...summary, ...hold, stepId: step.id, args: judged.call.args };
      const verdict = hold.code === "after-failure" || hasEnded() ? undefined : await approve?.(request);
      if (hasEnded() || typeof verdict !== "boolean") left.push(one);
      else if (verdict) approveCall(ledger, judged.record, isInProgram);
      else denyCall(ledger, judged.record);
    }
    await ledger.buffer.commit();
    return left;
  }

  /** What a trial, a fork or an offline pass may not do. These holds are not stored, as a real run would not meet them. */
  async findTrialHolds(attempts: readonly NewAttempt[]): Promise<HeldCall[]> {
    const { run, step, files } = this.#options;
    const { trial, offline } = run.settings;
    const hold = (judged: NewAttempt, why: string): HeldCall[] => [
      { judged, hold: { code: "needs-approval", message: `${judged.record.description} ${why}.` } },
    ];
    if (offline) return hold(attempts[0] as NewAttempt, "is not on record, and nothing may be called now");
    for (const judged of trial ? attempts : []) {
      const obstacle = judged.named && (await files.findObstacle(judged.named));
      if (obstacle) return hold(judged, `cannot be made in a trial or fork: ${obstacle.replace(/\.$/, "")}`);
    }
    for (const judged of trial ? attempts : []) {
      const { description, effect } = judged.record;
      if (!changesOutside(effect) || (await trial?.approve?.({ stepId: step.id, description }))) continue;
      const what = isAction(effect) ? "would act outside" : "would change something outside";
      return hold(
        judged,
        trial?.approve
          ? "was not approved, so it was not made"
          : `${what}, which a look or a trial does only when approved. Run it as a step`,
      );
    }
    return [];
  }
}

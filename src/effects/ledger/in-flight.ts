/** The calls that one execution has under way. */
import { setTimeout as sleep } from "node:timers/promises";
import { type CallRecord, changesOutside } from "../call-record.ts";
import type { StepEnd } from "../types.ts";
import { durableBatch } from "../write-buffer.ts";
import type { CallAttempt } from "./attempt.ts";
import type { NewAttempt } from "./judge.ts";
import { afterMending } from "./progress.ts";
import type { StepSetting } from "./step-site.ts";

export interface CallInFlight {
  attempt: CallAttempt;
  record: CallRecord;
  /** Resolves once the outcome is in the store, with a copy of the record as this attempt left it. */
  answer: Promise<{ answer: string; after: CallRecord }>;
}

export class CallsInFlight {
  /** The last attempt at each call, under way or not. A call with the same key shares its answer. */
  readonly latest = new Map<CallRecord, CallInFlight>();
  /** The step's code has ended; and after that, the step no longer waits for its writes. */
  hasEnded = false;
  isOver = false;
  readonly #setting: StepSetting;
  readonly #open = new Set<CallInFlight>();
  /** The `write` calls that the step has issued, in order. */
  readonly #writes: CallRecord[] = [];

  constructor(setting: StepSetting) {
    this.#setting = setting;
  }

  /** Called for each call that the step is answered by or makes, after `launch`. */
  noteIssued(record: CallRecord): void {
    if (record.effect === "write") this.#writes.push(record);
  }

  launch({ record, named, match: { replaces } }: NewAttempt, attempt: CallAttempt): void {
    const { context, run, step, files } = this.#setting;
    const writes = changesOutside(record.effect);
    if (attempt.followsUnknown && !attempt.isRetry)
      run.warnings.add(`The outcome of ${record.description} in ${step.id} was unknown, and it was made again.`);
    run.attempted.add(record);
    if (writes) run.changedResources.add(record.resource);
    if (writes) run.firstWrite ??= record;
    const writesBefore = this.#writes.length;
    const settle = async (): CallInFlight["answer"] => {
      const outcome = await attempt.perform();
      const changes = named && !this.isOver ? await files.capture(named) : undefined;
      attempt.finish(outcome, changes, this.isOver || (this.hasEnded && !writes));
      if (record.state === "done" && !writes && replaces) this.#retire(replaces, record);
      if (record.state === "done" && writes && record.round > 0) this.#mendBeside(record, writesBefore);
      const after = { ...record };
      await context.ledger.buffer.commit(writes ? durableBatch() : undefined);
      return { answer: outcome.answer, after };
    };
    const flight: CallInFlight = { attempt, record, answer: settle().finally(() => this.#open.delete(flight)) };
    // After the step has ended, nobody waits for it.
    flight.answer.catch(() => {});
    this.#open.add(flight);
    this.latest.set(record, flight);
  }

  /** An attempt that the step has aborted must be known as unknown before the next one is judged. */
  async awaitAborted(): Promise<void> {
    for (const { attempt, answer } of this.#open) if (attempt.controller.signal.aborted) await answer;
  }

  /** A step that fails does not abort its writes, as that would leave their outcomes unknown. */
  async end({ leftMs = 0, signal }: StepEnd): Promise<void> {
    this.hasEnded = true;
    const writes = [...this.#open].filter(({ record }) => changesOutside(record.effect));
    for (const { record, attempt } of this.#open) if (!changesOutside(record.effect)) attempt.controller.abort();
    if (writes.length > 0 && leftMs > 0) {
      const done = new AbortController();
      const stop = AbortSignal.any([done.signal, ...(signal ? [signal] : [])]);
      const patience = sleep(Math.min(leftMs, 2 ** 31 - 1), undefined, { signal: stop }).catch(() => {});
      await Promise.race([Promise.allSettled(writes.map(({ answer }) => answer)), patience]);
      done.abort();
    }
    this.isOver = true;
    for (const { attempt, record } of this.#open) {
      attempt.controller.abort();
      // Its outcome is unknown, so the same call in a later step is another attempt.
      if (record.state !== "done") this.#setting.progress.release(record, record.stepKey);
    }
  }

  /** A read has been asked again. The old answer stays only if another step has it, or a trial asked in another context. */
  #retire(old: CallRecord, fresh: CallRecord): void {
    const { context, run, step, filePass, progress } = this.#setting;
    if (fresh.effect === "read" && old.content !== undefined && old.content !== fresh.content) {
      run.news.add(fresh);
      filePass.noteNewInput();
    }
    if (progress.claims.get(old) === step.key && (run.isReal || old.after === fresh.after)) context.ledger.remove(old);
  }

  /** Writes that were issued while `mended` was under way have no order with it, so its success leaves them standing. */
  #mendBeside(mended: CallRecord, from: number): void {
    for (const record of new Set(this.#writes.slice(from))) {
      if (record !== mended && record.resource === mended.resource && record.after)
        this.#setting.context.ledger.update(record, { after: afterMending(record.after, mended) });
    }
  }
}

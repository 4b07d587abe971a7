/**
 * Makes calls, and records what became of them.
 *
 * Invariant: a call that changes something outside is in the store as unknown before it is made, so a kill never makes
 * esg forget it. Guarded by test/effects/kill.test.ts and test/property/ledger.test.ts.
 */
import { inSpan } from "../../platform/spans.ts";
import { type CallRecord, changesOutside } from "../call-record.ts";
import type { AttemptContext, CallOutcome, OutsideCall } from "../outside-call.ts";
import { lists } from "./call-index.ts";
import { UNDECIDED } from "./decisions.ts";
import type { Ledger } from "./ledger.ts";
import type { LedgerProgress } from "./progress.ts";

/** One attempt at a call. */
export class CallAttempt {
  /** The latest attempt at each call, for as long as it is under way. */
  static readonly #latest = new WeakMap<CallRecord, CallAttempt>();
  readonly controller = new AbortController();
  readonly #ledger: Ledger;
  readonly #progress: LedgerProgress;
  readonly #call: OutsideCall;
  readonly #record: CallRecord;
  readonly #replaces: CallRecord | undefined;
  readonly #before: CallRecord;
  /** It goes under the key of an attempt whose outcome is unknown, so its own failure does not say that nothing was done. */
  readonly isRetry: boolean;
  readonly followsUnknown: boolean;

  static isUnderWay(record: CallRecord): boolean {
    return CallAttempt.#latest.has(record);
  }

  constructor(ledger: Ledger, progress: LedgerProgress, call: OutsideCall, record: CallRecord, replaces?: CallRecord) {
    this.#ledger = ledger;
    this.#progress = progress;
    this.#call = call;
    this.#record = record;
    this.#replaces = replaces;
    this.#before = { ...record };
    this.followsUnknown = record.state === "unknown";
    this.isRetry = this.followsUnknown && call.idempotent === true && record.wasIdempotent === true;
  }

  /** Notes that it is about to be made. The caller commits that before a write is performed. */
  begin(where: Partial<CallRecord>): void {
    const ledger = this.#ledger;
    const record = this.#record;
    const time = Date.now();
    if (!changesOutside(record.effect)) {
      // A read is worth storing only with its answer.
      if (ledger.index.records.has(record.id))
        ledger.update(record, { ...where, time, place: ledger.index.nextPlace() });
      else Object.assign(record, where, { time, place: ledger.index.nextPlace() });
      return;
    }
    const witness = this.#progress.failures.get(record);
    const caught = witness !== undefined && witness !== where.stepKey && record.answer !== undefined;
    // Another attempt in the same place leaves the later writes standing, unless it may have succeeded.
    if (record.state !== "failed" || record.after !== where.after) this.#unseatLaterWrites();
    if (this.#replaces) ledger.update(this.#replaces, { superseded: true, standing: undefined });
    ledger.update(record, {
      ...UNDECIDED,
      ...where,
      ...(caught && { caught: { stepKey: witness, answer: record.answer as string } }),
      state: "unknown",
      answer: undefined,
      excused: undefined,
      time,
      unknownSince: this.isRetry ? (record.unknownSince ?? record.time) : time,
      wasIdempotent: this.#call.idempotent || undefined,
      sentKey: this.isRetry ? record.sentKey : this.#call.sentKey,
      place: this.#replaces?.place ?? ledger.index.nextPlace(),
    });
  }

  /** Takes `begin` back, for a call that was never performed. */
  revoke(): void {
    if (!changesOutside(this.#record.effect)) return;
    if (this.#replaces) this.#ledger.update(this.#replaces, { superseded: undefined });
    const cleared = Object.fromEntries(Object.keys(this.#record).map((field) => [field, undefined]));
    if (this.#before.state === "new" && !this.#before.hold) this.#ledger.remove(this.#record);
    else this.#ledger.update(this.#record, { ...cleared, ...this.#before });
  }

  perform(): Promise<CallOutcome> {
    const { tool, effect, resource, stepId, idempotencyKey, sentKey } = this.#record;
    const context: AttemptContext = { signal: this.controller.signal, stepId, idempotencyKey };
    const attributes = { "esg.step.id": stepId, "esg.tool.name": tool, "esg.effect": effect, "esg.resource": resource };
    CallAttempt.#latest.set(this.#record, this);
    return inSpan(tool === undefined ? "esg.fetch" : "esg.tool", attributes, async (span) => {
      const outcome = await this.#call.perform(context, sentKey);
      if (outcome.state !== "done") span.fail(outcome.state);
      return outcome;
    });
  }

  /** `isLate` says that its step has ended. A late answer is kept only if it says that a write was done. */
  finish({ answer, ...outcome }: CallOutcome, changes: CallRecord["changes"], isLate: boolean): void {
    const ledger = this.#ledger;
    const record = this.#record;
    const writes = changesOutside(record.effect);
    if (CallAttempt.#latest.get(record) !== this) return;
    CallAttempt.#latest.delete(record);
    if (record.state === "done" || (isLate && !(writes && outcome.state === "done"))) return;
    const found = { ...UNDECIDED, ...outcome, changes, answer: ledger.buffer.keep(answer) };
    if (outcome.state === "done") {
      const round = this.#before.state === "new" ? 0 : 1;
      const retried = this.#progress.failures.get(record) !== undefined || undefined;
      if (writes && !isLate) this.#unseatLaterWrites();
      ledger.update(record, {
        ...found,
        round,
        retried,
        standing: (record.effect === "write" && !isLate) || undefined,
      });
      this.#progress.pass(record, round);
      if (record.effect === "write" && this.#replaces) ledger.remove(this.#replaces);
      return;
    }
    const state = !writes ? "failed" : this.isRetry ? "unknown" : outcome.state;
    if (state === "unknown") this.#unseatLaterWrites();
    ledger.update(record, { ...found, state });
    this.#progress.release(record, record.stepKey);
    if (!this.#replaces || state !== "failed") return;
    if (writes) ledger.update(this.#replaces, { superseded: undefined });
    this.#progress.claims.set(this.#replaces, undefined);
    this.#progress.rewind(lists.twins("done", this.#replaces, this.#replaces.run, this.#replaces.after));
  }

  /** The writes to the resource that the program has not come to yet must be made again, to end up in order. */
  #unseatLaterWrites(): void {
    const name = lists.standing(this.#record.resource);
    for (let later = this.#progress.firstUnclaimed(name); later; later = this.#progress.firstUnclaimed(name))
      this.#ledger.update(later, { standing: undefined });
  }
}

/**
 * The `pure` and `read` calls that steps have made ahead of their turn. The ledger hears of one only when the walk comes
 * to its step, which then takes the outcome in place of making the call. So the ledger changes in program order.
 *
 * Invariant: an outcome is handed out once, and a read's only if nothing outside was changed since it was asked.
 * Guarded by test/engine/ahead/calls.test.ts.
 */
import type { Readings } from "../../core/calls.ts";
import { type CallRecord, changesOutside } from "../call-record.ts";
import { declarationOf, type NewAttempt } from "../ledger/judge.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { LedgerProgress } from "../ledger/progress.ts";
import type { CallOutcome, OutsideCall } from "../outside-call.ts";

export interface EarlyCall {
  readonly stepKey: string;
  readonly call: OutsideCall;
  readonly context: string;
  readonly controller: AbortController;
  readonly outcome: Promise<CallOutcome>;
  hasEnded: boolean;
  /** The signal of the attempt that has taken it. */
  taker?: AbortSignal;
  /** What the store holds of it, in case the run never comes to its step. */
  staged?: CallRecord;
}

/** The writes and the written files that come before a read. */
function contextOf(call: OutsideCall, progress: LedgerProgress): string {
  if (call.effect === "pure") return "";
  return `${progress.contextOf(call)} ${progress.contextOf({ ...call, effect: "action" })}`;
}

const nameOf = ({ stepKey, call }: Pick<EarlyCall, "stepKey" | "call">): string =>
  `${call.exact ?? call.identity} ${stepKey}`;

export class EarlyCalls {
  /** By step key: the random values that it was offered ahead of its turn, which its calls may hold. */
  readonly readings = new Map<string, Required<Readings>>();
  readonly #ledger: Ledger;
  /** By step key and identity, in the order in which they were made. */
  readonly #calls = new Map<string, Set<EarlyCall>>();

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  make({ call, record, match, after }: NewAttempt, progress: LedgerProgress, owner: Partial<CallRecord>): EarlyCall {
    const { stepKey, stepId, idempotencyKey } = { ...record, ...owner };
    const controller = new AbortController();
    const time = Date.now();
    const outcome = call.perform({ signal: controller.signal, stepId, idempotencyKey }).then((found) => {
      early.hasEnded = true;
      // Only the step itself can retire an old answer, or mend a call that failed.
      const isNew = record.state === "new" && !match.record && !match.replaces;
      if (found.state === "done" && isNew && !early.taker && this.#has(early)) {
        const { buffer, index } = this.#ledger;
        const stored = { ...found, answer: buffer.keep(found.answer), after, time, place: index.nextPlace() };
        early.staged = { ...record, ...declarationOf(call), ...owner, ...stored };
        this.#ledger.stage(early.staged);
        // What fails to be stored stays in the buffer, and the walk's next commit reports it.
        buffer.commit().catch(() => {});
      }
      return found;
    });
    const early: EarlyCall = {
      stepKey,
      call,
      context: contextOf(call, progress),
      controller,
      outcome,
      hasEnded: false,
    };
    this.#calls.set(nameOf(early), (this.#calls.get(nameOf(early)) ?? new Set<EarlyCall>()).add(early));
    return early;
  }

  /** The calls like this one that the step has made early, in this execution or another, oldest first. */
  find(call: OutsideCall, stepKey: string, progress: LedgerProgress): EarlyCall[] {
    const context = contextOf(call, progress);
    return [...(this.#calls.get(nameOf({ stepKey, call })) ?? [])].filter(
      (one) => !one.taker && one.context === context,
    );
  }

  /** Whether its step would be given this outcome if it asked at `progress`. */
  isCurrent(early: EarlyCall, progress: LedgerProgress): boolean {
    return this.#has(early) && early.context === contextOf(early.call, progress);
  }

  /** The same call, which is not made if it has been made early. */
  substitute(call: OutsideCall, stepKey: string, progress: LedgerProgress): OutsideCall {
    if (this.#calls.size === 0 && !changesOutside(call.effect)) return call;
    const context = contextOf(call, progress);
    const perform: OutsideCall["perform"] = (attempt, sentKey) => {
      if (changesOutside(call.effect)) this.#drop((early) => early.call.effect === "read");
      const early = this.#calls
        .get(nameOf({ stepKey, call }))
        ?.values()
        .find((one) => !one.taker && one.context === context);
      return early ? this.#take(early, attempt.signal) : call.perform(attempt, sentKey);
    };
    return { ...call, perform };
  }

  /** The step will run again from its start. It is to wait for the calls that are under way, and not to hear of aborts. */
  giveBack(stepKey: string): void {
    this.#drop((early) => early.stepKey === stepKey && early.controller.signal.aborted);
    for (const early of this.#all()) if (early.stepKey === stepKey && !early.hasEnded) early.taker = undefined;
  }

  /** Ends the run. An answer that no step took stays in the ledger, so that a later run need not ask again. */
  async end(): Promise<void> {
    if (this.#calls.size === 0) return;
    for (const early of this.#all()) {
      if (early.staged) this.#ledger.update(early.staged, {});
      early.staged = undefined;
    }
    this.#drop(() => true);
    await this.#ledger.buffer.commit();
  }

  #take(early: EarlyCall, signal: AbortSignal): Promise<CallOutcome> {
    early.taker = signal;
    signal.addEventListener("abort", () => early.taker === signal && early.controller.abort());
    this.#unstage(early);
    return early.outcome.finally(() => early.taker === signal && this.#remove(early));
  }

  #drop(isDropped: (early: EarlyCall) => boolean): void {
    for (const early of this.#all()) {
      if (early.taker || !isDropped(early)) continue;
      this.#remove(early);
      if (!early.hasEnded) early.controller.abort();
      this.#unstage(early);
    }
  }

  #unstage(early: EarlyCall): void {
    if (early.staged) this.#ledger.unstage(early.staged);
    early.staged = undefined;
  }

  #all(): EarlyCall[] {
    return [...this.#calls.values()].flatMap((list) => [...list]);
  }

  #has(early: EarlyCall): boolean {
    return this.#calls.get(nameOf(early))?.has(early) === true;
  }

  #remove(early: EarlyCall): void {
    const list = this.#calls.get(nameOf(early));
    if (list?.delete(early) && list.size === 0) this.#calls.delete(nameOf(early));
  }
}

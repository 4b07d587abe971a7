/**
 * Decides which of a step's timers and calls comes next, on a virtual clock in microseconds.
 *
 * Invariant: the order follows from the timers' delays and the calls' latencies alone. A live call is given the latency
 * that puts it where it was really delivered, so running the step again on its recorded calls repeats the order.
 */
import type { StartedCall } from "../../effects/types.ts";
import type { WakeEvent } from "../protocol.ts";

interface Waiting {
  startedAt: number;
  call: StartedCall;
  /** Known once the answer is. */
  due?: number;
  answer?: string;
}

export class Schedule {
  /** In the order that the calls were made, which settles ties. */
  readonly #calls = new Map<number, Waiting>();
  readonly #instant: boolean;
  /** How long the timers since the last answer would have taken, had they not been skipped. */
  owedMs = 0;
  timersFired = 0;
  #now = 0;
  /** When, in real milliseconds, the step began to wait. */
  #idleSince: number | undefined;
  #failure: { error: unknown } | undefined;
  #isClosed = false;
  #interruptSleep = (): void => {};

  /** With `instant`, timers are not really waited for. */
  constructor(instant: boolean) {
    this.#instant = instant;
  }

  /** Whether the step waits for nothing but this timer, and for longer than it takes to yield. */
  isSleeping(timer: number | undefined): boolean {
    return timer !== undefined && this.#calls.size === 0 && timer - this.#now > 1000;
  }

  add(id: number, call: StartedCall): void {
    const startedAt = this.#now;
    if ("answer" in call) {
      this.#calls.set(id, { startedAt, call, due: startedAt + call.latency, answer: call.answer });
      return;
    }
    const waiting: Waiting = { startedAt, call };
    this.#calls.set(id, waiting);
    const arrive = (answer: string): void => {
      const waited = this.#idleSince === undefined ? 0 : performance.now() - this.#idleSince;
      Object.assign(waiting, { answer, due: this.#now + 1 + Math.floor(waited * 1000) });
    };
    const fail = (error: unknown): void => {
      this.#failure = { error };
    };
    call.pending.then(arrive, fail).then(() => this.#interruptSleep());
  }

  cancel(id: number): void {
    const waiting = this.#calls.get(id);
    this.#calls.delete(id);
    waiting?.call.delivered?.(this.#now + 1 - waiting.startedAt, false);
    waiting?.call.cancel?.();
  }

  /** Stops waiting. The calls that the step never heard from are placed after its end. */
  close(): void {
    for (const { call, startedAt } of this.#calls.values()) call.delivered?.(this.#now + 1 - startedAt, false);
    this.#calls.clear();
    this.#isClosed = true;
    this.#interruptSleep();
  }

  /**
   * The next event, or undefined if none comes before `deadline`, in real milliseconds.
   * With `mayOwe`, a timer fires at once, and its wait is added to `owedMs`.
   */
  async next(timer: number | undefined, deadline: number, mayOwe: boolean): Promise<WakeEvent | undefined> {
    const idleSince = performance.now();
    this.#idleSince = idleSince;
    for (;;) {
      if (this.#failure) throw this.#failure.error;
      if (this.#isClosed) throw new Error("The step has ended");
      let first: [id: number, call: Waiting] | undefined;
      let due = timer ?? Infinity;
      let inFlight = false;
      for (const entry of this.#calls) {
        const [, call] = entry;
        if (call.due === undefined) inFlight = true;
        else if (call.due < due || (call.due === due && !first)) [first, due] = [entry, call.due];
      }
      // A recorded answer need not be waited for, unless that would hurry a call that is really being made.
      const isReal = inFlight || !(first || this.#instant);
      const at = isReal ? idleSince + (due - this.#now) / 1000 : 0;
      const time = performance.now();
      if (time >= deadline || (at > deadline && !inFlight)) return undefined;
      if (at <= time) return this.#deliver(due, first);
      if (mayOwe && !inFlight && at + this.owedMs < deadline) {
        this.owedMs += at - time;
        return this.#deliver(due, first);
      }
      await this.#sleep(Math.min(at, deadline) - time);
    }
  }

  #deliver(due: number, first: [id: number, call: Waiting] | undefined): WakeEvent {
    this.#idleSince = undefined;
    this.#now = Math.max(this.#now, due);
    if (!first) {
      this.timersFired++;
      return { type: "timer", now: this.#now };
    }
    const [id, { call, startedAt, answer }] = first;
    this.#calls.delete(id);
    this.owedMs = 0;
    call.delivered?.(this.#now - startedAt, true);
    return { type: "answer", now: this.#now, id, answer: answer as string };
  }

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, Math.ceil(ms));
      this.#interruptSleep = (): void => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}

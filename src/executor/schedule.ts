/**
 * Decides which of a step's timers and calls comes next, on a virtual clock in microseconds.
 *
 * Invariant: the order follows from the timers' delays and the calls' latencies alone. A live call is given the latency
 * that puts it where it was really delivered, so running the step again on its journal repeats the order.
 */
import type { StartedCall } from "../effects/types.ts";
import type { Wake } from "./protocol.ts";

type LiveCall = Extract<StartedCall, { pending: unknown }>;

interface Waiting {
  startedAt: number;
  live?: LiveCall;
  /** Known once the answer is. */
  due?: number;
  answer?: string;
}

export class Schedule {
  /** In the order that the calls were made, which settles ties. */
  readonly #calls = new Map<number, Waiting>();
  readonly #instant: boolean;
  #lastId = 0;
  #now = 0;
  /** When, in real milliseconds, the step began to wait. */
  #idleSince: number | undefined;
  #failure: { error: unknown } | undefined;
  #interruptSleep = (): void => {};

  /** With `instant`, timers are not really waited for. */
  constructor(instant: boolean) {
    this.#instant = instant;
  }

  add(call: StartedCall): number {
    const id = ++this.#lastId;
    const startedAt = this.#now;
    if ("answer" in call) {
      this.#calls.set(id, { startedAt, due: startedAt + call.latency, answer: call.answer });
      return id;
    }
    const waiting: Waiting = { startedAt, live: call };
    this.#calls.set(id, waiting);
    const arrive = (answer: string): void => {
      const waited = this.#idleSince === undefined ? 0 : performance.now() - this.#idleSince;
      Object.assign(waiting, { answer, due: this.#now + 1 + Math.floor(waited * 1000) });
    };
    const fail = (error: unknown): void => {
      this.#failure = { error };
    };
    call.pending.then(arrive, fail).then(() => this.#interruptSleep());
    return id;
  }

  cancel(id: number): void {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    call?.live?.delivered(this.#now + 1 - call.startedAt);
    call?.live?.cancel();
  }

  /** Stops waiting. The calls that the step never heard from are placed after its end. */
  close(): void {
    for (const { live, startedAt } of this.#calls.values()) live?.delivered(this.#now + 1 - startedAt);
    this.#calls.clear();
    this.#failure ??= { error: new Error("The step has ended") };
    this.#interruptSleep();
  }

  /** The next event, or undefined if none comes before `deadline`, in real milliseconds. */
  async next(timer: number | undefined, deadline: number): Promise<Wake | undefined> {
    const idleSince = performance.now();
    this.#idleSince = idleSince;
    for (;;) {
      if (this.#failure) throw this.#failure.error;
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
      await this.#sleep(Math.min(at, deadline) - time);
    }
  }

  #deliver(due: number, first: [id: number, call: Waiting] | undefined): Wake {
    this.#idleSince = undefined;
    this.#now = Math.max(this.#now, due);
    if (!first) return { type: "timer", now: this.#now };
    const [id, { live, startedAt, answer }] = first;
    this.#calls.delete(id);
    live?.delivered(this.#now - startedAt);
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

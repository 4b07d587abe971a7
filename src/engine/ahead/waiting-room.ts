/**
 * The steps that wait for a call without a sandbox. Starting a process takes far longer than a step takes to come to its
 * first call, so such a step is stopped there, and its sandbox serves the next. When the answer has come it starts
 * again, and is given the calls that it has made.
 */
import type { StepReach } from "./reach.ts";

/** Each time, all that the step has done is done again. */
const MAX_VISITS = 4;
/** What is always left of a step's time limit, for coming back to its call. */
const LEAST_MS = 250;

interface Visits {
  count: number;
  waitedMs: number;
  /** Set while it waits. */
  leave?: () => void;
}

export class WaitingRoom {
  readonly #visits = new Map<string, Visits>();
  readonly #timeoutMs: number;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  get size(): number {
    return this.#visits.values().reduce((sum, { leave }) => sum + Number(!!leave), 0);
  }

  has(key: string): boolean {
    return this.#visits.get(key)?.leave !== undefined;
  }

  /** A step with timers or with several calls at once would see that its answers come sooner the second time. */
  admits(key: string, { loopDepth, abilities, names }: StepReach): boolean {
    const { count = 0, waitedMs = 0 } = this.#visits.get(key) ?? {};
    const isPlain = loopDepth === 0 && !abilities.has("sleep") && !names.has("Promise") && !names.has("AbortSignal");
    return isPlain && count < MAX_VISITS && waitedMs < this.#timeoutMs / 4;
  }

  /** `onDue` is called when the step should start again: once it is answered, or in good time to meet its time limit. */
  enter(key: string, answered: Promise<unknown>, onDue: () => void): void {
    const visits = this.#visits.get(key) ?? { count: 0, waitedMs: 0 };
    const since = performance.now();
    const due = (): void => {
      if (visits.leave !== leave) return;
      leave();
      onDue();
    };
    const timer = setTimeout(due, this.#timeoutMs / 2 - visits.waitedMs);
    const leave = (): void => {
      clearTimeout(timer);
      Object.assign(visits, { waitedMs: visits.waitedMs + performance.now() - since, leave: undefined });
    };
    this.#visits.set(key, Object.assign(visits, { count: visits.count + 1, leave }));
    void answered.then(due);
  }

  /** Ends the step's wait, if it is waiting. Gives the time that it has spent here, and what that leaves of its limit. */
  leave(key: string): { waitedMs: number; timeoutMs: number } {
    this.#visits.get(key)?.leave?.();
    const waitedMs = this.#visits.get(key)?.waitedMs ?? 0;
    return { waitedMs, timeoutMs: Math.max(this.#timeoutMs - waitedMs, Math.min(this.#timeoutMs, LEAST_MS)) };
  }

  forget(key: string): void {
    this.leave(key);
    this.#visits.delete(key);
  }

  clear(): void {
    for (const key of this.#visits.keys()) this.forget(key);
  }
}

/**
 * Lets the isolate wait for an answer that this process computes asynchronously.
 *
 * isolated-vm's `applySyncPromise` is not used for this. When its promise settles early, it can signal a condition
 * variable that no longer exists, which hangs the process for ever.
 */
export class LateAnswer {
  /** Its one number is 0 until the answer is there. The kernel waits on it. */
  readonly signal = new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT);
  readonly #flag = new Int32Array(this.signal);
  #awaited: Promise<unknown> | undefined;
  #take: (() => unknown) | undefined;

  /** An answer that is still awaited is given up: a stack overflow kept the kernel from waiting for it. */
  expect(answer: Promise<unknown>): void {
    this.#awaited = answer;
    Atomics.store(this.#flag, 0, 0);
    const give = (take: () => unknown): void => {
      if (this.#awaited !== answer) return;
      this.#take = take;
      Atomics.store(this.#flag, 0, 1);
      Atomics.notify(this.#flag, 0);
    };
    answer.then(
      (value) => give(() => value),
      (error) =>
        give(() => {
          throw error;
        }),
    );
    // Node does not run its `nextTick` callbacks after a call from the isolate, and streams need them.
    setImmediate(() => {});
  }

  take(): unknown {
    const take = this.#take;
    this.#awaited = this.#take = undefined;
    return take?.();
  }
}

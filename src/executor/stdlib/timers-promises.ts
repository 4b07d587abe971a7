interface TimerOptions {
  signal?: AbortSignal;
  ref?: boolean;
}

function abortError(signal: AbortSignal | undefined): Error {
  const error = new Error("The operation was aborted", { cause: signal?.reason });
  return Object.assign(error, { code: "ABORT_ERR", name: "AbortError" });
}

function wait<T>(
  start: (done: () => void) => { unref(): unknown },
  stop: (timer: never) => void,
  value: T,
  options: TimerOptions,
): Promise<T> {
  const { signal, ref = true } = options;
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal);
    const cancel = (): void => {
      stop(timer as never);
      reject(abortError(signal));
    };
    const timer = start(() => {
      signal?.removeEventListener("abort", cancel);
      resolve(value);
    });
    if (!ref) timer.unref();
    signal?.addEventListener("abort", cancel, { once: true });
  });
}

function sleep<T>(delay?: number, value?: T, options: TimerOptions = {}): Promise<T | undefined> {
  return wait((done) => setTimeout(done, delay), clearTimeout, value, options);
}

function nextTurn<T>(value?: T, options: TimerOptions = {}): Promise<T | undefined> {
  return wait((done) => setImmediate(done), clearImmediate, value, options);
}

async function* repeat<T>(delay?: number, value?: T, options: TimerOptions = {}): AsyncGenerator<T | undefined> {
  for (;;) yield await sleep(delay, value, options);
}

export const scheduler: object = {
  wait: (delay: number, options?: TimerOptions): Promise<unknown> => sleep(delay, undefined, options),
  yield: (): Promise<unknown> => nextTurn(),
};

export { nextTurn as setImmediate, repeat as setInterval, sleep as setTimeout };

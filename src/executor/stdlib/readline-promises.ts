import { Interface as CallbackInterface } from "./readline.ts";
import { abortError } from "./stream-native.ts";

class PromiseInterface extends CallbackInterface {
  override question(query: string, options?: object): Promise<string> {
    const signal = (options as { signal?: AbortSignal } | undefined)?.signal;
    return new Promise((resolve, reject) => {
      const abort = (): void => reject(abortError(signal as AbortSignal));
      if (signal?.aborted) return abort();
      signal?.addEventListener("abort", abort, { once: true });
      super.question(query, { signal }, resolve);
    });
  }
}

Object.defineProperty(PromiseInterface, "name", { value: "Interface" });

export function createInterface(...args: ConstructorParameters<typeof CallbackInterface>): PromiseInterface {
  return new PromiseInterface(...args);
}

export { PromiseInterface as Interface };

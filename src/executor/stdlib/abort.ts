import { DOMException } from "./dom-exception.ts";
import { Event, EventTarget } from "./event-target.ts";
import { type InspectOptions, inspectAs } from "./native.ts";

// Set once, by the class whose private fields it reaches.
let abortSignal: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  #aborted = false;
  #reason: unknown;
  #onabort: ((event: Event) => unknown) | null | undefined;

  static {
    abortSignal = (signal, reason = new DOMException("This operation was aborted", "AbortError")): void => {
      if (signal.#aborted) return;
      signal.#aborted = true;
      signal.#reason = reason;
      signal.dispatchEvent(new Event("abort"));
    };
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    abortSignal(signal, reason);
    return signal;
  }

  static timeout(milliseconds: number): AbortSignal {
    const signal = new AbortSignal();
    const expire = (): void =>
      abortSignal(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimeout(expire, milliseconds).unref();
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const sources = [...signals];
    const aborted = sources.find((source) => source.aborted);
    if (aborted) return AbortSignal.abort(aborted.reason);
    const signal = new AbortSignal();
    for (const source of sources)
      source.addEventListener("abort", () => abortSignal(signal, source.reason), { once: true });
    return signal;
  }

  get aborted(): boolean {
    return this.#aborted;
  }

  get reason(): unknown {
    return this.#reason;
  }

  get onabort(): ((event: Event) => unknown) | null {
    return this.#onabort ?? null;
  }

  set onabort(handler: ((event: Event) => unknown) | null) {
    if (this.#onabort === undefined) this.addEventListener("abort", (event) => this.#onabort?.(event));
    this.#onabort = typeof handler === "function" ? handler : null;
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#reason;
  }

  get [Symbol.toStringTag](): string {
    return "AbortSignal";
  }

  [Symbol.for("nodejs.util.inspect.custom")](depth: number | null, options: InspectOptions): string {
    return inspectAs("AbortSignal", { aborted: this.#aborted }, depth, options);
  }
}

export class AbortController {
  readonly #signal = new AbortSignal();

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason?: unknown): void {
    abortSignal(this.#signal, reason);
  }

  [Symbol.for("nodejs.util.inspect.custom")](depth: number | null, options: InspectOptions): string {
    return inspectAs("AbortController", { signal: this.#signal }, depth, options);
  }
}

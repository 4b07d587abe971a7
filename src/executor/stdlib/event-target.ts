import { type InspectOptions, inspectAs, invalidType } from "./native.ts";

type Callback = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };

interface ListenerOptions {
  capture?: boolean;
  once?: boolean;
  signal?: AbortSignal;
}

interface Listener {
  type: string;
  callback: Callback;
  capture: boolean;
  once: boolean;
}

interface EventState {
  target: EventTarget | null;
  isDispatching: boolean;
  isStopped: boolean;
  isPrevented: boolean;
}

interface EventOptions {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
  detail?: unknown;
}

// Set once, by the class whose private field it reaches.
let stateOf: (event: Event) => EventState;

export class Event {
  readonly type: string;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  readonly composed: boolean;
  readonly timeStamp: number = Date.now();
  readonly #state: EventState = { target: null, isDispatching: false, isStopped: false, isPrevented: false };

  static {
    stateOf = (event): EventState => event.#state;
  }

  constructor(type: string, options?: EventOptions) {
    this.type = `${type}`;
    this.bubbles = Boolean(options?.bubbles);
    this.cancelable = Boolean(options?.cancelable);
    this.composed = Boolean(options?.composed);
  }

  get target(): EventTarget | null {
    return this.#state.target;
  }

  get currentTarget(): EventTarget | null {
    return this.#state.isDispatching ? this.#state.target : null;
  }

  get defaultPrevented(): boolean {
    return this.#state.isPrevented;
  }

  preventDefault(): void {
    this.#state.isPrevented = this.cancelable;
  }

  /** Targets form no tree here, so there is nothing to stop. */
  stopPropagation(): void {}

  stopImmediatePropagation(): void {
    this.#state.isStopped = true;
  }

  [Symbol.for("nodejs.util.inspect.custom")](depth: number | null, options: InspectOptions): string {
    const { type, defaultPrevented, cancelable, timeStamp } = this;
    return inspectAs(this.constructor.name, { type, defaultPrevented, cancelable, timeStamp }, depth, options);
  }
}

export class CustomEvent extends Event {
  readonly detail: unknown;

  constructor(type: string, options?: EventOptions) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

export class EventTarget {
  #listeners: Listener[] = [];

  addEventListener(type: string, callback: Callback | null, options?: boolean | ListenerOptions): void {
    const { capture, once, signal }: ListenerOptions =
      typeof options === "boolean" ? { capture: options } : (options ?? {});
    if (!callback || signal?.aborted || this.#find(type, callback, options)) return;
    const listener = { type: `${type}`, callback, capture: Boolean(capture), once: Boolean(once) };
    this.#listeners.push(listener);
    signal?.addEventListener("abort", () => this.#remove(listener), { once: true });
  }

  removeEventListener(type: string, callback: Callback | null, options?: boolean | ListenerOptions): void {
    this.#remove(this.#find(type, callback, options));
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw invalidType("event", "an instance of Event", event);
    const state = Object.assign(stateOf(event), { target: this, isDispatching: true, isStopped: false });
    for (const listener of this.#listeners.filter(({ type }) => type === event.type)) {
      if (state.isStopped || !this.#listeners.includes(listener)) continue;
      if (listener.once) this.#remove(listener);
      try {
        if (typeof listener.callback === "function") listener.callback.call(this, event);
        else listener.callback.handleEvent(event);
      } catch (error) {
        // As in Node, the other listeners still run, and the error is uncaught.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
    state.isDispatching = false;
    return !event.defaultPrevented;
  }

  #find(type: string, callback: Callback | null, options?: boolean | ListenerOptions): Listener | undefined {
    const capture = Boolean(typeof options === "boolean" ? options : options?.capture);
    return this.#listeners.find(
      (one) => one.type === `${type}` && one.callback === callback && one.capture === capture,
    );
  }

  #remove(listener: Listener | undefined): void {
    this.#listeners = this.#listeners.filter((other) => other !== listener);
  }
}

/** Message channels within the one thread, and the other web globals that packages look for as they load. */
import { fact } from "./facts.ts";
import { SmallEmitter } from "./process-streams.ts";
import { unavailableError } from "./unavailable.ts";

export class MessageEvent extends Event {
  readonly data: unknown;

  constructor(type: string, { data = null }: { data?: unknown } = {}) {
    super(type);
    this.data = data;
  }
}

type MessageHandler = (event: MessageEvent) => void;

/** As in Node, `on("message")` is given the value, and `addEventListener` an event. */
export class MessagePort extends SmallEmitter {
  #other: MessagePort | undefined;
  #handler: MessageHandler | null = null;
  readonly #events = new EventTarget();
  /** Messages wait here until the port has a listener. */
  readonly #inbox: unknown[] = [];
  #isStarted = false;

  constructor(other?: MessagePort) {
    super();
    this.#other = other;
    if (other) other.#other = this;
  }

  get onmessage(): MessageHandler | null {
    return this.#handler;
  }
  set onmessage(handler: MessageHandler | null) {
    this.#handler = handler;
    this.start();
  }
  override on(...args: Parameters<SmallEmitter["on"]>): this {
    if (args[0] === "message") this.start();
    return super.on(...args);
  }
  addEventListener(...args: Parameters<EventTarget["addEventListener"]>): void {
    this.#events.addEventListener(...args);
    if (args[0] === "message") this.start();
  }
  removeEventListener(...args: Parameters<EventTarget["removeEventListener"]>): void {
    this.#events.removeEventListener(...args);
  }
  postMessage(value: unknown): void {
    const other = this.#other;
    if (!other) return;
    other.#inbox.push(structuredClone(value));
    other.#deliverSoon();
  }
  start(): void {
    this.#isStarted = true;
    this.#deliverSoon();
  }
  close(): void {
    for (const port of this.#other ? [this, this.#other] : []) {
      port.#other = undefined;
      setImmediate(() => port.emit("close"));
    }
  }
  ref(): void {}
  unref(): void {}

  #deliverSoon(): void {
    if (!this.#isStarted || this.#inbox.length === 0) return;
    setImmediate(() => {
      for (const data of this.#inbox.splice(0)) {
        this.emit("message", data);
        this.#events.dispatchEvent(new MessageEvent("message", { data }));
        this.#handler?.(new MessageEvent("message", { data }));
      }
    });
  }
}

export class MessageChannel {
  readonly port1: MessagePort = new MessagePort();
  readonly port2: MessagePort = new MessagePort(this.port1);
}

export function WebSocket(): never {
  throw unavailableError("WebSocket", "a step cannot open a socket. Use fetch, or do the work in a tool (--tools)");
}

export const navigator: object = {
  hardwareConcurrency: 1,
  get language(): string {
    return new Intl.DateTimeFormat().resolvedOptions().locale;
  },
  get platform(): string {
    return fact("platform");
  },
  get userAgent(): string {
    return `Node.js/${fact("versions").node?.split(".")[0]}`;
  },
};

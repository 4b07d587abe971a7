/** The standard streams, and the events that they and `process` have, without loading `node:stream` or `node:events`. */
import { bytesOf, host } from "./native.ts";

type ProcessListener = ((...args: unknown[]) => void) & { listener?: ProcessListener };

export class SmallEmitter {
  readonly #listeners = new Map<unknown, readonly ProcessListener[]>();

  on(event: unknown, listener: ProcessListener): this {
    this.#listeners.set(event, [...this.listeners(event), listener]);
    return this;
  }
  addListener(event: unknown, listener: ProcessListener): this {
    return this.on(event, listener);
  }
  prependListener(event: unknown, listener: ProcessListener): this {
    this.#listeners.set(event, [listener, ...this.listeners(event)]);
    return this;
  }
  once(event: unknown, listener: ProcessListener): this {
    const run = (...args: unknown[]): void => listener.apply(this.off(event, listener), args);
    return this.on(event, Object.assign(run, { listener }));
  }
  off(event: unknown, listener: ProcessListener): this {
    const all = this.listeners(event);
    const at = all.findLastIndex((each) => each === listener || each.listener === listener);
    if (at >= 0 && all.length === 1) this.#listeners.delete(event);
    else if (at >= 0) this.#listeners.set(event, all.toSpliced(at, 1));
    return this;
  }
  removeListener(event: unknown, listener: ProcessListener): this {
    return this.off(event, listener);
  }
  removeAllListeners(event?: unknown): this {
    if (event === undefined) this.#listeners.clear();
    else this.#listeners.delete(event);
    return this;
  }
  listeners(event: unknown): ProcessListener[] {
    return [...(this.#listeners.get(event) ?? [])];
  }
  listenerCount(event: unknown): number {
    return this.listeners(event).length;
  }
  emit(event: unknown, ...args: unknown[]): boolean {
    const all = this.listeners(event);
    for (const listener of all) listener.apply(this, args);
    return all.length > 0;
  }
  getMaxListeners(): number {
    return 10;
  }
  setMaxListeners(): this {
    return this;
  }
}

export class StandardOutput extends SmallEmitter {
  readonly fd: 1 | 2;
  readonly writable = true;

  constructor(fd: 1 | 2) {
    super();
    this.fd = fd;
  }

  write(chunk: unknown, ...rest: unknown[]): boolean {
    // Scripts pass this method on without its object.
    const stream = this?.fd === 2 ? "stderr" : "stdout";
    const encoding = typeof rest[0] === "string" ? (rest[0] as BufferEncoding) : undefined;
    if (typeof chunk === "string" && !encoding) host.write(chunk, stream);
    else {
      const bytes = typeof chunk === "string" ? Buffer.from(chunk, encoding) : Buffer.from(bytesOf(chunk, "chunk"));
      host.write(bytes.toString("latin1"), stream, true);
    }
    const done = rest.at(-1);
    if (typeof done === "function") queueMicrotask(() => done());
    return true;
  }

  /** As in Node, the stream stays open. */
  end(...args: unknown[]): this {
    if (typeof args.at(-1) === "function") this.once("finish", args.pop() as ProcessListener);
    if (args[0] !== undefined && args[0] !== null) this.write(...(args as [unknown]));
    queueMicrotask(() => {
      this.emit("finish");
      this.emit("close");
      // `pipeline` leaves listeners behind, which would make every later user of `process` depend on its step.
      this.removeAllListeners();
    });
    return this;
  }
  cork(): void {}
  uncork(): void {}
}

function refuseInput(): never {
  const message = "A step has no standard input. Save the input to a file, and read that under --allow-read.";
  throw Object.assign(new Error(message), { code: "module-unavailable" });
}

export const stdin = {
  fd: 0,
  on: refuseInput,
  once: refuseInput,
  addListener: refuseInput,
  read: refuseInput,
  pipe: refuseInput,
  resume: refuseInput,
  setEncoding: refuseInput,
  toArray: refuseInput,
  [Symbol.asyncIterator]: refuseInput,
};

/** The host keeps the connections, so an agent or a socket here only has the shape that clients expect. */
import EventEmitter from "node:events";

export interface HttpAgent extends EventEmitter {
  options: Record<string, unknown>;
  protocol: string;
  defaultPort: number;
}

/** Not a class, since packages inherit from it with `Agent.call(this)`. */
export function Agent(this: HttpAgent | undefined, options?: Record<string, unknown>): unknown {
  if (!(this instanceof Agent)) return Reflect.construct(Agent, [options]);
  Reflect.apply(EventEmitter, this, []);
  return Object.assign(this, {
    defaultPort: 80,
    protocol: "http:",
    options: { ...options },
    requests: {},
    sockets: {},
    freeSockets: {},
    keepAlive: options?.keepAlive ?? false,
    maxSockets: options?.maxSockets ?? Infinity,
  });
}
Object.setPrototypeOf(Agent.prototype, EventEmitter.prototype);
Agent.prototype.destroy = (): void => {};
Agent.defaultMaxSockets = Infinity;

export class Socket extends EventEmitter {
  connecting = false;
  destroyed = false;
  readable = true;
  writable = true;
  readonly #request: { setTimeout(ms: number): unknown; destroy(error?: Error): unknown };

  constructor(request: { setTimeout(ms: number): unknown; destroy(error?: Error): unknown }) {
    super();
    this.#request = request;
  }

  setTimeout(ms: number, onTimeout?: () => void): this {
    this.#request.setTimeout(ms);
    return onTimeout ? this.once("timeout", onTimeout) : this;
  }
  destroy(error?: Error): this {
    this.#request.destroy(error);
    return this;
  }
  setKeepAlive(): this {
    return this;
  }
  setNoDelay(): this {
    return this;
  }
  ref(): this {
    return this;
  }
  unref(): this {
    return this;
  }
}

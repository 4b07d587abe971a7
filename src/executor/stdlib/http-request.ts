/** A request of `node:http`. When it has ended, it is sent whole, as the same kind of call that `fetch` makes. */
import { Writable } from "node:stream";
import { type FetchRequest, type FetchResponse, MAX_BODY_BYTES, openAnswer } from "../../effects/wire.ts";
import { Socket } from "./http-agent.ts";
import { type HttpOptions, needsSocket, readArguments, targetOf } from "./http-options.ts";
import { IncomingMessage } from "./http-response.ts";
import { host } from "./native.ts";
import { abortError, codedError } from "./stream-native.ts";

type Done = (error?: Error | null) => void;

export function validateHeaderName(name: unknown, label = "Header name"): void {
  if (typeof name === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(name)) return;
  throw codedError(TypeError, "ERR_INVALID_HTTP_TOKEN", `${label} must be a valid HTTP token ["${name}"]`);
}

export function validateHeaderValue(name: string, value: unknown): void {
  if (value === undefined) {
    throw codedError(TypeError, "ERR_HTTP_INVALID_HEADER_VALUE", `Invalid value "undefined" for header "${name}"`);
  }
  if (/[^\t\x20-\x7e\x80-\xff]/.test(`${value}`)) {
    throw codedError(TypeError, "ERR_INVALID_CHAR", `Invalid character in header content ["${name}"]`);
  }
}

export class ClientRequest extends Writable {
  method: string;
  protocol: string;
  host: string;
  path: string;
  agent: unknown;
  socket: Socket | null = null;
  res: IncomingMessage | null = null;
  aborted = false;
  headersSent = false;
  reusedSocket = false;
  readonly #authority: string;
  readonly #skipsVerifying: boolean;
  /** By name in lower case. */
  readonly #headers = new Map<string, [name: string, value: unknown]>();
  #chunks: Buffer[] = [];
  #size = 0;
  #timer: NodeJS.Timeout | undefined;
  #cancel: (() => void) | undefined;

  constructor(...args: unknown[]) {
    const [options, onResponse] = readArguments(args);
    const target = targetOf(options);
    const method = options.method || "GET";
    validateHeaderName(method, "Method");
    super({ autoDestroy: false });
    this.method = method.toUpperCase();
    this.protocol = target.protocol;
    this.host = target.host;
    this.path = target.path;
    this.agent = options.agent ?? options._defaultAgent;
    this.#authority = target.authority;
    this.#skipsVerifying =
      Reflect.get({ ...options, ...(options.agent || undefined)?.options }, "rejectUnauthorized") === false;
    this.#setFirstHeaders(options);
    if (onResponse) this.once("response", onResponse);
    if (options.signal) this.#follow(options.signal);
    if (options.timeout) this.setTimeout(options.timeout);
    process.nextTick(() => {
      if (this.destroyed) return;
      this.socket = new Socket(this);
      this.emit("socket", this.socket);
      if (/^100-continue$/i.test(`${this.getHeader("expect")}`)) this.emit("continue");
    });
  }

  get connection(): Socket | null {
    return this.socket;
  }
  get finished(): boolean {
    return this.writableEnded;
  }

  setHeader(name: string, value: unknown): this {
    if (this.headersSent) {
      throw codedError(Error, "ERR_HTTP_HEADERS_SENT", "Cannot set headers after they are sent to the client");
    }
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), [name, value]);
    return this;
  }
  appendHeader(name: string, value: unknown): this {
    return this.setHeader(name, this.hasHeader(name) ? [this.getHeader(name), value].flat() : value);
  }
  getHeader(name: string): unknown {
    return this.#headers.get(name.toLowerCase())?.[1];
  }
  getHeaders(): object {
    return Object.setPrototypeOf(Object.fromEntries([...this.#headers].map(([key, [, value]]) => [key, value])), null);
  }
  getHeaderNames(): string[] {
    return [...this.#headers.keys()];
  }
  getRawHeaderNames(): string[] {
    return [...this.#headers.values()].map(([name]) => name);
  }
  hasHeader(name: string): boolean {
    return this.#headers.has(name.toLowerCase());
  }
  removeHeader(name: string): void {
    this.#headers.delete(name.toLowerCase());
  }
  flushHeaders(): void {
    this.headersSent = true;
  }
  setNoDelay(): void {}
  setSocketKeepAlive(): void {}

  /** The time runs until the whole response has come. */
  setTimeout(ms: number, onTimeout?: () => void): this {
    if (onTimeout) this.once("timeout", onTimeout);
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!ms || this.res || this.destroyed) return this;
    const expire = (): void => {
      this.socket?.emit("timeout");
      this.emit("timeout");
    };
    this.#timer = setTimeout(expire, ms).unref();
    return this;
  }

  abort(): void {
    if (!this.aborted) process.nextTick(() => this.emit("abort"));
    this.aborted = true;
    this.destroy();
  }

  override _write(chunk: Buffer, _encoding: string, done: Done): void {
    this.headersSent = true;
    this.#timer?.refresh();
    this.#chunks.push(Buffer.from(chunk));
    this.#size += chunk.length;
    if (this.#size > MAX_BODY_BYTES) this.destroy(new RangeError("The request's body is over the limit of 64 MB"));
    done();
  }

  override _final(done: Done): void {
    if (this.method === "CONNECT" || this.hasHeader("upgrade")) {
      return void this.destroy(needsSocket("A tunnel or an upgrade, as to a WebSocket,"));
    }
    const call = host.call("fetch", JSON.stringify(this.#describe()));
    this.headersSent = true;
    this.#chunks = [];
    this.#cancel = call.cancel;
    // Outside the promise, so that what a listener throws is uncaught, as in Node.
    call.answer.then((answer) => process.nextTick(() => this.#receive(answer)));
    done();
  }

  override _destroy(error: Error | null, done: Done): void {
    this.setTimeout(0);
    this.#cancel?.();
    this.#cancel = undefined;
    this.res?.destroy(error ?? undefined);
    if (this.socket) this.socket.destroyed = true;
    const isCutShort = !this.res && (this.socket || !this.aborted);
    done(error ?? (isCutShort ? codedError(Error, "ECONNRESET", "socket hang up") : null));
  }

  /** A Writable's own `signal` option stops listening once the request has been written. */
  #follow(signal: AbortSignal): void {
    const abort = (): void => void this.destroy(abortError(signal));
    if (signal.aborted) process.nextTick(abort);
    signal.addEventListener("abort", abort);
    this.once("close", () => signal.removeEventListener("abort", abort));
  }

  #setFirstHeaders({ headers, auth, setHost }: HttpOptions): void {
    if (Array.isArray(headers)) {
      const flat = Array.isArray(headers[0]) ? headers.flat() : headers;
      for (let index = 0; index < flat.length; index += 2) this.appendHeader(flat[index] as string, flat[index + 1]);
    } else for (const [name, value] of Object.entries(headers ?? {})) this.setHeader(name, value);
    if (setHost !== false && !this.hasHeader("host")) this.setHeader("Host", this.#authority);
    if (auth && !this.hasHeader("authorization"))
      this.setHeader("Authorization", `Basic ${Buffer.from(auth).toString("base64")}`);
  }

  #describe(): FetchRequest {
    const headers = [...this.#headers]
      .flatMap(([name, [, value]]) => [value].flat().map((one): [string, string] => [name, `${one}`]))
      .filter(([name, value]) => name !== "host" || value !== this.#authority);
    return {
      url: `${this.protocol}//${this.#authority}${this.path}`,
      method: this.method,
      headers,
      body: this.#size > 0 ? Buffer.concat(this.#chunks).toString("base64") : undefined,
      redirect: "manual",
      isVerbatim: true,
    };
  }

  #receive(answer: string): void {
    this.#cancel = undefined;
    if (this.destroyed) return;
    this.setTimeout(0);
    let got: FetchResponse;
    try {
      got = openAnswer(answer) as FetchResponse;
    } catch (thrown) {
      const error = ((thrown as Error).cause ?? thrown) as NodeJS.ErrnoException;
      if (this.#skipsVerifying && /CERT|SIGNATURE/.test(`${error.code}`)) {
        error.message +=
          ". A step cannot turn the check off: name the certificate in NODE_EXTRA_CA_CERTS when you start esg";
      }
      return void this.destroy(error);
    }
    const response = Object.assign(IncomingMessage.of(got, this.socket), { req: this });
    this.res = response;
    response.on("close", () => this.destroy());
    if (!this.emit("response", response)) response.resume();
  }
}

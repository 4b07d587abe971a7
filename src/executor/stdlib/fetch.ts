/** `fetch`, with whole bodies in place of streams, so that a response is plain data that a later step can be given. */

import { type FetchRequest, type FetchResponse, openAnswer } from "../../effects/wire.ts";
import { Headers, type HeadersInit } from "./fetch-headers.ts";
import { host } from "./native.ts";

export { Headers };

type BodyInit = string | ArrayBuffer | ArrayBufferView | URLSearchParams | null | undefined;

interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: BodyInit;
  redirect?: FetchRequest["redirect"];
  signal?: AbortSignal | null;
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

/** A body that is in base64 already. */
class Encoded {
  readonly base64: string | undefined;

  constructor(base64: string | undefined) {
    this.base64 = base64;
  }
}

function encode(body: BodyInit | Encoded, headers: Headers): string | undefined {
  if (body === undefined || body === null) return undefined;
  if (body instanceof Encoded) return body.base64;
  if (body instanceof ArrayBuffer) return Buffer.from(body).toString("base64");
  if (ArrayBuffer.isView(body)) return Buffer.from(body.buffer, body.byteOffset, body.byteLength).toString("base64");
  const isForm = typeof body === "object" && body instanceof URLSearchParams;
  if (!headers.has("content-type")) {
    headers.set("content-type", `${isForm ? "application/x-www-form-urlencoded" : "text/plain"};charset=UTF-8`);
  }
  return Buffer.from(String(body)).toString("base64");
}

class Body {
  readonly headers: Headers;
  readonly #base64: string | undefined;
  #used = false;

  constructor(body: BodyInit | Encoded, headers: HeadersInit | undefined) {
    this.headers = new Headers(headers);
    this.#base64 = encode(body, this.headers);
  }

  /** The body, for a copy or a request. */
  static peek(body: Body): Encoded {
    if (body.#used) throw new TypeError("Body is unusable: Body has already been read");
    return new Encoded(body.#base64);
  }

  get bodyUsed(): boolean {
    return this.#used;
  }
  get body(): never {
    throw new TypeError("A body is not a stream in a step. Use text(), json(), bytes() or arrayBuffer().");
  }
  async text(): Promise<string> {
    return this.#take()
      .toString()
      .replace(/^\uFEFF/, "");
  }
  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }
  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return new Uint8Array(this.#take());
  }
  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer;
  }

  #take(): Buffer {
    const { base64 } = Body.peek(this);
    this.#used = base64 !== undefined;
    return Buffer.from(base64 ?? "", "base64");
  }
}

export class Request extends Body {
  readonly url: string;
  readonly method: string;
  readonly redirect: FetchRequest["redirect"];
  readonly signal: AbortSignal | undefined;

  constructor(input: string | URL | Request, init?: RequestInit) {
    const from = input instanceof Request ? input : undefined;
    super(init?.body ?? (from && Body.peek(from)), init?.headers ?? from?.headers);
    try {
      this.url = from?.url ?? new URL(String(input)).href;
    } catch (cause) {
      throw new TypeError(`Failed to parse URL from ${input}`, { cause });
    }
    this.method = String(init?.method ?? from?.method ?? "GET").toUpperCase();
    this.redirect = init?.redirect ?? from?.redirect ?? "follow";
    this.signal = init?.signal ?? from?.signal;
    if (/^(GET|HEAD)$/.test(this.method) && Body.peek(this).base64 !== undefined) {
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    }
  }

  clone(): Request {
    return new Request(this);
  }
  get [Symbol.toStringTag](): string {
    return "Request";
  }
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly ok: boolean;
  readonly redirected: boolean = false;
  readonly type: string = "default";
  readonly url: string = "";

  constructor(body?: BodyInit | Encoded, init?: ResponseInit) {
    super(body, init?.headers);
    this.status = init?.status ?? 200;
    this.statusText = init?.statusText ?? "";
    this.ok = this.status >= 200 && this.status < 300;
  }

  static json(data: unknown, init?: ResponseInit): Response {
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(JSON.stringify(data), { ...init, headers });
  }

  clone(): Response {
    const { url, redirected, type } = this;
    return Object.assign(new Response(Body.peek(this), this), { url, redirected, type });
  }
  get [Symbol.toStringTag](): string {
    return "Response";
  }
}

export async function fetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init);
  const { url, method, headers, redirect, signal } = request;
  if (signal?.aborted) throw signal.reason;
  const sent: FetchRequest = { url, method, headers: [...headers], body: Body.peek(request).base64, redirect };
  const call = host.call("fetch", JSON.stringify(sent));
  const answer = await new Promise<string>((resolve, reject) => {
    const abort = (): void => {
      call.cancel();
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort);
    call.answer.then((text) => {
      signal?.removeEventListener("abort", abort);
      resolve(text);
    });
  });
  const got = openAnswer(answer) as FetchResponse;
  return Object.assign(new Response(new Encoded(got.body), got), {
    url: got.url,
    redirected: got.redirected,
    type: "basic",
  });
}

/** `fetch`. A request is sent, and its response recorded, whole. */

import { type FetchRequest, type FetchResponse, MAX_BODY_BYTES, openAnswer } from "../../effects/wire.ts";
import { Body, BodyContent, isStreamed, readWhole } from "./fetch-body.ts";
import { Headers, type HeadersInit } from "./fetch-headers.ts";
import { host, type InspectOptions, inspectAs } from "./native.ts";
import { computed, toBase64 } from "./stream-native.ts";

export { Headers };

/** A request's plain settings, as they are when none is given. */
const DEFAULTS = {
  destination: "",
  referrer: "about:client",
  referrerPolicy: "",
  mode: "cors",
  credentials: "same-origin",
  cache: "default",
  redirect: "follow" as FetchRequest["redirect"],
  integrity: "",
  keepalive: false,
  isReloadNavigation: false,
  isHistoryNavigation: false,
};
const NULL_BODY_STATUSES = [204, 205, 304];

interface RequestInit extends Partial<typeof DEFAULTS> {
  method?: string;
  headers?: HeadersInit;
  body?: unknown;
  duplex?: string;
  signal?: AbortSignal | null;
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

type RequestFields = typeof DEFAULTS & { url: string; method: string; signal: AbortSignal | undefined };
type ResponseFields = Pick<FetchResponse, "status" | "statusText" | "redirected" | "url"> & { type: string };

// Set once, by the classes whose private fields they reach.
let fieldsOf: (request: Request) => RequestFields;
let withFields: (response: Response, fields: Partial<ResponseFields>) => Response;

function parseUrl(input: unknown): string {
  try {
    return new URL(String(input)).href;
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${input}`, { cause });
  }
}

export class Request extends Body {
  readonly #fields: RequestFields;

  static {
    fieldsOf = (request): RequestFields => request.#fields;
    for (const name of ["url", "method", ...Object.keys(DEFAULTS)] as (keyof RequestFields)[]) {
      Object.defineProperty(Request.prototype, name, {
        configurable: true,
        enumerable: true,
        get(this: Request): unknown {
          return this.#fields[name];
        },
      });
    }
  }

  constructor(input: string | URL | Request, init?: RequestInit | null) {
    const from = input instanceof Request ? input : undefined;
    const fields = from ? { ...from.#fields } : { ...DEFAULTS, url: parseUrl(input), method: "GET", signal: undefined };
    for (const name of Object.keys(DEFAULTS) as (keyof typeof DEFAULTS)[]) {
      if (init?.[name] !== undefined) Object.assign(fields, { [name]: init[name] });
    }
    const { method = fields.method, signal = fields.signal, body = null, duplex } = init ?? {};
    fields.method = String(method).toUpperCase();
    fields.signal = signal ?? undefined;
    if (/^(GET|HEAD)$/.test(fields.method) && (body !== null || (from && !Body.isEmpty(from)))) {
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    }
    if (isStreamed(body) && !duplex) throw new TypeError("RequestInit: duplex option is required when sending a body.");
    super(body ?? (from && Body.take(from)), init?.headers ?? from?.headers);
    this.#fields = fields;
  }

  get signal(): AbortSignal {
    this.#fields.signal ??= new AbortController().signal;
    return this.#fields.signal;
  }
  get duplex(): string {
    return "half";
  }
  clone(): Request {
    return new Request(this, Body.isEmpty(this) ? null : { body: Body.copy(this, "unusable") });
  }
  get [Symbol.toStringTag](): string {
    return "Request";
  }
  [Symbol.for("nodejs.util.inspect.custom")](depth: number | null, options: InspectOptions): string {
    const { url, method, signal = new AbortController().signal, ...settings } = this.#fields;
    return inspectAs("Request", { method, url, headers: this.headers, ...settings, signal }, depth, options);
  }
}

export class Response extends Body {
  readonly #fields: ResponseFields;

  static {
    withFields = (response, fields): Response => {
      Object.assign(response.#fields, fields);
      return response;
    };
  }

  constructor(body?: unknown, init?: ResponseInit | null) {
    const status = Math.trunc(Number(init?.status ?? 200));
    if (!(status >= 200 && status <= 599)) {
      throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
    }
    super(body, init?.headers);
    if (NULL_BODY_STATUSES.includes(status) && !Body.isEmpty(this)) {
      throw new TypeError(`Response constructor: Invalid response status code ${status}`);
    }
    this.#fields = { status, statusText: `${init?.statusText ?? ""}`, redirected: false, type: "default", url: "" };
  }

  static json(data: unknown, init?: ResponseInit): Response {
    const text = JSON.stringify(data);
    if (text === undefined) throw new TypeError("Value is not JSON serializable");
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(text, { status: init?.status, statusText: init?.statusText, headers });
  }
  static redirect(url: string | URL, status = 302): Response {
    if (![301, 302, 303, 307, 308].includes(status)) throw new RangeError(`Invalid status code ${status}`);
    return new Response(null, { status, headers: { location: parseUrl(url) } });
  }
  static error(): Response {
    return withFields(new Response(), { status: 0, type: "error" });
  }

  get status(): number {
    return this.#fields.status;
  }
  get statusText(): string {
    return this.#fields.statusText;
  }
  get ok(): boolean {
    return this.#fields.status >= 200 && this.#fields.status < 300;
  }
  get redirected(): boolean {
    return this.#fields.redirected;
  }
  get type(): string {
    return this.#fields.type;
  }
  get url(): string {
    return this.#fields.url;
  }
  clone(): Response {
    const body = Body.copy(this, "Response.clone: Body has already been consumed.");
    return withFields(new Response(body, { headers: this.headers }), this.#fields);
  }
  get [Symbol.toStringTag](): string {
    return "Response";
  }
  [Symbol.for("nodejs.util.inspect.custom")](depth: number | null, options: InspectOptions): string {
    const { status, statusText, headers, bodyUsed, ok, redirected, type, url } = this;
    const fields = { status, statusText, headers, body: Body.shown(this), bodyUsed, ok, redirected, type, url };
    return inspectAs("Response", fields, depth, options);
  }
}

function failure(cause: unknown): TypeError {
  return new TypeError(`fetch failed: ${(cause as Error)?.message ?? cause}`, { cause });
}

/** Needs no grant, and is not recorded: the URL holds the whole answer. */
function readDataUrl(href: string): FetchResponse {
  try {
    const { type, body } = computed("readDataUrl", href);
    const url = href.replace(/#.*/, "");
    return { url, status: 200, statusText: "OK", redirected: false, headers: [["content-type", type]], body };
  } catch (error) {
    throw failure(error);
  }
}

async function gather(stream: ReadableStream, signal: AbortSignal | undefined): Promise<string> {
  const bytes = await readWhole(stream, MAX_BODY_BYTES, signal).catch((error) => Promise.reject(failure(error)));
  if (signal?.aborted) throw signal.reason;
  if (bytes.length > MAX_BODY_BYTES) throw failure(new Error("the body is over the limit of 64 MB"));
  return toBase64(bytes);
}

function send(request: FetchRequest, signal: AbortSignal | undefined): Promise<string> {
  const call = host.call("fetch", JSON.stringify(request));
  return new Promise((resolve, reject) => {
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
}

/** The record may hold the answer that `node:http` got to the same request, which is still compressed. */
function decodedBody({ body, isVerbatim }: FetchResponse, encoding: string | null): string {
  if (!isVerbatim || !body || !/^(?:gzip|deflate|br|zstd)$/.test(encoding ?? "")) return body;
  const decode = encoding === "br" ? "brotliDecompressSync" : encoding === "zstd" ? "zstdDecompressSync" : "unzipSync";
  return require("node:zlib")[decode](Buffer.from(body, "base64")).toString("base64");
}

export async function fetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init);
  const { url, method, redirect, signal, integrity } = fieldsOf(request);
  if (signal?.aborted) throw signal.reason;
  const { source } = Body.take(request);
  const body = typeof source === "object" ? await gather(source, signal) : source;
  const got = url.startsWith("data:")
    ? readDataUrl(url)
    : (openAnswer(await send({ url, method, headers: [...request.headers], body, redirect }, signal)) as FetchResponse);
  const { status, statusText, redirected } = got;
  const headers = new Headers(got.headers);
  const content = decodedBody(got, headers.get("content-encoding"));
  if (integrity && !computed("hasIntegrity", content, `${integrity}`)) throw failure(new Error("integrity mismatch"));
  const hasBody = method !== "HEAD" && !NULL_BODY_STATUSES.includes(status);
  const response = new Response(new BodyContent(hasBody ? content : undefined), { headers });
  return withFields(response, { status, statusText, redirected, url: got.url, type: "basic" });
}

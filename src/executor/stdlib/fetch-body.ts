/**
 * The body of a request or a response. It stays text in base64 until someone asks for a stream, so that a response is
 * plain data that a later step can be given, and reading it whole loads no streams.
 */
import { Headers, type HeadersInit } from "./fetch-headers.ts";
import { bytesOf, inspectAs } from "./native.ts";
import { computed, joinBytes, streamOfBytes, tagOf, toBase64 } from "./stream-native.ts";

/** A body that needs no converting: text in base64, a stream, or none. */
export class BodyContent {
  readonly source: string | ReadableStream | undefined;

  constructor(source: string | ReadableStream | undefined) {
    this.source = source;
  }
}

const isDisturbed = (stream: ReadableStream): boolean => Reflect.get(stream, Symbol.for("nodejs.stream.disturbed"));

export function isStreamed(body: unknown): body is AsyncIterable<unknown> {
  return typeof (body as Partial<AsyncIterable<unknown>> | undefined)?.[Symbol.asyncIterator] === "function";
}

function streamOf(body: AsyncIterable<unknown>): ReadableStream {
  const { ReadableStream } = require("node:stream/web");
  const stream = body as ReadableStream;
  if (isDisturbed(stream) || stream.locked)
    throw new TypeError("Response body object should not be disturbed or locked");
  if (body instanceof ReadableStream) return stream;
  const chunks = body[Symbol.asyncIterator]();
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    const { done, value } = await chunks.next();
    if (done) controller.close();
    else controller.enqueue(new Uint8Array(value instanceof Uint8Array ? value : Buffer.from(value as string)));
  };
  return new ReadableStream({ pull, cancel: () => chunks.return?.() }, { highWaterMark: 0 });
}

function extract(body: unknown): [source: BodyContent["source"], type?: string] {
  if (body === undefined || body === null) return [undefined];
  if (body instanceof BodyContent) return [body.source];
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return [toBase64(bytesOf(body, "body"))];
  const tag = tagOf(body);
  if ((tag === "Blob" || tag === "File") && body instanceof require("esg:blob").Blob) {
    return [toBase64(require("esg:blob").bytesOfBlob(body)), (body as Blob).type];
  }
  if (tag === "FormData" && body instanceof require("esg:form-data").FormData) {
    const { bytes, type } = require("esg:form-data").encodeForm(body);
    return [toBase64(bytes), type];
  }
  if (isStreamed(body)) return [streamOf(body)];
  const type = tag === "URLSearchParams" ? "application/x-www-form-urlencoded" : "text/plain";
  return [Buffer.from(`${body}`).toString("base64"), `${type};charset=UTF-8`];
}

/** Reads a stream to its end, or until `limit` bytes are passed or the signal aborts. */
export async function readWhole(stream: ReadableStream, limit = Infinity, signal?: AbortSignal): Promise<Buffer> {
  const reader = stream.getReader();
  const stop = (): void => void reader.cancel(signal?.reason).catch(() => {});
  const chunks: Uint8Array[] = [];
  signal?.addEventListener("abort", stop);
  try {
    for (let size = 0; size <= limit; ) {
      const { done, value } = await reader.read();
      if (done) break;
      // A request is more lenient than a response.
      const chunk = typeof value === "string" && limit < Infinity ? Buffer.from(value) : value;
      if (!(chunk instanceof Uint8Array)) throw new TypeError("Received non-Uint8Array chunk");
      chunks.push(chunk);
      size += chunk.length;
    }
  } finally {
    signal?.removeEventListener("abort", stop);
    stop();
  }
  return Buffer.from(joinBytes(chunks).buffer);
}

export class Body {
  readonly #headers: Headers;
  #source: BodyContent["source"];
  #used = false;

  constructor(body: unknown, headers: HeadersInit | undefined) {
    this.#headers = new Headers(headers);
    const [source, type] = extract(body);
    this.#source = source;
    if (type && !this.#headers.has("content-type")) this.#headers.set("content-type", type);
  }

  static isEmpty(body: Body): boolean {
    return body.#source === undefined;
  }

  /** Hands the content over, and leaves the body used. */
  static take(body: Body): BodyContent {
    body.#checkUsable("Body is unusable: Body has already been read");
    body.#used = body.#source !== undefined;
    return new BodyContent(body.#source);
  }

  static copy(body: Body, complaint: string): BodyContent {
    body.#checkUsable(complaint);
    if (typeof body.#source !== "object") return new BodyContent(body.#source);
    const [kept, given] = body.#source.tee();
    body.#source = kept;
    return new BodyContent(given);
  }

  /** What `body` would print, without making the stream. */
  static shown(body: Body): unknown {
    if (typeof body.#source !== "string") return body.#source ?? null;
    const fields = { locked: body.#used, state: body.#used ? "closed" : "readable", supportsBYOB: true };
    return {
      [Symbol.for("nodejs.util.inspect.custom")]: (depth: number, options: object) =>
        inspectAs("ReadableStream", fields, depth, options),
    };
  }

  get headers(): Headers {
    return this.#headers;
  }
  get bodyUsed(): boolean {
    return this.#used || (typeof this.#source === "object" && isDisturbed(this.#source));
  }
  get body(): ReadableStream | null {
    if (typeof this.#source === "string") {
      this.#source = streamOfBytes(Buffer.from(this.#source, "base64"));
      if (this.#used) this.#source.getReader().cancel();
    }
    return this.#source ?? null;
  }
  async text(): Promise<string> {
    return (await this.#read()).toString().replace(/^\uFEFF/, "");
  }
  async json(): Promise<unknown> {
    return JSON.parse(await Body.prototype.text.call(this));
  }
  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return new Uint8Array(await this.#read());
  }
  async arrayBuffer(): Promise<ArrayBuffer> {
    return new Uint8Array(await this.#read()).buffer;
  }
  async blob(): Promise<Blob> {
    const type = computed("mimeTypeOf", this.#headers.get("content-type") ?? "");
    return new (require("esg:blob").Blob)([await this.#read()], { type });
  }
  async formData(): Promise<FormData> {
    return require("esg:form-data").parseForm(await this.#read(), this.#headers.get("content-type") ?? "");
  }

  #checkUsable(complaint: string): void {
    const source = this.#source;
    if (this.#used || (typeof source === "object" && (source.locked || isDisturbed(source))))
      throw new TypeError(complaint);
  }

  #read(): Buffer | Promise<Buffer> {
    const { source } = Body.take(this);
    return typeof source === "object" ? readWhole(source) : Buffer.from(source ?? "", "base64");
  }
}

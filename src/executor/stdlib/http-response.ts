import { Readable } from "node:stream";
import type { FetchResponse } from "../../effects/wire.ts";

/** Node keeps only the first of each of these. */
const SINGLE =
  /^(?:age|authorization|content-(?:length|type)|etag|expires|from|host|if-(?:un)?modified-since|last-modified|location|max-forwards|proxy-authorization|referer|retry-after|server|user-agent)$/;
const CHUNK_BYTES = 65_536;

export class IncomingMessage extends Readable {
  httpVersion = "1.1";
  httpVersionMajor = 1;
  httpVersionMinor = 1;
  complete = false;
  aborted = false;
  url = "";
  method = null;
  statusCode: number | null = null;
  statusMessage: string | null = null;
  headers: Record<string, string | string[]> = {};
  headersDistinct: Record<string, string[]> = Object.create(null);
  rawHeaders: string[] = [];
  trailers = {};
  rawTrailers = [];
  socket: unknown;
  #unread: Buffer = Buffer.alloc(0);

  constructor(socket?: unknown) {
    super();
    this.socket = socket;
  }

  static of({ status, statusText, headers, body, isVerbatim }: FetchResponse, socket: unknown): IncomingMessage {
    const message = Object.assign(new IncomingMessage(socket), { statusCode: status, statusMessage: statusText });
    // The record may hold the answer that `fetch` got to the same request, which is no longer compressed.
    const isDecoded = !isVerbatim && headers.some(([name]) => name === "content-encoding");
    for (const [name, value] of headers) {
      if (!isDecoded || !/^content-(?:encoding|length)$/.test(name)) message.#addHeader(name, value);
    }
    message.#unread = Buffer.from(body, "base64");
    return message;
  }

  get connection(): unknown {
    return this.socket;
  }

  /** The whole body has come, so there is nothing to time. */
  setTimeout(): this {
    return this;
  }

  override _read(): void {
    const chunk = this.#unread.subarray(0, CHUNK_BYTES);
    this.#unread = this.#unread.subarray(CHUNK_BYTES);
    this.complete = this.#unread.length === 0;
    this.push(chunk.length > 0 ? chunk : null);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.aborted = !this.readableEnded;
    if (this.aborted) this.emit("aborted");
    done(this.listenerCount("error") > 0 ? error : null);
  }

  #addHeader(rawName: string, value: string): void {
    const name = rawName.toLowerCase();
    const all = [...(this.headersDistinct[name] ?? []), value];
    this.rawHeaders.push(rawName, value);
    this.headersDistinct[name] = all;
    if (name === "set-cookie") this.headers[name] = [...all];
    else this.headers[name] = SINGLE.test(name) ? (all[0] as string) : all.join(name === "cookie" ? "; " : ", ");
  }
}

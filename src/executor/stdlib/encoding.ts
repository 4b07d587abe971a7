import type { Decoding } from "../process/services.ts";
import { bytesOf, fromLatin1, host, type InspectOptions, native, toLatin1 } from "./native.ts";

export function atob(text: unknown): string {
  return native("atob", `${text}`);
}

export function btoa(text: unknown): string {
  return native("btoa", `${text}`);
}

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(input: unknown = ""): Uint8Array {
    const text = `${input}`;
    return fromLatin1(/[\u0080-\uffff]/.test(text) ? native("encode", text) : text);
  }

  encodeInto(text: string, destination: Uint8Array): { read: number; written: number } {
    const bytes = this.encode(text.slice(0, destination.length + 1));
    let written = Math.min(bytes.length, destination.length);
    while (((bytes[written] ?? 0) & 0xc0) === 0x80) written--;
    const whole = bytes.subarray(0, written);
    destination.set(whole);
    // A continuation byte starts no character, and a four-byte character is two UTF-16 units.
    const read = whole.reduce((units, byte) => units + (byte >= 0xf0 ? 2 : (byte & 0xc0) === 0x80 ? 0 : 1), 0);
    return { read, written };
  }

  get [Symbol.toStringTag](): string {
    return "TextEncoder";
  }

  [Symbol.for("nodejs.util.inspect.custom")](_depth: number, options: InspectOptions): string {
    return host.inspect({ encoding: this.encoding }, options);
  }
}

export class TextDecoder {
  readonly #decoding: Decoding;
  /** The start of a character that the last streamed chunk cut off. */
  #unread = "";
  #isPastStart = false;

  constructor(label: unknown = "utf-8", options?: { fatal?: boolean; ignoreBOM?: boolean } | null) {
    const encoding = label === "utf-8" ? label : native("encodingOf", `${label}`);
    this.#decoding = { encoding, fatal: Boolean(options?.fatal), ignoreBOM: Boolean(options?.ignoreBOM) };
  }

  get encoding(): string {
    return this.#decoding.encoding;
  }

  get fatal(): boolean {
    return this.#decoding.fatal;
  }

  get ignoreBOM(): boolean {
    return this.#decoding.ignoreBOM;
  }

  decode(input?: unknown, options?: { stream?: boolean } | null): string {
    const bytes = this.#unread + (input === undefined ? "" : toLatin1(bytesOf(input, "input")));
    const wasPastStart = this.#isPastStart;
    const decoding = { ...this.#decoding, ignoreBOM: this.ignoreBOM || wasPastStart };
    this.#unread = "";
    this.#isPastStart = false;
    if (!options?.stream) {
      return decoding.encoding === "utf-8" && !/[\x80-\xff]/.test(bytes) ? bytes : native("decode", bytes, decoding);
    }
    const [text, unread] = native("decodeSome", bytes, decoding);
    this.#unread = bytes.slice(bytes.length - unread);
    this.#isPastStart = wasPastStart || bytes.length > unread;
    return text;
  }

  get [Symbol.toStringTag](): string {
    return "TextDecoder";
  }

  [Symbol.for("nodejs.util.inspect.custom")](_depth: number, options: InspectOptions): string {
    return host.inspect(this.#decoding, options);
  }
}

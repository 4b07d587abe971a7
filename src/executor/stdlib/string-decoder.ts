/** The `string_decoder` package, with what Node's has gained since: any view as input, and base64url. */
import { Buffer } from "node:buffer";
import implementation, { type PackageDecoder } from "string_decoder/lib/string_decoder.js";
import { invalidType } from "./native.ts";

const INNER = Symbol("decoder");

interface Decoder {
  encoding: string;
  [INNER]: PackageDecoder;
  write(chunk: unknown): string;
}

/** Not a class, since packages inherit from it with `StringDecoder.call(this)`. */
export function StringDecoder(this: Decoder, encoding?: string): void {
  if (encoding && !Buffer.isEncoding(encoding)) {
    throw Object.assign(new TypeError(`Unknown encoding: ${encoding}`), { code: "ERR_UNKNOWN_ENCODING" });
  }
  const isUrlSafe = encoding?.toLowerCase() === "base64url";
  const inner = new implementation.StringDecoder(isUrlSafe ? "base64" : encoding);
  this.encoding = isUrlSafe ? "base64url" : inner.encoding;
  Object.defineProperty(this, INNER, { value: inner, configurable: true });
}

function spelt({ encoding }: Decoder, text: string): string {
  return encoding === "base64url" ? text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "") : text;
}

Object.defineProperty(StringDecoder, "name", { value: "StringDecoder" });
StringDecoder.prototype.write = function (this: Decoder, chunk: unknown): string {
  if (typeof chunk === "string") return chunk;
  if (!ArrayBuffer.isView(chunk)) {
    throw invalidType("buf", "an instance of Buffer, TypedArray, or DataView", chunk);
  }
  return spelt(this, this[INNER].write(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength)));
};
StringDecoder.prototype.end = function (this: Decoder, chunk?: unknown): string {
  const text = (chunk === undefined ? "" : this.write(chunk)) + spelt(this, this[INNER].end());
  // The package would keep the cut-off character for the next write.
  this[INNER].lastNeed = 0;
  return text;
};
for (const name of ["lastChar", "lastNeed", "lastTotal"] as const) {
  Object.defineProperty(StringDecoder.prototype, name, {
    configurable: true,
    get(this: Decoder): unknown {
      return this[INNER][name];
    },
  });
}

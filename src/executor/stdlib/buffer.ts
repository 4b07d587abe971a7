/** The `buffer` package, with the base64url encoding that Node has gained since. */
import implementation from "buffer/index.js";
import { bytesOf, host } from "./native.ts";

const Buffer = implementation.Buffer as unknown as typeof globalThis.Buffer;
const { isEncoding, byteLength, prototype } = Buffer;
const { toString: decode, write } = prototype;

function isUrlSafe(encoding: unknown): boolean {
  return typeof encoding === "string" && encoding.toLowerCase() === "base64url";
}

/** Its base64 reader already takes both alphabets. */
function known(encoding: unknown): BufferEncoding {
  return (isUrlSafe(encoding) ? "base64" : encoding) as BufferEncoding;
}

Object.defineProperty(Buffer, "name", { value: "Buffer" });
Buffer.isEncoding = (encoding): encoding is BufferEncoding => isEncoding(known(encoding));
Buffer.byteLength = (value, encoding): number => byteLength(value, known(encoding));
prototype.write = function (this: Buffer, text: string, ...rest: unknown[]): number {
  return write.call(this, text, ...rest.map(known));
};
prototype.toString = function (this: Buffer, encoding?: string, start?: number, end?: number): string {
  const text = decode.call(this, known(encoding), start, end);
  return isUrlSafe(encoding) ? text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "") : text;
};
const INSPECTED_BYTES = 50;
prototype.inspect = function (this: Buffer): string {
  const hex = this.toString("hex", 0, INSPECTED_BYTES).replace(/..(?!$)/g, "$& ");
  const rest = this.length - INSPECTED_BYTES;
  if (rest > 0) return `<Buffer ${hex} ... ${rest} more byte${rest > 1 ? "s" : ""}>`;
  const extras = Object.entries(this)
    .slice(this.length)
    .map(([key, value]) => `${key}: ${host.inspect(value)}`);
  return `<Buffer ${(hex ? [hex, ...extras] : extras).join(", ")}>`;
};
prototype[Symbol.for("nodejs.util.inspect.custom")] = prototype.inspect;
// Node has each of these under both spellings.
for (const name of Object.keys(prototype)) {
  if (name.includes("UInt")) prototype[name.replace("UInt", "Uint")] = prototype[name];
}

Buffer.copyBytesFrom = (view, offset = 0, length = view.length): Buffer<ArrayBuffer> =>
  Buffer.from(bytesOf(view.subarray(offset, offset + length), "view"));

export function isAscii(input: unknown): boolean {
  return bytesOf(input, "input").every((byte) => byte < 128);
}

export function isUtf8(input: unknown): boolean {
  const bytes = bytesOf(input, "input");
  try {
    new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    return true;
  } catch {
    return false;
  }
}

export const kStringMaxLength: number = 2 ** 29 - 24;
export const kMaxLength: number = 2 ** 31 - 1;
export const constants: object = { MAX_LENGTH: kMaxLength, MAX_STRING_LENGTH: kStringMaxLength };
export { atob, btoa } from "./encoding.ts";
export { Buffer };

// Not enumerable, so that a package which copies this module does not load them.
export default Object.defineProperties(
  {},
  { Blob: { get: (): unknown => require("esg:blob").Blob }, File: { get: (): unknown => require("esg:blob").File } },
);

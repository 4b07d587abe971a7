import { bytesOf, fromLatin1, host, native, toLatin1 } from "./native.ts";

const MAX_RANDOM_BYTES = 65_536;

function getRandomValues<T>(array: T): T {
  if (!ArrayBuffer.isView(array) || !/int\d+(Clamped)?Array/i.test(Object.prototype.toString.call(array))) {
    throw new DOMException("The data argument must be an integer-type TypedArray", "TypeMismatchError");
  }
  if (array.byteLength > MAX_RANDOM_BYTES) {
    throw new DOMException("The requested length exceeds 65,536 bytes", "QuotaExceededError");
  }
  const bytes = bytesOf(array, "array");
  const hex = host.randomHex(bytes.length);
  for (let index = 0; index < bytes.length; index++)
    bytes[index] = Number.parseInt(hex.slice(index * 2, index * 2 + 2), 16);
  return array;
}

function randomUUID(): string {
  const hex = host.randomHex(16);
  const variant = "89ab"[Number.parseInt(hex.charAt(16), 16) % 4];
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20)}`;
}

async function digest(algorithm: string | { name: string }, data: unknown): Promise<ArrayBuffer> {
  const name = typeof algorithm === "string" ? algorithm : algorithm.name;
  if (!/^SHA-(1|256|384|512)$/i.test(name)) throw new DOMException("Unrecognized algorithm name", "NotSupportedError");
  return fromLatin1(native("digest", name.replace("-", ""), null, toLatin1(bytesOf(data, "data")))).buffer;
}

export const crypto = { getRandomValues, randomUUID, subtle: { digest } };

import { bytesOf, host } from "./native.ts";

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

const SUBTLE_METHODS = [
  ..."digest encrypt decrypt sign verify deriveBits deriveKey".split(" "),
  ..."generateKey importKey exportKey wrapKey unwrapKey".split(" "),
];

/** Node computes each at once, so that results come in the order of the calls on every run. */
function byNode(name: string): (...args: unknown[]) => Promise<unknown> {
  return async (...args) => require("esg:crypto-keys").operate(`subtle.${name}`, ...args);
}

export const crypto = {
  getRandomValues,
  randomUUID,
  subtle: Object.fromEntries(SUBTLE_METHODS.map((name) => [name, byNode(name)])),
};

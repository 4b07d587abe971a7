import { Buffer } from "./buffer.ts";
import { bytesOf, host, invalidType, native, toLatin1 } from "./native.ts";
import { crypto } from "./web-crypto.ts";

type Callback<T> = (error: null, value: T) => void;

function latin1Of(data: unknown, name: string, encoding: BufferEncoding = "utf8"): string {
  if (typeof data !== "string") return toLatin1(bytesOf(data, name));
  return encoding === "utf8" ? native("encode", data) : toLatin1(Buffer.from(data, encoding));
}

/** Keeps its input until the digest is asked for: Node's running state could not be stored. */
class Hash {
  readonly #algorithm: string;
  readonly #key: string | null;
  #input: string | undefined;

  constructor(algorithm: string, key: string | null, input = "") {
    native("digest", algorithm, key, "");
    this.#algorithm = algorithm;
    this.#key = key;
    this.#input = input;
  }

  update(data: unknown, encoding?: BufferEncoding): this {
    this.#input = this.#pending() + latin1Of(data, "data", encoding);
    return this;
  }

  copy(): Hash {
    return new Hash(this.#algorithm, this.#key, this.#pending());
  }

  digest(encoding?: BufferEncoding | "buffer"): Buffer | string {
    const bytes = Buffer.from(native("digest", this.#algorithm, this.#key, this.#pending()), "latin1");
    this.#input = undefined;
    return encoding && encoding !== "buffer" ? bytes.toString(encoding) : bytes;
  }

  #pending(): string {
    if (this.#input !== undefined) return this.#input;
    throw Object.assign(new Error("Digest already called"), { code: "ERR_CRYPTO_HASH_FINALIZED" });
  }
}

export function createHash(algorithm: string): Hash {
  return new Hash(algorithm, null);
}

export function createHmac(algorithm: string, key: unknown): Hash {
  return new Hash(algorithm, latin1Of(key, "key"));
}

export function hash(algorithm: string, data: unknown, encoding: BufferEncoding | "buffer" = "hex"): Buffer | string {
  return createHash(algorithm).update(data).digest(encoding);
}

export function getHashes(): string[] {
  return native("hashes");
}

function outOfRange(message: string, code = "ERR_OUT_OF_RANGE"): RangeError {
  return Object.assign(new RangeError(message), { code });
}

function deliver<T>(value: T, callback: Callback<T> | undefined): T | undefined {
  if (!callback) return value;
  queueMicrotask(() => callback(null, value));
  return undefined;
}

export function randomFillSync<T>(target: T, offset = 0, size?: number): T {
  const unit = (target as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  const bytes = bytesOf(target, "buf").subarray(offset * unit, size === undefined ? undefined : (offset + size) * unit);
  for (let start = 0; start < bytes.length; start += 65_536)
    crypto.getRandomValues(bytes.subarray(start, start + 65_536));
  return target;
}

export function randomBytes(size: number, callback?: Callback<Buffer>): Buffer | undefined {
  if (typeof size !== "number") throw invalidType("size", "of type number", size);
  if (!(size >= 0 && size < 2 ** 31)) throw outOfRange(`The value of "size" is out of range. Received ${size}`);
  return deliver(randomFillSync(Buffer.alloc(size)), callback);
}

export function randomInt(...args: (number | Callback<number> | undefined)[]): number | undefined {
  const callback = args.find((argument) => typeof argument === "function");
  const bounds = args.filter((argument) => argument !== callback && argument !== undefined);
  const [min, max] = (bounds.length < 2 ? [0, bounds[0]] : bounds) as [number, number];
  if (!Number.isSafeInteger(min)) throw invalidType("min", "a safe integer", min);
  if (!Number.isSafeInteger(max)) throw invalidType("max", "a safe integer", max);
  const range = max - min;
  if (range <= 0 || range >= 2 ** 48)
    throw outOfRange(`The value of "max" must be above "min", by less than 2 ** 48. Received ${max}`);
  // Draws from the last, partial run of the range are thrown away, or low numbers would be likelier.
  const limit = 2 ** 48 - (2 ** 48 % range);
  for (;;) {
    const drawn = Number.parseInt(host.randomHex(6), 16);
    if (drawn < limit) return deliver(min + (drawn % range), callback);
  }
}

export function timingSafeEqual(first: unknown, second: unknown): boolean {
  const [a, b] = [bytesOf(first, "buf1"), bytesOf(second, "buf2")];
  if (a.length !== b.length)
    throw outOfRange("Input buffers must have the same byte length", "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH");
  return a.reduce((difference, byte, index) => difference | (byte ^ (b[index] as number)), 0) === 0;
}

export const { getRandomValues, randomUUID, subtle } = crypto;
export { crypto as webcrypto };

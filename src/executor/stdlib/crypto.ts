import { Buffer } from "./buffer.ts";
import { Cipheriv, Decipheriv, ECDH, Hash, Hmac, Sign, secretOf, Verify } from "./crypto-classes.ts";
import { KeyObject, operate } from "./crypto-keys.ts";
import { bytesOf, host, invalidType, native } from "./native.ts";
import { crypto } from "./web-crypto.ts";

type Operation = (...args: unknown[]) => unknown;
type Callback<T> = (error: null, value: T) => void;

export function createHash(algorithm: string, options?: { outputLength?: number }): Hash {
  return new Hash({ algorithm, key: null, input: "", outputLength: options?.outputLength });
}

export function createHmac(algorithm: string, key: unknown): Hmac {
  return new Hmac({ algorithm, key: secretOf(key), input: "" });
}

export const createSign = (algorithm: string): Sign => new Sign({ algorithm, key: null, input: "" });
export const createVerify = (algorithm: string): Verify => new Verify({ algorithm, key: null, input: "" });
export const createCipheriv = (...args: unknown[]): Cipheriv => new Cipheriv(...args);
export const createDecipheriv = (...args: unknown[]): Decipheriv => new Decipheriv(...args);
export const createECDH = (curve: string): ECDH => new ECDH(curve);

function byNode(name: string): Operation {
  return (...args) => operate(name, ...args);
}

/** The work is done at once, and told on a later turn. As in Node, a wrong argument is thrown and not told. */
function withCallback(
  work: Operation,
  tell = (callback: Operation, result: unknown) => callback(null, result),
): Operation {
  return (...args) => {
    const callback = args.pop() as Operation;
    if (typeof callback !== "function") throw invalidType("callback", "of type function", callback);
    try {
      setImmediate(tell, callback, work(...args));
    } catch (error) {
      if (error instanceof TypeError || error instanceof RangeError) throw error;
      setImmediate(callback, error);
    }
  };
}

function withOptionalCallback(name: string): Operation {
  return (...args) => (typeof args.at(-1) === "function" ? withCallback(byNode(name)) : byNode(name))(...args);
}

export const createPrivateKey = byNode("createPrivateKey");
export const createPublicKey = byNode("createPublicKey");
export const createSecretKey = byNode("createSecretKey");
export const generateKeyPairSync = byNode("generateKeyPairSync");
export const getCipherInfo = byNode("getCipherInfo");
export const getCiphers = byNode("getCiphers");
export const getCurves = byNode("getCurves");
export const hkdfSync = byNode("hkdfSync");
export const pbkdf2Sync = byNode("pbkdf2Sync");
export const privateDecrypt = byNode("privateDecrypt");
export const privateEncrypt = byNode("privateEncrypt");
export const publicDecrypt = byNode("publicDecrypt");
export const publicEncrypt = byNode("publicEncrypt");
export const scryptSync = byNode("scryptSync");
export const diffieHellman = withOptionalCallback("diffieHellman");
export const sign = withOptionalCallback("sign");
export const verify = withOptionalCallback("verify");
export const hkdf = withCallback(hkdfSync);
export const pbkdf2 = withCallback(pbkdf2Sync);
export const scrypt = withCallback(scryptSync);
export const generateKey = withCallback(generateKeySync as Operation);
export const randomFill = withCallback(randomFillSync as Operation);
export const generateKeyPair = Object.defineProperty(
  withCallback(generateKeyPairSync, (callback, pair) => callback(null, ...Object.values(pair as object))),
  Symbol.for("nodejs.util.promisify.custom"),
  { value: async (...args: unknown[]): Promise<unknown> => generateKeyPairSync(...args) },
);
export const getFips = (): number => 0;

export function generateKeySync(type: string, options: { length: number }): unknown {
  const { length } = options;
  if (!(type === "aes" ? [128, 192, 256].includes(length) : type === "hmac" && Number.isInteger(length) && length >= 8))
    throw outOfRange(`No key of type ${type} has ${length} bits`);
  return createSecretKey(randomBytes(Math.floor(length / 8)));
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
  setImmediate(callback, null, value);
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
export { Cipheriv, crypto as webcrypto, Decipheriv, ECDH, Hash, Hmac, KeyObject, Sign, Verify };

/** What Node computes for the sandbox's `crypto`. As in `services.ts`, each answer follows from the arguments alone. */
import crypto, { KeyObject, type webcrypto } from "node:crypto";
import { type KeyData, type Packed, pack, unpack } from "../packed.ts";
import { CRYPTO_OPERATIONS, WebKeyParts } from "./crypto-operations.ts";

export interface WebKeyData {
  key: KeyData;
  algorithm: Packed;
  extractable: boolean;
  usages: string[];
}

/** A method of a cipher, with its arguments. The first of a cipher's steps is the function that makes it. */
export type CipherStep = [method: string, args: Packed];

function dataOf(key: KeyObject): KeyData {
  const { type, asymmetricKeyType } = key;
  const bytes =
    type === "secret" ? key.export() : key.export({ format: "der", type: type === "public" ? "spki" : "pkcs8" });
  return { type, bytes: bytes.toString("base64"), asymmetricKeyType };
}

function keyOf({ type, bytes }: KeyData): KeyObject {
  const key = Buffer.from(bytes, "base64");
  if (type === "secret") return crypto.createSecretKey(key);
  if (type === "public") return crypto.createPublicKey({ key, format: "der", type: "spki" });
  return crypto.createPrivateKey({ key, format: "der", type: "pkcs8" });
}

function packKey(value: object): Packed | undefined {
  if (value instanceof KeyObject) return ["key", dataOf(value)];
  const isWebKey = Reflect.get(value, Symbol.toStringTag) === "CryptoKey";
  const parts = isWebKey ? new WebKeyParts(value as webcrypto.CryptoKey) : value;
  if (!(parts instanceof WebKeyParts)) return undefined;
  return ["web-key", { ...parts, key: dataOf(parts.key), algorithm: pack(parts.algorithm) }];
}

function unpackKey(tag: string, content: KeyData & WebKeyData): unknown {
  if (tag === "key") return keyOf(content);
  const { key, algorithm, extractable, usages } = content;
  return keyOf(key).toCryptoKey(unpack(algorithm) as never, extractable, usages as never);
}

class SeedWanted extends Error {}

/** Null asks for the same call with a seed. A step that needs none then draws no random value. */
async function operate(name: string, args: Packed, seed: string | null): Promise<[Packed] | null> {
  const operation = CRYPTO_OPERATIONS.get(name);
  if (!operation) throw new TypeError("There is no such operation");
  try {
    const result = await operation(unpack(args, unpackKey) as unknown[], () => {
      if (seed === null) throw new SeedWanted();
      return seed;
    });
    return [pack(result, packKey)];
  } catch (error) {
    if (error instanceof SeedWanted) return null;
    throw error;
  }
}

const CIPHER_METHODS = /^(?:update|final|setAAD|setAuthTag|getAuthTag|setAutoPadding)$/;
const MAX_LIVE_CIPHERS = 16;
/** By the hash of the steps that each has taken. The sandbox keeps those steps, so this only saves taking them again. */
const liveCiphers = new Map<string, object>();

export function forgetCiphers(): void {
  liveCiphers.clear();
}

/** Takes `steps` with the cipher that `from` names, or with a new one. Null if that cipher is no longer here. */
function advanceCipher(from: string | null, steps: CipherStep[]): { state: string; result: Packed } | null {
  let cipher = from === null ? undefined : liveCiphers.get(from);
  if (from !== null && !liveCiphers.delete(from)) return null;
  let state = from ?? "";
  let result: unknown;
  for (const [method, args] of steps) {
    if (!(cipher ? CIPHER_METHODS : /^create(?:Cipher|Decipher)iv$/).test(method)) throw new TypeError("No such step");
    const holder = cipher ?? crypto;
    const given = unpack(args, unpackKey) as unknown[];
    // Alone among the ciphers, this one draws an IV of its own.
    if (!cipher && /des3-wrap|3deswrap/i.test(String(given[0])))
      throw new TypeError("Triple DES key wrap is not available");
    result = Reflect.apply(Reflect.get(holder, method), holder, given);
    cipher ??= result as object;
    state = crypto.hash("sha256", state + JSON.stringify([method, args]));
  }
  liveCiphers.set(state, cipher as object);
  if (liveCiphers.size > MAX_LIVE_CIPHERS) liveCiphers.delete(liveCiphers.keys().next().value as string);
  return { state, result: result === cipher ? null : pack(result) };
}

export const CRYPTO_SERVICES = { operate, advanceCipher };

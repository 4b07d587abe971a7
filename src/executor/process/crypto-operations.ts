/**
 * The functions of `node:crypto` and `crypto.subtle` that a step may have Node compute, with caps on what they cost.
 * Where Node would draw a random value, its own result only checks the arguments, and a seeded one takes its place.
 */
import crypto, { KeyObject, type webcrypto } from "node:crypto";
import {
  canMakeKey,
  encryptOaep,
  encryptPkcs1,
  makeKeyLike,
  signEcdsa,
  signPss,
  unreplayable,
} from "./seeded-crypto.ts";

/** A `CryptoKey` in its parts. Node has no way to give one other material. */
export class WebKeyParts {
  key: KeyObject;
  algorithm: object;
  readonly extractable: boolean;
  readonly usages: string[];

  constructor(key: webcrypto.CryptoKey) {
    this.key = KeyObject.from(key);
    this.algorithm = key.algorithm;
    this.extractable = key.extractable;
    this.usages = key.usages;
  }
}

// biome-ignore lint/suspicious/noExplicitAny: the arguments are a step's, and Node checks them
type Given = any;
/** `seed` throws until the step has drawn one. */
type Operation = (args: Given[], seed: () => string) => unknown;

const MAX_OUTPUT_BYTES = 2 ** 20;
const MAX_PBKDF2_ROUNDS = 10_000_000;
const MAX_SCRYPT_BYTES = 256 * 2 ** 20;
const MAX_RSA_BITS = 4096;
const SAMPLE_RSA_BITS = 512;
const { RSA_PKCS1_PADDING, RSA_PKCS1_OAEP_PADDING, RSA_PKCS1_PSS_PADDING } = crypto.constants;
const { subtle } = crypto.webcrypto;

function cap(what: string, value: unknown, limit: number): void {
  if (!(Number(value) > limit)) return;
  const message = `${what} is ${value}, and the sandbox allows ${limit}. Lower it, or do the work in a tool (--tools).`;
  throw Object.assign(new RangeError(message), { code: "ERR_OUT_OF_RANGE" });
}

function capPbkdf2(iterations: unknown, bytes: number, hash: Given): void {
  cap("The key's length", bytes, MAX_OUTPUT_BYTES);
  const blockBytes = Number(/(256|384|512)$/.exec(hash?.name ?? hash)?.[1] ?? 160) / 8;
  cap("PBKDF2's iterations times its blocks", Number(iterations) * Math.ceil(bytes / blockBytes), MAX_PBKDF2_ROUNDS);
}

const nameOf = (algorithm: Given): string => String(algorithm?.name ?? algorithm).toUpperCase();
const bytesOf = (data: Given): Buffer => Buffer.from(data ?? "");
const direct =
  (holder: object, name: string): Operation =>
  (args) =>
    Reflect.apply(Reflect.get(holder, name), holder, args);

/** Keys come bare, or among options. */
function keyAmong(given: Given, create: (key: Given) => KeyObject): KeyObject {
  const key = given?.key ?? given;
  if (key instanceof KeyObject) return key;
  return key?.[Symbol.toStringTag] === "CryptoKey" ? KeyObject.from(key) : create(given);
}

function exportKey(key: KeyObject, options: Given): unknown {
  if (options?.cipher !== undefined) throw unreplayable("Exporting a key under a passphrase");
  return key.export(options);
}

/** Node makes a small key, to check the other options. */
function sampleOptions(options: Given): Given {
  cap("The modulus length", options?.modulusLength, MAX_RSA_BITS);
  const isLarge = Number.isInteger(options?.modulusLength) && options.modulusLength > SAMPLE_RSA_BITS;
  return isLarge ? { ...options, modulusLength: SAMPLE_RSA_BITS } : options;
}

const NODE: Record<string, Operation> = {
  ...Object.fromEntries(
    [
      ...["createPublicKey", "createPrivateKey", "createSecretKey", "diffieHellman", "hkdfSync", "verify"],
      ...["publicDecrypt", "privateEncrypt", "privateDecrypt", "getCiphers", "getCipherInfo", "getCurves"],
    ].map((name) => [name, direct(crypto, name)]),
  ),
  export: ([key, options]) => exportKey(key, options),
  details: ([key]) => key.asymmetricKeyDetails,
  toCryptoKey: ([key, ...rest]) => key.toCryptoKey(...rest),
  exchange([curve, secret, method, ...rest]) {
    const exchange = crypto.createECDH(curve);
    if (secret) exchange.setPrivateKey(secret);
    return /^(?:computeSecret|getPublicKey|getPrivateKey)$/.test(method)
      ? direct(exchange, method)(rest, String)
      : null;
  },
  pbkdf2Sync([password, salt, iterations, length, digest]) {
    capPbkdf2(iterations, length, digest);
    return crypto.pbkdf2Sync(password, salt, iterations, length, digest);
  },
  scryptSync([password, salt, length, options]) {
    const { cost, blockSize, parallelization } = options ?? {};
    const { N = cost, r = blockSize, p = parallelization } = options ?? {};
    cap("The key's length", length, MAX_OUTPUT_BYTES);
    cap("The memory that scrypt needs", 128 * (r || 8) * Math.max(N || 16_384, p || 1), MAX_SCRYPT_BYTES);
    cap("The work that scrypt needs", 128 * (r || 8) * (N || 16_384) * (p || 1), 8 * MAX_SCRYPT_BYTES);
    return crypto.scryptSync(password, salt, length, options);
  },
  generateKeyPairSync([type, given], seed) {
    const { publicKeyEncoding, privateKeyEncoding, ...options } = given ?? {};
    if (!canMakeKey(type)) throw unreplayable(`Making a key of type ${type}`);
    const sample = crypto.generateKeyPairSync(type, sampleOptions(options)).privateKey as unknown as KeyObject;
    const privateKey = makeKeyLike(sample, options.modulusLength, seed());
    const publicKey = crypto.createPublicKey(privateKey);
    return {
      publicKey: publicKeyEncoding ? exportKey(publicKey, publicKeyEncoding) : publicKey,
      privateKey: privateKeyEncoding ? exportKey(privateKey, privateKeyEncoding) : privateKey,
    };
  },
  sign([hash, data, given], seed) {
    const signature = crypto.sign(hash, data, given);
    const key = keyAmong(given, crypto.createPrivateKey);
    const type = key.asymmetricKeyType;
    if (type === "ec")
      return signEcdsa(key, hash ?? "sha256", bytesOf(data), given.dsaEncoding !== "ieee-p1363", seed());
    if (type === "rsa" && given.padding === RSA_PKCS1_PSS_PADDING)
      return signPss(key, hash ?? "sha256", bytesOf(data), given.saltLength, seed());
    if (type === "rsa" || type === "ed25519" || type === "ed448") return signature;
    throw unreplayable(`Signing with a key of type ${type}`);
  },
  publicEncrypt([given, data], seed) {
    const encrypted = crypto.publicEncrypt(given, data);
    const key = keyAmong(given, crypto.createPublicKey);
    const { padding = RSA_PKCS1_OAEP_PADDING, oaepHash = "sha1", oaepLabel = "", encoding } = given;
    const [bytes, label] = [Buffer.from(data, encoding), Buffer.from(oaepLabel, encoding)];
    if (padding === RSA_PKCS1_OAEP_PADDING) return encryptOaep(key, oaepHash, label, bytes, seed());
    return padding === RSA_PKCS1_PADDING ? encryptPkcs1(key, bytes, seed()) : encrypted;
  },
};

const WEB: Record<string, Operation> = {
  ...Object.fromEntries(
    ["decrypt", "digest", "exportKey", "importKey", "unwrapKey", "verify"].map((name) => [name, direct(subtle, name)]),
  ),
  deriveBits([algorithm, key, bits]) {
    capPbkdf2(algorithm?.iterations ?? 0, bits / 8, algorithm?.hash);
    return subtle.deriveBits(algorithm, key, bits);
  },
  deriveKey([algorithm, key, derived, extractable, usages]) {
    capPbkdf2(algorithm?.iterations ?? 0, (derived?.length ?? 512) / 8, algorithm?.hash);
    return subtle.deriveKey(algorithm, key, derived, extractable, usages);
  },
  async generateKey([algorithm, extractable, usages], seed) {
    cap("The key's length", algorithm?.length / 8, MAX_OUTPUT_BYTES);
    const made: Given = await subtle.generateKey(sampleOptions(algorithm), extractable, usages);
    const main = new WebKeyParts(made.privateKey ?? made);
    if (!made.privateKey) {
      const hash = crypto.createHash("shake256", { outputLength: main.key.symmetricKeySize });
      return Object.assign(main, { key: crypto.createSecretKey(hash.update(seed()).digest()) });
    }
    if (!canMakeKey(`${main.key.asymmetricKeyType}`)) throw unreplayable(`Making a key for ${nameOf(algorithm)}`);
    const bits = Math.trunc(algorithm.modulusLength);
    main.key = makeKeyLike(main.key, bits, seed());
    if ("modulusLength" in main.algorithm) main.algorithm = { ...main.algorithm, modulusLength: bits };
    const shared = { key: crypto.createPublicKey(main.key), algorithm: main.algorithm };
    return Object.assign(made, { publicKey: Object.assign(new WebKeyParts(made.publicKey), shared), privateKey: main });
  },
  async sign([algorithm, key, data], seed) {
    const signature = await subtle.sign(algorithm, key, data);
    const name = nameOf(algorithm);
    if (/^(?:HMAC|KMAC\d+|ED25519|ED448|RSASSA-PKCS1-V1_5)$/.test(name)) return signature;
    if (name !== "ECDSA" && name !== "RSA-PSS") throw unreplayable(`Signing with ${name}`);
    const bytes =
      name === "ECDSA"
        ? signEcdsa(KeyObject.from(key), nameOf(algorithm.hash), bytesOf(data), false, seed())
        : signPss(KeyObject.from(key), key.algorithm.hash.name, bytesOf(data), algorithm.saltLength, seed());
    return new Uint8Array(bytes).buffer;
  },
  async encrypt([algorithm, key, data], seed) {
    const encrypted = await subtle.encrypt(algorithm, key, data);
    if (nameOf(algorithm) !== "RSA-OAEP") return encrypted;
    const { name } = key.algorithm.hash;
    return new Uint8Array(encryptOaep(KeyObject.from(key), name, bytesOf(algorithm.label), bytesOf(data), seed()))
      .buffer;
  },
  async wrapKey([format, key, wrappingKey, algorithm], seed) {
    const wrapped = await subtle.wrapKey(format, key, wrappingKey, algorithm);
    if (nameOf(algorithm) !== "RSA-OAEP") return wrapped;
    const exported = await subtle.exportKey(format, key);
    const bytes = bytesOf(format === "jwk" ? JSON.stringify(exported) : exported);
    const { name } = wrappingKey.algorithm.hash;
    return new Uint8Array(encryptOaep(KeyObject.from(wrappingKey), name, bytesOf(algorithm.label), bytes, seed()))
      .buffer;
  },
};

export const CRYPTO_OPERATIONS: ReadonlyMap<string, Operation> = new Map([
  ...Object.entries(NODE),
  ...Object.entries(WEB).map(([name, operation]) => [`subtle.${name}`, operation] as const),
]);

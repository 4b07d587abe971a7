/**
 * The operations for which OpenSSL would draw random values of its own, which no record could give again. Here those
 * values follow from a seed out of the step's recorded stream. Node still does the curve and RSA operations.
 *
 * Invariant: a nonce, salt or padding follows from the key and the message as well as the seed, because an edited step
 * can be given an old seed again. Guarded by test/executor/stdlib/crypto.test.ts, in which Node checks each result.
 */
import crypto, { type KeyObject } from "node:crypto";

const { RSA_NO_PADDING, RSA_PSS_SALTLEN_DIGEST } = crypto.constants;

/** By OpenSSL's name: the name in a JWK, and the order of the base point. */
const CURVES: Record<string, [name: string, order: bigint]> = {
  prime256v1: ["P-256", 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n],
  secp384r1: [
    "P-384",
    0xffffffffffffffffffffffffffffffffffffffffffffffffc7634d81f4372ddf581a0db248b0a77aecec196accc52973n,
  ],
  secp521r1: [
    "P-521",
    0x1fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffa51868783bf2f966b7fcc0148f709a5d03bb5c9b8899c47aebb6fb71e91386409n,
  ],
  secp256k1: ["secp256k1", 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141n],
};

/** PKCS #8 up to the private key itself, whose length is the last byte. */
const RAW_KEY_HEADS: Record<string, string> = {
  x25519: "302e020100300506032b656e04220420",
  x448: "3046020100300506032b656f043a0438",
  ed25519: "302e020100300506032b657004220420",
  ed448: "3047020100300506032b6571043b0439",
};

export function unreplayable(what: string): Error {
  const message = `${what} is not available in the sandbox: its random values could not be replayed. Do it in a tool (--tools).`;
  return Object.assign(new Error(message), { code: "module-unavailable" });
}

function derive(size: number, ...inputs: (string | Uint8Array)[]): Buffer {
  const hash = crypto.createHash("shake256", { outputLength: size });
  for (const input of inputs) hash.update(crypto.hash("sha512", input, "buffer"));
  return hash.digest();
}

const toInteger = (bytes: Buffer): bigint => BigInt(`0x0${bytes.toString("hex")}`);
const sizeOf = (value: bigint): number => Math.ceil(value.toString(16).length / 2);
const toBytes = (value: bigint, size = sizeOf(value)): Buffer =>
  Buffer.from(value.toString(16).padStart(size * 2, "0"), "hex");

/** Undefined if the two share a factor. */
function inverse(value: bigint, modulus: bigint): bigint | undefined {
  let [a, b, x, y] = [value % modulus, modulus, 1n, 0n];
  while (b !== 0n) [a, b, x, y] = [b, a % b, y, x - (a / b) * y];
  return a === 1n ? ((x % modulus) + modulus) % modulus : undefined;
}

function curveOf(given: unknown): { curve: string; name: string; order: bigint } {
  const found = Object.entries(CURVES).find(([curve, [name]]) => given === curve || given === name);
  if (!found) throw unreplayable(`The curve ${given}`);
  return { curve: found[0], name: found[1][0], order: found[1][1] };
}

/** From 1 to `order` - 1. Sixteen bytes more than that needs leave no bias to speak of. */
const scalarFrom = (order: bigint, ...inputs: (string | Uint8Array)[]): bigint =>
  (toInteger(derive(sizeOf(order) + 16, ...inputs)) % (order - 1n)) + 1n;

function pointOf(curve: string, scalar: bigint, size: number): [x: Buffer, y: Buffer] {
  const exchange = crypto.createECDH(curve);
  exchange.setPrivateKey(toBytes(scalar, size));
  const point = exchange.getPublicKey();
  return [point.subarray(1, size + 1), point.subarray(size + 1)];
}

function keyFromJwk(fixed: object, numbers: Record<string, Buffer>): KeyObject {
  const encoded = Object.entries(numbers).map(([name, bytes]) => [name, bytes.toString("base64url")]);
  return crypto.createPrivateKey({ format: "jwk", key: { ...fixed, ...Object.fromEntries(encoded) } });
}

function findPrime(bits: number, exponent: bigint, ...inputs: string[]): bigint {
  for (let attempt = 0; ; attempt++) {
    // With its two top bits set, the product of two has all its bits.
    const drawn = BigInt.asUintN(bits, toInteger(derive(Math.ceil(bits / 8), ...inputs, `${attempt}`)));
    const candidate = drawn | (3n << BigInt(bits - 2)) | 1n;
    if (inverse(exponent, candidate - 1n) && crypto.checkPrimeSync(candidate)) return candidate;
  }
}

function makeRsaKey(seed: string, bits: number, e: bigint): KeyObject {
  const p = findPrime(Math.ceil(bits / 2), e, seed, `p ${bits} ${e}`);
  const q = findPrime(Math.floor(bits / 2), e, seed, `q ${bits} ${e}`);
  const d = inverse(e, (p - 1n) * (q - 1n)) as bigint;
  const numbers = { n: p * q, e, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: inverse(q, p) as bigint };
  const entries = Object.entries(numbers).map(([name, value]) => [name, toBytes(value)]);
  return keyFromJwk({ kty: "RSA" }, Object.fromEntries(entries));
}

/** A private key of the same kind as `sample`, which Node has made and so checked. An RSA key gets `bits`. */
export function makeKeyLike(sample: KeyObject, bits: number, seed: string): KeyObject {
  const { asymmetricKeyType: type = "", asymmetricKeyDetails: details } = sample;
  if (type === "rsa") return makeRsaKey(seed, bits, details?.publicExponent as bigint);
  if (type === "ec") {
    const { curve, name, order } = curveOf(details?.namedCurve);
    const scalar = scalarFrom(order, seed, curve);
    const [x, y] = pointOf(curve, scalar, sizeOf(order));
    return keyFromJwk({ kty: "EC", crv: name }, { x, y, d: toBytes(scalar, sizeOf(order)) });
  }
  const head = Buffer.from(RAW_KEY_HEADS[type] as string, "hex");
  const key = Buffer.concat([head, derive(head.at(-1) as number, seed, type)]);
  return crypto.createPrivateKey({ key, format: "der", type: "pkcs8" });
}

export const canMakeKey = (type: string): boolean =>
  type === "rsa" || type === "ec" || Object.hasOwn(RAW_KEY_HEADS, type);

function derOf(tag: number, content: Buffer): Buffer {
  return Buffer.concat([
    Buffer.from(content.length < 128 ? [tag, content.length] : [tag, 129, content.length]),
    content,
  ]);
}

/** FIPS 186-5, section 6.4.1. */
export function signEcdsa(key: KeyObject, hash: string, data: Buffer, isDer: boolean, seed: string): Buffer {
  const { curve, order } = curveOf(key.asymmetricKeyDetails?.namedCurve);
  const secret = Buffer.from(key.export({ format: "jwk" }).d as string, "base64url");
  const digest = crypto.createHash(hash).update(data).digest();
  const z = toInteger(digest) >> BigInt(Math.max(0, digest.length * 8 - order.toString(2).length));
  const [nonce, blind] = ["nonce", "blind"].map((use) => scalarFrom(order, seed, use, secret, digest)) as [
    bigint,
    bigint,
  ];
  const r = toInteger(pointOf(curve, nonce, sizeOf(order))[0]) % order;
  // The time that an inverse takes tells of its operand, so the nonce is multiplied by a random number first.
  const s = ((inverse(nonce * blind, order) as bigint) * (blind * z + blind * r * toInteger(secret))) % order;
  if (!isDer) return Buffer.concat([r, s].map((value) => toBytes(value, sizeOf(order))));
  return derOf(48, Buffer.concat([r, s].map((value) => derOf(2, toBytes(value, sizeOf(value << 1n))))));
}

/** XOR with MGF1, of RFC 8017. */
function masked(bytes: Buffer, hash: string, source: Buffer): Buffer {
  let mask = Buffer.alloc(0);
  for (let count = 0n; mask.length < bytes.length; count++)
    mask = Buffer.concat([mask, crypto.createHash(hash).update(source).update(toBytes(count, 4)).digest()]);
  return Buffer.from(bytes.map((byte, index) => byte ^ (mask[index] as number)));
}

const bitsOf = (key: KeyObject): number => key.asymmetricKeyDetails?.modulusLength as number;
const modulusOf = (key: KeyObject): string => key.export({ format: "jwk" }).n as string;
const padded = (size: number, ...parts: Buffer[]): Buffer =>
  Buffer.concat([Buffer.alloc(size - Buffer.concat(parts).length), ...parts]);

/** RFC 8017, section 9.1.1. */
export function signPss(
  key: KeyObject,
  hash: string,
  data: Buffer,
  saltLength: number | undefined,
  seed: string,
): Buffer {
  const bits = bitsOf(key) - 1;
  const size = Math.ceil(bits / 8);
  const digest = crypto.createHash(hash).update(data).digest();
  const wanted = saltLength === RSA_PSS_SALTLEN_DIGEST ? digest.length : (saltLength ?? -1);
  const salt = derive(wanted < 0 ? size - digest.length - 2 : wanted, seed, modulusOf(key), digest);
  const salted = crypto.createHash(hash).update(Buffer.alloc(8)).update(digest).update(salt).digest();
  const block = masked(padded(size - digest.length - 1, Buffer.of(1), salt), hash, salted);
  block[0] = (block[0] as number) & (255 >> (size * 8 - bits));
  const message = padded(Math.ceil(bitsOf(key) / 8), block, salted, Buffer.of(0xbc));
  return crypto.privateEncrypt({ key, padding: RSA_NO_PADDING }, message);
}

/** RFC 8017, section 7.1.1. */
export function encryptOaep(key: KeyObject, hash: string, label: Buffer, data: Buffer, seed: string): Buffer {
  const labelHash = crypto.createHash(hash).update(label).digest();
  const rest = padded(Math.ceil(bitsOf(key) / 8) - 2 * labelHash.length - 1, Buffer.of(1), data);
  const random = derive(labelHash.length, seed, modulusOf(key), data);
  const block = masked(Buffer.concat([labelHash, rest]), hash, random);
  const message = Buffer.concat([Buffer.of(0), masked(random, hash, block), block]);
  return crypto.publicEncrypt({ key, padding: RSA_NO_PADDING }, message);
}

/** RFC 8017, section 7.2.1. */
export function encryptPkcs1(key: KeyObject, data: Buffer, seed: string): Buffer {
  const size = Math.ceil(bitsOf(key) / 8) - data.length - 3;
  const filler = derive(2 * size + 64, seed, modulusOf(key), data).filter((byte) => byte !== 0);
  const message = Buffer.concat([Buffer.of(0, 2), filler.subarray(0, size), Buffer.of(0), data]);
  return crypto.publicEncrypt({ key, padding: RSA_NO_PADDING }, message);
}

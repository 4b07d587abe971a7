import crypto from "node:crypto";
import { expect, test } from "vitest";
import { project, ranIn, stepOf } from "../../effects/files/support.ts";
import { testLikeNode } from "./like-node.ts";

const pem = {
  publicKeyEncoding: { type: "spki", format: "pem" },
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
};
const RSA = crypto.generateKeyPairSync("rsa", { modulusLength: 1024, ...pem });
const PRELUDE = `const c = require("node:crypto"), { subtle } = crypto, rsa = ${JSON.stringify(RSA)};
  const key = Buffer.alloc(32, 1), iv = Buffer.alloc(16, 2), hex = (bytes) => Buffer.from(bytes).toString("hex");`;

testLikeNode(
  {
    ciphers: [
      'const e = c.createCipheriv("aes-256-cbc", key, iv), parts = [e.update("é".repeat(9), "utf8", "hex"), e.final("hex")], d = c.createDecipheriv("aes-256-cbc", c.createSecretKey(key), iv); return [parts, d.update(parts.join(""), "hex", "utf8") + d.final("utf8")]',
      'const e = c.createCipheriv("aes-256-gcm", key, iv).setAAD(iv), out = e.update("a"); e.final(); const d = c.createDecipheriv("aes-256-gcm", key, iv).setAuthTag(e.getAuthTag()); d.update(out); return [out, e.getAuthTag(), await why(() => d.final())]',
      'const all = Array.from({ length: 20 }, (_, n) => c.createCipheriv("aes-256-ctr", Buffer.alloc(32, n), iv)); return [1, 2].map(() => all.map((e) => hex(e.update("ab"))).join(""))',
      'return [await why(() => c.createCipheriv("no", key, iv)), await why(() => c.createCipheriv("aes-128-cbc", key, iv)), c.getCiphers().length, c.getCipherInfo("aes-128-cbc")]',
    ],
    streams: [
      'const { Readable, promises } = require("stream"), h = c.createHash("md5"); await promises.pipeline(Readable.from(["a", "b"]), h); return [h.digest("hex"), await Readable.from(["a"]).pipe(c.createHmac("sha1", "k")).setEncoding("hex").toArray()]',
      'return Buffer.concat(await require("stream").Readable.from(["a", "b"]).pipe(c.createCipheriv("aes-256-cbc", key, iv)).toArray())',
    ],
    "key derivation": [
      'return [c.pbkdf2Sync("p", "s", 9, 8, "sha256"), await require("util").promisify(c.scrypt)("p", "s", 8, { N: 16 }), c.hkdfSync("sha256", "k", "s", "i", 8), c.createHash("shake128", { outputLength: 3 }).digest()]',
      'const base = await subtle.importKey("raw", key, "PBKDF2", false, ["deriveKey"]), k = await subtle.deriveKey({ name: "PBKDF2", salt: iv, iterations: 9, hash: "SHA-256" }, base, { name: "AES-GCM", length: 128 }, true, ["encrypt", "decrypt"]), how = { name: "AES-GCM", iv }, out = await subtle.encrypt(how, k, key); return [k, hex(out), hex(await subtle.decrypt(how, k, out)), await subtle.exportKey("jwk", k), await kind(() => subtle.decrypt(how, k, key)), await kind(() => subtle.exportKey("raw", base))]',
    ],
    keys: [
      'const k = c.createPrivateKey(rsa.privateKey), p = c.createPublicKey(k); return [k.type, k.asymmetricKeyType, k.asymmetricKeyDetails, p.export({ format: "jwk" }), p.equals(c.createPublicKey(rsa.publicKey)), k instanceof c.KeyObject, await kind(() => c.createPrivateKey("no"))]',
      'const s = c.createSign("RSA-SHA256").update("a").sign(rsa.privateKey, "base64"); return [s, ["a", "b"].map((text) => c.createVerify("sha256").update(text).verify(rsa.publicKey, s, "base64"))]',
      'const k = await subtle.generateKey({ name: "HMAC", hash: "SHA-256" }, true, ["sign", "verify"]); return [k, k instanceof CryptoKey, c.KeyObject.from(k).symmetricKeySize, await subtle.verify("HMAC", k, await subtle.sign("HMAC", k, key), key), c.generateKeySync("aes", { length: 128 }).symmetricKeySize]',
      'const [a, b] = [c.createECDH("prime256v1"), c.createECDH("prime256v1")], [x, y] = [a.generateKeys("hex"), b.generateKeys("hex")]; return [x.length, x === y, a.computeSecret(y, "hex").equals(b.computeSecret(x, "hex"))]',
      'const [a, b] = ["x25519", "x25519"].map((type) => c.generateKeyPairSync(type)); return c.diffieHellman({ ...a, publicKey: b.publicKey }).equals(c.diffieHellman({ ...b, publicKey: a.publicKey }))',
    ],
    // The sandbox makes these signatures and paddings, and OpenSSL checks them.
    "what draws random values": [
      'return ["P-256", "secp384r1", "P-521", "secp256k1"].map((namedCurve) => { const { privateKey, publicKey } = c.generateKeyPairSync("ec", { namedCurve }); return ["der", "ieee-p1363"].flatMap((dsaEncoding) => [null, "sha1", "sha384", "sha512"].map((hash) => c.verify(hash, key, { key: publicKey, dsaEncoding }, c.sign(hash, key, { key: privateKey, dsaEncoding })))).join() })',
      'return ["ed25519", "ed448"].map((type) => { const pair = c.generateKeyPairSync(type); return c.verify(null, key, pair.publicKey, c.sign(null, key, pair.privateKey)) })',
      'return [1024, 1025, 1031].map((modulusLength) => { const pair = c.generateKeyPairSync("rsa", { modulusLength }); return [undefined, -1, 0, 7].map((saltLength) => { const how = { padding: c.constants.RSA_PKCS1_PSS_PADDING, saltLength }; return c.verify("sha256", key, { key: pair.publicKey, ...how }, c.sign("sha256", key, { key: pair.privateKey, ...how })) }).join() })',
      'return [{}, { oaepHash: "sha256", oaepLabel: iv }].map((how) => { const [a, b] = [0, 1].map(() => c.publicEncrypt({ key: rsa.publicKey, ...how }, iv)); return [a.equals(b), c.privateDecrypt({ key: rsa.privateKey, ...how }, a)] })',
      "const block = c.privateDecrypt({ key: rsa.privateKey, padding: c.constants.RSA_NO_PADDING }, c.publicEncrypt({ key: rsa.publicKey, padding: c.constants.RSA_PKCS1_PADDING }, iv)); return [block.subarray(0, 2), block.indexOf(0, 1), block.subarray(-16), await kind(() => c.publicEncrypt(rsa.publicKey, Buffer.alloc(120)))]",
      'const rsaOf = (name) => ({ name, modulusLength: 1024, publicExponent: Uint8Array.of(1, 0, 1), hash: "SHA-256", saltLength: 32 }), seen = []; for (const how of [{ name: "ECDSA", namedCurve: "P-384", hash: "SHA-384" }, { name: "Ed25519" }, rsaOf("RSA-PSS")]) { const pair = await subtle.generateKey(how, false, ["sign", "verify"]); seen.push(Object.values(pair).map((k) => JSON.stringify([k.type, k.algorithm.modulusLength, k.usages, k.extractable])).sort().join(), await subtle.verify(how, pair.publicKey, await subtle.sign(how, pair.privateKey, key), key)) }; const pair = await subtle.generateKey(rsaOf("RSA-OAEP"), false, ["encrypt", "decrypt"]); return [seen, await subtle.decrypt("RSA-OAEP", pair.privateKey, await subtle.encrypt("RSA-OAEP", pair.publicKey, iv))]',
    ],
  },
  () => PRELUDE,
);

test("keys and half-used ciphers outlive a restart, and a rebuilt step draws the same values", async () => {
  const { run, restart } = await project();
  const steps = {
    make: `${PRELUDE} const pair = c.generateKeyPairSync("ec", { namedCurve: "P-256" }), cipher = c.createCipheriv("aes-256-ctr", key, iv); cipher.update("a")`,
    // A generator cannot be stored, so this step runs again after the restart.
    sign: 'const held = (function* (signature) { yield signature })(c.sign("sha256", key, pair.privateKey)); console.log(hex(c.sign("sha256", key, pair.privateKey)))',
    use: 'console.log(hex(held.next().value), c.verify("sha256", key, pair.publicKey, c.sign("sha256", key, pair.privateKey)), hex(cipher.update("b")))',
  };
  const { stdout } = stepOf(await run(steps), "use");
  const whole = crypto.createCipheriv("aes-256-ctr", Buffer.alloc(32, 1), Buffer.alloc(16, 2)).update("ab");
  expect(stdout).toMatch(new RegExp(`^30\\w+ true ${whole.toString("hex", 1)}\n$`));
  await restart();
  const report = await run({ ...steps, use: `${steps.use};` });
  expect([stepOf(report, "use").stdout, ranIn(report)]).toEqual([stdout, ["sign", "use"]]);
});

test("one seed never gives two messages the same nonce", async () => {
  const { signEcdsa } = await import("../../../src/executor/process/seeded-crypto.ts");
  const { privateKey } = crypto.generateKeyPairSync("ec", { namedCurve: "P-256" });
  const r = (text) => signEcdsa(privateKey, "sha256", Buffer.from(text), false, "seed").toString("hex", 0, 32);
  const [first, again, other] = ["a", "a", "b"].map(r);
  expect([first === again, first === other]).toEqual([true, false]);
});

test("what costs too much, or cannot be replayed, is refused", async () => {
  const { workspace } = await project();
  await workspace.exec(PRELUDE);
  for (const [source, message] of [
    ['c.pbkdf2Sync("p", "s", 2e9, 8, "sha1")', /sandbox allows 10000000/],
    ['c.scryptSync("p", "s", 8, { N: 2 ** 22, maxmem: 2 ** 40 })', /memory that scrypt needs/],
    ['c.generateKeyPairSync("rsa", { modulusLength: 16384 })', /sandbox allows 4096/],
    ['c.createHash("shake128", { outputLength: 2 ** 31 })', /A digest can have up to/],
    ['c.generateKeyPairSync("dsa", { modulusLength: 1024 })', /could not be replayed/],
    [
      'c.createPrivateKey(rsa.privateKey).export({ type: "pkcs8", format: "pem", cipher: "aes-256-cbc", passphrase: "a" })',
      /passphrase/,
    ],
    ["c.generatePrimeSync(64)", /generatePrimeSync of node:crypto is not available/],
  ])
    expect.soft((await workspace.exec(source)).error?.message, source).toMatch(message);
});

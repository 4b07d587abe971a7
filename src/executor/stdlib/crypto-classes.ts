/** The classes of `node:crypto`. Each keeps its input until a result is asked for: Node's running state could not be stored. */
import { unpack } from "../packed.ts";
import type { CipherStep } from "../process/crypto-services.ts";
import { CryptoKey, KeyObject, operate, packArguments } from "./crypto-keys.ts";
import { FINISH, LazyTransform, TAKE } from "./crypto-stream.ts";
import { bytesOf, fromLatin1, native, toLatin1 } from "./native.ts";

export type OutputEncoding = BufferEncoding | "buffer" | undefined;

const STATE = Symbol("state");

export function latin1Of(data: unknown, name: string, encoding: BufferEncoding = "utf8"): string {
  if (typeof data !== "string") return toLatin1(bytesOf(data, name));
  return encoding === "utf8" ? native("encode", data) : toLatin1(Buffer.from(data, encoding));
}

export function secretOf(key: unknown): string {
  const object = key instanceof CryptoKey ? KeyObject.from(key) : key;
  return latin1Of(object instanceof KeyObject ? object.export() : object, "key");
}

function encoded(bytes: Buffer, encoding: OutputEncoding): Buffer | string {
  return encoding && encoding !== "buffer" ? bytes.toString(encoding) : bytes;
}

interface HashInput {
  algorithm: string;
  key: string | null;
  outputLength?: number;
  input: string;
  isDone?: boolean;
  /** What it gave as a stream, which `digest` gives again. */
  flushed?: Buffer;
}

class Collector extends LazyTransform {
  declare readonly [STATE]: HashInput;

  constructor(state: HashInput) {
    super();
    native("digest", state.algorithm, state.key, "", state.outputLength ?? null);
    Object.defineProperty(this, STATE, { value: state });
  }
  update(data: unknown, encoding?: BufferEncoding): this {
    openState(this).input += latin1Of(data, "data", encoding);
    return this;
  }
  [TAKE](chunk: Buffer): void {
    this.update(chunk);
  }
  [FINISH](): Buffer | undefined {
    return undefined;
  }
}

function openState(collector: Collector): HashInput {
  const state = collector[STATE];
  if (!state.isDone) return state;
  throw Object.assign(new Error("Digest already called"), { code: "ERR_CRYPTO_HASH_FINALIZED" });
}

export class Hash extends Collector {
  copy(): Hash {
    return new Hash({ ...openState(this) });
  }
  digest(encoding?: OutputEncoding): Buffer | string {
    if (this[STATE].flushed) return encoded(this[STATE].flushed, encoding);
    const { algorithm, key, input, outputLength = null } = openState(this);
    Object.assign(this[STATE], { input: "", isDone: true });
    return encoded(Buffer.from(native("digest", algorithm, key, input, outputLength), "latin1"), encoding);
  }
  override [FINISH](): Buffer {
    this[STATE].flushed = this.digest() as Buffer;
    return this[STATE].flushed;
  }
}

export class Hmac extends Hash {}

export class Sign extends Collector {
  sign(key: unknown, encoding?: OutputEncoding): Buffer | string {
    const { algorithm, input } = this[STATE];
    return encoded(operate("sign", algorithm, fromLatin1(input), key) as Buffer, encoding);
  }
}

export class Verify extends Collector {
  verify(key: unknown, signature: unknown, encoding?: BufferEncoding): boolean {
    const { algorithm, input } = this[STATE];
    const bytes = typeof signature === "string" ? Buffer.from(signature, encoding) : signature;
    return operate("verify", algorithm, fromLatin1(input), key, bytes) as boolean;
  }
}

interface CipherLog {
  steps: CipherStep[];
  /** The name under which the sandbox process may still hold the cipher that has taken them. */
  live: string | null;
}

function advance(log: CipherLog, method: string, args: unknown[]): unknown {
  const step: CipherStep = [method, packArguments(args)];
  const { state, result } = (native("advanceCipher", log.live, [step]) ??
    native("advanceCipher", null, [...log.steps, step])) as { state: string; result: never };
  log.steps.push(step);
  log.live = state;
  return unpack(result);
}

class Ciphering extends LazyTransform {
  declare readonly [STATE]: CipherLog;

  constructor(maker: string, args: unknown[]) {
    super();
    Object.defineProperty(this, STATE, { value: { steps: [], live: null } });
    advance(this[STATE], maker, args);
  }
  update(...args: unknown[]): unknown {
    return advance(this[STATE], "update", args);
  }
  final(encoding?: OutputEncoding): unknown {
    return advance(this[STATE], "final", [encoding]);
  }
  setAAD(...args: unknown[]): this {
    advance(this[STATE], "setAAD", args);
    return this;
  }
  setAutoPadding(pads?: boolean): this {
    advance(this[STATE], "setAutoPadding", [pads]);
    return this;
  }
  [TAKE](chunk: Buffer): unknown {
    return this.update(chunk);
  }
  [FINISH](): unknown {
    return this.final();
  }
}

export class Cipheriv extends Ciphering {
  constructor(...args: unknown[]) {
    super("createCipheriv", args);
  }
  getAuthTag(): unknown {
    return advance(this[STATE], "getAuthTag", []);
  }
}

export class Decipheriv extends Ciphering {
  constructor(...args: unknown[]) {
    super("createDecipheriv", args);
  }
  setAuthTag(...args: unknown[]): this {
    advance(this[STATE], "setAuthTag", args);
    return this;
  }
}

export class ECDH {
  readonly #curve: string;
  #secret: Buffer | undefined;

  constructor(curve: string) {
    operate("exchange", curve);
    this.#curve = curve;
  }
  generateKeys(...format: unknown[]): unknown {
    const options = { namedCurve: this.#curve, privateKeyEncoding: { format: "jwk" } };
    const { privateKey } = operate("generateKeyPairSync", "ec", options) as { privateKey: { d: string } };
    return this.setPrivateKey(privateKey.d, "base64url").getPublicKey(...format);
  }
  setPrivateKey(key: string, encoding?: BufferEncoding): this {
    operate("exchange", this.#curve, Buffer.from(key, encoding));
    this.#secret = Buffer.from(key, encoding);
    return this;
  }
  getPrivateKey(...args: unknown[]): unknown {
    return operate("exchange", this.#curve, this.#secret, "getPrivateKey", ...args);
  }
  getPublicKey(...args: unknown[]): unknown {
    return operate("exchange", this.#curve, this.#secret, "getPublicKey", ...args);
  }
  computeSecret(...args: unknown[]): unknown {
    return operate("exchange", this.#curve, this.#secret, "computeSecret", ...args);
  }
}

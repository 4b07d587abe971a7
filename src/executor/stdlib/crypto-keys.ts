/** Keys, kept as data so that they can be stored, and the calls that hand them to Node. */
import { type KeyData, type Packed, pack, unpack } from "../packed.ts";
import type { WebKeyData } from "../process/crypto-services.ts";
import { host, type InspectOptions, inspectAs, invalidType, native } from "./native.ts";

const DATA = Symbol("data");
const SEED_BYTES = 32;

export class KeyObject {
  readonly #data: KeyData;

  constructor(data: KeyData) {
    this.#data = data;
  }
  static from(key: unknown): KeyObject {
    if (key instanceof CryptoKey) return new KeyObject(key[DATA].key);
    throw invalidType("key", "an instance of CryptoKey", key);
  }
  get [DATA](): KeyData {
    return this.#data;
  }
  get [Symbol.toStringTag](): string {
    return "KeyObject";
  }
  get type(): string {
    return this.#data.type;
  }
  get asymmetricKeyType(): string | undefined {
    return this.#data.asymmetricKeyType;
  }
  get asymmetricKeyDetails(): unknown {
    return operate("details", this);
  }
  get symmetricKeySize(): number | undefined {
    return this.type === "secret" ? Buffer.byteLength(this.#data.bytes, "base64") : undefined;
  }
  export(options?: object): unknown {
    return operate("export", this, options);
  }
  equals(other: unknown): boolean {
    if (!(other instanceof KeyObject)) throw invalidType("otherKeyObject", "an instance of KeyObject", other);
    return this.type === other.type && this.#data.bytes === other.#data.bytes;
  }
  toCryptoKey(...args: unknown[]): unknown {
    return operate("toCryptoKey", this, ...args);
  }
}

export class CryptoKey {
  readonly #data: WebKeyData;
  readonly #algorithm: unknown;

  constructor(data: WebKeyData) {
    this.#data = data;
    this.#algorithm = unpack(data.algorithm);
  }
  get [DATA](): WebKeyData {
    return this.#data;
  }
  get [Symbol.toStringTag](): string {
    return "CryptoKey";
  }
  get type(): string {
    return this.#data.key.type;
  }
  get extractable(): boolean {
    return this.#data.extractable;
  }
  get algorithm(): unknown {
    return this.#algorithm;
  }
  get usages(): string[] {
    return [...this.#data.usages];
  }
  [Symbol.for("nodejs.util.inspect.custom")](depth: number, options: InspectOptions): string {
    const { type, extractable, algorithm, usages } = this;
    return inspectAs("CryptoKey", { type, extractable, algorithm, usages }, depth, options);
  }
}

export function packArguments(args: unknown[]): Packed {
  return pack(args, (value) => {
    if (value instanceof KeyObject) return ["key", value[DATA]];
    return value instanceof CryptoKey ? ["web-key", value[DATA]] : undefined;
  });
}

/** Has Node compute one of `process/crypto-operations.ts`. */
export function operate(name: string, ...args: unknown[]): unknown {
  const packed = packArguments(args);
  const [result] = (native("operate", name, packed, null) ??
    native("operate", name, packed, host.randomHex(SEED_BYTES))) as [Packed];
  return unpack(result, (tag, data) => (tag === "key" ? new KeyObject(data) : new CryptoKey(data)));
}

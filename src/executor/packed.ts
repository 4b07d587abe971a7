/** Arguments and results of services that JSON alone would lose: bytes, big integers, `undefined`, and keys. */

export type Packed = null | boolean | number | string | [tag: string, content?: unknown];

/** A key as data, so that the sandbox can store it. `bytes` is the secret, or PKCS #8 or SPKI in DER, in base64. */
export interface KeyData {
  type: "secret" | "public" | "private";
  bytes: string;
  asymmetricKeyType?: string;
}

const base64Of = ({ buffer, byteOffset, byteLength }: ArrayBufferView): string =>
  Buffer.from(buffer, byteOffset, byteLength).toString("base64");

/** `packKey` gives undefined for an object that is no key. */
export function pack(value: unknown, packKey?: (object: object) => Packed | undefined): Packed {
  if (value === undefined || typeof value === "function" || typeof value === "symbol") return ["undefined"];
  if (typeof value === "bigint") return ["bigint", `${value}`];
  if (typeof value === "number" && !Number.isFinite(value)) return ["number", `${value}`];
  if (typeof value !== "object" || value === null) return value as Packed;
  if (value instanceof ArrayBuffer) return ["ArrayBuffer", base64Of(new Uint8Array(value))];
  if (ArrayBuffer.isView(value)) return [Buffer.isBuffer(value) ? "Buffer" : "Uint8Array", base64Of(value)];
  if (Array.isArray(value)) return ["array", value.map((item) => pack(item, packKey))];
  const tag = Object.getPrototypeOf(value) ? "object" : "bare";
  return packKey?.(value) ?? [tag, Object.entries(value).map(([name, item]) => [name, pack(item, packKey)])];
}

export function unpack(packed: Packed, unpackKey?: (tag: string, content: never) => unknown): unknown {
  if (!Array.isArray(packed)) return packed;
  const [tag, content] = packed;
  switch (tag) {
    case "undefined":
      return undefined;
    case "bigint":
      return BigInt(content as string);
    case "number":
      return Number(content);
    case "Buffer":
      return Buffer.from(String(content), "base64");
    case "Uint8Array":
    case "ArrayBuffer": {
      const bytes = new Uint8Array(Buffer.from(String(content), "base64"));
      return tag === "Uint8Array" ? bytes : bytes.buffer;
    }
    case "array":
      return (content as Packed[]).map((item) => unpack(item, unpackKey));
    case "object":
    case "bare": {
      const entries = (content as [string, Packed][]).map(([name, item]) => [name, unpack(item, unpackKey)]);
      return tag === "bare"
        ? Object.assign(Object.create(null), Object.fromEntries(entries))
        : Object.fromEntries(entries);
    }
    default:
      return unpackKey?.(tag, content as never);
  }
}

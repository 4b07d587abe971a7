/** Tool arguments and results as text. Both sides import it. Nothing in the text is ever evaluated. */
import { parse, stringify } from "devalue";

const VIEWS = [
  "Int8Array",
  "Uint8Array",
  "Uint8ClampedArray",
  "Int16Array",
  "Uint16Array",
  "Int32Array",
  "Uint32Array",
  "Float16Array",
  "Float32Array",
  "Float64Array",
  "BigInt64Array",
  "BigUint64Array",
  "DataView",
];

const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

export function encodeValue(value: unknown): string {
  return stringify(value, {
    // Only the bytes in view: the rest of a pooled buffer is other people's memory.
    View: (view: unknown) =>
      ArrayBuffer.isView(view) && [
        Buffer.isBuffer(view) ? "Buffer" : tagOf(view),
        Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString("base64"),
      ],
    Error: (error: unknown) => error instanceof Error && [error.name, error.message],
    Instance: (object: unknown) => isInstance(object) && [dataOf(object)],
  });
}

export function decodeValue(text: string): unknown {
  return parse(text, {
    View: ([kind, base64]: [string, string]) => {
      const bytes = Buffer.from(String(base64), "base64");
      if (kind === "Buffer") return bytes;
      if (!VIEWS.includes(kind)) throw new TypeError("Unknown kind of bytes");
      return Reflect.construct(Reflect.get(globalThis, kind), [new Uint8Array(bytes).buffer]);
    },
    Error: ([name, message]: [string, string]) => Object.assign(new Error(message), { name }),
    Instance: ([data]: [unknown]) => data,
  });
}

function isInstance(value: unknown): value is object {
  if (tagOf(value) !== "Object") return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return (prototype !== null && prototype !== Object.prototype) || Object.getOwnPropertySymbols(value).length > 0;
}

function dataOf(object: object): unknown {
  const data: unknown = "toJSON" in object && typeof object.toJSON === "function" ? object.toJSON() : object;
  return data === object ? Object.fromEntries(Object.entries(object)) : data;
}

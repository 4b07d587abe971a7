/** Shared by the library's modules. Each gets its own copy, so nothing here may hold state. */
import type { HostApi } from "../guest/host-api.ts";
import type { ServiceAnswer } from "../process/call-service.ts";
import type { Services } from "../process/services.ts";

export const host: HostApi = require("esg:host");

/** Calls Node's own implementation, and throws what it throws. */
export function native<S extends keyof Services>(
  service: S,
  ...args: Parameters<Services[S]>
): Awaited<ReturnType<Services[S]>> {
  const answer = JSON.parse(host.compute(service, JSON.stringify(args))) as ServiceAnswer;
  if (!("error" in answer)) return answer.value as Awaited<ReturnType<Services[S]>>;
  const { name, message, code } = answer.error;
  if (typeof code === "number") throw new DOMException(message, name);
  const error = new (name === "TypeError" ? TypeError : name === "RangeError" ? RangeError : Error)(message);
  throw code === undefined ? error : Object.assign(error, { code });
}

export function invalidType(name: string, expected: string, value: unknown): TypeError {
  const message = `The "${name}" argument must be ${expected}. Received ${host.inspect(value, { depth: -1 })}`;
  return Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_TYPE" });
}

/** A view of the same memory. */
export function bytesOf(source: unknown, name: string): Uint8Array {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  throw invalidType(name, "an instance of ArrayBuffer, Buffer, TypedArray, or DataView", source);
}

export function toLatin1(bytes: Uint8Array): string {
  let text = "";
  // In slices, since a call takes only so many arguments.
  for (let start = 0; start < bytes.length; start += 8192) {
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(start, start + 8192));
  }
  return text;
}

export function fromLatin1(text: string): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

export interface InspectOptions {
  depth?: number | null;
}

/** Shows an object whose fields are private as its class's name and the given fields. */
export function inspectAs(name: string, fields: object, depth: number | null, options: InspectOptions): string {
  return depth !== null && depth < 0 ? `[${name}]` : `${name} ${host.inspect(fields, { ...options, depth })}`;
}

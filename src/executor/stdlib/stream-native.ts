/** Shared by the stream, zlib and network modules. Each gets its own copy, so nothing here may hold state. */
import type { StreamServices } from "../process/stream-services.ts";
import { native } from "./native.ts";

/** Calls a service of `process/stream-services.ts`, and throws what it throws. */
export function computed<S extends keyof StreamServices>(
  service: S,
  ...args: Parameters<StreamServices[S]>
): Awaited<ReturnType<StreamServices[S]>> {
  return Reflect.apply(native, undefined, [`streams/${service}`, ...args]);
}

export function toBase64(bytes: ArrayBufferView): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
}

export function joinBytes(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

export function codedError(Kind: ErrorConstructor, code: string, message: string): Error {
  return Object.assign(new Kind(message), { code });
}

export function abortError(signal: AbortSignal): Error {
  const error = new Error("The operation was aborted", { cause: signal.reason });
  return Object.assign(error, { code: "ABORT_ERR", name: "AbortError" });
}

/** Tells a value's class without loading the module that has it. */
export function tagOf(value: unknown): unknown {
  return (value as { [Symbol.toStringTag]?: unknown } | undefined)?.[Symbol.toStringTag];
}

/** A byte stream of copies, in chunks of the size that Node reads from a socket. */
export function streamOfBytes(bytes: Uint8Array): ReadableStream<Uint8Array> {
  let offset = 0;
  return new (require("node:stream/web").ReadableStream)({
    type: "bytes",
    pull(controller: ReadableByteStreamController): void {
      const chunk = new Uint8Array(bytes.subarray(offset, offset + 65_536));
      offset += chunk.length;
      if (chunk.length > 0) controller.enqueue(chunk);
      else {
        controller.close();
        controller.byobRequest?.respond(0);
      }
    },
  });
}

/** Shared by the parts of `node:fs`: reading its arguments, and asking the host. Each gets its own copy. */
import type { FileRequest } from "../../effects/files/request.ts";
import { bytesAnswer, openAnswer, textAnswer } from "../../effects/wire.ts";
import { host, native } from "./native.ts";

export type PathArgument = string | URL | Uint8Array;
export type FileOptions<T> = (T & { encoding?: BufferEncoding | null }) | BufferEncoding | null | undefined;
export type FileMode = number | string;
export type FileData = string | ArrayBufferView;

/** With `syscall`, an error names that in place of the operation's own. */
export function ask(request: FileRequest, syscall?: string): unknown {
  try {
    return openAnswer(host.callSync("fs", JSON.stringify(request)));
  } catch (thrown) {
    const error = thrown as NodeJS.ErrnoException;
    if (!syscall || !error.syscall) throw error;
    const message = error.message.replace(`, ${error.syscall} '`, `, ${syscall} '`);
    throw Object.assign(new Error(message), error, { syscall });
  }
}

export const isMissing = (error: unknown): boolean => /^(ENOENT|ENOTDIR)$/.test(Object(error).code);
export const isUtf8 = (encoding: string): boolean => /^utf-?8$/i.test(encoding);

/** The parts that few programs use load on first use. The table of descriptors then also ties only the steps that use it. */
export const descriptors = (): typeof import("./fs-descriptors.ts") => require("esg:fs-descriptors");
export const folders = (): typeof import("./fs-folders.ts") => require("esg:fs-folders");
export const openNames = (): typeof import("./fs-names.ts") => require("esg:fs-names");
export const streams = (): typeof import("./fs-streams.ts") => require("esg:fs-streams");

function badType(message: string): TypeError {
  return Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_TYPE" });
}

export function badValue(message: string, value: unknown): TypeError {
  return Object.assign(new TypeError(`${message}. Received ${host.inspect(value)}`), { code: "ERR_INVALID_ARG_VALUE" });
}

export function pathOf(path: PathArgument): string {
  if (typeof path === "string") return path;
  if (path instanceof Uint8Array) return Buffer.from(path).toString();
  if (path?.href && path.protocol) return native("fileURLToPath", path.href);
  throw badType(
    `The "path" argument must be of type string or an instance of Buffer or URL. Received ${host.inspect(path)}`,
  );
}

export function optionsOf<T>(options: FileOptions<T>): Partial<T> & { encoding?: BufferEncoding | null } {
  return (typeof options === "string" ? { encoding: options } : (options ?? {})) as Partial<T> & { encoding?: null };
}

export function modeOf(mode: FileMode | undefined | null): number | undefined {
  if (mode === undefined || mode === null) return undefined;
  if (typeof mode === "string" && /^[0-7]+$/.test(mode)) return Number.parseInt(mode, 8);
  if (typeof mode === "number" && Number.isInteger(mode) && mode >= 0) return mode;
  throw badValue("The argument 'mode' must be a 32-bit unsigned integer or an octal string", mode);
}

export function bufferOf(data: FileData, encoding?: BufferEncoding | null): Buffer {
  if (typeof data === "string") return Buffer.from(data, encoding ?? "utf8");
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  const received =
    data && typeof data === "object" ? `an instance of ${Object(data).constructor?.name}` : host.inspect(data);
  throw badType(
    `The "data" argument must be of type string or an instance of Buffer, TypedArray, or DataView. Received ${received}`,
  );
}

/** Data to write, as the host takes it. */
export function encode(data: FileData, encoding?: BufferEncoding | null): string {
  if (typeof data === "string" && isUtf8(encoding ?? "utf8")) return textAnswer(data);
  return bytesAnswer(bufferOf(data, encoding).toString("base64"));
}

/** The descriptor that a path such as /dev/stdout stands for. That of /dev/null is -1. */
export function deviceOf(path: unknown): number | undefined {
  const index = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"].indexOf(path as string);
  return index < 0 ? undefined : index - 1;
}

/**
 * Does the work at once, so that files change in the order of the calls on every run. As in Node, the outcome is told on
 * a later turn, after the promises and ticks that are waiting.
 */
export function later(work: () => unknown, tell: (error: unknown, result?: unknown) => void): void {
  try {
    setImmediate(tell, null, work());
  } catch (error) {
    if (error instanceof TypeError || error instanceof RangeError) throw error;
    setImmediate(tell, error);
  }
}

export function promised<Args extends unknown[], Result>(
  work: (...args: Args) => Result,
): (...args: Args) => Promise<Result> {
  return (...args) =>
    new Promise((resolve, reject) =>
      later(
        () => work(...args),
        (error, result) => (error ? reject(error) : resolve(result as Result)),
      ),
    );
}

export function checkSignal(signal: AbortSignal | undefined): void {
  if (!signal?.aborted) return;
  const error = new Error("The operation was aborted", { cause: signal.reason });
  throw Object.assign(error, { code: "ABORT_ERR", name: "AbortError" });
}

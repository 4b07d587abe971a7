/**
 * Open files. A descriptor is only a position and the file's present path, and each use of it is a recorded operation
 * on that path, so one can be stored, and used in a later step or after a restart.
 */
import {
  ask,
  badValue,
  bufferOf,
  deviceOf,
  encode,
  type FileData,
  type FileMode,
  modeOf,
  type PathArgument,
  pathOf,
} from "./fs-calls.ts";
import { currentPath, track, untrack } from "./fs-names.ts";
import { chmodSync, type Stats, statSync } from "./fs-sync.ts";
import { host, invalidType, toLatin1 } from "./native.ts";
import { unavailableError } from "./unavailable.ts";

type Flags = Record<"reads" | "writes" | "appends" | "creates" | "empties" | "exclusive", boolean>;
type Position = number | bigint | null | undefined;
type ByteRange = { offset?: number; length?: number; position?: Position };

interface OpenFile extends Pick<Flags, "reads" | "writes" | "appends"> {
  fd: number;
  position: number;
  /** As `deviceOf` gives it. */
  device?: number;
}

const FIRST_DESCRIPTOR = 20;
/** The lowest free number is taken, so a step that closes its files leaves this as it found it. */
const opened = new Map<number, OpenFile>();

function flagsOf(flags: string | number): Flags {
  if (typeof flags === "number") {
    const { O_WRONLY, O_RDWR, O_APPEND, O_CREAT, O_TRUNC, O_EXCL } = require("node:fs").constants;
    const has = (bits: number): boolean => (flags & bits) !== 0;
    const [appends, creates, empties, exclusive] = [has(O_APPEND), has(O_CREAT), has(O_TRUNC), has(O_EXCL)];
    return { reads: !has(O_WRONLY), writes: has(O_WRONLY | O_RDWR), appends, creates, empties, exclusive };
  }
  if (!/^(?:rs?|sr|wx?|xw|a[xs]?|[xs]a)\+?$/.test(flags)) throw badValue("The argument 'flags' is invalid", flags);
  const has = (letters: RegExp): boolean => letters.test(flags);
  const [appends, creates, empties, exclusive] = [has(/a/), has(/[wa]/), has(/w/), has(/x/)];
  return { reads: has(/[r+]/), writes: has(/[wa+]/), appends, creates, empties, exclusive };
}

function fileOf(fd: number, syscall: string, needs?: "reads" | "writes"): OpenFile {
  if (typeof fd !== "number") throw invalidType("fd", "of type number", fd);
  const isStandard = fd === 0 || fd === 1 || fd === 2;
  const file = isStandard
    ? { fd, position: 0, reads: fd === 0, writes: fd > 0, appends: true, device: fd }
    : opened.get(fd);
  if (file && (!needs || file[needs])) return file;
  throw Object.assign(new Error(`EBADF: bad file descriptor, ${syscall}`), { errno: -9, code: "EBADF", syscall });
}

function pathOfOpen({ fd, device }: OpenFile, syscall: string): string {
  if (device === undefined) return currentPath(fd);
  throw unavailableError(`${syscall} of a device`, "a step has no terminal or pipe to describe");
}

export function openSync(given: PathArgument, flags?: string | number | null, mode?: FileMode | null): number {
  const { reads, writes, appends, creates, empties, exclusive } = flagsOf(flags ?? "r");
  const path = pathOf(given);
  const device = deviceOf(path);
  if (device === undefined && !creates) ask({ op: "access", path }, "open");
  if (device === undefined && (creates || (empties && writes)))
    ask({ op: "write", path, data: encode(""), append: !empties, exclusive, mode: modeOf(mode) });
  let fd = FIRST_DESCRIPTOR;
  while (opened.has(fd)) fd++;
  if (device === undefined) track(fd, path);
  opened.set(fd, { fd, position: 0, reads, writes, appends, device });
  return fd;
}

export function closeSync(fd: number): void {
  fileOf(fd, "close");
  opened.delete(fd);
  untrack(fd);
}

/** An explicit position, which leaves the file's own where it is. */
const fixed = (position: Position): number | undefined =>
  position === null || position === undefined || position < 0 ? undefined : Number(position);

function take(file: OpenFile, length: number | undefined, position?: Position): Buffer {
  if (file.device === 0)
    throw unavailableError("Standard input", "it could not be replayed. Read a file, with --allow-read");
  if (file.device !== undefined) return Buffer.alloc(0);
  const bytes = ask({
    op: "read",
    path: currentPath(file.fd),
    start: fixed(position) ?? file.position,
    length,
  }) as Buffer;
  if (fixed(position) === undefined) file.position += bytes.length;
  return bytes;
}

/** The part of `view` and the position that the arguments after it name, as numbers or in an object. */
function spanOf(view: ArrayBufferView, rest: unknown[]): [Buffer, Position] {
  if (!ArrayBuffer.isView(view)) throw invalidType("buffer", "an instance of Buffer, TypedArray, or DataView", view);
  const span = (
    Object(rest[0]) === rest[0] ? rest[0] : { offset: rest[0], length: rest[1], position: rest[2] }
  ) as ByteRange;
  const offset = span.offset ?? 0;
  const length = span.length ?? view.byteLength - offset;
  if (!(offset >= 0 && length >= 0 && offset + length <= view.byteLength)) {
    const message = `The value of "length" is out of range. It must be <= ${view.byteLength - offset}. Received ${length}`;
    throw Object.assign(new RangeError(message), { code: "ERR_OUT_OF_RANGE" });
  }
  return [Buffer.from(view.buffer, view.byteOffset + offset, length), span.position];
}

export function readSync(fd: number, view: ArrayBufferView, ...rest: unknown[]): number {
  const [target, position] = spanOf(view, rest);
  return take(fileOf(fd, "read", "reads"), target.length, position).copy(target);
}

export function readRest(fd: number): Buffer {
  return take(fileOf(fd, "read", "reads"), undefined);
}

/** Writes the file anew, at least `size` long, with a change to what it holds. */
function rewrite(path: string, size: (old: number) => number, change?: (bytes: Buffer) => void): void {
  const old = ask({ op: "read", path }) as Buffer;
  const bytes = Buffer.alloc(size(old.length));
  old.copy(bytes);
  change?.(bytes);
  ask({ op: "write", path, data: encode(bytes) });
}

function put(file: OpenFile, bytes: Buffer, position: Position): number {
  const { device, appends } = file;
  if (device === 1 || device === 2) host.write(toLatin1(bytes), device === 1 ? "stdout" : "stderr", true);
  if (device !== undefined || bytes.length === 0) return bytes.length;
  const path = currentPath(file.fd);
  const start = appends ? undefined : (fixed(position) ?? file.position);
  const wasAtEnd = ask({ op: "write", path, data: encode(bytes), append: true, opened: true, start }) !== false;
  if (start === undefined) return bytes.length;
  if (!wasAtEnd)
    rewrite(
      path,
      (old) => Math.max(old, start + bytes.length),
      (all) => bytes.copy(all, start),
    );
  if (fixed(position) === undefined) file.position += bytes.length;
  return bytes.length;
}

export function writeSync(fd: number, data: FileData, ...rest: unknown[]): number {
  const [bytes, position] =
    typeof data === "string" ? [bufferOf(data, rest[1] as BufferEncoding), rest[0] as Position] : spanOf(data, rest);
  return put(fileOf(fd, "write", "writes"), bytes, position);
}

export function readvSync(fd: number, views: ArrayBufferView[], position?: Position): number {
  const size = views.reduce((sum, view) => sum + view.byteLength, 0);
  const bytes = take(fileOf(fd, "read", "reads"), size, position);
  let start = 0;
  for (const view of views) start += bytes.subarray(start).copy(bufferOf(view));
  return bytes.length;
}

export function writevSync(fd: number, views: ArrayBufferView[], position?: Position): number {
  return put(fileOf(fd, "write", "writes"), Buffer.concat(views.map((view) => bufferOf(view))), position);
}

export function ftruncateSync(fd: number, length = 0): void {
  if (!Number.isSafeInteger(length)) throw invalidType("len", "an integer", length);
  const path = pathOfOpen(fileOf(fd, "ftruncate", "writes"), "ftruncate");
  if (length > 0) rewrite(path, () => length);
  else ask({ op: "write", path, data: encode(""), opened: true });
}

export function fstatSync(fd: number, options?: { bigint?: boolean }): Stats | undefined {
  return statSync(pathOfOpen(fileOf(fd, "fstat"), "fstat"), options);
}

export function fchmodSync(fd: number, mode: FileMode): void {
  chmodSync(pathOfOpen(fileOf(fd, "fchmod"), "fchmod"), mode);
}

/** Writes reach the disk when their step succeeds. */
export function fsyncSync(fd: number): void {
  fileOf(fd, "fsync");
}
export { fsyncSync as fdatasyncSync };

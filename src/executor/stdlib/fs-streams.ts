/** File streams. They are plain functions, as Node's are, since graceful-fs and others call them on objects of their own. */
import { Readable, Writable } from "node:stream";
import { type FileOptions, optionsOf, type PathArgument, pathOf } from "./fs-calls.ts";
import type { FileHandle } from "./fs-handle.ts";

type Done = (error?: Error | null) => void;
type FileSystem = typeof import("node:fs");

interface FileStreamOptions {
  fd?: number | FileHandle;
  flags?: string;
  mode?: number;
  start?: number;
  end?: number;
  autoClose?: boolean;
  fs?: FileSystem;
}

const SOURCE = Symbol("source");

interface FileStreamState {
  fd: number | null;
  path?: string;
  flags: string;
  mode: number;
  start?: number;
  pos?: number;
  [SOURCE]: { fs?: FileSystem; handle?: FileHandle };
}
type Reading = Readable & FileStreamState & { end: number; bytesRead: number };
type Writing = Writable & FileStreamState & { bytesWritten: number };

const fsOf = (stream: FileStreamState): FileSystem => stream[SOURCE].fs ?? require("node:fs");

/** Returns the options for the stream's base class. */
function setUp(stream: object, path: unknown, options: FileStreamOptions, flags: string): object {
  const { fd, start, mode = 0o666, autoClose = true, fs } = options;
  if (start !== undefined && !(Number.isSafeInteger(start) && start >= 0)) {
    const message = `The value of "start" is out of range. It must be a whole number, 0 or more. Received ${start}`;
    throw Object.assign(new RangeError(message), { code: "ERR_OUT_OF_RANGE" });
  }
  const handle = fd && typeof fd === "object" ? fd : undefined;
  Object.assign(stream, { fd: handle?.fd ?? fd ?? null, flags: options.flags ?? flags, mode, start, pos: start });
  Object.assign(stream, { [SOURCE]: { fs, handle } }, (fd ?? null) === null && { path: pathOf(path as PathArgument) });
  return { highWaterMark: 64 * 1024, ...options, autoDestroy: autoClose, decodeStrings: true };
}

const shared = {
  _construct(this: Reading, done: Done): void {
    if (this.fd !== null) {
      done();
      return;
    }
    fsOf(this).open(this.path as string, this.flags, this.mode, (error, fd) => {
      if (error) return done(error);
      this.fd = fd;
      done();
      this.emit("open", fd);
      this.emit("ready");
    });
  },
  _destroy(this: Reading, error: Error | null, done: Done): void {
    const { fd } = this;
    const { handle } = this[SOURCE];
    this.fd = null;
    if (fd === null) done(error);
    else if (handle) handle.close().then(() => done(error), done);
    else fsOf(this).close(fd, (failure) => done(failure ?? error));
  },
  get pending(): boolean {
    return (this as unknown as Reading).fd === null;
  },
};

function inherit(child: { prototype: object }, parent: { prototype: object }, methods: object): void {
  Object.setPrototypeOf(child, parent);
  Object.setPrototypeOf(child.prototype, parent.prototype);
  for (const some of [shared, methods])
    Object.defineProperties(child.prototype, Object.getOwnPropertyDescriptors(some));
}

export function ReadStream(this: unknown, path: unknown, given?: FileOptions<FileStreamOptions>): object {
  if (!(this instanceof ReadStream)) return Reflect.construct(ReadStream, [path, given]);
  const options = optionsOf(given);
  Object.assign(this, { end: options.end ?? Infinity, bytesRead: 0 });
  Reflect.apply(Readable, this, [setUp(this, path, options, "r")]);
  return this;
}

inherit(ReadStream, Readable, {
  _read(this: Reading, wanted: number): void {
    const size = Math.min(wanted, this.end - (this.pos ?? this.bytesRead) + 1);
    if (size <= 0) {
      this.push(null);
      return;
    }
    const buffer = Buffer.alloc(size);
    fsOf(this).read(this.fd as number, buffer, 0, size, this.pos ?? null, (error, count) => {
      if (error) return void this.destroy(error);
      if (this.pos !== undefined) this.pos += count;
      this.bytesRead += count;
      // A short chunk is copied, so that keeping it does not keep the whole buffer.
      this.push(count === 0 ? null : count < size ? Buffer.from(buffer.subarray(0, count)) : buffer);
    });
  },
  close(this: Reading, done?: Done): void {
    if (done && this.closed) queueMicrotask(() => done());
    else if (done) this.once("close", done);
    this.destroy();
  },
});

export function WriteStream(this: unknown, path: unknown, given?: FileOptions<FileStreamOptions>): object {
  if (!(this instanceof WriteStream)) return Reflect.construct(WriteStream, [path, given]);
  const options = optionsOf(given);
  Object.assign(this, { bytesWritten: 0 });
  Reflect.apply(Writable, this, [{ defaultEncoding: options.encoding ?? "utf8", ...setUp(this, path, options, "w") }]);
  return this;
}

inherit(WriteStream, Writable, {
  _write(this: Writing, bytes: Buffer, _encoding: string, done: Done): void {
    fsOf(this).write(this.fd as number, bytes, 0, bytes.length, this.pos, (error, count) => {
      if (error) return done(error);
      if (this.pos !== undefined) this.pos += count;
      this.bytesWritten += count;
      done();
    });
  },
  _writev(this: Writing, chunks: { chunk: Buffer }[], done: Done): void {
    this._write(Buffer.concat(chunks.map(({ chunk }) => chunk)), "binary", done);
  },
  close(this: Writing, done?: Done): void {
    if (done && this.closed) queueMicrotask(() => done());
    else if (done) this.once("close", done);
    this.once("finish", () => this.destroy()).end();
  },
});

import {
  checkSignal,
  type FileData,
  type FileMode,
  type FileOptions,
  optionsOf,
  promised,
  streams,
} from "./fs-calls.ts";
import * as open from "./fs-descriptors.ts";
import { readFileSync, writeFileSync } from "./fs-sync.ts";

type ContentOptions = FileOptions<{ signal?: AbortSignal }>;

/** For `read`, which may be given a buffer, options that hold one, or neither. */
export function withBuffer(args: unknown[]): [buffer: ArrayBufferView, ...rest: unknown[]] {
  if (ArrayBuffer.isView(args[0])) return args as [ArrayBufferView];
  return [Object(args[0]).buffer ?? Buffer.alloc(16_384), args[0]];
}

export class FileHandle {
  #fd: number;

  constructor(fd: number) {
    this.#fd = fd;
  }
  get fd(): number {
    return this.#fd;
  }
  read(...args: unknown[]): Promise<object> {
    const [buffer, ...rest] = withBuffer(args);
    return this.#counted("read", "bytesRead", { buffer }, (fd) => open.readSync(fd, buffer, ...rest));
  }
  readv(buffers: ArrayBufferView[], position?: number): Promise<object> {
    return this.#counted("readv", "bytesRead", { buffers }, (fd) => open.readvSync(fd, buffers, position));
  }
  write(buffer: FileData, ...rest: unknown[]): Promise<object> {
    return this.#counted("write", "bytesWritten", { buffer }, (fd) => open.writeSync(fd, buffer, ...rest));
  }
  writev(buffers: ArrayBufferView[], position?: number): Promise<object> {
    return this.#counted("writev", "bytesWritten", { buffers }, (fd) => open.writevSync(fd, buffers, position));
  }
  readFile(options?: FileOptions<object>): Promise<string | Buffer> {
    return this.#use("readFile", (fd) => readFileSync(fd, options));
  }
  async writeFile(
    data: FileData | Iterable<FileData> | AsyncIterable<FileData>,
    options?: ContentOptions,
  ): Promise<void> {
    const isWhole = typeof data === "string" || ArrayBuffer.isView(data) || !isIterable(data);
    if (isWhole) return this.#use("writeFile", (fd) => writeFileSync(fd, data as FileData, options));
    for await (const chunk of data) {
      checkSignal(optionsOf(options).signal);
      writeFileSync(this.#fd, chunk, options);
    }
  }
  appendFile(data: FileData, options?: ContentOptions): Promise<void> {
    return this.writeFile(data, options);
  }
  stat(options?: object): Promise<unknown> {
    return this.#use("fstat", (fd) => open.fstatSync(fd, options));
  }
  truncate(length?: number): Promise<void> {
    return this.#use("ftruncate", (fd) => open.ftruncateSync(fd, length));
  }
  chmod(mode: FileMode): Promise<void> {
    return this.#use("fchmod", (fd) => open.fchmodSync(fd, mode));
  }
  sync(): Promise<void> {
    return this.#use("fsync", open.fsyncSync);
  }
  datasync(): Promise<void> {
    return this.sync();
  }
  createReadStream(options?: object): object {
    return streams().ReadStream(undefined, { ...options, fd: this });
  }
  createWriteStream(options?: object): object {
    return streams().WriteStream(undefined, { ...options, fd: this });
  }
  readLines(options?: object): object {
    return require("node:readline").createInterface({ input: this.createReadStream(options), crlfDelay: Infinity });
  }
  readableWebStream(): object {
    return require("node:stream").Readable.toWeb(this.createReadStream({ autoClose: false }));
  }
  async close(): Promise<void> {
    const fd = this.#fd;
    this.#fd = -1;
    if (fd >= 0) await promised(open.closeSync)(fd);
  }
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #use<T>(syscall: string, work: (fd: number) => T): Promise<T> {
    if (this.#fd < 0) return Promise.reject(Object.assign(new Error("file closed"), { code: "EBADF", syscall }));
    return promised(work)(this.#fd);
  }
  #counted(syscall: string, name: string, given: object, work: (fd: number) => number): Promise<object> {
    return this.#use(syscall, (fd) => ({ __proto__: null, [name]: work(fd), ...given }));
  }
}

function isIterable(data: unknown): boolean {
  return Symbol.iterator in Object(data) || Symbol.asyncIterator in Object(data);
}

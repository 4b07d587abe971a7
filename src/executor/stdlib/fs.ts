/** `node:fs`: a callback form for each operation, and the parts that load on first use. */
import { descriptors, folders, later, type PathArgument, streams } from "./fs-calls.ts";
import * as promises from "./fs-promises.ts";
import * as sync from "./fs-sync.ts";

type Operation = (...args: unknown[]) => unknown;

const ON_DESCRIPTORS = "open close read readv write writev fstat ftruncate fchmod fsync fdatasync".split(" ");
const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

function takeCallback(args: unknown[]): Operation {
  const callback = args.pop();
  if (typeof callback === "function") return callback as Operation;
  const message = 'The "cb" argument must be of type function. For a promise, import "node:fs/promises".';
  throw Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_TYPE" });
}

function withCallback(work: Operation): Operation {
  return (...args) => {
    const callback = takeCallback(args);
    later(
      () => work(...args),
      (error, result) => (error || result === undefined ? callback(error) : callback(null, result)),
    );
  };
}

/** Its callback is given a count of bytes, and the buffer back. `util.promisify` gives the two under these names. */
function withCount(work: Operation, countName: string, bufferName: string, isRead = false): Operation {
  const operation: Operation = (fd, ...given) => {
    const callback = takeCallback(given);
    const args: unknown[] = isRead ? require("esg:fs-handle").withBuffer(given) : given;
    later(
      () => work(fd, ...args),
      (error, count) => callback(error, count ?? 0, args[0]),
    );
  };
  const promisified: Operation = (...args) =>
    new Promise((resolve, reject) =>
      operation(...args, (error: unknown, count: number, buffer: unknown) =>
        error ? reject(error) : resolve({ [countName]: count, [bufferName]: buffer }),
      ),
    );
  return Object.defineProperty(operation, PROMISIFIED, { value: promisified });
}

const operations = { ...sync } as unknown as Record<string, Operation>;
for (const name of ON_DESCRIPTORS)
  operations[`${name}Sync`] = (...args) => Reflect.get(descriptors(), `${name}Sync`)(...args);
for (const [name, work] of Object.entries(operations))
  if (name.endsWith("Sync")) operations[name.slice(0, -4)] = withCallback(work);
const { close, readSync, readvSync, writeSync, writevSync, realpath } = operations as Record<
  "close" | "readSync" | "readvSync" | "writeSync" | "writevSync" | "realpath",
  Operation
>;

function exists(path: PathArgument, callback: (exists: boolean) => void): void {
  setImmediate(callback, sync.existsSync(path));
}

function rethrow(error: unknown): void {
  if (error) throw error;
}

const fs = {
  ...operations,
  promises,
  constants: Reflect.get(promises, "constants"),
  exists: Object.defineProperty(exists, PROMISIFIED, { value: async (path: string) => sync.existsSync(path) }),
  close: (fd: number, callback = rethrow): unknown => close(fd, callback),
  read: withCount(readSync, "bytesRead", "buffer", true),
  readv: withCount(readvSync, "bytesRead", "buffers"),
  write: withCount(writeSync, "bytesWritten", "buffer"),
  writev: withCount(writevSync, "bytesWritten", "buffer"),
  realpath: Object.assign(realpath, { native: withCallback(sync.realpathSync as Operation) }),
  cp(...args: unknown[]): void {
    const callback = takeCallback(args);
    (promises.cp as (...all: unknown[]) => Promise<void>)(...args).then(() => callback(null), callback);
  },
  createReadStream: (path: unknown, options?: object): object => streams().ReadStream(path, options),
  createWriteStream: (path: unknown, options?: object): object => streams().WriteStream(path, options),
  openAsBlob: async (path: PathArgument, options?: { type?: string }): Promise<Blob> =>
    new Blob([sync.readFileSync(path) as string], options),
};

// Not enumerable, or `import * as fs` would load the streams.
for (const name of ["ReadStream", "WriteStream", "FileReadStream", "FileWriteStream", "Dir"]) {
  Object.defineProperty(fs, name, {
    get: (): unknown => (name === "Dir" ? folders().Dir : Reflect.get(streams(), name.replace("File", ""))),
    set(this: object, value: unknown): void {
      Object.defineProperty(this, name, { value, writable: true });
    },
    configurable: true,
  });
}

export default fs;

/** `node:zlib`. Node itself computes the bytes. */
import { Buffer } from "node:buffer";
import { Transform, type TransformCallback } from "node:stream";
import type { CompressionFormat, CompressionOperation } from "../process/compression.ts";
import { invalidType } from "./native.ts";
import { computed, joinBytes, toBase64 } from "./stream-native.ts";
import { CompressionEngine, errorOf, settingsOf } from "./zlib-engine.ts";

type Options = { chunkSize?: number; info?: boolean } | undefined;
type Callback = (error: unknown, result?: unknown) => void;

const FORMATS: CompressionFormat[] = [
  "Deflate",
  "Inflate",
  "Gzip",
  "Gunzip",
  "DeflateRaw",
  "InflateRaw",
  "Unzip",
  "BrotliCompress",
  "BrotliDecompress",
  "ZstdCompress",
  "ZstdDecompress",
];
const [constants, codes] = JSON.parse(computed("zlibTables"));
// JSON cannot hold it.
constants.Z_MAX_CHUNK = Number.POSITIVE_INFINITY;

const INNER = Symbol("zlib");

interface ZlibStream extends Transform {
  [INNER]: { format: CompressionFormat; options: Options; engine: CompressionEngine; controls: CompressionOperation[] };
  bytesWritten: number;
}

/** Written in place of data, so that a flush takes its turn among the writes. */
const CONTROL = Buffer.alloc(0);

function base64Of(input: unknown, name: string): string {
  if (typeof input === "string") return Buffer.from(input).toString("base64");
  if (input instanceof ArrayBuffer) return toBase64(new Uint8Array(input));
  if (ArrayBuffer.isView(input)) return toBase64(input);
  throw invalidType(name, "of type string or an instance of Buffer, TypedArray, DataView, or ArrayBuffer", input);
}

function run(stream: ZlibStream, operation: CompressionOperation, done: TransformCallback): void {
  const { engine, options } = stream[INNER];
  const size = Math.max(options?.chunkSize || constants.Z_DEFAULT_CHUNK, constants.Z_MIN_CHUNK);
  let output: Buffer = CONTROL;
  let failure: Error | undefined;
  try {
    engine.run(operation, (bytes) => {
      output = bytes;
    });
  } catch (error) {
    failure = error as Error;
  }
  // Node's output never comes in the turn of the write that caused it.
  queueMicrotask(() => {
    stream.bytesWritten = engine.bytesWritten;
    for (let start = 0; start < output.length; start += size) stream.push(output.subarray(start, start + size));
    if (engine.hasEnded && !failure) stream.push(null);
    done(failure);
  });
}

function control(stream: ZlibStream, operation: CompressionOperation, done?: () => void): void {
  if (stream.writableFinished) return void (done && process.nextTick(done));
  if (stream.writableEnded) return void (done && stream.once("end", done));
  stream[INNER].controls.push(operation);
  stream.write(CONTROL, done);
}

function runNow(stream: ZlibStream, input: Uint8Array, mode: number): Buffer {
  const { engine, format } = stream[INNER];
  const finish = /^(?:Brotli|Zstd)/.test(format) ? constants.BROTLI_OPERATION_FINISH : constants.Z_FINISH;
  const parts: Buffer[] = [];
  const keep = (part: Buffer): void => void parts.push(part);
  engine.run(["write", toBase64(input)], keep);
  if (mode) engine.run(mode === finish ? ["end"] : ["flush", mode], keep);
  return Buffer.from(joinBytes(parts).buffer);
}

/** Stands for Node's native handle. */
function handleOf(stream: ZlibStream): object {
  let waiting: Buffer = CONTROL;
  return {
    close(): void {},
    /** Gives how much input, and how much room for output, is left. */
    writeSync(
      mode: number,
      input: Buffer,
      from: number,
      count: number,
      out: Buffer,
      at: number,
      room: number,
    ): number[] {
      if (waiting.length === 0) waiting = runNow(stream, input.subarray(from, from + count), mode);
      const part = waiting.subarray(0, room);
      waiting = waiting.subarray(room);
      out.set(part, at);
      return [0, room - part.length];
    },
  };
}

const shared: object = Object.setPrototypeOf(
  {
    _transform(this: ZlibStream, chunk: Buffer, _encoding: string, done: TransformCallback): void {
      const operation = chunk === CONTROL ? this[INNER].controls.shift() : undefined;
      run(this, operation ?? ["write", toBase64(chunk)], done);
    },
    _flush(this: ZlibStream, done: TransformCallback): void {
      run(this, ["end"], done);
    },
    _destroy(this: ZlibStream, error: Error | null, done: (error: Error | null) => void): void {
      this[INNER].engine.close();
      done(error);
    },
    flush(this: ZlibStream, mode?: number | (() => void), done?: () => void): void {
      if (typeof mode === "function") control(this, ["flush", null], mode);
      else control(this, ["flush", mode ?? null], done);
    },
    params(this: ZlibStream, level: number, strategy: number, done?: () => void): void {
      control(this, ["params", level, strategy], done);
    },
    reset(this: ZlibStream): void {
      this[INNER].engine = new CompressionEngine(this[INNER].format, settingsOf(this[INNER].options));
    },
    close(this: ZlibStream, done?: () => void): void {
      if (done) this.closed ? process.nextTick(done) : this.once("close", done);
      this.destroy();
    },
    // These are not documented, but `minizlib` and `pngjs` work through them.
    _processChunk(this: ZlibStream, chunk: Buffer, mode: number): Buffer {
      return runNow(this, chunk, mode);
    },
    _chunkSize: constants.Z_DEFAULT_CHUNK,
    _outOffset: 0,
    get _outBuffer(): Buffer {
      return Buffer.alloc(constants.Z_DEFAULT_CHUNK);
    },
  },
  Transform.prototype,
);

function exportsFor(format: CompressionFormat): object {
  /** Not a class, since Node's can be called without `new`, and packages inherit from it that way. */
  function Kind(this: ZlibStream | undefined, options?: Options): unknown {
    if (!(this instanceof Kind)) return Reflect.construct(Kind, [options]);
    const engine = new CompressionEngine(format, settingsOf(options));
    // Transform would take zlib's `flush` for a method.
    Reflect.apply(Transform, this, [{ ...options, flush: undefined, objectMode: false, encoding: undefined }]);
    Object.defineProperty(this, INNER, { value: { format, options, engine, controls: [] } });
    return Object.assign(this, { bytesWritten: 0, _handle: handleOf(this) });
  }
  Object.setPrototypeOf(Kind.prototype, shared);
  Object.defineProperty(Kind, "name", { value: format });

  const convert = (input: string, options: Options): unknown => {
    const { output, bytesWritten, failure } = computed("convertWhole", format, settingsOf(options), input);
    if (failure) throw errorOf(failure);
    const buffer = Buffer.from(output, "base64");
    return options?.info
      ? { buffer, engine: Object.assign(Reflect.construct(Kind, [options]), { bytesWritten }) }
      : buffer;
  };
  const verb = format.charAt(0).toLowerCase() + format.slice(1);
  return {
    [format]: Kind,
    [`create${format}`]: (options?: Options): unknown => Reflect.construct(Kind, [options]),
    [`${verb}Sync`]: (input: unknown, options?: Options): unknown => convert(base64Of(input, "buffer"), options),
    [verb](input: unknown, second?: Options | Callback, third?: Callback): void {
      const [options, done] = typeof second === "function" ? [undefined, second] : [second, third];
      if (typeof done !== "function") throw invalidType("callback", "of type function", done);
      const bytes = base64Of(input, "buffer");
      try {
        setImmediate(done, null, convert(bytes, options));
      } catch (error) {
        setImmediate(done, error);
      }
    },
  };
}

const zlib: object = Object.assign({ constants, codes }, ...FORMATS.map(exportsFor));
// Older packages read the constants from the module itself.
for (const [name, value] of Object.entries(constants)) {
  if (!name.startsWith("BROTLI")) Object.defineProperty(zlib, name, { value });
}

export function crc32(data: unknown, value = 0): number {
  return computed("crc32", base64Of(data, "data"), value);
}

export default zlib;

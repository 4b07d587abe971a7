/**
 * Node's zlib, lent to the sandbox. Bytes travel in base64.
 *
 * Invariant: what a stream gives depends only on the operations that it was given. A stream's state is named by a hash
 * of those, and the live engines here are a cache: when one is gone, the sandbox gives the operations again. So a
 * half-used stream is plain data there. Guarded by test/executor/stdlib/streams-replay.test.ts.
 */
import { hash } from "node:crypto";
import zlib from "node:zlib";

const MAX_OUTPUT_BYTES = 256 * 2 ** 20;
const MAX_LIVE_ENGINES = 16;

const FORMATS = {
  Deflate: zlib.deflateSync,
  Inflate: zlib.inflateSync,
  Gzip: zlib.gzipSync,
  Gunzip: zlib.gunzipSync,
  DeflateRaw: zlib.deflateRawSync,
  InflateRaw: zlib.inflateRawSync,
  Unzip: zlib.unzipSync,
  BrotliCompress: zlib.brotliCompressSync,
  BrotliDecompress: zlib.brotliDecompressSync,
  ZstdCompress: zlib.zstdCompressSync,
  ZstdDecompress: zlib.zstdDecompressSync,
};

export type CompressionFormat = keyof typeof FORMATS;
export type CompressionSettings = Record<string, unknown> & { dictionary?: string; maxOutputLength?: number };
export type CompressionOperation =
  | [kind: "open", format: CompressionFormat, settings: CompressionSettings]
  | [kind: "write", bytes: string]
  | [kind: "flush", mode: number | null]
  | [kind: "params", level: number, strategy: number]
  | [kind: "end"];

export interface CompressionFailure {
  name: string;
  message: string;
  errno?: number;
  code?: string;
}

export interface CompressionResult {
  output: string;
  /** How much of the input has been used. */
  bytesWritten: number;
  failure?: CompressionFailure;
}

export interface CompressionProgress extends CompressionResult {
  state: string;
  hasEnded: boolean;
}

interface LiveEngine {
  state: string;
  stream: zlib.Deflate;
  produced: number;
  hasEnded: boolean;
}

/** Oldest first. Two streams may be in the same state. */
const live: LiveEngine[] = [];

export function forgetEngines(): void {
  for (const { stream } of live.splice(0)) stream.destroy();
}

function overLimit(): RangeError {
  const message =
    `The output is over the sandbox's limit of ${MAX_OUTPUT_BYTES / 2 ** 20} MB for one zlib call or stream. ` +
    "Split the data, or do the work in a tool (--tools).";
  return Object.assign(new RangeError(message), { code: "ERR_BUFFER_TOO_LARGE" });
}

function failureOf(error: unknown): CompressionFailure {
  const { name, message, errno, code } = error as NodeJS.ErrnoException;
  return { name, message, errno, code };
}

/** Only these are passed on: `chunkSize`, for one, would let a step allocate any amount here. */
function optionsOf(format: CompressionFormat, settings: CompressionSettings): object {
  if (!Object.hasOwn(FORMATS, format)) throw new TypeError("There is no such format");
  const { level, windowBits, memLevel, strategy, flush, finishFlush, params, pledgedSrcSize } = settings;
  const dictionary = settings.dictionary === undefined ? undefined : Buffer.from(String(settings.dictionary), "base64");
  return { level, windowBits, memLevel, strategy, flush, finishFlush, params, pledgedSrcSize, dictionary };
}

export function convertWhole(
  format: CompressionFormat,
  settings: CompressionSettings,
  input: string,
): CompressionResult {
  const maxOutputLength = Math.min(settings.maxOutputLength ?? MAX_OUTPUT_BYTES, MAX_OUTPUT_BYTES);
  try {
    const options = { ...optionsOf(format, settings), maxOutputLength, info: true };
    const converted: unknown = FORMATS[format](Buffer.from(String(input), "base64"), options);
    const { buffer, engine } = converted as { buffer: Buffer; engine: zlib.Zlib };
    return { output: buffer.toString("base64"), bytesWritten: engine.bytesWritten };
  } catch (error) {
    const isOurs = failureOf(error).code === "ERR_BUFFER_TOO_LARGE" && maxOutputLength === MAX_OUTPUT_BYTES;
    return { output: "", bytesWritten: 0, failure: failureOf(isOurs ? overLimit() : error) };
  }
}

/** Gives null if no engine is in that state. */
export async function advanceStream(
  state: string,
  operation: CompressionOperation,
): Promise<CompressionProgress | null> {
  const engine = operation[0] === "open" ? open(operation[1], operation[2]) : take(state);
  if (!engine) return null;
  const chunks: Buffer[] = [];
  const failure = await perform(engine, operation, chunks).then(() => undefined, failureOf);
  const { stream, hasEnded } = engine;
  engine.state = hash("sha256", engine.state + JSON.stringify(operation));
  if (failure || hasEnded) stream.destroy();
  else if (live.push(engine) > MAX_LIVE_ENGINES) live.shift()?.stream.destroy();
  const output = engine.produced > MAX_OUTPUT_BYTES ? "" : Buffer.concat(chunks).toString("base64");
  return { state: engine.state, output, bytesWritten: stream.bytesWritten, hasEnded, failure };
}

function open(format: CompressionFormat, settings: CompressionSettings): LiveEngine {
  const options = optionsOf(format, settings);
  return { state: "", stream: zlib[`create${format}`](options) as zlib.Deflate, produced: 0, hasEnded: false };
}

function take(state: string): LiveEngine | undefined {
  const index = live.findIndex((engine) => engine.state === state);
  return index < 0 ? undefined : live.splice(index, 1)[0];
}

function perform(engine: LiveEngine, operation: CompressionOperation, chunks: Buffer[]): Promise<void> {
  const { stream } = engine;
  return new Promise((resolve, reject) => {
    stream.removeAllListeners("error").on("error", reject);
    // Taking the output here means that all of it has come by the time an operation is done.
    stream.push = (chunk: Buffer | null): boolean => {
      if (chunk === null) {
        engine.hasEnded = true;
        resolve();
      } else {
        chunks.push(chunk);
        engine.produced += chunk.length;
        if (engine.produced > MAX_OUTPUT_BYTES) {
          reject(overLimit());
          stream.destroy();
        }
      }
      return true;
    };
    const done = (error?: Error | null): void => (error ? reject(error) : resolve());
    if (operation[0] === "write") stream.write(Buffer.from(String(operation[1]), "base64"), done);
    else if (operation[0] === "flush")
      Reflect.apply(stream.flush, stream, operation[1] === null ? [done] : [operation[1], done]);
    else if (operation[0] === "params") stream.params(operation[1], operation[2], done);
    else if (operation[0] === "end") stream.end();
    else resolve();
  });
}

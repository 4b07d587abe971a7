/** The sandbox's side of `process/compression.ts`. */
import { Buffer } from "node:buffer";
import type {
  CompressionFailure,
  CompressionFormat,
  CompressionOperation,
  CompressionProgress,
  CompressionSettings,
} from "../process/compression.ts";
import { bytesOf } from "./native.ts";
import { computed, toBase64 } from "./stream-native.ts";

const SETTINGS = "level windowBits memLevel strategy flush finishFlush params pledgedSrcSize maxOutputLength";

export function settingsOf(options: object | null | undefined): CompressionSettings {
  const given = (options ?? {}) as Record<string, unknown>;
  const settings: CompressionSettings = {};
  // JSON has no NaN or Infinity, and here both mean the default.
  for (const name of SETTINGS.split(" ")) {
    if (typeof given[name] !== "number" || Number.isFinite(given[name])) settings[name] = given[name];
  }
  if (given.dictionary !== undefined) settings.dictionary = toBase64(bytesOf(given.dictionary, "options.dictionary"));
  return settings;
}

export function errorOf({ name, message, ...fields }: CompressionFailure): Error {
  return Object.assign(
    new (name === "TypeError" ? TypeError : name === "RangeError" ? RangeError : Error)(message),
    fields,
  );
}

/** One stream's compressor or decompressor. It keeps its input, from which the real one can be made again. */
export class CompressionEngine {
  bytesWritten = 0;
  /** A decompressor ends by itself if other bytes follow its data. */
  hasEnded = false;
  #state = "";
  #history: CompressionOperation[] = [];

  constructor(format: CompressionFormat, settings: CompressionSettings) {
    this.run(["open", format, settings], () => {});
  }

  /** What comes out before an error is still given to `emit`. */
  run(operation: CompressionOperation, emit: (output: Buffer) => void): void {
    if (this.hasEnded) return;
    const progress = computed("advanceStream", this.#state, operation) ?? this.#revive(operation);
    this.#state = progress.state;
    this.bytesWritten = progress.bytesWritten;
    if (progress.hasEnded || progress.failure) this.close();
    else this.#history.push(operation);
    if (progress.output) emit(Buffer.from(progress.output, "base64"));
    if (progress.failure) throw errorOf(progress.failure);
  }

  close(): void {
    this.hasEnded = true;
    this.#history = [];
  }

  #revive(next: CompressionOperation): CompressionProgress {
    let state = "";
    for (const operation of this.#history) state = computed("advanceStream", state, operation)?.state as string;
    return computed("advanceStream", state, next) as CompressionProgress;
  }
}

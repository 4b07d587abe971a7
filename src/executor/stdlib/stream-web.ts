/** `node:stream/web`: the `web-streams-polyfill` package, with what Node adds to the standard. */
import * as implementation from "web-streams-polyfill";
import type { CompressionFormat, CompressionOperation } from "../process/compression.ts";
import { TextDecoder, TextEncoder } from "./encoding.ts";
import { bytesOf, type InspectOptions, inspectAs } from "./native.ts";
import { codedError, toBase64 } from "./stream-native.ts";
import type { CompressionEngine } from "./zlib-engine.ts";

export const ByteLengthQueuingStrategy: unknown = implementation.ByteLengthQueuingStrategy;
export const CountQueuingStrategy: unknown = implementation.CountQueuingStrategy;
export const ReadableByteStreamController: unknown = implementation.ReadableByteStreamController;
export const ReadableStream: unknown = implementation.ReadableStream;
export const ReadableStreamBYOBReader: unknown = implementation.ReadableStreamBYOBReader;
export const ReadableStreamBYOBRequest: unknown = implementation.ReadableStreamBYOBRequest;
export const ReadableStreamDefaultController: unknown = implementation.ReadableStreamDefaultController;
export const ReadableStreamDefaultReader: unknown = implementation.ReadableStreamDefaultReader;
export const TransformStream: unknown = implementation.TransformStream;
export const TransformStreamDefaultController: unknown = implementation.TransformStreamDefaultController;
export const WritableStream: unknown = implementation.WritableStream;
export const WritableStreamDefaultController: unknown = implementation.WritableStreamDefaultController;
export const WritableStreamDefaultWriter: unknown = implementation.WritableStreamDefaultWriter;

/** The package's own fields, of a readable or a writable stream. */
interface StreamFields {
  locked: boolean;
  _state: string;
  _disturbed?: boolean;
  _readableStreamController?: { error(reason: unknown): void };
  _writableStreamController?: { error(reason: unknown): void };
}

const INSPECT = Symbol.for("nodejs.util.inspect.custom");

function showAs<T>(Kind: { name: string; prototype: object }, fieldsOf: (stream: T) => object): void {
  function inspect(this: T, depth: number | null, options: InspectOptions): string {
    return inspectAs(Kind.name, fieldsOf(this), depth, options);
  }
  Object.defineProperty(Kind.prototype, INSPECT, { value: inspect, writable: true, configurable: true });
}

/** The package tells only a stream's reader or writer that it has ended, so this watches its state. */
function whenEnded(stream: StreamFields): Promise<void> {
  return new Promise((resolve, reject) => {
    const { get, set } = Object.getOwnPropertyDescriptor(stream, "_state") ?? {};
    let state = get ? get() : stream._state;
    const notice = (next: string): void => {
      state = next;
      set?.(next);
      if (next === "closed") resolve();
      if (next === "errored") queueMicrotask(() => reject(Reflect.get(stream, "_storedError")));
    };
    Object.defineProperty(stream, "_state", { get: () => state, set: notice });
    notice(state);
  });
}

// `node:stream` asks a web stream about itself through these symbols.
const ANSWERS: Record<string, (stream: StreamFields) => unknown> = {
  "nodejs.stream.disturbed": ({ _disturbed }) => _disturbed,
  "nodejs.stream.errored": ({ _state }) => _state === "errored",
  "nodejs.stream.readable": ({ _state }) => _state === "readable",
  "nodejs.stream.writable": ({ _state }) => _state === "writable",
  "nodejs.webstream.isClosedPromise": (stream) => ({ promise: whenEnded(stream) }),
  "nodejs.webstream.controllerErrorFunction": (stream) => (reason: unknown) =>
    (stream._readableStreamController ?? stream._writableStreamController)?.error(reason),
};
for (const { prototype } of [implementation.ReadableStream, implementation.WritableStream]) {
  for (const [name, answer] of Object.entries(ANSWERS)) {
    Object.defineProperty(prototype, Symbol.for(name), {
      get(this: StreamFields): unknown {
        return answer(this);
      },
    });
  }
}

showAs(implementation.ReadableStream, ({ locked, _state, _readableStreamController }: StreamFields) => ({
  locked,
  state: _state,
  supportsBYOB: _readableStreamController instanceof implementation.ReadableByteStreamController,
}));
showAs(implementation.WritableStream, ({ locked, _state }: StreamFields) => ({ locked, state: _state }));
showAs(implementation.TransformStream, (stream: implementation.TransformStream & { _backpressure: boolean }) => ({
  readable: stream.readable,
  writable: stream.writable,
  backpressure: stream._backpressure,
}));

/** Has a transform's two ends without being a `TransformStream`, as the standard says. */
class StreamPair {
  readonly #inner: implementation.TransformStream;

  constructor(transformer: implementation.Transformer) {
    this.#inner = new implementation.TransformStream(transformer);
  }

  get readable(): unknown {
    return this.#inner.readable;
  }

  get writable(): unknown {
    return this.#inner.writable;
  }

  get [Symbol.toStringTag](): string {
    return this.constructor.name;
  }
}

export class TextEncoderStream extends StreamPair {
  constructor() {
    // The first half of a surrogate pair waits for the next chunk.
    let waiting = "";
    const encoder = new TextEncoder();
    super({
      transform(chunk, controller): void {
        const text = `${waiting}${chunk}`;
        waiting = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
        if (text !== waiting) controller.enqueue(encoder.encode(text.slice(0, text.length - waiting.length)));
      },
      flush(controller): void {
        if (waiting) controller.enqueue(encoder.encode(waiting));
      },
    });
  }

  get encoding(): string {
    return "utf-8";
  }
}

export class TextDecoderStream extends StreamPair {
  readonly #decoder: TextDecoder;

  constructor(label?: unknown, options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    const decoder = new TextDecoder(label, options);
    const pass = (text: string, controller: implementation.TransformStreamDefaultController<string>): void => {
      if (text) controller.enqueue(text);
    };
    super({
      transform: (chunk, controller) => pass(decoder.decode(bytesOf(chunk, "chunk"), { stream: true }), controller),
      flush: (controller) => pass(decoder.decode(), controller),
    });
    this.#decoder = decoder;
  }

  get encoding(): string {
    return this.#decoder.encoding;
  }

  get fatal(): boolean {
    return this.#decoder.fatal;
  }

  get ignoreBOM(): boolean {
    return this.#decoder.ignoreBOM;
  }
}

const FORMATS: ReadonlyMap<string, readonly [CompressionFormat, CompressionFormat]> = new Map([
  ["gzip", ["Gzip", "Gunzip"]],
  ["deflate", ["Deflate", "Inflate"]],
  ["deflate-raw", ["DeflateRaw", "InflateRaw"]],
  ["brotli", ["BrotliCompress", "BrotliDecompress"]],
]);

function transformerFor(name: unknown, direction: 0 | 1): implementation.Transformer {
  const format = FORMATS.get(`${name}`)?.[direction];
  if (!format) {
    const message = `The format '${name}' is not one of ${[...FORMATS.keys()].join(", ")}.`;
    throw codedError(TypeError, "ERR_INVALID_ARG_VALUE", message);
  }
  const engine: CompressionEngine = new (require("esg:zlib-engine").CompressionEngine)(format, {});
  const run = (
    operation: CompressionOperation,
    controller: implementation.TransformStreamDefaultController<unknown>,
  ): void => {
    try {
      engine.run(operation, (output) => controller.enqueue(new Uint8Array(output)));
    } catch (cause) {
      const { message, code } = cause as NodeJS.ErrnoException;
      throw Object.assign(new TypeError(message, { cause }), { code });
    }
  };
  return {
    transform(chunk, controller): void {
      run(["write", toBase64(typeof chunk === "string" ? Buffer.from(chunk) : bytesOf(chunk, "chunk"))], controller);
    },
    flush: (controller) => run(["end"], controller),
  };
}

export class CompressionStream extends StreamPair {
  constructor(format: unknown) {
    super(transformerFor(format, 0));
  }
}

export class DecompressionStream extends StreamPair {
  constructor(format: unknown) {
    super(transformerFor(format, 1));
  }
}

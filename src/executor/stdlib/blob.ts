/** `Blob` and `File`, which hold their bytes. */
import { TextDecoder, TextEncoder } from "./encoding.ts";
import { bytesOf, type InspectOptions, inspectAs, invalidType } from "./native.ts";
import { codedError, joinBytes, streamOfBytes } from "./stream-native.ts";

interface BlobOptions {
  type?: string;
  endings?: string;
  lastModified?: number;
}

// Set once, by the class whose private field it reaches.
let contentOf: (blob: Blob) => Uint8Array;

/** Not a copy. */
export function bytesOfBlob(blob: Blob): Uint8Array {
  return contentOf(blob);
}

function bytesOfPart(part: unknown, endings: string | undefined): Uint8Array {
  if (part instanceof Blob) return contentOf(part);
  if (part instanceof ArrayBuffer || ArrayBuffer.isView(part)) return bytesOf(part, "sources");
  return new TextEncoder().encode(endings === "native" ? `${part}`.replaceAll("\r\n", "\n") : `${part}`);
}

export class Blob {
  readonly #bytes: Uint8Array;
  readonly #type: string;

  static {
    contentOf = (blob): Uint8Array => blob.#bytes;
  }

  constructor(sources: Iterable<unknown> = [], options?: BlobOptions | null) {
    if (typeof sources !== "object" || !sources?.[Symbol.iterator]) throw invalidType("sources", "a sequence", sources);
    this.#bytes = joinBytes([...sources].map((part) => bytesOfPart(part, options?.endings)));
    const type = options?.type === undefined ? "" : `${options.type}`;
    this.#type = /[^ -~]/.test(type) ? "" : type.toLowerCase();
  }

  get size(): number {
    return this.#bytes.length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async bytes(): Promise<Uint8Array> {
    return this.#bytes.slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#bytes.slice().buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this.#bytes);
  }

  stream(): ReadableStream<Uint8Array> {
    return streamOfBytes(this.#bytes);
  }

  get [Symbol.toStringTag](): string {
    return "Blob";
  }

  [Symbol.for("nodejs.util.inspect.custom")](depth: number | null, options: InspectOptions): string {
    return inspectAs("Blob", { size: this.size, type: this.type }, depth, options);
  }
}

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(...args: [sources: Iterable<unknown>, name: string, options?: BlobOptions | null]) {
    const [sources, name, options] = args;
    if (args.length < 2) {
      throw codedError(TypeError, "ERR_MISSING_ARGS", 'The "fileBits" and "fileName" arguments must be specified');
    }
    super(sources, options);
    this.#name = `${name}`.toWellFormed();
    this.#lastModified = options?.lastModified === undefined ? Date.now() : Number(options.lastModified) || 0;
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }

  override get [Symbol.toStringTag](): string {
    return "File";
  }

  [Symbol.for("nodejs.util.inspect.custom")](depth: number | null, options: InspectOptions): string {
    const { size, type, name, lastModified } = this;
    return inspectAs("File", { size, type, name, lastModified }, depth, options);
  }
}

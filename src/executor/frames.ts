/** Messages on a pipe: each is its length in four bytes, then V8's serialized form. */
import { DefaultSerializer } from "node:v8";

export const HEADER_BYTES = 4;

export function frameOf(message: unknown): Buffer {
  const serializer = new DefaultSerializer();
  serializer.writeRawBytes(Buffer.alloc(HEADER_BYTES));
  serializer.writeHeader();
  serializer.writeValue(message);
  const frame = serializer.releaseBuffer();
  frame.writeUInt32LE(frame.length - HEADER_BYTES);
  return frame;
}

/** Gathers the pieces in which a pipe delivers frames. */
export class FrameReader {
  #pieces: Buffer[] = [];
  #size = 0;
  /** How many bytes must be there before it is worth looking at them. */
  #needed = HEADER_BYTES;

  /** Gives the content of each frame that `piece` completes. */
  add(piece: Buffer): Buffer[] {
    this.#pieces.push(piece);
    this.#size += piece.length;
    if (this.#size < this.#needed) return [];
    let rest = this.#pieces.length === 1 ? piece : Buffer.concat(this.#pieces);
    const contents: Buffer[] = [];
    for (;;) {
      this.#needed = HEADER_BYTES + (rest.length < HEADER_BYTES ? 0 : rest.readUInt32LE());
      if (rest.length < this.#needed) break;
      contents.push(rest.subarray(HEADER_BYTES, this.#needed));
      rest = rest.subarray(this.#needed);
    }
    this.#pieces = rest.length > 0 ? [rest] : [];
    this.#size = rest.length;
    return contents;
  }
}

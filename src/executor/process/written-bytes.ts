/** A step's output as bytes, on its way to the host. It is gathered, so that a loop which prints sends few messages. */
import { MAX_RAW_BYTES, type OutputPiece, type OutputStream } from "../../core/output.ts";
import type { OutputWrite } from "../protocol.ts";

export class WrittenBytes {
  readonly #send: (pieces: OutputPiece[] | "too-long") => void;
  #unsent: { stream: OutputStream; chunks: Buffer[] }[] = [];
  #size = 0;

  constructor(send: (pieces: OutputPiece[] | "too-long") => void) {
    this.#send = send;
  }

  add({ text, stream, isBytes }: OutputWrite): void {
    if (this.#size > MAX_RAW_BYTES) return;
    const chunk = Buffer.from(text, isBytes ? "latin1" : "utf8");
    const last = this.#unsent.at(-1);
    this.#size += chunk.length;
    if (this.#size > MAX_RAW_BYTES) {
      this.#unsent = [];
      this.#send("too-long");
    } else if (last?.stream === stream) last.chunks.push(chunk);
    else this.#unsent.push({ stream, chunks: [chunk] });
  }

  flush(): void {
    if (this.#unsent.length === 0) return;
    this.#send(this.#unsent.splice(0).map(({ stream, chunks }) => ({ stream, bytes: Buffer.concat(chunks) })));
  }
}

import type { OutputStream } from "../../../core/output.ts";
import type { OutputWrite } from "../../protocol.ts";
import { ask, tell } from "../bridge.ts";

/** Longer text is sent in pieces, so that no copy of it all lies outside the isolate's memory limit. */
const PIECE_CHARS = 1 << 16;
/** After sending about this much, the step waits for the sandbox process to catch up. */
const BACKLOG_CHARS = 1 << 18;
const MESSAGE_COST = 256;

/** Sends each write out of the isolate at once: nothing can be fetched from a step that is killed in a loop. */
export class OutputBuffer {
  #backlog = 0;
  /** Writes that wait behind a place that is not filled yet. */
  readonly #queue: Partial<OutputWrite>[] = [];

  write(write: OutputWrite): void {
    if (this.#queue.length > 0) this.#queue.push(write);
    else this.#send(write);
  }

  reserve(stream: OutputStream): (text: string) => void {
    const place: Partial<OutputWrite> = { stream, isBytes: false };
    this.#queue.push(place);
    return (text) => {
      place.text = text;
      const open = this.#queue.findIndex((piece) => piece.text === undefined);
      for (const piece of this.#queue.splice(0, open < 0 ? Infinity : open)) this.#send(piece as OutputWrite);
    };
  }

  #send({ text, stream, isBytes }: OutputWrite): void {
    for (let at = 0, end = 0; at < text.length; at = end) {
      end = at + PIECE_CHARS;
      // Each piece is encoded alone, so a surrogate pair must stay in one.
      if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
      const piece = { type: "output", text: text.slice(at, end), stream, isBytes } as const;
      this.#backlog += piece.text.length + MESSAGE_COST;
      if (this.#backlog < BACKLOG_CHARS) tell(piece);
      else {
        this.#backlog = 0;
        ask(piece);
      }
    }
  }
}

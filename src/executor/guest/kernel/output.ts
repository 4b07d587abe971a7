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
  readonly #queue: { text?: string }[] = [];

  write(text: string): void {
    if (this.#queue.length > 0) this.#queue.push({ text });
    else this.#send(text);
  }

  reserve(): (text: string) => void {
    const place: { text?: string } = {};
    this.#queue.push(place);
    return (text) => {
      place.text = text;
      const open = this.#queue.findIndex((piece) => piece.text === undefined);
      for (const piece of this.#queue.splice(0, open < 0 ? Infinity : open)) this.#send(piece.text as string);
    };
  }

  #send(text: string): void {
    for (let at = 0; at < text.length; at += PIECE_CHARS) {
      const piece = { type: "output", text: text.slice(at, at + PIECE_CHARS) } as const;
      this.#backlog += piece.text.length + MESSAGE_COST;
      if (this.#backlog < BACKLOG_CHARS) tell(piece.text);
      else {
        this.#backlog = 0;
        ask(piece);
      }
    }
  }
}

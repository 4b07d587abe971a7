import { ask } from "./bridge.ts";

/** How often a busy step shows its progress. */
const FLUSH_MS = 100;

/** A step's output, cut as it is written: past the limit only its head and its tail are kept. */
export class Output {
  readonly #half: number;
  #head = "";
  #tail = "";
  #dropped = 0;
  #unsent = "";
  #sentAt = 0;
  /** Writes that wait behind a place that is not filled yet. */
  readonly #queue: { text?: string }[] = [];

  constructor(limit: number) {
    this.#half = Math.ceil(limit / 2);
  }

  write(text: string): void {
    if (this.#queue.length > 0) this.#queue.push({ text });
    else this.#append(text);
  }

  reserve(): (text: string) => void {
    const place: { text?: string } = {};
    this.#queue.push(place);
    return (text) => {
      place.text = text;
      const open = this.#queue.findIndex((piece) => piece.text === undefined);
      for (const piece of this.#queue.splice(0, open < 0 ? Infinity : open)) this.#append(piece.text as string);
    };
  }

  /** The part of the head that the host has not seen. */
  takeUnsent(): string {
    const unsent = this.#unsent;
    this.#unsent = "";
    return unsent;
  }

  get text(): string {
    this.#trim();
    if (this.#dropped === 0) return this.#head + this.#tail;
    // Whole lines where there are any, and never half of a character.
    const head = this.#head.slice(0, this.#head.lastIndexOf("\n") + 1) || `${this.#head.toWellFormed()}\n`;
    const tail = this.#tail.slice(this.#tail.indexOf("\n") + 1) || this.#tail.toWellFormed();
    const omitted =
      this.#head.length + this.#dropped + this.#tail.length - Math.min(head.length, this.#head.length) - tail.length;
    return `${head}[… ${omitted} characters left out …]\n${tail}`;
  }

  #append(text: string): void {
    const room = this.#half - this.#head.length;
    if (room > 0) {
      const kept = text.slice(0, room);
      this.#head += kept;
      this.#unsent += kept;
      if (Date.now() - this.#sentAt >= FLUSH_MS) this.#send();
    }
    if (text.length <= room) return;
    this.#tail += text.slice(room);
    if (this.#tail.length > this.#half * 4) this.#trim();
  }

  #send(): void {
    this.#sentAt = Date.now();
    ask({ type: "output", text: this.takeUnsent() });
  }

  #trim(): void {
    const excess = this.#tail.length - this.#half;
    if (excess <= 0) return;
    this.#dropped += excess;
    this.#tail = this.#tail.slice(excess);
  }
}

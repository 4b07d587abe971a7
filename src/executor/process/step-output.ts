/** A step's output, cut as it is written: past the limit only its head and its tail are kept as text. */
import { StringDecoder } from "node:string_decoder";
import type { FromSandbox, OutputWrite } from "../protocol.ts";
import { WrittenBytes } from "./written-bytes.ts";

/** Writes are gathered for this long, so that a loop which prints does not flood the host. */
const HEAD_DELAY_MS = 10;
const TAIL_DELAY_MS = 50;

export class StepOutput {
  readonly #half: number;
  readonly #send: (message: FromSandbox) => void;
  readonly #bytes: WrittenBytes;
  /** A character may be written a byte at a time. */
  readonly #decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  #head = "";
  #tail = "";
  #dropped = 0;
  #unsent = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(limit: number, send: (message: FromSandbox) => void) {
    this.#half = Math.ceil(limit / 2);
    this.#send = send;
    this.#bytes = new WrittenBytes((pieces) => send({ type: "raw-output", pieces }));
  }

  write(write: OutputWrite): void {
    const { text, stream, isBytes } = write;
    const decoder = this.#decoders[stream];
    this.#bytes.add(write);
    this.#append(isBytes ? decoder.write(Buffer.from(text, "latin1")) : decoder.end() + text);
  }

  #append(text: string): void {
    const room = this.#half - this.#head.length;
    const kept = text.slice(0, room);
    this.#head += kept;
    this.#unsent += kept;
    this.#tail += text.slice(room);
    if (this.#tail.length > this.#half * 4) this.#trim();
    this.#timer ??= setTimeout(() => this.flush(), kept === "" ? TAIL_DELAY_MS : HEAD_DELAY_MS);
  }

  /** Reports what is new now, so that it comes before whatever the step does next. */
  flush(): void {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#bytes.flush();
    this.#send({ type: "output", text: this.takeUnsent(), stdout: this.#tail === "" ? undefined : this.text });
  }

  /** The part of the head that the host has not seen. */
  takeUnsent(): string {
    const unsent = this.#unsent;
    this.#unsent = "";
    return unsent;
  }

  /** Nothing is reported after this. */
  end(): string {
    this.#append(this.#decoders.stdout.end() + this.#decoders.stderr.end());
    this.#bytes.flush();
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.text;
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

  #trim(): void {
    const excess = this.#tail.length - this.#half;
    if (excess <= 0) return;
    this.#dropped += excess;
    this.#tail = this.#tail.slice(excess);
  }
}

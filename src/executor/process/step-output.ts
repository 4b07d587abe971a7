/** A step's output, cut as it is written: past the limit only its head and its tail are kept. */

/** Writes are gathered for this long, so that a loop which prints does not flood the host. */
const HEAD_DELAY_MS = 10;
const TAIL_DELAY_MS = 50;

/** What the host has not heard yet. */
export interface OutputNews {
  /** More of the head, to show at once. */
  text: string;
  /** All the output so far, once there is more than the head, for the host to keep if it must kill the step. */
  stdout?: string;
}

export class StepOutput {
  readonly #half: number;
  readonly #report: (news: OutputNews) => void;
  #head = "";
  #tail = "";
  #dropped = 0;
  #unsent = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(limit: number, report: (news: OutputNews) => void) {
    this.#half = Math.ceil(limit / 2);
    this.#report = report;
  }

  write(text: string): void {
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
    this.#report({ text: this.takeUnsent(), stdout: this.#tail === "" ? undefined : this.text });
  }

  /** The part of the head that the host has not seen. */
  takeUnsent(): string {
    const unsent = this.#unsent;
    this.#unsent = "";
    return unsent;
  }

  /** Nothing is reported after this. */
  end(): string {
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

/** The terminal's keys, in order. It stays raw while a step runs, so that Ctrl-C reaches only esg and typing ahead is kept. */
import { emitKeypressEvents, type Key } from "node:readline";
import { write } from "../common/output.ts";

/** `name` is such as "left", "ctrl-a" or "alt-b"; "text" and "paste" carry `text`. */
export interface KeyPress {
  name: string;
  text: string;
}

export class Keyboard {
  /** Takes Ctrl-C ahead of the other keys, while it is set. */
  onInterrupt: (() => void) | undefined;
  #queue: KeyPress[] = [];
  #taken = 0;
  #pasted: string[] | undefined;
  #wake = (): void => {};
  #ended = false;

  constructor() {
    emitKeypressEvents(process.stdin);
    process.stdin.on("keypress", (_, key: Key) => this.#receive(key));
    for (const event of ["end", "error"]) {
      process.stdin.on(event, () => {
        this.#ended = true;
        this.#wake();
      });
    }
    process.on("exit", () => this.release());
    this.claim();
  }

  /** More keys have come already, as in a paste that the terminal did not mark. */
  get hasMore(): boolean {
    return this.#taken < this.#queue.length;
  }

  /** Undefined once the terminal has gone. */
  async next(): Promise<KeyPress | undefined> {
    while (!this.hasMore && !this.#ended) {
      this.discard();
      await new Promise<void>((wake) => {
        this.#wake = wake;
      });
    }
    return this.#queue[this.#taken++];
  }

  discard(): void {
    this.#queue = [];
    this.#taken = 0;
  }

  claim(): void {
    process.stdin.setRawMode(true).resume();
    // Asks the terminal to mark the start and end of a paste.
    write("\x1b[?2004h");
  }

  release(): void {
    if (this.#ended || !process.stdin.isRaw) return;
    write("\x1b[?2004l");
    process.stdin.setRawMode(false).pause();
  }

  #receive({ name = "", ctrl, meta, sequence = "" }: Key): void {
    if (name === "paste-start") this.#pasted = [];
    else if (name === "paste-end") {
      this.#push({ name: "paste", text: (this.#pasted ?? []).join("").replace(/\r\n?/g, "\n") });
      this.#pasted = undefined;
    } else if (ctrl && name === "c") {
      this.#pasted = undefined;
      if (!this.onInterrupt) this.#push({ name: "ctrl-c", text: "" });
      else {
        this.discard();
        this.onInterrupt();
      }
    } else if (this.#pasted) this.#pasted.push(sequence);
    else if (!/\p{Cc}/u.test(sequence)) this.#push({ name: "text", text: sequence });
    else if (sequence === "\n" && this.#queue.at(-1)?.text === "\r" && this.hasMore) return;
    else
      this.#push({
        name: `${ctrl ? "ctrl-" : meta ? "alt-" : ""}${name === "return" ? "enter" : name}`,
        text: sequence,
      });
  }

  #push(press: KeyPress): void {
    this.#queue.push(press);
    this.#wake();
  }
}

/** `node:readline`, for input that is not a terminal. */
import EventEmitter from "node:events";
import type { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { invalidType } from "./native.ts";
import { codedError } from "./stream-native.ts";

interface LineOutput {
  write(text: string, done?: () => void): boolean;
}

interface LineOptions {
  input: Readable;
  output?: LineOutput;
  prompt?: string;
  signal?: AbortSignal;
}

type OnAnswer = (answer: string) => void;

const LINE_END = /\r\n|[\r\n\u2028\u2029]/;
/** How many lines may wait for a loop before the input is paused. */
const MAX_WAITING_LINES = 1024;

export class Interface extends EventEmitter {
  input: Readable;
  output: LineOutput | undefined;
  terminal = false;
  line = "";
  paused = false;
  closed = false;
  #prompt: string;
  #rest = "";
  #endedInReturn = false;
  #onAnswer: OnAnswer | undefined;
  #stopReading: (() => void) | undefined;
  #lines: AsyncGenerator<string> | undefined;
  readonly #decoder = new StringDecoder();

  constructor(source: LineOptions | Readable, output?: LineOutput) {
    super();
    const options = (source as LineOptions)?.input ? (source as LineOptions) : { input: source as Readable, output };
    if (typeof options.input?.on !== "function") throw invalidType("input", "a readable stream", options.input);
    this.input = options.input;
    this.output = options.output;
    this.#prompt = options.prompt ?? "> ";
    // Node starts reading at once. Here the lines would then be gone before a later step could ask for them.
    this.on("newListener", (event) => {
      if (event === "line" || event === "close") this.#startReading();
    });
    if (options.signal?.aborted) process.nextTick(() => this.close());
    else options.signal?.addEventListener("abort", () => this.close(), { once: true });
  }

  getPrompt(): string {
    return this.#prompt;
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  prompt(): void {
    this.resume();
    this.output?.write(this.#prompt);
  }

  question(query: string, second?: { signal?: AbortSignal } | OnAnswer, third?: OnAnswer): void {
    const [signal, onAnswer] = typeof second === "function" ? [undefined, second] : [second?.signal, third];
    if (this.closed) throw codedError(Error, "ERR_USE_AFTER_CLOSE", "readline was closed");
    if (signal?.aborted || !onAnswer) return;
    this.#onAnswer ??= onAnswer;
    signal?.addEventListener("abort", () => {
      if (this.#onAnswer === onAnswer) this.#onAnswer = undefined;
    });
    this.#startReading();
    this.resume();
    this.output?.write(query);
  }

  write(data: string | Uint8Array): void {
    this.resume();
    this.#take(data);
  }

  pause(): this {
    if (this.paused) return this;
    this.input.pause?.();
    this.paused = true;
    this.emit("pause");
    return this;
  }

  resume(): this {
    if (!this.paused) return this;
    this.input.resume();
    this.paused = false;
    this.emit("resume");
    return this;
  }

  close(): void {
    if (this.closed) return;
    this.pause();
    this.closed = true;
    this.#stopReading?.();
    this.emit("close");
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.asyncIterator](): AsyncGenerator<string> {
    this.#lines ??= this.#iterate();
    return this.#lines;
  }

  async *#iterate(): AsyncGenerator<string> {
    const waiting: string[] = [];
    let failure: { error: unknown } | undefined;
    let wake: (() => void) | undefined;
    const listeners = Object.entries({
      line: (line: string): void => {
        if (waiting.push(line) > MAX_WAITING_LINES) this.pause();
        wake?.();
      },
      error(error: unknown): void {
        failure = { error };
        wake?.();
      },
      close: (): void => wake?.(),
    });
    for (const [event, listener] of listeners) this.on(event, listener);
    try {
      for (;;) {
        if (waiting.length > 0) for (const line of waiting.splice(0)) yield line;
        else if (failure) throw failure.error;
        else if (this.closed) return;
        else {
          await new Promise<void>((resolve) => {
            wake = resolve;
            this.resume();
          });
        }
      }
    } finally {
      for (const [event, listener] of listeners) this.off(event, listener);
    }
  }

  #startReading(): void {
    if (this.#stopReading || this.closed) return;
    const { input } = this;
    const end = (): void => {
      if (this.#rest) this.emit("line", this.#rest);
      this.close();
    };
    const error = (reason: unknown): void => void this.emit("error", reason);
    const listeners = Object.entries({ data: (data: string | Uint8Array): void => this.#take(data), end, error });
    for (const [event, listener] of listeners) input.on(event, listener);
    this.#stopReading = (): void => {
      for (const [event, listener] of listeners) input.removeListener(event, listener);
    };
    if (input.errored && input.closed) process.nextTick(error, input.errored);
    else if (input.readableEnded) process.nextTick(end);
    else if (!this.paused) input.resume();
  }

  #take(data: string | Uint8Array): void {
    const text = this.#decoder.write(data);
    if (!text) return;
    const lines = (this.#endedInReturn ? text.replace(/^\n/, "") : text).split(LINE_END);
    this.#endedInReturn = text.endsWith("\r");
    lines[0] = this.#rest + lines[0];
    this.#rest = lines.pop() as string;
    for (const line of lines) {
      const onAnswer = this.#onAnswer;
      this.#onAnswer = undefined;
      if (onAnswer) onAnswer(line);
      else this.emit("line", line);
    }
  }
}

export function createInterface(source: LineOptions | Readable, output?: LineOutput): Interface {
  return new Interface(source, output);
}

function control(output: LineOutput | undefined, text: string, done: unknown): boolean {
  const callback = typeof done === "function" ? (done as () => void) : undefined;
  if (output && text) return output.write(text, callback);
  if (callback) process.nextTick(callback, null);
  return true;
}

export function cursorTo(output: LineOutput, x: number, y?: number | (() => void), done?: () => void): boolean {
  return control(output, typeof y === "number" ? `\x1b[${y + 1};${x + 1}H` : `\x1b[${x + 1}G`, done ?? y);
}

export function moveCursor(output: LineOutput, dx: number, dy: number, done?: () => void): boolean {
  const move = (by: number, back: string, on: string): string =>
    by ? `\x1b[${Math.abs(by)}${by < 0 ? back : on}` : "";
  return control(output, move(dx, "D", "C") + move(dy, "A", "B"), done);
}

export function clearLine(output: LineOutput, direction: number, done?: () => void): boolean {
  return control(output, `\x1b[${direction < 0 ? 1 : direction > 0 ? 0 : 2}K`, done);
}

export function clearScreenDown(output: LineOutput, done?: () => void): boolean {
  return control(output, "\x1b[0J", done);
}

const readline = {
  get promises(): unknown {
    return require("node:readline/promises");
  },
};

export default readline;

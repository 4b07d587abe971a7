/** The interface through which the REPL reads entries, and its implementation for a pipe or a file. */
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../../program/text.ts";
import { write } from "../common/output.ts";
import type { ReplPrompt } from "./screen.ts";

export interface ReplInput {
  /** Whether a person is there to answer questions. */
  readonly interactive: boolean;
  /** Called on Ctrl-C while no entry is being read. */
  onInterrupt: () => void;
  /** Undefined at the end of the input. */
  read(prompt: ReplPrompt): Promise<string | undefined>;
  confirm(question: string): Promise<boolean>;
  /** Asks a person, and gives the line that they type. Undefined if nobody is there, or at Ctrl-D or Ctrl-C. */
  answer(question: string): Promise<string | undefined>;
  /** Lets another program have the terminal. */
  lend<T>(use: () => T): T;
  close(): void;
}

/** How long a whole entry waits for a line that continues it. A script's next line is there already. */
const CONTINUATION_MS = 25;
const LEAVES_OPEN = /^(?!.*\/\/).*[,{[(]\s*$/;
const CONTINUES = /^\s*(?:\??\.[\w$]+\s*[(.<]|(?:else|catch|finally)\b|[?:|&*]|\+\s)|^\s+\.[\w$]/;

/** Also serves a terminal that cannot move its cursor. */
export class PipedInput implements ReplInput {
  readonly interactive = Boolean(process.stdin.isTTY);
  onInterrupt = (): void => {};
  readonly #reader = createInterface({ input: process.stdin, crlfDelay: Infinity, terminal: false });
  readonly #lines = this.#reader[Symbol.asyncIterator]();
  readonly #isWhole: (entry: string) => boolean;
  readonly #prompts: boolean;
  #next: Promise<string | undefined> | undefined;
  #reading = false;

  constructor(isWhole: (entry: string) => boolean, { prompts }: { prompts: boolean }) {
    this.#isWhole = isWhole;
    this.#prompts = prompts && this.interactive;
    process.on("SIGINT", () => (this.#reading ? process.exit(130) : this.onInterrupt()));
  }

  async read(prompt: ReplPrompt): Promise<string | undefined> {
    const lines: string[] = [];
    this.#reading = true;
    for (;;) {
      if (this.#prompts) write(lines.length > 0 ? "...: ".padStart(prompt.text.length) : prompt.text);
      const line = await this.#take();
      if (line === undefined) break;
      if (lines.length > 0 || line.trim() !== "") lines.push(line.replace(/^\uFEFF/, ""));
      // Parsing after each line of a long literal would take time with the square of its length.
      if (LEAVES_OPEN.test(line) && !lines[0]?.trimStart().startsWith(".")) continue;
      const entry = lines.join("\n");
      // A comment belongs to the code below it.
      if (!hasCode(entry) || !this.#isWhole(entry)) continue;
      const next = await Promise.race([this.#peek(), sleep(CONTINUATION_MS, undefined, { ref: false })]);
      if (!CONTINUES.test(next ?? "")) break;
    }
    this.#reading = false;
    return lines.length > 0 ? lines.join("\n") : undefined;
  }

  async confirm(question: string): Promise<boolean> {
    if (!this.#prompts) return false;
    write(`${question} [y/N] `);
    return /^y/i.test((await this.#take())?.trim() ?? "");
  }

  async answer(question: string): Promise<string | undefined> {
    if (!this.#prompts) return undefined;
    // A line that was typed before the question appeared is the next entry, and must not count as the answer.
    if ((await Promise.race([this.#peek(), sleep(CONTINUATION_MS, false)])) !== false) return undefined;
    write(question);
    const { promise: interrupted, resolve } = Promise.withResolvers<false>();
    const stop = (): void => resolve(false);
    process.once("SIGINT", stop);
    const line = await Promise.race([this.#peek(), interrupted]).finally(() => process.off("SIGINT", stop));
    return line === false ? undefined : this.#take();
  }

  lend<T>(use: () => T): T {
    return use();
  }

  close(): void {
    this.#reader.close();
  }

  #peek(): Promise<string | undefined> {
    this.#next ??= this.#lines.next().then(({ value }) => value);
    return this.#next;
  }

  #take(): Promise<string | undefined> {
    const line = this.#peek();
    this.#next = undefined;
    return line;
  }
}

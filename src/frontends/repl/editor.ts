/** Edits an entry of one or more lines at a terminal. Node's readline can neither colour a line nor go back to an earlier one. */

import { paint } from "../../render/paint.ts";
import { printableLine } from "../../render/text.ts";
import type { Completion } from "../../workspace/inspect/complete.ts";
import { indentAfter } from "../../workspace/inspect/entry.ts";
import { print, write } from "../common/output.ts";
import { History } from "./history.ts";
import type { ReplInput } from "./input.ts";
import { InputBuffer } from "./input-buffer.ts";
import { Keyboard, type KeyPress } from "./keyboard.ts";
import { formatColumns, type ReplPrompt, Screen } from "./screen.ts";

export interface Language {
  isWhole(entry: string): boolean;
  complete(entry: string, cursor: number): Promise<Completion>;
}

type CursorTarget = "left" | "right" | "wordLeft" | "wordRight" | "lineStart" | "lineEnd";

const MOVES: Readonly<Record<string, CursorTarget>> = {
  left: "left",
  "ctrl-b": "left",
  right: "right",
  "ctrl-f": "right",
  home: "lineStart",
  "ctrl-a": "lineStart",
  end: "lineEnd",
  "ctrl-e": "lineEnd",
  "ctrl-left": "wordLeft",
  "alt-left": "wordLeft",
  "alt-b": "wordLeft",
  "ctrl-right": "wordRight",
  "alt-right": "wordRight",
  "alt-f": "wordRight",
};
const CUTS: Readonly<Record<string, CursorTarget>> = {
  "ctrl-u": "lineStart",
  "ctrl-k": "lineEnd",
  "ctrl-w": "wordLeft",
  "alt-backspace": "wordLeft",
  "alt-d": "wordRight",
};
const LISTED_MATCHES = 100;
const MAX_ANSWER_CHARS = 10;

export class Editor implements ReplInput {
  readonly interactive = true;
  onInterrupt = (): void => {};
  readonly #language: Language;
  readonly #history = new History();
  readonly #keyboard = new Keyboard();
  readonly #screen = new Screen();
  readonly #draft = new InputBuffer();
  #prompt: ReplPrompt | undefined;
  #cut = "";
  /** What was typed before going through the history, and the entry that is shown now. */
  #recall: { typed: string; at: number } | undefined;

  constructor(language: Language) {
    this.#language = language;
    this.#keyboard.onInterrupt = () => this.onInterrupt();
    // Ctrl-C is a signal again while $EDITOR has the terminal.
    process.on("SIGINT", () => this.onInterrupt());
    process.stdout.on("resize", () => this.#draw());
  }

  async read(prompt: ReplPrompt): Promise<string | undefined> {
    const { onInterrupt } = this.#keyboard;
    this.#keyboard.onInterrupt = undefined;
    this.#prompt = prompt;
    this.#recall = undefined;
    this.#draft.set("");
    try {
      for (;;) {
        if (!this.#keyboard.hasMore) this.#draw();
        const press = await this.#keyboard.next();
        if (!press) return undefined;
        const isEnd = press.name === "ctrl-d" && this.#draft.text === "";
        if (!isEnd && !(press.name === "enter" && this.#isReady())) {
          await this.#handle(press, prompt);
          continue;
        }
        const entry = this.#draft.text.trimEnd();
        this.#screen.leave(prompt, entry);
        this.#history.add(entry);
        return isEnd ? undefined : entry;
      }
    } finally {
      this.#prompt = undefined;
      this.#keyboard.onInterrupt = onInterrupt;
    }
  }

  async confirm(question: string): Promise<boolean> {
    const { onInterrupt } = this.#keyboard;
    this.#keyboard.onInterrupt = undefined;
    // Keys that were typed before the question appeared must not count as its answer.
    this.#keyboard.discard();
    write(`${question} [y/N] `);
    const press = await this.#keyboard.next();
    this.#keyboard.onInterrupt = onInterrupt;
    const agreed = press?.text.toLowerCase() === "y";
    print(agreed ? "yes" : "no");
    if (press?.name === "ctrl-c") this.onInterrupt();
    return agreed;
  }

  /** It takes a whole line, so that a stray key approves nothing. */
  async answer(question: string): Promise<string | undefined> {
    const { onInterrupt } = this.#keyboard;
    this.#keyboard.onInterrupt = undefined;
    this.#keyboard.discard();
    let typed = "";
    try {
      for (;;) {
        write(`\r\x1b[K${question}${printableLine(typed)}`);
        const press = await this.#keyboard.next();
        if (press?.name === "ctrl-c") this.onInterrupt();
        if (!press || press.name === "ctrl-c" || press.name === "ctrl-d") return undefined;
        if (press.name === "enter") return typed;
        if (press.name === "backspace") typed = typed.slice(0, -1);
        else if (press.name === "text" && typed.length < MAX_ANSWER_CHARS) typed += press.text;
      }
    } finally {
      this.#keyboard.onInterrupt = onInterrupt;
      print();
    }
  }

  lend<T>(use: () => T): T {
    this.#keyboard.release();
    try {
      return use();
    } finally {
      this.#keyboard.claim();
    }
  }

  close(): void {
    this.#keyboard.release();
  }

  #draw(): void {
    if (this.#prompt) this.#screen.draw(this.#prompt, this.#draft.text, this.#draft.cursor);
  }

  /** In the middle of several lines, Enter starts another. */
  #isReady(): boolean {
    const { text, after } = this.#draft;
    return (!text.includes("\n") || after.trim() === "") && this.#language.isWhole(text);
  }

  async #handle({ name, text }: KeyPress, prompt: ReplPrompt): Promise<void> {
    const draft = this.#draft;
    const typing = !this.#keyboard.hasMore;
    if (/^(up|down|ctrl-[pnr])$/.test(name)) return this.#browse(name);
    this.#recall = undefined;
    const [move, cut] = [MOVES[name], CUTS[name]];
    if (move) draft.cursor = draft[move];
    else if (cut) this.#cut = draft.replace(draft[cut]) || this.#cut;
    else if (name === "ctrl-y") draft.insert(this.#cut);
    else if (name === "backspace") draft.replace(draft.left);
    else if (name === "delete" || name === "ctrl-d") draft.replace(draft.right);
    else if (name === "paste") draft.insert(text);
    else if (name === "text") this.#type(text, typing);
    else if (name === "enter" || name === "alt-enter") draft.insert(`\n${typing ? indentAfter(draft.before) : ""}`);
    else if (name === "tab" && draft.inIndent && draft.text !== "") draft.insert(typing ? "  " : "\t");
    else if (name === "tab") await this.#complete(prompt);
    else if (name === "ctrl-l") this.#screen.clear();
    else if (name === "ctrl-z") {
      this.#screen.leave(prompt, draft.text);
      this.lend(() => process.kill(0, "SIGTSTP"));
    } else if (name === "ctrl-c") {
      this.#screen.leave(prompt, draft.text, paint("dim", draft.text === "" ? "(Ctrl-D or .exit leaves)" : "^C"));
      draft.set("");
    }
  }

  /** A closing bracket steps back out of the indent that Enter gave its line. */
  #type(text: string, typing: boolean): void {
    const draft = this.#draft;
    const closes = typing && /^[)\]}]$/.test(text) && draft.inIndent && draft.before.endsWith("  ");
    const indent = closes ? indentAfter(draft.before) : "";
    draft.replace(
      indent !== "" && indent.length === draft.cursor - draft.lineStart ? draft.cursor - 2 : draft.cursor,
      text,
    );
  }

  /** Up and Down go to the entries that start with what was typed, and Ctrl-R to those that hold it. */
  #browse(name: string): void {
    const draft = this.#draft;
    const by = name === "down" || name === "ctrl-n" ? 1 : -1;
    if (name !== "ctrl-r" && draft.changeLine(by)) return;
    const { entries } = this.#history;
    this.#recall ??= { typed: draft.text, at: entries.length };
    const { typed } = this.#recall;
    const fits = (entry: string): boolean =>
      entry !== draft.text && (name === "ctrl-r" ? entry.includes(typed) : entry.startsWith(typed));
    let at = this.#recall.at + by;
    while (at >= 0 && at < entries.length && !fits(entries[at] as string)) at += by;
    if (at < 0) return;
    this.#recall.at = Math.min(at, entries.length);
    draft.set(entries[at] ?? typed);
  }

  async #complete(prompt: ReplPrompt): Promise<void> {
    const draft = this.#draft;
    const { start, matches } = await this.#language.complete(draft.text, draft.cursor);
    const [first] = matches;
    if (first === undefined) return;
    const shared = matches.reduce((common, match) => {
      while (!match.startsWith(common)) common = common.slice(0, -1);
      return common.replace(/\p{Cs}$/u, "");
    }, first);
    if (shared.length > draft.cursor - start) draft.replace(start, shared);
    else if (matches.length > 1) {
      this.#screen.leave(prompt, draft.text);
      print(formatColumns(matches.slice(0, LISTED_MATCHES).map((match) => printableLine(match))));
      if (matches.length > LISTED_MATCHES) print(paint("dim", "There are more. Type a letter to narrow them."));
    }
  }
}

import { EsgError } from "../../core/errors.ts";
import type { Repl } from "./repl.ts";

/** What follows a command's name, read from the left. */
export class Arguments {
  rest: string;
  readonly #repl: Repl;

  constructor(text: string, repl: Repl) {
    this.rest = text.trimEnd();
    this.#repl = repl;
  }

  /** A step's id, which may hold spaces, or the number in its `In [n]`. */
  step(): string | undefined {
    const ids = this.#repl.workspace.steps().map(({ id }) => id);
    const [known] = ids.filter((id) => this.#startsWith(id)).sort((a, b) => b.length - a.length);
    if (known !== undefined) return this.#take(known);
    const word = this.word();
    if (word === undefined || !/^\d+$/.test(word)) return word;
    // The steps of a file have names, and count towards the numbers too.
    const numbered = `step_${word}`;
    return ids.includes(numbered) || /^step_\d+$/.test(ids[Number(word) - 1] ?? numbered)
      ? numbered
      : ids[Number(word) - 1];
  }

  word(): string | undefined {
    const word = /^\S+/.exec(this.rest)?.[0];
    return word && this.#take(word);
  }

  /** Takes this word if it comes next, unless it is a step's id. */
  keyword(word: string): boolean {
    const found = this.#startsWith(word) && !this.#repl.workspace.steps().some(({ id }) => id === word);
    return found && Boolean(this.#take(word));
  }

  /** All the rest, without the quotes that a shell would have needed. */
  path(): string | undefined {
    return this.#take(this.rest).replace(/^(["'])(.*)\1$/, "$2") || undefined;
  }

  end(): void {
    if (this.rest !== "")
      throw new EsgError("bad-usage", `${JSON.stringify(this.rest.slice(0, 40))} is one argument too many. See .help.`);
  }

  #startsWith(word: string): boolean {
    return this.rest.startsWith(word) && /^(\s|$)/.test(this.rest.slice(word.length));
  }

  #take(text: string): string {
    this.rest = this.rest.slice(text.length).replace(/^[ \t]*\n?/, "");
    return text;
  }
}

import { graphemesOf } from "./screen.ts";

/** How many characters around the cursor are searched for a boundary. No typed grapheme or word is longer. */
const LOOK = 256;

/** The text that is being typed, and the places in it that the cursor can go to. */
export class InputBuffer {
  text = "";
  cursor = 0;

  get before(): string {
    return this.text.slice(0, this.cursor);
  }

  get after(): string {
    return this.text.slice(this.cursor);
  }

  get lineStart(): number {
    return this.before.lastIndexOf("\n") + 1;
  }

  get lineEnd(): number {
    return this.cursor + this.after.search(/\n|$/);
  }

  get left(): number {
    return this.cursor - (graphemesOf(this.before.slice(-LOOK)).at(-1)?.length ?? 0);
  }

  get right(): number {
    return this.cursor + (graphemesOf(this.after.slice(0, LOOK))[0]?.length ?? 0);
  }

  get wordLeft(): number {
    return this.cursor - (/[\p{ID_Continue}$]*[^\p{ID_Continue}$]*$/u.exec(this.before.slice(-LOOK))?.[0].length ?? 0);
  }

  get wordRight(): number {
    return this.cursor + (/^[^\p{ID_Continue}$]*[\p{ID_Continue}$]*/u.exec(this.after)?.[0].length ?? 0);
  }

  /** Whether there is only white space before the cursor on its line. */
  get inIndent(): boolean {
    return this.text.slice(this.lineStart, this.cursor).trim() === "";
  }

  set(text: string): void {
    this.text = text;
    this.cursor = text.length;
  }

  /** Replaces the text between the cursor and `other`, and gives what was there. */
  replace(other: number, text = ""): string {
    const [start, end] = [Math.min(other, this.cursor), Math.max(other, this.cursor)];
    const removed = this.text.slice(start, end);
    this.text =
      end === this.text.length && start === end
        ? this.text + text
        : this.text.slice(0, start) + text + this.text.slice(end);
    this.cursor = start + text.length;
    return removed;
  }

  insert(text: string): void {
    this.replace(this.cursor, text);
  }

  /** Moves to the line above or below. False if there is none. */
  changeLine(by: -1 | 1): boolean {
    const column = graphemesOf(this.text.slice(this.lineStart, this.cursor)).length;
    const target = by < 0 ? this.lineStart - 1 : this.lineEnd + 1;
    if (target < 0 || target > this.text.length) return false;
    this.cursor = target;
    const line = graphemesOf(this.text.slice(this.lineStart, this.lineEnd));
    this.cursor = this.lineStart + line.slice(0, column).join("").length;
    return true;
  }
}

/** Draws the entry that is being typed. It wraps lines itself, so it knows where every character is. */
import stringWidth from "string-width";
import { paint, type Style } from "../../render/paint.ts";
import { printable } from "../../render/text.ts";
import { write } from "../common/output.ts";
import { findSpans } from "./highlight.ts";

export interface ReplPrompt {
  text: string;
  style: Style;
}

interface Layout {
  rows: string[];
  cursor: { row: number; column: number };
}

const segmenter = new Intl.Segmenter();
const isAscii = (text: string): boolean => /^[ -~\n\t]*$/.test(text);

/** What the cursor moves over in one step. */
export function graphemesOf(text: string): string[] {
  return isAscii(text) ? text.split("") : Array.from(segmenter.segment(text), ({ segment }) => segment);
}

function layOut(prompt: ReplPrompt, code: string, cursorAt: number, columns: number): Layout {
  const rows: string[] = [];
  const cursor = { row: 0, column: 0 };
  let [row, column, offset] = ["", 0, 0];
  let run: { text: string; style: Style | undefined } = { text: "", style: undefined };
  const flush = (): void => {
    row += run.style && run.text ? paint(run.style, run.text) : run.text;
    run = { text: "", style: undefined };
  };
  const breakRow = (): void => {
    flush();
    rows.push(row);
    [row, column] = ["", 0];
  };
  const put = (shown: string, style: Style | undefined, isCursor = false): void => {
    const width = isAscii(shown) ? shown.length : stringWidth(shown);
    // The last column stays empty, since terminals differ on where the cursor stands after it.
    if (column > 0 && column + width >= columns) breakRow();
    if (isCursor) Object.assign(cursor, { row: rows.length, column });
    if (style !== run.style) flush();
    run = { text: run.text + shown, style };
    column += width;
  };
  const continuation = "...: ".padStart(stringWidth(prompt.text));
  for (const grapheme of graphemesOf(prompt.text)) put(grapheme, prompt.style);
  for (const { text, style } of findSpans(code)) {
    for (const grapheme of graphemesOf(text)) {
      const isCursor = offset <= cursorAt && cursorAt < offset + grapheme.length;
      offset += grapheme.length;
      if (grapheme !== "\n") put(grapheme === "\t" ? "  " : printable(grapheme), style, isCursor);
      else {
        put("", style, isCursor);
        breakRow();
        for (const character of continuation) put(character, prompt.style);
      }
    }
  }
  put("", undefined, cursorAt >= offset);
  breakRow();
  return { rows, cursor };
}

export class Screen {
  /** The widths of the rows drawn above the cursor, and its column: enough to find the top again after a resize. */
  #above: number[] = [];
  #column = 0;

  /** An entry that is taller than the terminal shows the part around the cursor. */
  draw(prompt: ReplPrompt, code: string, cursorAt: number): void {
    const { rows, cursor } = layOut(prompt, code, cursorAt, terminalWidth());
    const height = Math.max(1, (process.stdout.rows || 24) - 1);
    const first = Math.max(0, Math.min(cursor.row - (height >> 1), rows.length - height));
    const shown = rows.slice(first, first + height);
    const below = first + shown.length - 1 - cursor.row;
    write(`${this.#erase()}${shown.join("\n")}${below > 0 ? `\x1b[${below}A` : ""}\x1b[${cursor.column + 1}G`);
    this.#above = shown.slice(0, cursor.row - first).map((row) => stringWidth(row));
    this.#column = cursor.column;
  }

  /** Leaves the whole entry on the screen, and moves below it. */
  leave(prompt: ReplPrompt, code: string, suffix = ""): void {
    write(`${this.#erase()}${layOut(prompt, code, 0, terminalWidth()).rows.join("\n")}${suffix}\n`);
  }

  clear(): void {
    write(`${this.#erase()}\x1b[H\x1b[2J`);
  }

  #erase(): string {
    const columns = terminalWidth();
    const up = this.#above.reduce(
      (sum, width) => sum + (Math.ceil(width / columns) || 1),
      Math.floor(this.#column / columns),
    );
    this.#above = [];
    this.#column = 0;
    return `${up > 0 ? `\x1b[${up}A` : ""}\r\x1b[J`;
  }
}

export function terminalWidth(): number {
  return process.stdout.columns || 80;
}

/** Words in as many columns as fit. */
export function formatColumns(words: readonly string[]): string {
  const width = Math.max(...words.map((word) => stringWidth(word))) + 2;
  const perRow = Math.max(1, Math.floor(terminalWidth() / width));
  const cells = words.map((word, at) =>
    at % perRow === perRow - 1 ? `${word}\n` : word + " ".repeat(width - stringWidth(word)),
  );
  return cells.join("").trimEnd();
}

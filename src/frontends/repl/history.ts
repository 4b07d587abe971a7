/** Entries from this and earlier sessions. Each is appended as a line of JSON, so sessions can run side by side. */
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { printableLine } from "../../render/text.ts";
import { note } from "../common/output.ts";
import { stateFolder } from "../common/remembered.ts";

const KEPT = 1_000;
/** A larger paste is remembered only until the session ends. */
const MAX_SAVED_CHARS = 50_000;

export class History {
  /** Oldest first. */
  readonly entries: string[] = [];
  #path: string | undefined = process.env.ESG_REPL_HISTORY ?? join(stateFolder(), "repl-history");

  constructor() {
    this.#withFile((path) => {
      const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
      this.entries.push(...lines.slice(-KEPT - 1).flatMap(readEntry));
      if (lines.length < 2 * KEPT) return;
      writeFileSync(`${path}.${process.pid}`, this.entries.map(toLine).join(""), { mode: 0o600 });
      renameSync(`${path}.${process.pid}`, path);
    });
  }

  /** As in a shell, an entry that starts with a space is not written down. */
  add(entry: string): void {
    if (entry.trim() === "" || entry === this.entries.at(-1)) return;
    this.entries.push(entry);
    if (entry.startsWith(" ") || entry.length > MAX_SAVED_CHARS) return;
    this.#withFile((path) => {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      appendFileSync(path, toLine(entry), { mode: 0o600 });
    });
  }

  #withFile(use: (path: string) => void): void {
    try {
      if (this.#path) use(this.#path);
    } catch (error) {
      note(printableLine(`esg: History lasts only for this session, since ${messageOf(error)}.`));
      this.#path = undefined;
    }
  }
}

const toLine = (entry: string): string => `${JSON.stringify(entry)}\n`;

/** A line that a crash cut short is passed over. */
function readEntry(line: string): string[] {
  try {
    const entry: unknown = JSON.parse(line);
    return typeof entry === "string" ? [entry] : [];
  } catch {
    return [];
  }
}

/** Runs esg in a real pseudo-terminal, made by `script`, and reads its screen through a terminal emulator. */
import { spawn } from "node:child_process";
import { join } from "node:path";
import xterm from "@xterm/headless";
import { CACHES } from "./caches.ts";

const executable = join(import.meta.dirname, "../../dist/esg.js");
const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

export const KEYS = { up: "\x1b[A", down: "\x1b[B", left: "\x1b[D", backspace: "\x7f", altEnter: "\x1b\r" };
export const ctrl = (letter: string) => String.fromCharCode(letter.charCodeAt(0) - 96);
export const pasted = (text: string) => `\x1b[200~${text.replaceAll("\n", "\r")}\x1b[201~`;

export function startTerminal(
  cwd: string,
  args: string[],
  env: Record<string, string>,
  { cols = 100, rows = 30 } = {},
) {
  const command = `stty cols ${cols} rows ${rows}; exec ${[process.execPath, executable, ...args].map(quote).join(" ")}`;
  const flags =
    process.platform === "linux" ? ["-qefc", command, "/dev/null"] : ["-q", "/dev/null", "sh", "-c", command];
  const child = spawn("script", flags, {
    cwd,
    env: { ...CACHES, PATH: process.env.PATH, SHELL: "/bin/sh", TERM: "xterm-256color", ...env },
  });
  const terminal = new xterm.Terminal({ cols, rows, scrollback: 5_000, allowProposedApi: true });
  child.stdout.on("data", (bytes) => terminal.write(bytes));
  const ended = new Promise<number | null>((done) => child.on("close", done));
  const buffer = () => terminal.buffer.active;
  const lineAt = (at: number) => buffer().getLine(at)?.translateToString(true).trimEnd() ?? "";
  const cursorRow = () => buffer().baseY + buffer().cursorY;
  const lines = (from = 0) => Array.from({ length: buffer().length - from }, (_, at) => lineAt(from + at));
  const text = (from = 0) => lines(from).join("\n").trimEnd();

  async function until(check: () => boolean) {
    for (const deadline = Date.now() + 50_000; !check(); await new Promise((tick) => setTimeout(tick, 10))) {
      if (Date.now() > deadline || child.exitCode !== null) throw new Error(`The screen stayed as:\n${text()}`);
    }
  }
  const isPrompt = () => /^(In|At) \[.*\]:$/.test(lineAt(cursorRow()));

  return {
    terminal,
    ended,
    text,
    cursorRow,
    ready: () => until(isPrompt),
    send: (keys: string) => void child.stdin.write(keys),
    /** Sends keys, and waits until the screen ends with this. */
    async type(keys: string, ending: string) {
      child.stdin.write(keys);
      await until(() => text().endsWith(ending));
    },
    shows: (wanted: string) => until(() => text().includes(wanted)),
    /** Waits for the question about this call. */
    asks: (call: string) =>
      until(() => text().endsWith("[yes/no/Later]") && text().split("would call ").at(-1).includes(call)),
    /** Sends keys and Enter, and gives the screen from the cursor's line to just before the next prompt. */
    async enter(keys: string, last = "\r") {
      const start = cursorRow();
      child.stdin.write(keys + last);
      await until(() => cursorRow() > start && isPrompt());
      return lines(start)
        .slice(0, cursorRow() - start)
        .join("\n");
    },
    async kill() {
      child.kill("SIGKILL");
      await ended;
    },
  };
}

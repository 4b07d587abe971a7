/** Where the command line writes. Nothing here escapes: pass users' text through `printable` first. */
import { Writable } from "node:stream";
import type { OutputPiece } from "../../core/output.ts";
import { printable } from "../../render/text.ts";

const { stdout, stderr } = process;
const writeStdout = stdout.write.bind(stdout);

// A reader that has left, as `head` does, is no reason to stop a run half way.
for (const stream of [stdout, stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE" || stream === stderr) return;
    note(`esg: The output could not be written: ${error.message}.`);
    process.exit(2);
  });
}

/** Writes to standard output, even after `reserveStdout`. */
export function write(text: string): void {
  writeStdout(text);
}

/** A program's own output. A file or a pipe gets its very bytes, and a terminal gets it as text that it will not obey. */
export function writeRaw({ stream, bytes }: OutputPiece): Promise<void> {
  const chunk = process[stream].isTTY ? printable(Buffer.from(bytes).toString()) : bytes;
  return new Promise((done) =>
    stream === "stdout" ? writeStdout(chunk, () => done()) : stderr.write(chunk, () => done()),
  );
}

/** A line on standard output. */
export function print(text = ""): void {
  writeStdout(`${text}\n`);
}

/** The one document of a command that was given `--json`. */
export function printJson(document: unknown): void {
  // JSON leaves these control characters as they are, and a terminal may obey them.
  const spell = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  print(JSON.stringify(document).replace(/[\x7f-\x9f]/g, spell));
}

/** A line on standard error. */
export function note(text: string): void {
  stderr.write(`${text}\n`);
}

/**
 * Sends whatever else writes to `process.stdout`, such as a tool that logs, to standard error. `--json` does this.
 * Returns a stream to the real standard output, for a protocol server.
 */
export function reserveStdout(): Writable {
  stdout.write = stderr.write.bind(stderr);
  return new Writable({ write: (chunk, _encoding, done) => writeStdout(chunk, () => done()) });
}

/** Waits until a pipe has taken everything, which `process.exit` does not. */
export async function flush(): Promise<void> {
  await Promise.all([new Promise((done) => writeStdout("", done)), new Promise((done) => stderr.write("", done))]);
}

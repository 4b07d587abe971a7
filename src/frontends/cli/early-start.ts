/**
 * Starts a sandbox before the command line has been parsed or the store opened, if steps will probably run.
 * A wrong guess costs only time. Guarded by test/frontends/cli/early-start.test.ts.
 */
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { hashOf } from "../../core/hash.ts";
import { noteText, recallLastFile } from "../common/remembered.ts";

const PROGRAM = /^[^-].*\.(?:[cm]?[jt]s|ipynb)$/;
/** A larger file takes longer to read than starting early saves. */
const MAX_BYTES = 2 ** 22;

export async function startSandboxEarly([command, ...rest]: string[]): Promise<void> {
  const words = rest.includes("--") ? rest.slice(0, rest.indexOf("--")) : rest;
  if (words.includes("--help") || words.includes("-h")) return;
  try {
    if (command !== "replay" && !(command === "run" && isEdited(words))) return;
    const [{ pool }, { readVariables }, { checkOptions }] = await Promise.all([
      import("../../executor/host/pool.ts"),
      import("../../executor/host/environment.ts"),
      import("../../engine/options.ts"),
    ]);
    pool.prestart(readVariables(), checkOptions({}).memoryMb);
  } catch {
    // The command meets the same fault, and reports it.
  }
}

/** Whether the program has a text that has not been run lately. An edit that is undone finds its results stored. */
function isEdited(words: string[]): boolean {
  const named = words.find((word, at) => PROGRAM.test(word) && words[at - 1] !== "--tools") ?? recallLastFile();
  if (named === undefined) return false;
  const file = realpathSync.native(named);
  const found = statSync(file);
  if (!found.isFile() || found.size > MAX_BYTES) return false;
  const text = hashOf(readFileSync(file));
  const earlier = noteText(file, text);
  // A store that came from another machine may hold every result.
  return earlier.length === 0 ? !existsSync(join(dirname(file), ".esg")) : !earlier.includes(text);
}

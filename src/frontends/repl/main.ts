/** Reads entries until the input ends. */

import { EsgError, messageOf } from "../../core/errors.ts";
import { paint } from "../../render/paint.ts";
import { printableLine } from "../../render/text.ts";
import { printError } from "../common/execute.ts";
import { openWorkspace } from "../common/open.ts";
import type { CommonOptions } from "../common/options.ts";
import { note, print, printJson } from "../common/output.ts";
import { completeEntry, isWhole, runEntry } from "./entries.ts";
import { PipedInput, type ReplInput } from "./input.ts";
import { Repl } from "./repl.ts";

export type ReplFlags = CommonOptions & { model?: string };

export async function runRepl(flags: ReplFlags): Promise<void> {
  await using opened = await openWorkspace(flags, { fallback: flags.name === undefined ? "memory" : "folder" });
  const canEdit = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb" && !flags.json;
  const whole = (entry: string): boolean => isWhole(repl, entry);
  const input: ReplInput = canEdit
    ? new (await import("./editor.ts")).Editor({ isWhole: whole, complete: (...at) => completeEntry(repl, ...at) })
    : new PipedInput(whole, { prompts: !flags.json });
  const repl = new Repl(opened, input, flags);
  let status = 0;
  const attempt = async (task: () => Promise<void>): Promise<void> => {
    try {
      await repl.interruptibly(task);
    } catch (error) {
      status = 2;
      if (flags.json)
        printJson({
          error: { code: error instanceof EsgError ? error.code : "unexpected", message: messageOf(error) },
        });
      else printError(inReplWords(error));
    }
  };

  try {
    if (input.interactive && !flags.json)
      print(paint("dim", "Each entry is a step. .help lists the commands; Ctrl-D leaves."));
    if (opened.workspace.steps().length > 0) await attempt(() => repl.run({ all: true }));
    while (!repl.ended) {
      const entry = await input.read(await repl.prompt());
      if (entry === undefined) break;
      await attempt(() => runEntry(repl, entry));
    }
  } finally {
    input.close();
  }
  if (input.interactive && opened.file && opened.file.text !== opened.workspace.source()) {
    const { revision } = await opened.workspace.internal.latest();
    note(
      printableLine(
        `The changes are not in ${opened.label}. "esg checkout ${revision} --file ${opened.label}" puts them there.`,
      ),
    );
  }
  process.exitCode = input.interactive ? 0 : status || (repl.failed ? 1 : repl.isWaiting ? 3 : 0);
}

/** Rewrites an error's advice, which names CLI commands, to name REPL commands. */
function inReplWords(error: unknown): unknown {
  if (!(error instanceof EsgError)) return error;
  const words: Record<string, string> = { status: ".steps", show: ".vars", log: ".log", calls: ".calls" };
  return new EsgError(
    error.code,
    error.message.replace(/"esg (status|show|log|calls)"/g, (_, name: string) => words[name] as string),
  );
}

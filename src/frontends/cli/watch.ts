/** `esg run --watch`. The workspace is closed between runs, so that other commands, such as `esg fix`, can use it. */
import { relative } from "node:path";
import { EsgError } from "../../core/errors.ts";
import { paintError } from "../../render/paint.ts";
import { count, printableLine } from "../../render/text.ts";
import { printError } from "../common/execute.ts";
import { interruptSignal } from "../common/interrupt.ts";
import { type Opened, openTarget } from "../common/open.ts";
import { note } from "../common/output.ts";
import { type FileStamps, nextChange, stampsOf } from "./changes.ts";
import type { RunCommandOptions } from "./commands/run.ts";
import { openToRun, runAndExplain } from "./running.ts";

const say = (text: string): void => note(paintError("dim", printableLine(text)));

export async function watch(flags: RunCommandOptions): Promise<void> {
  const first = await openToRun(flags);
  const { target, file } = first;
  if (!file) {
    await first.close();
    throw new EsgError("no-program", 'There is no file to watch. Name one: "esg run FILE --watch".');
  }
  const signal = interruptSignal();
  // Closed, a store in memory would lose its results and its ledger.
  const staysOpen = target.options.store === ":memory:";
  let opened: Opened | undefined = first;
  let stamps = stampsOf([file.path]);
  let changed: string[] = [];
  let runFlags = flags;
  try {
    while (!signal.aborted) {
      let waits = true;
      try {
        stamps = stampsOf(stamps.keys());
        opened ??= await openTarget({ ...target, guessed: false });
        const { workspace } = opened;
        await opened.reload();
        // The program's own writes, for one, change a watched file and leave nothing to do.
        const isIdle = changed.length > 0 && !changed.includes(file.path) && (await workspace.status()).upToDate;
        if (!isIdle) {
          if (changed.length > 0) announce(changed);
          await runAndExplain(opened, runFlags, (options) => workspace.run(options));
          // Leave to repeat a payment is for the run that was asked for, not for every later save.
          runFlags = { ...flags, force: false, again: false, refresh: false };
          const earlier = stamps;
          stamps = await widen(earlier, opened, file.path);
          // A file that was first read in this run may have changed again before it was stamped.
          const grew = [...stamps.keys()].some((path) => !earlier.has(path));
          waits = !(grew && (await workspace.status()).steps.some(({ state }) => state === "stale"));
          if (waits && !signal.aborted) say(`Watching ${count(stamps.size, "file")}. Press Ctrl-C to stop.`);
        }
      } catch (error) {
        if (!(error instanceof EsgError)) throw error;
        printError(error);
        process.exitCode = 2;
        // Whoever holds the workspace will let go without touching a file.
        waits = error.code !== "workspace-busy";
      }
      if (!staysOpen) {
        await opened?.close();
        opened = undefined;
      }
      changed = waits ? await nextChange(stamps, signal) : [];
    }
  } finally {
    await opened?.close();
  }
}

/** What the last run depended on. A path keeps its stamp from before the run, so that a change during it is seen. */
async function widen(before: FileStamps, { workspace }: Opened, program: string): Promise<FileStamps> {
  const now = stampsOf([program, ...(await workspace.internal.watchedPaths())]);
  return new Map([...now].map(([path, stamp]) => [path, before.get(path) ?? stamp]));
}

function announce([path = "", ...others]: string[]): void {
  note("");
  const more = others.length > 0 ? ` and ${count(others.length, "other file")}` : "";
  say(`${relative(process.cwd(), path) || "."}${more} changed`);
}

/** What `run`, `run --watch` and `replay` share. */
import { isAbsolute, relative, resolve } from "node:path";
import { messageOf } from "../../core/errors.ts";
import type { RunReport, StepError } from "../../core/report.ts";
import type { RunOptions } from "../../engine/types.ts";
import { paint } from "../../render/paint.ts";
import { printableLine, shellWord } from "../../render/text.ts";
import { interruptSignal } from "../common/interrupt.ts";
import { type Opened, openExisting, openWorkspace } from "../common/open.ts";
import type { CommonOptions } from "../common/options.ts";
import { note, print } from "../common/output.ts";
import { remember, workspaceKey } from "../common/remembered.ts";
import { findUnknownAction, isWaitingStep } from "../common/run-report.ts";
import { type RunFlags, showRun } from "./live-run.ts";

const MAX_HEADLINES = 5;

/** With a file, only the flags count, and they replace what was remembered. That is how a grant is taken back. */
export async function openToRun(flags: CommonOptions): Promise<Opened> {
  if (flags.file === undefined) return openExisting(flags);
  const opened = await openWorkspace(flags, { recall: "nothing" });
  const { path, settings, options } = opened.target;
  remember(path as string, settings, workspaceKey(options.store, options.name));
  return opened;
}

/** Shows the run, then says in a line what is wrong with each failed step. */
export async function runAndExplain(
  opened: Opened,
  flags: RunFlags,
  start: (options: RunOptions) => Promise<RunReport>,
): Promise<void> {
  const { steps } = await showRun(opened, flags, start);
  if (flags.json) return;
  const say = flags.raw ? note : print;
  if (steps.some(({ error }) => error?.code === "interrupted")) {
    say('Interrupted. The finished steps are kept, and "esg run" goes on from there.');
    return;
  }
  const failed = steps.filter((step) => step.status === "failed" && !isWaitingStep(step));
  if (failed.length === 0 && steps.some(isWaitingStep)) {
    say(printableLine(`After your decision, go on with: ${opened.wording().run}`));
  }
  if (failed.length > 0) say("");
  const signal = interruptSignal();
  for (const { id, error } of failed.slice(0, MAX_HEADLINES)) {
    const { issue } = await opened.workspace.diagnose(id, { signal }).catch((cause: unknown) => {
      // The run has been reported, and stands whether or not it can be explained.
      return { issue: `No diagnosis: ${messageOf(cause)}` };
    });
    if (signal.aborted) return;
    say(`${paint("red", `${printableLine(id)}:`)} ${printableLine(issue)}`);
    const grant = error && grantFromHere(error, opened.target.options.root as string);
    if (grant) say(printableLine(`From this folder, that is ${grant}`));
  }
  // No patch would help with a missing grant, a denial or a lost reply.
  const isMendable = failed.some((step) => {
    return step.error?.code !== "not-granted" && step.error?.code !== "denied" && !findUnknownAction(step);
  });
  if (isMendable) say(paint("dim", '"esg diagnose" says more, and "esg fix" tries a repair.'));
}

/** A refusal names a path from the program's folder, and the flag takes one from the current folder. */
function grantFromHere({ message }: StepError, root: string): string | undefined {
  const [, flag, quoted, bare] = /(--allow-(?:read|write)) (?:"([^"\\]*)"|(\S+))/.exec(message) ?? [];
  const named = quoted ?? bare;
  if (named === undefined || isAbsolute(named) || root === process.cwd()) return undefined;
  const path = relative(process.cwd(), resolve(root, named)) || ".";
  return `${flag} ${shellWord(path)}`;
}

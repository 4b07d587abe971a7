/** Prints a run as it goes. */
import type { RunEvent, RunReport } from "../../core/report.ts";
import type { RunOptions } from "../../engine/types.ts";
import { askOnTerminal } from "../common/asking.ts";
import { interruptSignal } from "../common/interrupt.ts";
import type { Opened } from "../common/open.ts";
import { print, printJson } from "../common/output.ts";
import { ProgressLine } from "../common/progress.ts";
import { exitStatusOf, formatStep, formatSummary, idWidth, printWarnings } from "../common/run-report.ts";

export interface RunFlags {
  json?: boolean;
  force?: boolean;
  quiet?: boolean;
  raw?: boolean;
  again?: boolean;
  refresh?: boolean;
  runId?: string;
}

/** Calls `start` with progress, questions and Ctrl-C wired up, prints the run for people or as JSON, and sets the exit status. */
export async function showRun(
  opened: Opened,
  { json, force, quiet, raw, again, refresh, runId }: RunFlags,
  start: (options: RunOptions) => Promise<RunReport>,
  signal: AbortSignal = interruptSignal(),
): Promise<RunReport> {
  const program = await opened.program();
  const context = { program, label: opened.label, quiet, wording: opened.wording() };
  const width = idWidth(program.steps);
  const progress = new ProgressLine();
  const shown = new Set<string>();
  const onEvent = (event: RunEvent): void => {
    progress.follow(event);
    if (event.type !== "step-end") return;
    // A step that is rebuilt for a later one ends a second time, with the output that has been shown.
    print(formatStep(event.report, { ...context, quiet: quiet || shown.has(event.id) }, width));
    shown.add(event.id);
  };
  const options = { signal, force, again, refresh, runId, approve: askOnTerminal(signal, progress) };
  const listeners = json || raw ? {} : { onEvent, onAhead: progress.showAhead };
  const report = await start({ ...options, ...listeners }).finally(() => progress.stop());
  process.exitCode = exitStatusOf(report);
  if (json) printJson(report);
  else if (raw) await (await import("./raw-run.ts")).printRaw(opened, report, context);
  else {
    print(formatSummary(report));
    printWarnings(report.warnings);
  }
  return report;
}

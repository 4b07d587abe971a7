/** A queued job, as people read it. */
import type { Job } from "../cluster/client.ts";
import type { JobEvent, JobResult, JobStatus } from "../cluster/types.ts";
import { EsgError } from "../model/errors.ts";
import { interruptSignal } from "./interrupt.ts";
import { note, print, printJson } from "./output.ts";
import { Progress } from "./progress.ts";
import { formatStep, formatSummary, printWarnings } from "./report.ts";
import { printable, printableLine } from "./text.ts";

const WAITING_NOTE_MS = 5_000;

export function printStatus(status: JobStatus, { json }: { json?: boolean }): void {
  const { id, type, name, state, result, error } = status;
  if (json) printJson(status);
  else {
    print(printableLine(`${id} ${type} ${JSON.stringify(name)} ${state}${error ? `: ${error.message}` : ""}`));
    if (result) printResult(result);
  }
}

/** Prints the job as it goes, then its result, and sets the exit status. Ctrl-C leaves the job running. */
export async function followJob(job: Job, { json }: { json?: boolean }): Promise<void> {
  const signal = interruptSignal();
  const progress = new Progress();
  const waiting = setTimeout(
    () => note("It is waiting for a worker, or for an earlier job of its workspace."),
    WAITING_NOTE_MS,
  );
  try {
    for await (const event of job.follow({ signal })) {
      clearTimeout(waiting);
      if (!json) show(event, progress);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    note(`The job goes on. "esg submit cancel ${job.id}" stops it.`);
    process.exitCode = 130;
    return;
  } finally {
    clearTimeout(waiting);
    progress.stop();
  }
  const { state, result, error } = await job.status();
  if (error) throw new EsgError(error.code, error.message);
  if (result) (json ? printJson : printResult)(result);
  if (state !== "done") note(`The job ${job.id} was cancelled.`);
  process.exitCode = state === "done" && result && ("ok" in result ? result.ok : result.status === "done") ? 0 : 1;
}

function show(event: JobEvent, progress: Progress): void {
  if (event.type === "step-start" || event.type === "output") {
    progress.follow(event);
    return;
  }
  progress.stop();
  const line = describe(event);
  if (line !== undefined) print(line);
}

function describe(event: JobEvent): string | undefined {
  switch (event.type) {
    case "job-start":
      return printableLine(`${event.resumed ? "Resumed" : "Started"} on ${event.worker}`);
    case "step-end":
      return formatStep(event.report);
    case "events-cut":
      return "The rest of the job's progress is left out, as there is too much.";
    case "attempt": {
      const { outcome, stepId, description, reason } = event.attempt;
      return printableLine([`Patch for ${stepId} ${outcome}`, description, reason].filter(Boolean).join(": "));
    }
    case "agent": {
      const { event: inner } = event;
      if (inner.type === "tool-result") return printableLine(`${inner.name}: ${inner.text}`, 200);
      return inner.type === "assistant" && inner.text ? printable(inner.text) : undefined;
    }
    default:
      return undefined;
  }
}

function printResult(result: JobResult): void {
  if ("transcript" in result) {
    print(
      printableLine(
        `The agent's status is "${result.status}" after ${result.turnCount} turns. ${result.message}`.trim(),
      ),
    );
    return;
  }
  if ("diff" in result) {
    if (result.diff) print(printable(result.diff).trimEnd());
    for (const { stepId, message } of result.stuck) print(printableLine(`${stepId} is not mended: ${message}`));
  }
  const report = "report" in result ? result.report : result;
  print(formatSummary(report));
  printWarnings(report.warnings);
}

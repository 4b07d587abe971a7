/** A queued job, as people read it. */
import type { Job } from "../../cluster/client.ts";
import type { JobEvent, JobResult, JobStatus } from "../../cluster/types.ts";
import { EsgError } from "../../core/errors.ts";
import { type CallWording, formatHeldCalls, formatLedger } from "../../render/calls.ts";
import { remoteWording } from "../../render/commands.ts";
import { count, printable, printableLine } from "../../render/text.ts";
import { redact } from "../../store/location.ts";
import { interruptSignal } from "../common/interrupt.ts";
import { note, print, printJson } from "../common/output.ts";
import { ProgressLine } from "../common/progress.ts";
import { exitStatusOf, formatStep, formatSummary, printWarnings } from "../common/run-report.ts";
import type { QueueFlags } from "./queue-options.ts";

const WAITING_NOTE_MS = 5_000;

/** The commands that decide on the calls of a workspace, through the same queue. */
export function queueWording(name: string, { store, queue }: QueueFlags): CallWording {
  const flags = { name, store: store && redact(store), queue: queue === "default" ? undefined : queue };
  return remoteWording("esg submit", flags);
}

export function printStatus(status: JobStatus, flags: QueueFlags): void {
  const { id, type, name, state, result, error, waiting } = status;
  const wording = queueWording(name, flags);
  if (flags.json) printJson(status);
  else {
    print(printableLine(`${id} ${type} ${JSON.stringify(name)} ${state}${error ? `: ${error.message}` : ""}`));
    if (result) printResult(result, wording);
    if (waiting && type !== "agent") print(formatHeldCalls(waiting, wording));
  }
}

/** Prints the job as it goes, then its result, and sets the exit status. Ctrl-C leaves the job running. */
export async function followJob(job: Job, flags: QueueFlags): Promise<void> {
  const { json } = flags;
  const wording = queueWording((await job.status()).name, flags);
  const signal = interruptSignal();
  const progress = new ProgressLine();
  const waiting = setTimeout(
    () => note("It is waiting for a worker, or for an earlier job of its workspace."),
    WAITING_NOTE_MS,
  );
  try {
    for await (const event of job.follow({ signal })) {
      clearTimeout(waiting);
      if (!json) show(event, progress, wording);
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
  if (result) json ? printJson(result) : printResult(result, wording);
  if (state === "cancelled") note(`The job ${job.id} was cancelled.`);
  if (state === "held") note(`The job ${job.id} is held, and goes on after the decision.`);
  process.exitCode = state !== "cancelled" && result ? exitStatusFor(result) : 1;
}

function show(event: JobEvent, progress: ProgressLine, wording: CallWording): void {
  if (event.type === "step-start" || event.type === "output") {
    progress.follow(event);
    return;
  }
  progress.stop();
  const line = describe(event, wording);
  if (line !== undefined) print(line);
}

function describe(event: JobEvent, wording: CallWording): string | undefined {
  switch (event.type) {
    case "job-start":
      return printableLine(`${event.resumed ? "Resumed" : "Started"} on ${event.worker}`);
    case "step-end":
      return formatStep(event.report, { wording });
    case "retry":
      return printableLine(event.message);
    case "events-cut":
      return "The rest of the job's progress is left out, as there is too much.";
    case "attempt": {
      const { outcome, stepId, description, reason } = event.attempt;
      return printableLine([`Patch for ${stepId} ${outcome}`, description, reason].filter(Boolean).join(": "));
    }
    case "agent": {
      const { event: inner } = event;
      if (inner.type === "retry") return printableLine(inner.message);
      if (inner.type === "tool-result") return printableLine(`${inner.name}: ${inner.text}`, 200);
      return inner.type === "assistant" && inner.text ? printable(inner.text) : undefined;
    }
    default:
      return undefined;
  }
}

function printResult(result: JobResult, wording: CallWording): void {
  if ("resumed" in result) {
    print(formatLedger(result.calls, { wording }));
    return;
  }
  if ("transcript" in result) {
    const { status, turnCount, message, waiting } = result;
    print(printableLine(`The agent's status is "${status}" after ${count(turnCount, "turn")}. ${message}`.trim()));
    if (waiting) print(formatHeldCalls(waiting, wording));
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

function exitStatusFor(result: JobResult): number {
  if ("resumed" in result) return 0;
  if ("transcript" in result) return result.status === "done" ? 0 : result.status === "held" ? 3 : 1;
  return "steps" in result ? exitStatusOf(result) : Number(!result.ok);
}

/** A run, as people read it. Everything that these functions return is safe for a terminal. */
import { isHold, type StepCall } from "../../core/ledger.ts";
import { ENDED_IN, type RunReport, type StepError, type StepReport } from "../../core/report.ts";
import type { Program } from "../../program/program.ts";
import { type CallLine, type CallWording, formatCallCounts, nextSteps, stepCallLines } from "../../render/calls.ts";
import { codeFrame } from "../../render/code-frame.ts";
import { paint, paintError, type Style } from "../../render/paint.ts";
import { formatDuration, indent, printable, printableLine } from "../../render/text.ts";
import { note, print } from "./output.ts";
import { commandWording } from "./wording.ts";

export interface ReportContext {
  /** For code frames: `await opened.program()`. */
  program?: Program;
  /** The file's name: `opened.label`. */
  label?: string;
  /** Leaves out what steps printed, and their values. */
  quiet?: boolean;
  /** The commands that decide on a call: `opened.wording()`. */
  wording?: CallWording;
}

type Outcome = "ran" | "reused" | "failed" | "waiting" | "blocked" | "skipped";

const LOOKS: Record<Outcome, [mark: string, style: Style]> = {
  ran: ["✓", "green"],
  reused: ["=", "dim"],
  failed: ["✗", "red"],
  waiting: ["?", "yellow"],
  blocked: ["-", "yellow"],
  skipped: ["-", "dim"],
};

const CALL_STYLES: Record<CallLine["kind"], Style> = {
  made: "magenta",
  recorded: "dim",
  outdated: "yellow",
  held: "yellow",
  next: "none",
};

function outcomeOf({ status, ran, error, reason }: StepReport): Outcome {
  if (reason.startsWith(ENDED_IN)) return "skipped";
  if (status === "failed" && isHold(error?.code)) return "waiting";
  return status !== "ok" ? status : ran ? "ran" : "reused";
}

/** Whether the step stopped at a held call, and so is not broken. */
export const isWaitingStep = (step: StepReport): boolean => outcomeOf(step) === "waiting";

/** The action that a failed step ended on without a sure answer. Its code may well be right. */
export function findUnknownAction(step: StepReport): StepCall | undefined {
  const last = outcomeOf(step) === "failed" ? step.calls?.at(-1) : undefined;
  return last?.state === "unknown" && (last.effect === "action" || last.effect === "once") ? last : undefined;
}

/** The program's own status if it gave one, 0 if all is well, 3 if nothing is broken but a step waits for a decision, and otherwise 1. */
export function exitStatusOf({ ok, steps, exitCode }: Pick<RunReport, "ok" | "steps" | "exitCode">): number {
  if (exitCode && steps.every(({ error }) => !error || error.code === "exit")) return exitCode;
  if (ok) return 0;
  const outcomes = new Set(steps.map(outcomeOf));
  return outcomes.has("waiting") && !outcomes.has("failed") ? 3 : 1;
}

/** The width of the column of ids. One long id does not push the others' lines out. */
export function idWidth(steps: readonly { id: string }[]): number {
  return steps.reduce((width, { id }) => Math.max(width, Math.min(id.length, 28)), 0);
}

/** "✓ total  ran      3 ms  rows changed in load" */
export function formatStepLine(step: StepReport, width = 0): string {
  const outcome = outcomeOf(step);
  const [mark, style] = LOOKS[outcome];
  const time = step.ran ? formatDuration(step.durationMs) : "";
  const saved = step.savedMs >= 1 ? `saved ${formatDuration(step.savedMs)}` : "";
  const why = step.reason === "reused" ? saved : printableLine(step.reason);
  const head = `${paint(style, mark)} ${printableLine(step.id).padEnd(width)}`;
  if (outcome === "blocked" && why.startsWith("blocked ")) return `${head}  ${paint(style, why)}`;
  if (!time && !why) return `${head}  ${paint(style, outcome)}`;
  return `${head}  ${paint(style, outcome.padEnd(7))} ${time.padStart(7)}  ${paint("dim", why)}`.trimEnd();
}

/** "TypeError: …", with the two sides of an assertion. */
export function formatError({ name, message, actual, expected }: StepError): string {
  const lines = [paint("red", printable(message ? `${name}: ${message}`.trimEnd() : name))];
  if (actual !== undefined) lines.push(printable(`actual:   ${actual}`));
  if (expected !== undefined) lines.push(printable(`expected: ${expected}`));
  return lines.join("\n");
}

/** What a step made, what came from the record, and what it waits for. Empty if there is nothing to say. */
export function formatCalls(step: StepReport, wording: CallWording): string {
  const lines = stepCallLines(step, { wording });
  const { code, message = "" } = step.error ?? {};
  // A change to a file can be held too, and is no call.
  if (step.status === "failed" && isHold(code) && !lines.some(({ kind }) => kind === "held")) {
    lines.push({ kind: "held", text: printableLine(message) });
    for (const text of nextSteps(code, "ID", wording)) lines.push({ kind: "next", text: `  ${text}` });
  }
  const unknown = findUnknownAction(step);
  if (unknown) {
    for (const text of nextSteps("outcome-unknown", unknown.id, wording))
      lines.push({ kind: "next", text: `  ${text}` });
  }
  return lines.map(({ kind, text }) => paint(CALL_STYLES[kind], text)).join("\n");
}

/** A step's line, then its output, value, calls and error. */
export function formatStep(step: StepReport, context: ReportContext = {}, width = 0): string {
  const { program, label, quiet, wording = commandWording() } = context;
  const details: string[] = [];
  if (step.stdout && !quiet) details.push(printable(step.stdout).replace(/\n$/, ""));
  if (step.value !== undefined && !quiet) details.push(paint("cyan", `→ ${printable(step.value)}`));
  const calls = formatCalls(step, wording);
  if (calls) details.push(calls);
  if (step.error && outcomeOf(step) === "failed") {
    const frame = program && codeFrame(program, step.id, step.error, label);
    details.push(formatError(step.error), ...(frame ? [frame] : []));
  }
  return [formatStepLine(step, width), ...details.map((text) => indent(text, "    "))].join("\n");
}

/** "1 ran, 3 reused in 12 ms; saved 3.0 s; 2 calls made" */
export function formatSummary({ ok, steps }: RunReport): string {
  if (steps.length === 0) return "The program has no steps.";
  const groups = Object.groupBy(steps, outcomeOf);
  const counts = (Object.keys(LOOKS) as Outcome[]).flatMap((each) =>
    groups[each] ? `${groups[each].length} ${each}` : [],
  );
  const sum = (field: "durationMs" | "aheadMs" | "savedMs"): number =>
    steps.reduce((total, step) => total + (step[field] ?? 0), 0);
  const spent = steps.some((step) => step.ran) ? ` in ${formatDuration(sum("durationMs") - sum("aheadMs"))}` : "";
  const saved = sum("savedMs") >= 1 ? `; saved ${formatDuration(sum("savedMs"))}` : "";
  const calls = formatCallCounts(steps);
  const style: Style = ok ? "bold" : ["bold", exitStatusOf({ ok, steps }) === 3 ? "yellow" : "red"];
  return paint(style, counts.join(", ")) + spent + saved + (calls && `; ${calls}`);
}

export function printWarnings(warnings: readonly string[]): void {
  for (const warning of warnings) note(`${paintError("yellow", "warning:")} ${printableLine(warning)}`);
}

/** Prints a finished run. To print one as it goes, use `showRun` in live-run.ts. */
export function printReport(report: RunReport, context: ReportContext = {}): void {
  const width = idWidth(report.steps);
  print([...report.steps.map((step) => formatStep(step, context, width)), formatSummary(report)].join("\n"));
  printWarnings(report.warnings);
}

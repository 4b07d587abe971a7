/** A run, as people read it. Everything that these functions return is safe for a terminal. */
import type { RunReport, StepError, StepReport } from "../model/report.ts";
import type { Program } from "../program/program.ts";
import { codeFrame } from "./code-frame.ts";
import { note, print } from "./output.ts";
import { formatDuration, indent, paint, paintError, printable, printableLine, type Style } from "./text.ts";

export interface ReportContext {
  /** For code frames: `await opened.program()`. */
  program?: Program;
  /** The file's name: `opened.label`. */
  label?: string;
  /** Leaves out what steps printed, and their values. */
  quiet?: boolean;
}

type Outcome = "ran" | "reused" | "failed" | "blocked";

const LOOKS: Record<Outcome, [mark: string, style: Style]> = {
  ran: ["✓", "green"],
  reused: ["=", "dim"],
  failed: ["✗", "red"],
  blocked: ["-", "yellow"],
};

const outcomeOf = ({ status, ran }: StepReport): Outcome => (status !== "ok" ? status : ran ? "ran" : "reused");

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

/** A step's line, then its output, value and error. */
export function formatStep(step: StepReport, { program, label, quiet }: ReportContext = {}, width = 0): string {
  const details: string[] = [];
  if (step.stdout && !quiet) details.push(printable(step.stdout).replace(/\n$/, ""));
  if (step.value !== undefined && !quiet) details.push(paint("cyan", `→ ${printable(step.value)}`));
  if (step.error && step.status === "failed") {
    const frame = program && codeFrame(program, step.id, step.error, label);
    details.push(formatError(step.error), ...(frame ? [frame] : []));
  }
  return [formatStepLine(step, width), ...details.map((text) => indent(text, "    "))].join("\n");
}

/** "1 ran, 3 reused in 12 ms; saved 3.0 s" */
export function formatSummary({ ok, steps }: RunReport): string {
  if (steps.length === 0) return "The program has no steps.";
  const groups = Object.groupBy(steps, outcomeOf);
  const counts = (Object.keys(LOOKS) as Outcome[]).flatMap((each) =>
    groups[each] ? `${groups[each].length} ${each}` : [],
  );
  const sum = (field: "durationMs" | "savedMs"): number => steps.reduce((total, step) => total + step[field], 0);
  const spent = steps.some((step) => step.ran) ? ` in ${formatDuration(sum("durationMs"))}` : "";
  const saved = sum("savedMs") >= 1 ? `; saved ${formatDuration(sum("savedMs"))}` : "";
  return paint(ok ? "bold" : ["bold", "red"], counts.join(", ")) + spent + saved;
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

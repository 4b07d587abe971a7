/** Reports as a model reads them. The first line of an error reply names the error: a stall is judged by it. */
import type { RunReport, StepError, StepReport } from "../../model/report.ts";
import type { Variable } from "../../model/trace.ts";
import { abridge, firstOf, oneLine } from "./abridge.ts";
import type { ToolReply } from "./tool.ts";

type SourceOf = (id: string) => string | undefined;

export function headline({ name, message }: StepError): string {
  return oneLine(`${name}: ${message}`, 600);
}

/** The line at fault, the output, the last expression and the writes, in about `room` characters. */
export function details(step: StepReport, source: string | undefined, room: number): string[] {
  const lines: string[] = [];
  const { line, actual, expected } = step.error ?? {};
  const code = line === undefined ? undefined : source?.split("\n")[line - 1];
  if (code !== undefined) lines.push(`at line ${line}: ${oneLine(code.trim(), 200)}`);
  if (actual !== undefined) lines.push(`actual: ${oneLine(actual, 300)}`);
  if (expected !== undefined) lines.push(`expected: ${oneLine(expected, 300)}`);
  if (step.stdout) lines.push(`output:\n${abridge(step.stdout.trimEnd(), room / 2)}`);
  if (step.value !== undefined) lines.push(`value: ${abridge(step.value, room / 4)}`);
  const writes = step.writes.map(({ name, preview }) => `${name} = ${oneLine(preview, 160)}`);
  return [...lines, ...firstOf(writes, Math.ceil(room / 400))];
}

/** What a run did. `focus` is the step that the call was about, which is shown in most detail. */
export function describeRun(done: string, report: RunReport, sourceOf: SourceOf, focus?: string): ToolReply {
  const { steps, warnings, ok } = report;
  const failed = steps.filter(({ status }) => status === "failed");
  const blocked = steps.filter(({ status }) => status === "blocked");
  const passed = steps.filter(({ status }) => status === "ok");
  const ran = passed.filter(({ ran }) => ran);
  const [first] = failed;
  const verdict = first?.error ? `Step ${first.id} fails: ${headline(first.error)}` : ok ? "Every step is ok." : "";
  const counts = `Ran ${ran.length}, reused ${passed.length - ran.length}, failed ${failed.length}, blocked ${blocked.length}.`;

  const section = (step: StepReport, title: string, room: number): string =>
    [title, ...details(step, sourceOf(step.id), room).map(indent)].join("\n");
  const failure = (step: StepReport): string =>
    section(step, `${step.id} failed${step.error && step !== first ? `: ${headline(step.error)}` : ""}`, 800);
  const success = (step: StepReport): string =>
    step.id === focus
      ? section(step, `${step.id} ${step.ran ? `ran (${step.reason})` : "was reused"}`, 4000)
      : section(step, `${step.id} ran (${step.reason})`, 400);
  const shown = [...passed.filter(({ id }) => id === focus), ...ran.filter(({ id }) => id !== focus)];

  const lines = [
    verdict,
    `${done} ${counts}`,
    ...firstOf(failed.map(failure), 4),
    ...firstOf(
      blocked.map(({ id, reason }) => `${id} did not run: ${reason}`),
      10,
    ),
    ...firstOf(shown.map(success), 10),
    ...describeWarnings(warnings),
  ];
  return { text: lines.filter(Boolean).join("\n"), isError: !ok };
}

/** What appending a step did. `others` are the earlier steps that had to run first. */
export function describeExec(step: StepReport, source: string, others: readonly StepReport[]): ToolReply {
  const lines =
    step.status === "ok"
      ? [`Added step ${step.id}.`]
      : [
          step.status === "failed" && step.error ? headline(step.error) : `The code is ${step.reason}.`,
          "The step was not added, and changed no variable. If it is at fault, send it corrected to execute_code next: " +
            "the calls that it made carry over. If an earlier step is at fault, use edit_step on that one first. " +
            "To look around meanwhile, use inspect.",
        ];
  lines.push(...details(step, source, 8000));
  const earlier = others.map(({ id, reason, error }) =>
    error ? `${id} ran first, and failed: ${headline(error)}` : `${id} ran first (${reason})`,
  );
  lines.push(...firstOf(earlier, 10), ...describeWarnings(step.warnings));
  return { text: lines.join("\n"), isError: step.status !== "ok" };
}

function describeWarnings(warnings: readonly string[] = []): string[] {
  const lines = warnings.map((warning) => `Warning: ${oneLine(warning, 400)}`);
  return firstOf(lines, 5);
}

export function describeVariables(variables: readonly Variable[]): string {
  const lines = variables.toReversed().map(({ kind, name, preview, madeBy, changedBy, blockedBy }) => {
    const changed = changedBy.length > 0 ? `, changed by ${firstOf(changedBy, 5).join(", ")}` : "";
    const origin = blockedBy ? `blocked by ${blockedBy}` : `from ${madeBy}${changed}`;
    return `${kind} ${name} = ${oneLine(preview, 120)} // ${origin}`;
  });
  return firstOf(lines, 60).toReversed().join("\n") || "There are no variables.";
}

function indent(text: string): string {
  return text.replace(/^/gm, "  ");
}

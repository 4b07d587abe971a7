/** Reports as a model reads them. The first line of an error reply names the error: a stall is judged by it. */
import { isHold } from "../../core/ledger.ts";
import type { RunReport, StepError, StepReport } from "../../core/report.ts";
import type { Variable } from "../../core/trace.ts";
import { type CallWording, formatCallCounts, formatStepCalls } from "../../render/calls.ts";
import { abridge, firstOf, oneLine } from "./abridge.ts";
import { findAwaited } from "./holds.ts";
import type { ToolReply } from "./tool.ts";

type SourceOf = (id: string) => string | undefined;

const ASK_A_PERSON = "Only a person can decide on this. Do not work around it. Once they have,";

/** A model's next steps for code that `execute_code` dropped. */
const FOR_DROPPED_CODE: CallWording = {
  again: "send the same code with again: true",
  cannotApprove: `${ASK_A_PERSON} send the same code.`,
};

/** The same for a step of the program. */
function wordingFor(id: string): CallWording {
  const again = `call replay_step on ${id} with again: true`;
  return { again, replay: () => again, cannotApprove: `${ASK_A_PERSON} call replay_step on ${id}.` };
}

export const isHeld = ({ error }: { error?: StepError }): boolean => isHold(error?.code);

export function headline({ name, message, code }: StepError): string {
  return oneLine(`${isHold(code) ? `Held (${code})` : name}: ${message}`, 600);
}

function describeCalls(step: StepReport, wording = wordingFor(step.id)): string[] {
  return [formatStepCalls(step, { wording })].filter(Boolean);
}

/** The line at fault, the calls, the output, the last expression and the writes, in about `room` characters. */
export function details(step: StepReport, source: string | undefined, room: number, wording?: CallWording): string[] {
  const lines: string[] = [];
  const { line, actual, expected } = step.error ?? {};
  const code = line === undefined ? undefined : source?.split("\n")[line - 1];
  if (code !== undefined) lines.push(`at line ${line}: ${oneLine(code.trim(), 200)}`);
  if (actual !== undefined) lines.push(`actual: ${oneLine(actual, 300)}`);
  if (expected !== undefined) lines.push(`expected: ${oneLine(expected, 300)}`);
  lines.push(...describeCalls(step, wording));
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
  const trouble = first?.error && `Step ${first.id} ${isHeld(first) ? "waits" : "fails"}: ${headline(first.error)}`;
  const verdict = trouble ?? (ok ? "Every step is ok." : "");
  const held = failed.filter(isHeld).length;
  const counts =
    `Ran ${ran.length}, reused ${passed.length - ran.length}, failed ${failed.length - held}, ` +
    `${held > 0 ? `held ${held}, ` : ""}blocked ${blocked.length}.`;
  const calls = formatCallCounts(steps);

  const section = (step: StepReport, title: string, room: number): string =>
    [title, ...details(step, sourceOf(step.id), room).map(indent)].join("\n");
  const failure = (step: StepReport): string =>
    section(
      step,
      `${step.id} ${isHeld(step) ? "is held" : "failed"}${step.error && step !== first ? `: ${headline(step.error)}` : ""}`,
      800,
    );
  const success = (step: StepReport): string =>
    step.id === focus
      ? section(step, `${step.id} ${step.ran ? `ran (${step.reason})` : "was reused"}`, 4000)
      : section(step, `${step.id} ran (${step.reason})`, 400);
  // The list is cut, and what a step did outside matters most.
  const others = ran.filter(({ id }) => id !== focus).sort((a, b) => Number(madeCalls(b)) - Number(madeCalls(a)));
  const shown = [...passed.filter(({ id }) => id === focus), ...others];

  const lines = [
    verdict,
    `${done} ${counts}${calls && ` ${calls}.`}`,
    ...firstOf(failed.map(failure), 4),
    ...firstOf(
      blocked.map(({ id, reason }) => `${id} did not run: ${reason}`),
      10,
    ),
    ...firstOf(shown.map(success), 10),
    ...describeWarnings(warnings),
  ];
  return { text: lines.filter(Boolean).join("\n"), isError: !ok, waiting: findAwaited(failed) };
}

function madeCalls({ calls = [] }: StepReport): boolean {
  return calls.some(({ how }) => how === "made");
}

/** What appending a step did. `others` are the earlier steps that had to run first. */
export function describeExec(step: StepReport, source: string, others: readonly StepReport[]): ToolReply {
  const lines =
    step.status === "ok"
      ? [`Added step ${step.id}.`]
      : [
          step.status === "failed" && step.error ? headline(step.error) : `The code is ${step.reason}.`,
          `The step was not added, and changed no variable. ${adviceFor(step)}`.trimEnd(),
        ];
  lines.push(...details(step, source, 8000, step.status === "ok" ? undefined : FOR_DROPPED_CODE));
  const earlier = others.map((other) => {
    const { id, reason, error } = other;
    const title = error ? `${id} ran first, and stopped: ${headline(error)}` : `${id} ran first (${reason})`;
    return [title, ...describeCalls(other).map(indent)].join("\n");
  });
  lines.push(...firstOf(earlier, 10), ...describeWarnings(step.warnings));
  const isError = step.status !== "ok";
  return { text: lines.join("\n"), isError, waiting: isError ? findAwaited([...others, step]) : undefined };
}

function adviceFor(step: StepReport): string {
  const acted = step.calls?.some(({ how, effect }) => how !== "held" && effect !== "pure" && effect !== "read");
  const undone = acted
    ? "What its calls did outside is not undone, and an identical call gets the recorded answer. "
    : "";
  if (isHeld(step)) return undone;
  return (
    `${undone}If it is at fault, send it corrected to execute_code. ` +
    "If an earlier step is at fault, use edit_step on that one first."
  );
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

/** Runs `esg fix`, and prints it as it goes. */
import { createInterface } from "node:readline/promises";
import { writeProgramFile } from "../files/program-file.ts";
import { formatUsage } from "../llm/usage.ts";
import type { FixEvent, FixOptions, FixReport, PatchAttempt } from "../workspace/fix/types.ts";
import { fix } from "../workspace/fix.ts";
import { withSession } from "../workspace/workspace.ts";
import type { FixCommandOptions } from "./commands/fix.ts";
import { interruptSignal } from "./interrupt.ts";
import { openExisting } from "./open.ts";
import { note, print, printJson } from "./output.ts";
import { Progress } from "./progress.ts";
import { printReport } from "./report.ts";
import { count, formatDuration, indent, paint, printable, printableLine, type Style } from "./text.ts";

export async function runFix(step: string | undefined, flags: FixCommandOptions): Promise<void> {
  await using opened = await openExisting(flags);
  const { model, effort, price, dryRun, showPrompt, samples } = flags;
  const signal = interruptSignal();
  const progress = new Progress();
  const options: FixOptions = {
    ...{ step, model, effort, price, dryRun, showPrompt, samples, signal },
    bounds: {
      attempts: flags.maxAttempts,
      timeMs: flags.maxTime,
      costUsd: flags.maxCost,
      tokens: flags.maxTokens,
      promptTokens: flags.maxPromptTokens,
    },
    approve: flags.yes ? () => true : process.stdin.isTTY ? (call) => confirm(call, progress, signal) : undefined,
    onEvent: flags.json || showPrompt ? undefined : (event) => show(event, progress),
  };
  const save = async (text: string): Promise<void> => {
    if (opened.file) opened.file = await writeProgramFile(opened.file, text);
  };
  const { report, program, error } = await withSession(opened.workspace, (session) =>
    fix(session, options, { label: opened.label, save }),
  ).finally(() => progress.stop());

  process.exitCode = report.ok || report.prompt ? 0 : 1;
  if (flags.json) printJson(report);
  else if (report.prompt) printPrompt(report.prompt);
  else {
    if (report.diff) printReport(report.report, { program, label: opened.label, quiet: dryRun });
    printEnding(report, dryRun ? undefined : (opened.label ?? "the workspace"));
  }
  if (error) throw error;
}

async function confirm(
  { stepId, description }: { stepId: string; description: string },
  progress: Progress,
  signal: AbortSignal,
): Promise<boolean> {
  progress.stop();
  // Without a terminal of its own, readline leaves Ctrl-C to the process.
  using reader = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const question = `To try the patch, ${stepId} would call ${description}, which cannot be undone. Allow it? [y/N] `;
  const ended = new Promise<string>((resolve) => reader.once("close", () => resolve("")));
  const answer = await Promise.race([ended, reader.question(printableLine(question), { signal }).catch(() => "")]);
  return /^y(es)?$/i.test(answer.trim());
}

export function show(event: FixEvent, progress: Progress): void {
  const begin = (id: string, reason: string): void => progress.follow({ type: "step-start", id, reason });
  if (event.type === "request") begin(event.model, `asked about ${event.stepId}`);
  else if (event.type === "trial") begin(event.stepId, "trying a patch");
  else if (event.type === "failure") print(`${paint("red", "✗")} ${printableLine(`${event.stepId}: ${event.issue}`)}`);
  else if (event.type === "retry") {
    progress.stop();
    note(printableLine(`  ${event.message}`, 400));
    progress.start(event.model, `asked again about ${event.stepId}`);
  } else if (event.type === "attempt") {
    progress.stop();
    printAttempt(event.attempt);
  } else progress.follow(event);
}

function printAttempt(attempt: PatchAttempt): void {
  const { outcome, model, description, reason, detail, diff, usage, stopReason } = attempt;
  // The line that ends the command says why.
  if (outcome === "error" && !diff) return;
  const facts = [model ?? "rule", formatDuration(attempt.durationMs), model && formatUsage(usage), stopReason];
  const passed = outcome === "kept" || outcome === "proven";
  const verdict = paint(passed ? "green" : "yellow", outcome === "error" ? "untried" : outcome);
  const text = outcome === "rejected" ? `${reason}${detail ? ` (${detail})` : ""}` : (description ?? "");
  print(
    `  ${verdict}: ${printableLine(text, 400)} ${paint("dim", printableLine(`[${facts.filter(Boolean).join(", ")}]`))}`,
  );
  if (outcome !== "rejected") print(indent(colourDiff(diff), "    "));
}

function colourDiff(diff: string): string {
  const styles: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan" };
  const lines = printable(diff).trimEnd().split("\n");
  return lines.map((line, at) => paint(at < 2 ? "bold" : (styles[line[0] ?? ""] ?? "none"), line)).join("\n");
}

function printPrompt({ messages, tokens, steps }: NonNullable<FixReport["prompt"]>): void {
  for (const { role, content } of messages) print(`${paint("dim", `--- ${role} ---`)}\n${printable(content)}`);
  note(`About ${tokens} tokens, with the code of ${count(steps.length, "step")}. Nothing was sent.`);
}

/** `saved` is where kept patches went. */
export function printEnding({ ok, attempts, stuck, usage }: FixReport, saved: string | undefined): void {
  for (const { stepId, code, message } of stuck) {
    if (code !== "error" && code !== "no-api-key") print(printableLine(`${stepId} is not mended. ${message}`));
  }
  const passed = attempts.filter(({ outcome }) => outcome === (saved ? "kept" : "proven")).length;
  const patches = passed === 1 ? "1 patch" : `${passed} patches`;
  if (passed > 0) print(printableLine(saved ? `Wrote ${patches} to ${saved}.` : `Dry run: ${patches} not written.`));
  else if (ok) print("Nothing to fix.");
  const replies = attempts.filter(({ stopReason }) => stopReason).length;
  if (replies > 0) print(`${count(replies, "request")}: ${formatUsage(usage)}.`);
}

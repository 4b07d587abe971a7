/** Runs `esg fix`, and prints it as it goes. */

import type { ModelPrice } from "../../llm/prices.ts";
import type { Effort } from "../../llm/settings.ts";
import { formatUsage } from "../../llm/usage.ts";
import type { PatchAttempt } from "../../patch/attempt.ts";
import { writeProgramFile } from "../../program/program-file.ts";
import type { CallWording } from "../../render/calls.ts";
import { paint, type Style } from "../../render/paint.ts";
import { count, formatDuration, indent, printable, printableLine } from "../../render/text.ts";
import type { FixEvent, FixOptions, FixReport } from "../../workspace/fix/types.ts";
import { readAnswer } from "./asking.ts";
import { interruptSignal } from "./interrupt.ts";
import { openExisting } from "./open.ts";
import type { CommonOptions } from "./options.ts";
import { note, print, printJson } from "./output.ts";
import { ProgressLine } from "./progress.ts";
import { exitStatusOf, formatCalls, isWaitingStep, printReport } from "./run-report.ts";
import { commandWording } from "./wording.ts";

export interface FixCommandOptions extends CommonOptions {
  dryRun?: boolean;
  showPrompt?: boolean;
  yes?: boolean;
  model?: string | false;
  effort?: Effort;
  samples: boolean;
  maxAttempts: number;
  maxTime: number;
  maxCost: number;
  maxTokens?: number;
  price?: ModelPrice;
  maxPromptTokens: number;
}

export async function runFix(step: string | undefined, flags: FixCommandOptions): Promise<void> {
  await using opened = await openExisting(flags);
  const { model, effort, price, dryRun, showPrompt, samples } = flags;
  const signal = interruptSignal();
  const progress = new ProgressLine();
  const wording = opened.wording();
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
  const { report, program, error } = await opened.workspace.internal
    .fix(options, { label: opened.label, save })
    .finally(() => progress.stop());

  process.exitCode = report.ok || report.prompt ? 0 : onlyWaits(report) ? 3 : 1;
  if (flags.json) printJson(report);
  else if (report.prompt) printPrompt(report.prompt);
  else {
    if (report.diff) printReport(report.report, { program, label: opened.label, quiet: dryRun, wording });
    printEnding(report, dryRun ? undefined : (opened.label ?? "the workspace"), wording);
  }
  if (error) throw error;
}

/** Nothing is left to mend, but a step waits for a decision. */
export function onlyWaits({ stuck, report }: FixReport): boolean {
  return stuck.every(({ code }) => code === "held") && exitStatusOf(report) === 3;
}

async function confirm(
  { stepId, description }: { stepId: string; description: string },
  progress: ProgressLine,
  signal: AbortSignal,
): Promise<boolean> {
  progress.stop();
  const question = `To try the patch, ${stepId} would call ${description}, which cannot be undone. Allow it? [y/N] `;
  return /^y(es)?$/i.test((await readAnswer(printableLine(question), signal))?.trim() ?? "");
}

export function show(event: FixEvent, progress: ProgressLine): void {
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
export function printEnding(
  result: FixReport,
  saved: string | undefined,
  wording: CallWording = commandWording(),
): void {
  const { ok, attempts, stuck, usage, report, diff } = result;
  for (const { stepId, code, message } of stuck) {
    const step = report.steps.find(({ id }) => id === stepId);
    if (code === "held" && step && isWaitingStep(step)) {
      print(printableLine(`${stepId} waits for a decision, and needs no patch.`));
      // After a patch, the run has been printed with its held calls.
      if (!diff) print(indent(formatCalls(step, wording)));
    } else if (code !== "error" && code !== "no-api-key") print(printableLine(`${stepId} is not mended. ${message}`));
  }
  const passed = attempts.filter(({ outcome }) => outcome === (saved ? "kept" : "proven")).length;
  const patches = passed === 1 ? "1 patch" : `${passed} patches`;
  if (passed > 0) print(printableLine(saved ? `Wrote ${patches} to ${saved}.` : `Dry run: ${patches} not written.`));
  else if (ok) print("Nothing to fix.");
  const replies = attempts.filter(({ stopReason }) => stopReason).length;
  if (replies > 0) print(`${count(replies, "request")}: ${formatUsage(usage)}.`);
}

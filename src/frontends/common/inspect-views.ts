/** Explanations and history, as people read them. Everything that these functions return is safe for a terminal. */

import type { StepChange } from "../../engine/history-edits.ts";
import type { Revision } from "../../engine/revisions.ts";
import { paint } from "../../render/paint.ts";
import { printable, printableLine } from "../../render/text.ts";
import type { Explanation, NameExplanation, StepExplanation } from "../../workspace/explain/explain.ts";
import type { ProgramDiff } from "../../workspace/history/history.ts";
import { idWidth } from "./run-report.ts";

const LISTED_CHANGES = 10;
const SHOWN_LINES = 12;
const LEAST_WIDTH = 24;

/** A value on one line, cut to its share of what `taken` columns leave of the terminal. */
export function fit(text: string, taken: number, shares = 1): string {
  return printableLine(text, Math.max(LEAST_WIDTH, Math.floor(((process.stdout.columns || 200) - taken - 1) / shares)));
}

export function head(text: string): string {
  const lines = text.split("\n");
  if (lines.length <= SHOWN_LINES + 1) return text;
  return [...lines.slice(0, SHOWN_LINES), `… ${lines.length - SHOWN_LINES} more lines`].join("\n");
}

/** In the local time zone. */
function formatTime(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

export function formatExplanation({ step, variable }: Explanation): string {
  return [step && formatStepExplanation(step), variable && formatNameExplanation(variable)]
    .filter(Boolean)
    .join("\n\n");
}

function formatStepExplanation({ id, state, reason, causes, reads }: StepExplanation): string {
  const [own, ...earlier] = causes;
  const name = paint("bold", printableLine(id));
  const lines = [
    own
      ? `Step ${name} last ran at ${formatTime(own.time)}: ${printableLine(own.reason)}`
      : `Step ${name} has not run.`,
  ];
  for (const cause of earlier) {
    lines.push(printableLine(`  ← ${cause.step} ${cause.ranSince ? "has run again since" : "ran"}: ${cause.reason}`));
  }
  const now = { stale: "It will run", maybe: "It may run", failed: "It has failed", blocked: "It cannot run" };
  if (state !== "fresh") lines.push(paint("yellow", printableLine(`${now[state]}: ${reason}`)));
  if (reads.length > 0) lines.push("It read:");
  for (const { name, fields = [name], madeBy, changedBy } of reads) {
    lines.push(
      printableLine(
        `  ${fields.join(", ")}, from ${madeBy}${changedBy.length > 0 ? `, changed by ${changedBy.join(", ")}` : ""}`,
      ),
    );
  }
  return lines.join("\n");
}

function formatNameExplanation({ kind, name, preview, blockedBy, history }: NameExplanation): string {
  const width = idWidth(history.map(({ step }) => ({ id: step })));
  const lines = history.map(({ step, action, state, preview, reads }) => {
    const notes = [reads.length > 0 && `read ${reads.join(", ")}`, state !== "fresh" && state].filter(Boolean);
    const comment = notes.length > 0 ? `  // ${fit(notes.join("; "), width + 19, 2)}` : "";
    const start = `  ${action.padStart(7)} by ${printableLine(step).padEnd(width)}  `;
    return `${start}${fit(preview ?? "", start.length + comment.length)}${comment && paint("dim", comment)}`.trimEnd();
  });
  if (blockedBy)
    lines.push(paint("yellow", printableLine(`Later steps cannot use it, because ${blockedBy} did not succeed.`)));
  return [
    `${paint("dim", kind)} ${paint("bold", printableLine(name))} = ${fit(preview, kind.length + name.length + 4)}`,
    ...lines,
  ].join("\n");
}

export function formatLog(revisions: readonly Revision[]): string {
  const width = String(revisions[0]?.revision).length;
  const lines = revisions.map(({ revision, time, summary }) => {
    return `${paint("bold", String(revision).padStart(width))}  ${paint("dim", formatTime(time))}  ${printableLine(summary)}`;
  });
  return lines.join("\n") || "There are no revisions yet.";
}

/** "edited load, removed total" */
export function formatStepChanges(steps: readonly StepChange[]): string {
  const listed = steps.slice(0, LISTED_CHANGES).map(({ id, change }) => `${change} ${id}`);
  if (steps.length > LISTED_CHANGES) listed.push(`and ${steps.length - LISTED_CHANGES} more`);
  return printableLine(listed.join(", ")) || "no step changed";
}

export function formatPatch(patch: string): string {
  const styles = { "+": "green", "-": "red", "@": "cyan" } as const;
  return printable(patch)
    .replace(/\n$/, "")
    .replace(/^[-+@].*/gm, (line) => paint(styles[line[0] as keyof typeof styles], line));
}

export function formatProgramDiff({ from, to, steps, patch }: ProgramDiff): string {
  if (patch === "") return `Revisions ${from} and ${to} have the same text.`;
  return `${paint("bold", `From revision ${from} to ${to}: ${formatStepChanges(steps)}`)}\n${formatPatch(patch)}`;
}

/** The answers of `status`, `show` and `verify`, as people read them. */
import type { Confinement } from "../../core/confinement.ts";
import type { Status, StepState, Variable } from "../../core/trace.ts";
import type { Shown, Verification } from "../../engine/types.ts";
import { paint, paintError, type Style } from "../../render/paint.ts";
import { count, formatDuration, printable, printableLine } from "../../render/text.ts";
import { note, print, write } from "./output.ts";
import { idWidth } from "./run-report.ts";

type Verdict = Verification["steps"][number]["verdict"];

type Word = StepState | Verdict | "waiting";

const STYLES: Record<Word, Style> = {
  waiting: "yellow",
  fresh: "green",
  same: "green",
  stale: "yellow",
  maybe: "yellow",
  blocked: "yellow",
  skipped: "dim",
  failed: "red",
  different: "red",
};

function table(rows: { id: string; word: Word; detail?: string }[]): string[] {
  const width = idWidth(rows);
  const wordWidth = idWidth(rows.map(({ word }) => ({ id: word })));
  return rows.map(({ id, word, detail }) => {
    const rest = detail ? `${" ".repeat(wordWidth - word.length)}  ${printableLine(detail)}` : "";
    return `${printableLine(id).padEnd(width)}  ${paint(STYLES[word], word)}${rest}`;
  });
}

/** `waiting` has the failed steps that only wait for a decision. */
export function formatStatus({ upToDate, steps, opaque }: Status, waiting: ReadonlySet<string> = new Set()): string {
  if (steps.length === 0) return "The program has no steps.";
  const lines = table(
    steps.map(({ id, state, reason }) =>
      waiting.has(id) ? { id, word: "waiting" } : { id, word: state, detail: state === "fresh" ? "" : reason },
    ),
  );
  const inState = (...states: StepState[]): number =>
    steps.filter(({ id, state }) => states.includes(state) && !waiting.has(id)).length;
  const perhaps = inState("maybe", "blocked");
  const plan = `${count(inState("stale", "failed"), "step")} will run${perhaps > 0 ? `, and ${perhaps} more may` : ""}.`;
  const waits = waiting.size > 0 ? `${count(waiting.size, "step")} ${waiting.size === 1 ? "waits" : "wait"}.` : "";
  const isStuck = waiting.size > 0 && inState("stale", "failed") === 0;
  lines.push(paint("bold", upToDate ? "Up to date." : isStuck ? waits : `${plan} ${waits}`.trimEnd()));
  if (opaque.length > 0)
    lines.push("", "These values cannot be stored. To use one, a new process runs its steps again:");
  for (const { name, what, steps: makers, rebuildMs } of opaque) {
    lines.push(printableLine(`  ${name} (${what}): ${makers.join(", ")}, ${formatDuration(rebuildMs)}`));
  }
  return lines.join("\n");
}

export function formatConfinement({ level, reason }: Confinement): string {
  const walls =
    level === "namespaces" ? "Linux namespaces and Node's permission model" : "Node's permission model only";
  return paint("dim", printableLine(`Confinement: ${level} (${walls}). ${reason ?? ""}`.trimEnd()));
}

export function formatVariables(variables: readonly Variable[]): string {
  if (variables.length === 0) return "There are no variables.";
  return variables
    .map(({ kind, name, preview, madeBy, changedBy, blockedBy }) => {
      const history = [
        madeBy && `from ${madeBy}`,
        changedBy.length > 0 && `changed by ${changedBy.join(", ")}`,
        blockedBy && `blocked by ${blockedBy}`,
      ].filter(Boolean);
      const comment = history.length > 0 ? paint("dim", `  // ${printableLine(history.join("; "))}`) : "";
      return `${paint("dim", kind)} ${paint("bold", printableLine(name))} = ${printableLine(preview)}${comment}`;
    })
    .join("\n");
}

export function printShown({ stdout, value, error }: Shown): void {
  write(printable(stdout));
  if (error) note(paintError("red", printable(`${error.name}: ${error.message}`)));
  else if (value !== undefined || stdout === "") print(printable(value ?? "undefined"));
}

export function formatVerification({ ok, steps }: Verification): string {
  const groups = Map.groupBy(steps, ({ verdict }) => verdict);
  const tally = [...groups].map(([verdict, { length }]) => `${length} ${verdict}`).join(", ") || "no steps";
  const advice = groups.has("different")
    ? ' "esg replay STEP" replaces a stored result.'
    : groups.has("stale")
      ? ' "esg run" brings the program up to date.'
      : "";
  return [
    ...table(steps.map(({ id, verdict, detail }) => ({ id, word: verdict, detail }))),
    paint(ok ? "bold" : ["bold", "red"], `${ok ? "Verified" : "Not verified"}: ${tally}.`) + advice,
  ].join("\n");
}

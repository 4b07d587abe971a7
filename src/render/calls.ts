/**
 * Tool calls and requests as short plain text: what was made, what came from the record, and what waits.
 * Everything returned is safe for a terminal, and stays a few lines long however many calls there are.
 */
import {
  type CallState,
  type CallSummary,
  type HoldCode,
  type LedgerCall,
  type StepCall,
  yieldsToAgain,
} from "../core/ledger.ts";
import { count, formatAge, printableLine } from "./text.ts";

/**
 * How a front end's user takes each next step, such as `esg approve ID` or `%approve ID`.
 * Leave out a verb that the reader does not have: a model can neither approve nor settle.
 */
export interface CallWording {
  approve?(id: string): string;
  deny?(id: string): string;
  /** Says what became of a call. `done` is false for "it was not carried out". */
  settle?(id: string, done: boolean): string;
  /** Sends the same code again, and makes its calls on purpose. */
  again?: string;
  /** Repeats a step's actions. */
  replay?(stepId: string): string;
  /** Lists every call. */
  list?: string;
  /** A sentence for a hold that the reader cannot approve, such as "A person must decide." */
  cannotApprove?: string;
}

export interface CallLine {
  kind: "made" | "recorded" | "outdated" | "held" | "next";
  text: string;
}

export interface CallTextOptions {
  wording: CallWording;
  /** The present time, in milliseconds since the epoch. */
  now?: number;
}

type WaitingCall = Pick<LedgerCall, "id" | "description" | "hold"> & { state?: CallState };

const MAX_NAMED = 3;
const MAX_HELD = 5;
const NAME_WIDTH = 80;
const MESSAGE_WIDTH = 600;

const STATE_NOTES = { failed: "failed", unknown: "outcome unknown", denied: "denied" } as const;

/** Whether a call of the ledger waits for a decision. */
export const isWaiting = ({ hold, approved }: LedgerCall): boolean => hold !== undefined && !approved;

/** One step's calls, as lines with their kind, for a front end that colours them. None if there were no calls. */
export function stepCallLines(
  step: { id: string; calls?: readonly StepCall[] },
  { wording, now = Date.now() }: CallTextOptions,
): CallLine[] {
  const { made = [], recorded = [], held = [] } = Object.groupBy(step.calls ?? [], ({ how }) => how);
  const lines: CallLine[] = [];
  if (made.length > 0) lines.push({ kind: "made", text: `made: ${nameCalls(made)}` });
  if (recorded.length > 0) {
    lines.push({ kind: "recorded", text: `from the record (${ageOf(recorded, now)}): ${nameCalls(recorded)}` });
  }
  const outdated = recorded.filter((call) => call.outdated);
  if (outdated.length > 0) {
    const fact = `not repeated, although an earlier call or file has changed: ${nameCalls(outdated)}`;
    const repeat = wording.replay && `. To repeat the step's actions: ${printableLine(wording.replay(step.id))}`;
    lines.push({ kind: "outdated", text: fact + (repeat ?? "") });
  }
  return [...lines, ...heldCallLines(held, wording)];
}

/** The same as one text. It is empty if there were no calls. */
export function formatStepCalls(step: { id: string; calls?: readonly StepCall[] }, options: CallTextOptions): string {
  return joinLines(stepCallLines(step, options));
}

/** The calls that wait, each with its id and reason, and then what the reader can do. */
function heldCallLines(calls: readonly WaitingCall[], wording: CallWording): CallLine[] {
  const shown = calls.slice(0, MAX_HELD);
  const lines: CallLine[] = [];
  for (const group of Map.groupBy(shown, ({ hold, state }) => `${hold?.code} ${state === "unknown"}`).values()) {
    for (const { id, description, hold } of group) {
      // A hold's message usually names its call, and then stands alone.
      const name = hold?.message.includes(description) ? undefined : printableLine(description, NAME_WIDTH);
      const reason = hold && printableLine(hold.message, MESSAGE_WIDTH);
      lines.push({ kind: "held", text: `held ${printableLine(id)}: ${[name, reason].filter(Boolean).join(". ")}` });
    }
    const { id, hold, state } = group[0] as WaitingCall;
    const choices = nextSteps(
      hold?.code ?? "needs-approval",
      group.length === 1 ? id : "ID",
      wording,
      state === "unknown",
    );
    for (const text of choices) lines.push({ kind: "next", text: `  ${text}` });
  }
  if (calls.length > shown.length) {
    const list = wording.list ? `. To list them: ${wording.list}` : "";
    lines.push({ kind: "held", text: `held: ${count(calls.length - shown.length, "more call")}${list}` });
  }
  return lines;
}

/** The same as one text. */
export function formatHeldCalls(calls: readonly WaitingCall[], wording: CallWording): string {
  return joinLines(heldCallLines(calls, wording));
}

/** What the reader can do about a held call, one choice to a line. `isUnknown` says that it was started before. */
export function nextSteps(code: HoldCode, id: string, wording: CallWording, isUnknown = false): string[] {
  // Nobody can decide on it, and its message names the step that it waits for.
  if (code === "after-failure") return [];
  const { approve, deny, settle, again, cannotApprove } = wording;
  const choices: [label: string, command: string | undefined][] =
    code === "outcome-unknown" || isUnknown
      ? [
          ["If it was carried out", settle?.(id, true)],
          ["If it was not", settle?.(id, false)],
          ["To make it either way", approve?.(id)],
        ]
      : [
          ["To make it", approve?.(id)],
          ["To make it again on purpose", yieldsToAgain(code) ? again : undefined],
          ["If it counts as made", code === "needs-approval" ? undefined : settle?.(id, true)],
          ["To refuse it", deny?.(id)],
        ];
  const lines = choices.flatMap(([label, command]) => (command ? printableLine(`${label}: ${command}`) : []));
  return lines.length === 0 && cannotApprove ? [cannotApprove] : lines;
}

/** "2 calls made, 5 from the record, 1 held", for a whole run. It is empty if there were no calls. */
export function formatCallCounts(steps: readonly { calls?: readonly StepCall[] }[]): string {
  const totals = { made: 0, recorded: 0, held: 0 };
  for (const { calls = [] } of steps) for (const { how } of calls) totals[how]++;
  const parts: [number, string][] = [
    [totals.made, "made"],
    [totals.recorded, "from the record"],
    [totals.held, "held"],
  ];
  return parts
    .filter(([amount]) => amount > 0)
    .map(([amount, how], at) => `${at === 0 ? count(amount, "call") : amount} ${how}`)
    .join(", ");
}

/**
 * The ledger as a table, oldest first, and then the next step for the calls that wait.
 * Past `limit` rows it keeps those that need attention, and then the newest.
 */
export function formatLedger(
  calls: readonly LedgerCall[],
  { wording, now = Date.now(), limit = 40 }: CallTextOptions & { limit?: number },
): string {
  if (calls.length === 0) return "No calls have been made.";
  const urgency = (call: LedgerCall): number => (isWaiting(call) ? 2 : call.state === "unknown" ? 1 : 0);
  const kept = new Set(calls.toSorted((a, b) => urgency(a) - urgency(b)).slice(-limit));
  const rows = calls
    .filter((call) => kept.has(call))
    .map((call) => [
      printableLine(call.id),
      printableLine(call.stepId, 28),
      stateOf(call),
      call.effect,
      formatAge(now - call.time),
      printableLine(call.description, NAME_WIDTH),
    ]);
  const lines = alignColumns([["ID", "STEP", "STATE", "EFFECT", "WHEN", "CALL"], ...rows]);
  if (kept.size < calls.length) {
    const list = wording.list ? ` To list them: ${wording.list}` : "";
    lines.push(`${count(calls.length - kept.size, "more call")} not shown.${list}`);
  }
  const waiting = calls.filter(isWaiting);
  if (waiting.length > 0) lines.push("", formatHeldCalls(waiting, wording));
  return lines.join("\n");
}

function stateOf({ state, hold, approved, inProgram }: LedgerCall): string {
  if (approved) return "approved";
  if (hold) return state === "held" ? "held" : `${state}, held`;
  return inProgram ? state : `${state}, dropped`;
}

function alignColumns(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  return rows.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

const joinLines = (lines: CallLine[]): string => lines.map(({ text }) => text).join("\n");

/** A few calls are named with their arguments. More are counted by target, those that change something first. */
function nameCalls(calls: readonly StepCall[]): string {
  if (calls.length <= MAX_NAMED) {
    return calls
      .map(
        ({ description, state }) => printableLine(description, NAME_WIDTH) + (state ? ` (${STATE_NOTES[state]})` : ""),
      )
      .join(", ");
  }
  const acts = ([{ effect }]: [CallSummary, ...CallSummary[]]): number =>
    effect === "pure" || effect === "read" ? 0 : 1;
  const groups = [...Map.groupBy(calls, ({ target }) => target).values()] as [StepCall, ...StepCall[]][];
  const named = groups.sort((a, b) => acts(b) - acts(a)).slice(0, MAX_NAMED);
  const parts = named.map((group) => `${group.length} × ${printableLine(group[0].target, NAME_WIDTH)}`);
  const rest = calls.length - named.reduce((sum, { length }) => sum + length, 0);
  if (rest > 0) parts.push(`and ${count(rest, "other call")}`);
  const notes = Object.entries(STATE_NOTES).flatMap(([state, text]) => {
    const amount = calls.filter((call) => call.state === state).length;
    return amount > 0 ? `${amount} ${text}` : [];
  });
  return parts.join(", ") + (notes.length > 0 ? ` (${notes.join(", ")})` : "");
}

function ageOf(calls: readonly StepCall[], now: number): string {
  const ages = calls.map(({ time }) => now - time);
  const oldest = formatAge(ages.reduce((a, b) => Math.max(a, b)));
  const newest = formatAge(ages.reduce((a, b) => Math.min(a, b)));
  return oldest === newest ? oldest : `the oldest ${oldest}`;
}

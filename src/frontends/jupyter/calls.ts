/** What a cell says of tool calls and requests, with each next step as a command of the kernel. */
import { isHold, type StepCall } from "../../core/ledger.ts";
import type { StepReport } from "../../core/report.ts";
import type { CellError } from "../../program/notebook/outputs.ts";
import { type CallWording, formatHeldCalls, formatStepCalls } from "../../render/calls.ts";
import { printableLine } from "../../render/text.ts";
import type { CellExecution } from "./execution.ts";

export const WORDING: CallWording = {
  approve: (id) => `%approve ${id}`,
  deny: (id) => `%deny ${id}`,
  settle: (id, done) => `%settle ${id} ${done ? "done" : "not-done"}`,
  again: "%again",
  replay: (stepId) => `%replay ${stepId}`,
  list: "%calls all",
};

const NOT_STORED = "This kernel has no notebook file, so it forgets its calls when it ends, and would make them again.";
const CALL_WIDTH = 80;

export const isHeld = ({ status, error }: StepReport): boolean => status === "failed" && isHold(error?.code);

/** What the step made, and what came from the record. It is empty if neither. */
export function describeCalls({ id, calls = [] }: Pick<StepReport, "id" | "calls">): string {
  return formatStepCalls({ id, calls: calls.filter(({ how }) => how !== "held") }, { wording: WORDING });
}

/** Notes the calls of the cell that was run. For a reused result, these are the recorded calls that it depends on. */
export async function noteOwnCalls(result: StepReport, { workspace, notes, isStored }: CellExecution): Promise<void> {
  const { id, ran, status } = result;
  let { calls = [] } = result;
  if (!ran && status === "ok") {
    const own = (await workspace.calls()).filter((call) => call.stepId === id && call.inProgram);
    calls = own.flatMap(({ state, hold, ...call }): StepCall[] =>
      state === "held" ? [] : [{ ...call, how: "recorded", state: state === "done" ? undefined : state }],
    );
  }
  const text = describeCalls({ id, calls });
  if (text) notes.push(text);
  const hasActed = calls.some(({ how, effect }) => how === "made" && (effect === "action" || effect === "once"));
  if (hasActed && !isStored) notes.push(NOT_STORED);
}

/** Describes what a held cell is waiting for, when it is not the cell that was run. */
export function describeWait({ calls = [] }: StepReport): string {
  const call = calls.find(({ how }) => how === "held");
  return `is waiting to make ${call ? printableLine(call.description, CALL_WIDTH) : "a call"}. Run that cell`;
}

/** `above` are the steps before the held one. */
export function explainHold(
  result: StepReport,
  above: readonly StepReport[],
  { cells, saved }: CellExecution,
): CellError {
  const held = result.calls?.filter(({ how }) => how === "held") ?? [];
  const evalue = result.error?.message ?? "";
  const obstacle = result.error?.code === "after-failure" && above.find(({ status }) => status === "failed");
  const lines = ["Waiting: this cell stopped before a call, and was rolled back."];
  if (obstacle) {
    const fate = cells.haltOf(obstacle.id) ?? (isHeld(obstacle) ? "is waiting too" : "failed");
    const names = held.slice(0, 1).map(({ description }) => printableLine(description, CALL_WIDTH));
    lines.push(
      `${names[0] ?? "The call"} is not made, because ${cells.label(obstacle.id)} is above it and ${fate}.`,
      "Get that cell to run, or delete it. Then run this cell again.",
    );
    const isGuess = saved !== undefined && !cells.ofStep(result.id)?.isPlaced;
    if (isGuess) lines.push("This cell is not saved yet. If it is really the higher one, save the notebook instead.");
  } else {
    lines.push(
      formatHeldCalls(held, WORDING) || evalue,
      "Put a command in a cell of its own, then run this cell again.",
    );
  }
  return { ename: "Waiting", evalue, traceback: lines };
}

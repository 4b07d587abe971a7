/** Looks at and goes back to earlier revisions. Going back adds a revision, so nothing is ever lost by it. */
import { EsgError } from "../../core/errors.ts";
import { asSuccessorOf, findStepChanges, type StepChange } from "../../engine/history-edits.ts";
import type { Revision, Revisions } from "../../engine/revisions.ts";

export interface ProgramDiff {
  from: number;
  to: number;
  steps: StepChange[];
  /** A unified diff of the text. Empty if it is the same. */
  patch: string;
}

export interface Restored {
  /** The revision whose program is now in force. */
  restored: number;
  /** The revision that was in force before. `checkout` brings it back. */
  previous: number;
  steps: StepChange[];
}

export function log(revisions: Revisions, { limit }: { limit?: number } = {}): Promise<Revision[]> {
  return revisions.list(limit === undefined ? undefined : checkNumber(limit, "A limit"));
}

export async function diff(revisions: Revisions, from?: number, to: number = revisions.current): Promise<ProgramDiff> {
  const { program } = await revisions.at(checkNumber(to));
  const start = from === undefined ? Math.max(0, to - 1) : checkNumber(from);
  const { program: old } = await revisions.at(start);
  // Every edited file has its log read, which must not wait for the package that compares texts.
  const { toPatch } = await import("./unified-diff.ts");
  const patch = old.text === program.text ? "" : toPatch(`revision ${start}`, `revision ${to}`, old.text, program.text);
  return { from: start, to, steps: findStepChanges(old, program), patch };
}

/** Undoing again goes further back, not forward. */
export async function undo(revisions: Revisions): Promise<Restored> {
  const { undoesTo } = await revisions.at(revisions.current);
  if (undoesTo < 0) throw new EsgError("nothing-to-undo", 'There is nothing to undo. "esg log" lists the revisions.');
  return restore(revisions, undoesTo, true);
}

export function checkout(revisions: Revisions, revision: number): Promise<Restored> {
  return restore(revisions, checkNumber(revision), false);
}

async function restore(revisions: Revisions, restored: number, isUndo: boolean): Promise<Restored> {
  const { program: old, current: previous } = revisions;
  const { program, undoesTo } = await revisions.at(restored);
  await revisions.commit(asSuccessorOf(old, program), {
    type: "replace",
    note: isUndo ? `undo, back to revision ${restored}` : `checked out revision ${restored}`,
    undoesTo: isUndo ? undoesTo : undefined,
  });
  return { restored, previous, steps: findStepChanges(old, program) };
}

function checkNumber(number: number, what = "A revision"): number {
  if (Number.isSafeInteger(number) && number >= 0) return number;
  throw new EsgError("bad-revision", `${what} is a whole number, such as 3. "esg log" lists the revisions.`);
}

/** Looks at and goes back to earlier revisions. Going back adds a revision, so nothing is ever lost by it. */
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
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

/** Comparing takes time with the square of the lines that differ. Past this many, the diff replaces the whole text. */
const MAX_DIFFERING_LINES = 4_000;

export function log(revisions: Revisions, { limit }: { limit?: number } = {}): Promise<Revision[]> {
  return revisions.list(limit === undefined ? undefined : checkNumber(limit, "A limit"));
}

export async function diff(revisions: Revisions, from?: number, to: number = revisions.current): Promise<ProgramDiff> {
  const { program } = await revisions.at(checkNumber(to));
  const start = from === undefined ? Math.max(0, to - 1) : checkNumber(from);
  const { program: old } = await revisions.at(start);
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

function toPatch(oldName: string, name: string, oldText: string, text: string): string {
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY, maxEditLength: MAX_DIFFERING_LINES };
  const patch = createTwoFilesPatch(oldName, name, oldText, text, undefined, undefined, options);
  if (patch !== undefined) return patch;
  const marked = (sign: string, whole: string): string[] =>
    (whole.match(/[^\n]*\n|[^\n]+/g) ?? []).map(
      (line) => sign + (line.endsWith("\n") ? line : `${line}\n\\ No newline at end of file\n`),
    );
  const [removed, added] = [marked("-", oldText), marked("+", text)];
  const range = ({ length }: string[]): string => `${Math.min(1, length)},${length}`;
  return `--- ${oldName}\n+++ ${name}\n@@ -${range(removed)} +${range(added)} @@\n${removed.join("")}${added.join("")}`;
}

import type { Step } from "../core/step.ts";

/** A step or a piece of prose. `line` is the line of the file, from 1, on which `source` starts. */
export type ProgramCell =
  | { readonly kind: "code"; readonly id: string; readonly source: string; readonly line: number }
  | { readonly kind: "markdown"; readonly id?: undefined; readonly source: string; readonly line: number };

/** Where something goes: after the step with this index, or at either end. */
export type InsertionPoint = number | "first" | "last";

/** How steps lie in a program's text. Immutable; an edit keeps the `Step` objects that it does not touch. */
export interface ProgramLayout {
  readonly text: string;
  readonly steps: readonly Step[];
  readonly cells: readonly ProgramCell[];
  lineOf(index: number): number;
  insert(step: Step, place: InsertionPoint): ProgramLayout;
  /** With a place, the step also moves there. */
  replace(index: number, step: Step, place?: InsertionPoint): ProgramLayout;
  remove(index: number): ProgramLayout;
  addMarkdown(prose: string, place: InsertionPoint): ProgramLayout;
}

/** How far two programs have the same steps. */
import type { Step } from "../core/step.ts";

type Code = Pick<Step, "id" | "source">;

/** Above this, two programs have mostly the same steps. */
export const MOSTLY_ALIKE = 0.5;
/** Below this, two steps share no more than a name and a few keywords. */
const EDITED_STEP = 0.6;

/**
 * From 0, for nothing in common, to 1, for the same code. Lines are compared, which sees through splitting, merging
 * and moving steps. Steps of the same id are compared by their words, which sees through small edits.
 */
export function programLikeness(a: readonly Code[], b: readonly Code[]): number {
  const sources = new Map(b.map(({ id, source }) => [id, source]));
  let sameSteps = 0;
  for (const { id, source } of a) {
    const other = sources.get(id);
    const likeness = other === undefined ? 0 : other === source ? 1 : overlap(wordsOf(source), wordsOf(other));
    if (likeness >= EDITED_STEP) sameSteps += likeness;
  }
  return Math.max(sameSteps && (2 * sameSteps) / (a.length + b.length), overlap(linesOf(a), linesOf(b)));
}

const wordsOf = (source: string): Set<string> => new Set(source.match(/[\p{ID_Continue}$]+/gu));

/** Lines such as `});` are in every program, and are left out. */
function linesOf(steps: readonly Code[]): Set<string> {
  const lines = steps.flatMap(({ source }) => source.split("\n"));
  return new Set(lines.filter((line) => /\p{ID_Continue}/u.test(line)).map((line) => line.replace(/\s+/g, "")));
}

function overlap(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  const shared = a.intersection(b).size;
  return shared && (2 * shared) / (a.size + b.size);
}

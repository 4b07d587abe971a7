/** Divides an edit, so that changes at both ends of a long array, Map or buffer do not store all that lies between. */
import type { Edit } from "./edits.ts";
import { Mark, Page, sameSlot } from "./slots.ts";

/** From `start`, `removed` slots give way to the new ones up to `end`. */
type EditPart = Pick<Edit, "start" | "removed" | "end">;

/** A shorter stretch of unchanged slots costs less to repeat than to skip. */
const MIN_GAP = 16;

/** In order. Only the last can change the length, so each one's positions hold before and after the others. */
export function splicesOf({ start, removed, end, old, slots }: Edit): EditPart[] {
  const splices: EditPart[] = [];
  const aligned = Math.min(start + removed, end);
  let from = start;
  for (let at = start; at < aligned; at++) {
    const gapStart = at;
    while (at < aligned && sameSlot(old[at], slots[at])) at++;
    if (at === gapStart || (at - gapStart < MIN_GAP && !isPage(slots[at - 1]))) continue;
    splices.push({ start: from, removed: gapStart - from, end: gapStart });
    from = at;
  }
  splices.push({ start: from, removed: start + removed - from, end });
  return splices;
}

const isPage = (slot: unknown): boolean => Mark.is(slot) && slot instanceof Page;

/** Finds how a segment's members differ from their shadows. */
import type { HeapComparison } from "../../protocol.ts";
import { lineages } from "./classify.ts";
import { findSuspects } from "./compare.ts";
import { addedKeys } from "./keys.ts";
import { readSlots } from "./read.ts";
import { records } from "./records.ts";
import { heap, type Segment, type SegmentMember } from "./segments.ts";
import { isShortForm, type Slots, sameSlot } from "./slots.ts";
import { writeLog } from "./write-log.ts";

/** From `start`, `removed` of the `old` slots have given way to those of `slots` up to `end`. */
export interface Edit {
  index: number;
  start: number;
  removed: number;
  end: number;
  old: Slots;
  slots: Slots;
}

let comparison: HeapComparison = { members: 0 };

/** Called once the step's code has ended. */
export function beginLook(footprint: readonly Segment[]): void {
  lineages.forget();
  records.forgetShapes();
  addedKeys.settle(footprint);
  writeLog.settle(footprint);
}

/** Says what was compared since the last call. */
export function endLook(): HeapComparison {
  const ended = comparison;
  comparison = { members: 0 };
  writeLog.end();
  return ended;
}

export function editOf(index: number, old: Slots, slots: Slots): Edit | undefined {
  const shared = Math.min(old.length, slots.length);
  let start = 0;
  while (start < shared && sameSlot(old[start], slots[start])) start++;
  if (start === old.length && start === slots.length) return undefined;
  let kept = 0;
  while (start + kept < shared && sameSlot(old[old.length - 1 - kept], slots[slots.length - 1 - kept])) kept++;
  return { index, start, removed: old.length - start - kept, end: slots.length - kept, old, slots };
}

function readEdits({ members, shadows }: Segment, suspects: readonly number[]): Edit[] {
  const edits: Edit[] = [];
  for (const index of suspects) {
    const member = members[index] as SegmentMember;
    const old = shadows[index] as Slots;
    const edit = editOf(index, old, readSlots(member, heap.redefined.has(member) || !isShortForm(old)));
    if (edit) edits.push(edit);
  }
  return edits;
}

/** In the order of the members. Throws `Opaque` if one can no longer be read. */
export function findEdits(segment: Segment): Edit[] {
  const chosen = writeLog.choose(segment);
  comparison.members += (chosen ?? segment.shadows).length;
  if (chosen && writeLog.isChecked) checkOthers(segment, new Set(chosen));
  return chosen?.length === 0 ? [] : readEdits(segment, findSuspects(segment, chosen));
}

function checkOthers(segment: Segment, chosen: ReadonlySet<number>): void {
  try {
    const others = findSuspects(segment).filter((index) => !chosen.has(index));
    const [missed] = readEdits(segment, others);
    if (missed) comparison.missed ??= `slot ${missed.start} of member ${missed.index} of ${segment.ref}`;
  } catch {
    comparison.missed ??= `a member of ${segment.ref} that can no longer be read`;
  }
}

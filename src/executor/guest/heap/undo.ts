/**
 * Takes segments back in place: to their shadows after a step that is rolled back, and to earlier versions after an edit.
 *
 * Invariant: a segment that was taken back reads exactly as it did then. One that cannot be is left to be dropped.
 * Guarded by test/executor/undo.test.ts.
 */
import { lineages } from "./classify.ts";
import { beginLook, type Edit, findEdits } from "./edits.ts";
import { canReverseAll, isReversed, reverse } from "./reversal.ts";
import { heap, type Segment, type SegmentMember } from "./segments.ts";
import { isShortForm, Mark, Page, type Slots, Tag } from "./slots.ts";
import { MemberSurvey } from "./survey.ts";

/** What a segment may keep for undo, in words of 8 bytes: a base, and more for each of its slots, up to a limit. */
const BASE_WORDS = 1 << 16;
const WORDS_PER_SLOT = 8;
const MAX_WORDS = 1 << 22;
const WORDS_PER_SPLICE = 14;
const COLLECTIONS: readonly unknown[] = [Tag.of("map"), Tag.of("set")];

/** Putting `removed` in place of a member's slots from `start` to `end` undoes an edit. */
interface ReplacedSlots {
  index: number;
  start: number;
  end: number;
  removed: Slots;
}

/** Leads from one version that the isolate held to the one that it held before. */
interface UndoEntry {
  memberCount: number;
  splices: ReplacedSlots[];
  words: number;
}

export class UndoStack {
  readonly entries: UndoEntry[] = [];
  words = 0;
}

/** The segments whose stacks the host has not been told of. */
const unreported = new Set<Segment>();

function wordsOf(slot: unknown): number {
  if (typeof slot === "string") return 1 + (slot.length >> 3);
  return Mark.is(slot) && slot instanceof Page ? slot.bytes.length >> 3 : 1;
}

function entryOf(memberCount: number, edits: readonly Edit[], room: number): UndoEntry | undefined {
  const entry: UndoEntry = { memberCount, splices: [], words: WORDS_PER_SPLICE };
  for (const { index, start, removed, end, old } of edits) {
    entry.words += WORDS_PER_SPLICE;
    for (let at = start; at < start + removed; at++) entry.words += wordsOf(old[at]);
    if (entry.words > room) return undefined;
    entry.splices.push({ index, start, end, removed: old.slice(start, start + removed) });
  }
  return entry;
}

/** Called each time that a live segment moves forward. It had `memberCount` members before. */
export function keepForUndo(segment: Segment, memberCount: number, edits: readonly Edit[]): void {
  unreported.add(segment);
  const room = Math.min(MAX_WORDS, BASE_WORDS + WORDS_PER_SLOT * MemberSurvey.of(segment).size);
  const entry =
    edits.length * WORDS_PER_SPLICE <= room && canReverseAll(segment, edits) && entryOf(memberCount, edits, room);
  const stack = entry ? (segment.undoStack ?? new UndoStack()) : undefined;
  segment.undoStack = stack;
  if (!entry || !stack) return;
  stack.entries.push(entry);
  stack.words += entry.words;
  while (stack.words > room) stack.words -= (stack.entries.shift() as UndoEntry).words;
}

/** For each segment that has moved forward since the last call: how many of its moves can now be undone. */
export function takeUndoDepths(): [id: string, depth: number][] {
  const depths = [...unreported].map(({ ref, undoStack }): [string, number] => [
    ref as string,
    undoStack?.entries.length ?? 0,
  ]);
  unreported.clear();
  return depths;
}

/** Undoes the last `count` moves of each segment. If this throws, the heap is in no known state. */
export function undoMoves(moves: readonly { id: string; count: number }[]): void {
  const toCheck: [SegmentMember, Slots][] = [];
  for (const { id, count } of moves) {
    const segment = heap.live.get(id) as Segment;
    const { members, shadows } = segment;
    const stack = segment.undoStack as UndoStack;
    const entries = stack.entries.splice(-count).reverse();
    if (entries.length !== count) throw new Error("A change to undo was not kept");
    const { memberCount } = entries.at(-1) as UndoEntry;
    const present = new Map<number, Slots>();
    for (const { splices, words } of entries) {
      stack.words -= words;
      for (const { index, start, end, removed } of splices) {
        const slots = shadows[index] as Slots;
        if (index < memberCount && !present.has(index)) present.set(index, slots);
        shadows[index] = slots.slice(0, start).concat(removed, slots.slice(end));
      }
    }
    heap.truncate(segment, memberCount);
    segment.survey?.truncate(memberCount);
    segment.watchlist = undefined;
    for (const [index, slots] of present) {
      const [member, old] = [members[index] as SegmentMember, shadows[index] as Slots];
      reverse(member, old, slots);
      segment.survey?.review(segment, index);
      if (!isShortForm(old) || !isShortForm(slots)) toCheck.push([member, old]);
    }
  }
  lineages.forget();
  if (!toCheck.every(([member, old]) => isReversed(member, old))) throw new Error("A change could not be undone");
}

function writeShadowsBack(segment: Segment): boolean {
  const edits = findEdits(segment);
  if (edits.length === 0) return true;
  if (!canReverseAll(segment, edits)) return false;
  // An iterator that an opaque value holds would meet again an entry that was deleted and put back.
  if (edits.some(({ old }) => COLLECTIONS.includes(old[0])) && heap.live.values().some(({ opaque }) => opaque))
    return false;
  for (const { index, old, slots } of edits) reverse(segment.members[index] as SegmentMember, old, slots);
  return edits.every(
    ({ index, old, slots }) =>
      (isShortForm(old) && isShortForm(slots)) || isReversed(segment.members[index] as SegmentMember, old),
  );
}

/** Undoes what a step that is not to count did to the heap. Returns the ids of the segments for which that failed. */
export function rollBack(footprint: readonly Segment[]): string[] {
  beginLook(footprint);
  const isSpoiled = (segment: Segment): boolean => {
    try {
      return !!segment.opaque || !writeShadowsBack(segment);
    } catch {
      return true;
    }
  };
  return footprint.filter(isSpoiled).map((segment) => segment.ref as string);
}

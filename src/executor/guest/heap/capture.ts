/**
 * Works out what a step did to the heap.
 *
 * Each name that it wrote claims, as a new segment, the objects that it reaches and that have no address yet. New objects
 * that hang only on older ones join the segment of those. The order is fixed, so equal work gives equal segments.
 */
import type { SegmentDelta } from "../../protocol.ts";
import { realm } from "../bridge.ts";
import { lineages } from "./classify.ts";
import { beginLook, type Edit, findEdits } from "./edits.ts";
import { Encoder, isMember } from "./encode.ts";
import { facts, factsOf } from "./facts.ts";
import { Opaque, watchPromise } from "./kinds.ts";
import { readSlots } from "./read.ts";
import { heap, Segment, type SegmentMember } from "./segments.ts";
import { Shape, type Slots } from "./slots.ts";
import { splicesOf } from "./splices.ts";
import { keepForUndo } from "./undo.ts";

function claim(segment: Segment, value: unknown): void {
  if (!isMember(value) || heap.numberOf(value) !== undefined) return;
  heap.register(segment, segment.members.push(value) - 1);
}

function claimAll(segment: Segment, slots: Slots, start: number, end: number): void {
  for (let at = start; at < end; at++) {
    const value = slots[at];
    if (typeof value === "string" || typeof value === "number") continue;
    const reached = at === 0 && value instanceof Shape ? value.prototype : value;
    if (reached !== lineages.objectPrototype) claim(segment, reached);
  }
}

function watchIfPromise(member: SegmentMember): void {
  if (typeof member !== "object" || facts.get(member)?.kind) return;
  // A subclass would run its own constructor on `then`, and so stays opaque.
  if (Reflect.getPrototypeOf(member) !== realm.native.Promise.prototype || Object.hasOwn(member, "constructor")) return;
  try {
    watchPromise(member);
  } catch {
    factsOf(member).kind = "object";
  }
}

/** Reads the members that have no shadow yet, claiming what they reach. Stops at a promise, whose state takes a microtask. */
function readMembers(segment: Segment, watched: { upTo: number }): boolean {
  const { members, shadows } = segment;
  while (shadows.length < members.length) {
    let slots: Slots = [];
    try {
      slots = readSlots(members[shadows.length] as SegmentMember, false);
    } catch (error) {
      if (!(error instanceof Opaque)) throw error;
      if (error.what === "a pending promise" && watched.upTo <= shadows.length) {
        for (watched.upTo = shadows.length; watched.upTo < members.length; watched.upTo++)
          watchIfPromise(members[watched.upTo] as SegmentMember);
        return false;
      }
      segment.opaque ??= error.what;
    }
    shadows.push(slots);
    claimAll(segment, slots, 0, slots.length);
  }
  return true;
}

async function grow(segment: Segment, name: string, edits: readonly Edit[]): Promise<SegmentDelta> {
  const first = segment.shadows.length;
  segment.watchlist = undefined;
  for (const { slots, start, end } of edits) claimAll(segment, slots, start, end);
  for (const watched = { upTo: 0 }; !readMembers(segment, watched); ) await undefined;
  if (segment.opaque) {
    segment.shadows.length = 0;
    segment.undoStack = undefined;
    return { name, opaque: segment.opaque };
  }
  if (first > 0) keepForUndo(segment, first, edits);
  const encoder = new Encoder(segment);
  for (let index = first; index < segment.shadows.length; index++) encoder.member(segment.shadows[index] as Slots);
  for (const edit of edits) {
    const { index, slots } = edit;
    for (const { start, removed, end } of splicesOf(edit)) encoder.edit(index, start, removed, slots, end);
    segment.shadows[index] = slots;
    segment.survey?.review(segment, index);
  }
  return { name, chunk: encoder.finish() };
}

export interface Captured {
  segments: Segment[];
  born: SegmentDelta[];
  changed: SegmentDelta[];
}

export async function capture(
  roots: readonly [name: string, value: unknown][],
  footprint: readonly Segment[],
): Promise<Captured> {
  beginLook(footprint);
  const captured: Captured = { segments: [], born: [], changed: [] };
  for (const [name, value] of roots) {
    if (!isMember(value) || heap.numberOf(value) !== undefined) continue;
    const segment = new Segment(captured.segments.length);
    captured.segments.push(segment);
    claim(segment, value);
    captured.born.push(await grow(segment, name, []));
  }
  const changed: [Segment, Edit[]][] = [];
  for (const segment of footprint) {
    if (segment.opaque) continue;
    try {
      const edits = findEdits(segment);
      if (edits.length > 0) changed.push([segment, edits]);
    } catch (error) {
      if (!(error instanceof Opaque)) throw error;
      segment.opaque = error.what;
      changed.push([segment, []]);
    }
  }
  for (const [segment, edits] of changed.sort(([a], [b]) => (a.ref < b.ref ? -1 : 1)))
    captured.changed.push(await grow(segment, segment.ref as string, edits));
  return captured;
}

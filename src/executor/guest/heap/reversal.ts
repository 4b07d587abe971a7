/** Takes one member back to the slots that it had before an edit, where the language allows that. */
import { CONFIGURABLE, WRITABLE } from "../../../core/state.ts";
import { lineages } from "./classify.ts";
import { type Edit, editOf } from "./edits.ts";
import { KINDS } from "./kinds.ts";
import { readSlots } from "./read.ts";
import type { Segment, SegmentMember } from "./segments.ts";
import { DENSE, isShortForm, Shape, type Slots, sameSlot, type Tag } from "./slots.ts";
import { isIndex, type Property, parseSlots, writeSlots } from "./write.ts";

/** A record that loses a key becomes a dictionary in V8. Past this many, or an eighth of a segment, loading it anew is better. */
const MAX_RESHAPED = 256;
const ARRAY_LENGTH: Property = { key: "length", flags: WRITABLE, value: undefined };

interface MemberOutline {
  kind: string;
  prototype: unknown;
  isExtensible: boolean;
  /** In a short form, only those that are not configurable. */
  properties: Property[];
  inner: Slots;
}

function outlineOf(slots: Slots): MemberOutline {
  const [first, prototype, isExtensible] = slots;
  const short = { isExtensible: true, inner: [] };
  if (first instanceof Shape) return { ...short, kind: "object", prototype: first.prototype, properties: [] };
  if (first === DENSE)
    return { ...short, kind: "array", prototype: lineages.arrayPrototype, properties: [ARRAY_LENGTH] };
  const { properties, innerAt } = parseSlots(slots, (slot) => typeof slot === "object");
  const kind = (first as Tag).name as string;
  return { kind, prototype, isExtensible: !!isExtensible, properties, inner: slots.slice(innerAt) };
}

/** Putting keys back in their order takes deleting and adding them, which a property that is fixed does not allow. */
function canRewrite(before: MemberOutline, after: MemberOutline): boolean {
  const isFixed = ({ flags }: Property): boolean => !after.isExtensible || !(flags & CONFIGURABLE);
  if (before.isExtensible !== after.isExtensible) return false;
  if (!after.isExtensible && before.properties.length !== after.properties.length) return false;
  // Indexes come first whenever they were added, and say nothing of the order of the other keys.
  const isOrdered = (property: Property): boolean => isFixed(property) || !isIndex(property.key);
  const [old, now] = [before.properties.filter(isOrdered), after.properties.filter(isOrdered)];
  return now
    .slice(0, now.findLastIndex(isFixed) + 1)
    .every((property, at) => property.key === old[at]?.key && (!isFixed(property) || property.flags === old[at].flags));
}

function canRefill({ kind, inner: old }: MemberOutline, { inner }: MemberOutline): boolean {
  // A buffer that was detached has lost its length, and a pattern that was compiled anew is not changed back.
  if (kind === "buffer") return old[0] === inner[0];
  return (kind !== "regexp" && !!KINDS[kind]?.fill) || !editOf(0, old, inner);
}

function canReverse({ old, slots }: Edit): boolean {
  if (old[0] instanceof Shape && slots[0] instanceof Shape) return old[0].prototype === slots[0].prototype;
  const [before, after] = [outlineOf(old), outlineOf(slots)];
  if (before.kind !== after.kind || before.prototype !== after.prototype) return false;
  return canRewrite(before, after) && canRefill(before, after);
}

export function canReverseAll(segment: Segment, edits: readonly Edit[]): boolean {
  let reshaped = 0;
  for (const { old, start } of edits) if (start === 0 && old[0] instanceof Shape) reshaped++;
  return reshaped <= Math.max(MAX_RESHAPED, segment.members.length / 8) && edits.every(canReverse);
}

/** `slots` are those that it has now. */
export function reverse(member: SegmentMember, old: Slots, slots: Slots): void {
  const [shape] = old;
  if (!(shape instanceof Shape && sameSlot(shape, slots[0]))) writeSlots(member, old, false);
  else {
    for (let at = 1; at < old.length; at++)
      if (!Object.is(old[at], slots[at])) (member as Record<string, unknown>)[shape.keys[at - 1] as string] = old[at];
  }
}

/** Reads the member again, so that a fault in the rules above costs time and not a wrong result. */
export function isReversed(member: SegmentMember, old: Slots): boolean {
  return !editOf(0, old, readSlots(member, !isShortForm(old)));
}

/**
 * Finds the members that a step may have changed, by comparing them with their shadows.
 *
 * Flags, accessors and prototypes change only through functions that tell the kernel, so for every other member a look at
 * its keys and values is enough. A false alarm costs only a second, careful reading.
 */
import { ACCESSOR, ENUMERABLE, ORDINARY } from "../../../core/state.ts";
import { lineages } from "./classify.ts";
import { addedKeys, elementsOf, hasSymbols } from "./keys.ts";
import { KINDS, type ObjectKind } from "./kinds.ts";
import { keysOf, readPrivates, readStack } from "./read.ts";
import { heap, type Segment, type SegmentMember } from "./segments.ts";
import { DENSE, END, FIRST_PROPERTY, PRIVATE, Shape, type Slots, STACK, sameSlot, type Tag } from "./slots.ts";
import { Watchlist } from "./watchlist.ts";

type Properties = Record<PropertyKey, unknown>;
const { is } = Object;

function recordHolds(object: Properties, slots: Slots, shape: Shape, inheritsNothing: boolean): boolean {
  const { keys } = shape;
  let count = 0;
  if (inheritsNothing) {
    for (const key in object) if (key !== keys[count] || !is(object[key], slots[++count])) return false;
  } else {
    const own = Object.keys(object);
    for (; count < own.length; count++)
      if (own[count] !== keys[count] || !is(object[keys[count] as string], slots[count + 1])) return false;
  }
  return count === keys.length;
}

function denseHolds(array: unknown[], slots: Slots): boolean {
  const values = array.length === slots.length - 1 && elementsOf(array);
  if (!values) return false;
  for (let index = 0; index < values.length; index++) if (!is(values[index], slots[index + 1])) return false;
  return true;
}

/** Returns where the inner slots start, or 0 if a property differs. */
function propertiesHold(object: Properties, slots: Slots, kind: string): number {
  let at = FIRST_PROPERTY;
  const keys = keysOf(object, kind, slots[at] !== END);
  let count = 0;
  let enumerable = 0;
  while (slots[at] !== END) {
    if (slots[at] === PRIVATE) {
      const values = readPrivates(object, slots[at + 1]);
      at += 3;
      for (const value of values) if (!is(value, slots[at++])) return 0;
      continue;
    }
    const flags = typeof slots[at] === "object" ? ((slots[at++] as Tag).name as number) : ORDINARY;
    const key = slots[at++] as PropertyKey;
    if (key !== keys[count++]) return 0;
    if (flags & ENUMERABLE && typeof key === "string") enumerable++;
    if (flags & (ACCESSOR | STACK)) {
      const descriptor = Reflect.getOwnPropertyDescriptor(object, key) as PropertyDescriptor;
      if ("value" in descriptor || (flags & STACK && !is(readStack(object), slots[at]))) return 0;
      at += flags & ACCESSOR ? 2 : 1;
    } else if (!is(object[key], slots[at++])) return 0;
  }
  // Deleting a hidden property and assigning it again leaves the same keys and values, but shows it.
  const shown = kind === "typed" || count === 0 ? enumerable : Object.keys(object).length;
  return count === keys.length && shown === enumerable ? at + 1 : 0;
}

function otherHolds(member: SegmentMember, slots: Slots): boolean {
  const name = (slots[0] as Tag).name as string;
  const kind = KINDS[name] as ObjectKind<SegmentMember>;
  const at = kind.bare ? FIRST_PROPERTY + 1 : propertiesHold(member as Properties, slots, name);
  if (at === 0) return false;
  if (kind.holds) return kind.holds(member, slots, at);
  const inner = kind.read(member);
  return inner.length === slots.length - at && inner.every((value, index) => sameSlot(value, slots[at + index]));
}

/** Making a watchlist costs about one comparison, and pays only where there are many members for it to cover. */
const WATCHLIST_FROM = 64;

/** The indexes of the members that may differ from their shadows. It looks only at those in `among`, if that is given. */
export function findSuspects(segment: Segment, among?: readonly number[]): number[] {
  const keyed = addedKeys.mayIncludeSymbols();
  const { members, shadows, watchlist } = segment;
  const chosen = among ?? (watchlist?.holds() ? watchlist.others : undefined);
  const count = chosen ? chosen.length : shadows.length;
  const suspects: number[] = [];
  const isPlain = Object.keys(lineages.objectPrototype).length === 0;
  const anyRedefined = heap.redefined.size > 0;
  let slow = 0;
  for (let at = 0; at < count; at++) {
    const index = chosen ? (chosen[at] as number) : at;
    const member = members[index] as SegmentMember;
    const slots = shadows[index] as Slots;
    const first = slots[0];
    let holds: boolean;
    if (anyRedefined && heap.redefined.has(member)) holds = false;
    else if (first instanceof Shape)
      holds =
        recordHolds(member as Properties, slots, first, isPlain && first.prototype === lineages.objectPrototype) &&
        !(keyed && hasSymbols(member as object));
    else if (first === DENSE)
      holds = denseHolds(member as unknown[], slots) && !(keyed && hasSymbols(member as object));
    else {
      holds = otherHolds(member, slots);
      if (typeof member === "function") slow++;
    }
    if (!holds) suspects.push(index);
  }
  if (!among && !watchlist && suspects.length === 0 && slow >= WATCHLIST_FROM)
    segment.watchlist = new Watchlist(segment);
  return suspects;
}

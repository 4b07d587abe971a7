/** Makes the language's own objects a segment like any other, so that a patched built-in is tracked, stored and undone. */
import { PLAIN_CONSTRUCTORS } from "../../../core/fields.ts";
import { BUILTINS, CONFIGURABLE } from "../../../core/state.ts";
import { realm } from "../bridge.ts";
import { lineages } from "./classify.ts";
import { isMember } from "./encode.ts";
import { factsOf } from "./facts.ts";
import { readSlots } from "./read.ts";
import { heap, Segment, type SegmentMember } from "./segments.ts";
import { END, type Slots, Tag } from "./slots.ts";
import { Watchlist } from "./watchlist.ts";

let builtinCount = 0;

const BUILTIN = Tag.of("builtin");
const FIXED = Tag.of(CONFIGURABLE);
const { ownKeys, getPrototypeOf, isExtensible } = Reflect;

/**
 * Four in five built-ins are functions with only a length and a name, whose flags the language prescribes. This gives what
 * `readSlots` would, in a fraction of the time. Guarded by test/executor/builtins.test.ts.
 */
function readSimpleFunction(member: SegmentMember, functionPrototype: object): Slots | undefined {
  if (typeof member !== "function") return undefined;
  const keys = ownKeys(member);
  if (keys.length !== 2 || keys[0] !== "length" || keys[1] !== "name") return undefined;
  if (getPrototypeOf(member) !== functionPrototype || !isExtensible(member)) return undefined;
  return [BUILTIN, functionPrototype, true, FIXED, "length", member.length, FIXED, "name", member.name, END];
}

export function adoptBuiltins(): void {
  const segment = new Segment(BUILTINS);
  const { members, shadows } = segment;
  const add = (value: unknown): void => {
    if (!isMember(value) || heap.numberOf(value) !== undefined) return;
    heap.register(segment, members.push(value) - 1);
    if (typeof value !== "symbol")
      factsOf(value).kind =
        value === realm.globals.globalThis || value === realm.hidden.moduleGlobal ? "bare-builtin" : "builtin";
  };
  for (const name of PLAIN_CONSTRUCTORS) add(realm.native[name as "Object"].prototype);
  for (const value of [...Object.values(realm.globals), ...Object.values(realm.hidden)]) add(value);
  const functionPrototype = realm.native.Function.prototype;
  add(functionPrototype);
  while (shadows.length < members.length) {
    const member = members[shadows.length] as SegmentMember;
    const simple = readSimpleFunction(member, functionPrototype);
    const slots = simple ?? readSlots(member, true);
    shadows.push(slots);
    if (!simple) slots.forEach(add);
  }
  builtinCount = members.length;
  lineages.learnBuiltins(members);
  segment.watchlist = new Watchlist(segment);
  heap.live.set(BUILTINS, segment);
}

export function isBuiltin(value: unknown): boolean {
  return isMember(value) && (heap.numberOf(value) ?? Infinity) < builtinCount;
}

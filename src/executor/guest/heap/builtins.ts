/** Makes the language's own objects a segment like any other, so that a patched built-in is tracked, stored and undone. */
import { PLAIN_CONSTRUCTORS } from "../../../core/fields.ts";
import { BUILTINS } from "../../../core/state.ts";
import { realm } from "../bridge.ts";
import { lineages } from "./classify.ts";
import { isMember } from "./encode.ts";
import { factsOf } from "./facts.ts";
import { readSlots } from "./read.ts";
import { heap, Segment, type SegmentMember } from "./segments.ts";
import { Watchlist } from "./watchlist.ts";

let builtinCount = 0;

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
  while (shadows.length < members.length) {
    const slots = readSlots(members[shadows.length] as SegmentMember, true);
    shadows.push(slots);
    for (const value of slots) add(value);
  }
  builtinCount = members.length;
  lineages.learnBuiltins(members);
  segment.watchlist = new Watchlist(segment);
  heap.live.set(BUILTINS, segment);
}

export function isBuiltin(value: unknown): boolean {
  return isMember(value) && (heap.numberOf(value) ?? Infinity) < builtinCount;
}

/** Which keys the step may have added to objects, by what the compiler and the wrapped built-ins tell (see compiler/keys.ts). */
import { ANY_KEY, NAME_KEY, SYMBOL_KEY, type Unit } from "../../code.ts";
import { realm } from "../kernel/bridge.ts";
import { caution } from "./facts.ts";
import type { Segment } from "./segments.ts";

/** The fixed keys that loaded code assigns to. It starts with those that built-ins set on any object that they are given. */
const assigned = new Set(["lastIndex", "length", "constructor"]);
let isHidden = false;
let computed = ANY_KEY;

export function learnKeys(unit: Unit): void {
  for (const key of unit.assigned) assigned.add(key);
  isHidden ||= unit.hidesKeys;
}

export function settleKeys(footprint: readonly Segment[]): void {
  // An opaque value may be a suspended function, which goes on without raising the flags again.
  const isUnknown = isHidden || caution.evalSeen || footprint.some(({ opaque }) => opaque);
  computed = isUnknown ? ANY_KEY : realm.computedKeys();
}

export const mayAddSymbols = (): boolean => (computed & SYMBOL_KEY) !== 0;

export const hasSymbols = (object: object): boolean => Object.getOwnPropertySymbols(object).length > 0;

/** `Object.values` counts an array's named properties some ten times faster than any list of keys. */
export const countValues = (array: object): number => Object.values(array).length;

export const hasOnlyElements = (array: object, length: number): boolean =>
  countValues(array) === length && !hasSymbols(array);

/** For a typed array that is new, or had only elements before the step. */
export function typedHasOnlyElements(array: object, length: number): boolean {
  if (computed & NAME_KEY || length < assigned.size) return hasOnlyElements(array, length);
  for (const key of assigned) if (Object.hasOwn(array, key) && key !== String(Number(key))) return false;
  return !hasSymbols(array);
}

/** Which keys the step may have added to objects, by what the compiler and the wrapped built-ins tell (see compiler/keys.ts). */
import { ANY_KEY, type CompiledUnit, NAME_KEY, SYMBOL_KEY } from "../../code.ts";
import { realm } from "../bridge.ts";
import { caution } from "./facts.ts";
import type { Segment } from "./segments.ts";

class AddedKeys {
  /** The fixed keys that loaded code assigns to. It starts with those that built-ins set on any object that they are given. */
  readonly #assigned = new Set(["lastIndex", "length", "constructor"]);
  #isHidden = false;
  /** The kinds of computed key, as of the last `settle`. */
  #computed = ANY_KEY;

  learn(unit: CompiledUnit): void {
    for (const key of unit.assigned) this.#assigned.add(key);
    this.#isHidden ||= unit.hidesKeys;
  }

  settle(footprint: readonly Segment[]): void {
    // An opaque value may be a suspended function, which goes on without raising the flags again.
    const isUnknown = this.#isHidden || caution.evalSeen || footprint.some(({ opaque }) => opaque);
    this.#computed = isUnknown ? ANY_KEY : realm.computedKeys();
  }

  mayIncludeSymbols(): boolean {
    return (this.#computed & SYMBOL_KEY) !== 0;
  }

  /** For a typed array that is new, or had only elements before the step. */
  leaveOnlyElements(array: object, length: number): boolean {
    if (this.#computed & NAME_KEY || length < this.#assigned.size)
      return Object.values(array).length === length && !hasSymbols(array);
    for (const key of this.#assigned) if (Object.hasOwn(array, key) && key !== String(Number(key))) return false;
    return !hasSymbols(array);
  }
}

export const addedKeys = new AddedKeys();

export const hasSymbols = (object: object): boolean => Object.getOwnPropertySymbols(object).length > 0;

/**
 * An array's elements, unless it has holes or names. `Object.values` finds names some ten times faster than any list of keys.
 * Indexing the array instead would make V8 box the numbers in it, and slow the step's own loops.
 */
export function elementsOf(array: unknown[]): unknown[] | undefined {
  const values = Object.values(array);
  if (values.length !== array.length) return undefined;
  const mayHaveHoles = Array.prototype.includes.call(array, undefined);
  return !mayHaveHoles || values.every((_, index) => Object.hasOwn(array, index)) ? values : undefined;
}

/** Notes the ways in which a step can read more than its code shows. See esg/fields/match.ts for what they rule out. */
import type { UnseenReads } from "../../../core/fields.ts";
import { isObject, realm } from "../bridge.ts";
import { isBuiltin } from "../heap/builtins.ts";
import { lineages } from "../heap/classify.ts";
import { caution, facts } from "../heap/facts.ts";
import { heap } from "../heap/segments.ts";
import { current } from "./execution.ts";

/** Printed values with more parts than this are not looked through. */
const MAX_PARTS = 10_000;

export function noteUnseenReads(reads: UnseenReads): void {
  if (current.unseenReads !== "variables") current.unseenReads = reads;
}

/**
 * A computed key may turn out to be `__proto__` or `__defineGetter__`. A getter on a built-in prototype is even handed
 * the objects that the step only passes through, and may be gone again when the step ends.
 */
export function noteRedefined(object: unknown): void {
  noteUnseenReads(isBuiltin(object) ? "variables" : "fields");
}

export function noteShown(values: readonly unknown[]): void {
  if (!current.unseenReads && !isNewData(values)) noteUnseenReads("fields");
}

export const findUnseenReads = (): UnseenReads | undefined => (caution.evalSeen ? "variables" : current.unseenReads);

/** Whether the values are plain data that this step made, so that printing them reads nothing of an earlier step's. */
function isNewData(values: readonly unknown[]): boolean {
  const objects = new Set(values.filter(isObject));
  const add = (value: unknown): unknown => isObject(value) && objects.add(value);
  let parts = 0;
  for (const object of objects) {
    if (typeof object === "function" || facts.has(object) || heap.numberOf(object) !== undefined) return false;
    const prototype = Reflect.getPrototypeOf(object);
    const collection = [Map, Set].find(({ name }) => prototype === realm.native[name as "Map"].prototype);
    if (collection) {
      try {
        for (const entry of collection.prototype.entries.call(object)) {
          if (++parts > MAX_PARTS) return false;
          entry.forEach(add);
        }
      } catch {
        return false;
      }
    } else if (prototype !== (Array.isArray(object) ? lineages.arrayPrototype : lineages.objectPrototype)) return false;
    if (Array.isArray(object) && object.length > MAX_PARTS) return false;
    for (const key of Reflect.ownKeys(object)) {
      const descriptor = Reflect.getOwnPropertyDescriptor(object, key) as PropertyDescriptor;
      if (++parts > MAX_PARTS || !("value" in descriptor)) return false;
      add(descriptor.value);
    }
  }
  return true;
}

/** What the kernel has been told about objects, beyond what their properties show. */
import type { AnyFunction, ClassHooks } from "../realm-api.ts";

export interface ObjectFacts {
  /** Its properties may have flags or accessors, so they must be read by descriptor. */
  redefined?: boolean;
  /** The prototype that tells what kind of object it is, where that is no longer its own. */
  origin?: object | null;
  /** Classes that gave it private members, and that its lineage must therefore name. */
  stamps?: AnyFunction[];
  /** On a class's prototype: its chain no longer tells what the class's instances are. */
  misleading?: boolean;
  /** Its kind and inner slots, where those were given when it was made. */
  kind?: string;
  inner?: unknown[];
  opaque?: string;
  /** A weak collection's entries. */
  entries?: Map<unknown, unknown>;
  /** On a class. */
  hooks?: ClassHooks;
  /** On a method that uses `super`. */
  home?: object;
}

export const facts = new WeakMap<object, ObjectFacts>();

export function factsOf(object: object): ObjectFacts {
  return facts.get(object) ?? (facts.set(object, {}).get(object) as ObjectFacts);
}

export const caution = {
  /** `eval` can make accessors unseen, so after it is mentioned nothing is assumed of a new object. */
  evalSeen: false,
  /** Some code has run whose assignments the compiler could not see. */
  hiddenAssignments: false,
};

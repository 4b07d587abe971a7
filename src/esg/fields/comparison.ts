/** Walks the objects that a record saw and the present ones side by side, as far as a step can have looked. */
import { BUILTINS } from "../../core/state.ts";
import type { ObjectPairing } from "./pairing.ts";
import type { PathTree } from "./step-reads.ts";
import { StoredAddress } from "./stored-chunk.ts";
import type { StoredHeap } from "./stored-heap.ts";
import { flagsAt, isPlain, isSameSlot, ownValueOf, type StoredObject } from "./stored-object.ts";

/** What a step can read of an object that it has taken hold of, and of all that this leads to. */
export interface ReadPolicy {
  /** Whether the keys that are not read must still be the same, in the same order. */
  readonly listsKeys: boolean;
  readonly areBuiltInsPatched: boolean;
  /** Set where a sample of each array will do. */
  readonly maxItems?: number;
  /** Undefined if every field of the object counts. */
  fieldsOf(object: StoredObject): ((key: string) => boolean) | undefined;
  /** Told of each object and property before it is compared. */
  meetObject(object: StoredObject, visit: ObjectVisit): void;
  meetKey(key: unknown): void;
  /** Whether to look inside an object. It is asked for all but the built-in prototypes of other objects. */
  enters(address: StoredAddress): boolean;
}

export interface ObjectVisit {
  readonly recorded: StoredAddress;
  readonly present: StoredAddress;
  /** How the step goes on from here, unless it has taken hold of the object. */
  readonly paths?: PathTree;
  /** The step reads this object's fields without naming them. */
  readonly isIndexed?: boolean;
  readonly from?: ObjectVisit;
  /** A name for a root, a key, or the position among the inner slots. Absent for a prototype. */
  readonly key?: string | number;
}

/** Where two states differ: in one property or element of an object, or else in the object as such. */
export interface FieldDifference {
  readonly at: ObjectVisit;
  readonly key?: string | number;
}

export interface ComparedStates {
  readonly recorded: StoredHeap;
  readonly present: StoredHeap;
}

export class StateComparison {
  readonly #states: ComparedStates;
  readonly #pairing: ObjectPairing;
  readonly #policy: ReadPolicy;
  readonly #entered = new Map<string, boolean[]>();
  /** What the object at hand leads to, in order. */
  #found: ObjectVisit[] = [];

  constructor(states: ComparedStates, pairing: ObjectPairing, policy: ReadPolicy) {
    this.#states = states;
    this.#pairing = pairing;
    this.#policy = policy;
  }

  /** Goes depth first, and so reads the store's parts in about the order in which they were written. */
  async findDifference(root: ObjectVisit): Promise<FieldDifference | undefined> {
    const { recorded, present } = this.#states;
    const pending = [root];
    for (let visit = pending.pop(); visit; visit = pending.pop()) {
      if (!this.#pairing.join(visit.recorded, visit.present)) return { at: visit };
      if (!this.#policy.enters(visit.recorded)) continue;
      if (!recorded.isLoaded(visit.recorded.segment)) await recorded.load(visit.recorded.segment);
      if (!present.isLoaded(visit.present.segment)) await present.load(visit.present.segment);
      this.#found = [];
      const difference = this.#compare(visit);
      if (difference) return difference;
      for (let at = this.#found.length - 1; at >= 0; at--) pending.push(this.#found[at] as ObjectVisit);
    }
    return undefined;
  }

  #compare(visit: ObjectVisit): FieldDifference | undefined {
    const { segment, index } = visit.recorded;
    let entered = this.#entered.get(segment);
    if (!entered) {
      entered = [];
      this.#entered.set(segment, entered);
    }
    if (entered[index] && !visit.isIndexed) return undefined;
    const [a, b] = [this.#states.recorded.objectAt(visit.recorded), this.#states.present.objectAt(visit.present)];
    const { paths } = visit;
    if (paths && [a, b].every((object) => passesThrough(object, paths, this.#policy.areBuiltInsPatched)))
      return this.#comparePaths(visit, a, b);
    entered[index] = true;
    return this.#compareObjects(paths ? { ...visit, paths: undefined } : visit, a, b);
  }

  #comparePaths(visit: ObjectVisit, a: StoredObject, b: StoredObject): FieldDifference | undefined {
    for (const [key, below] of (visit.paths as PathTree).below) {
      const [old, now] = [ownValueOf(a, key), ownValueOf(b, key)];
      if (typeof old === "string" || typeof now === "string") {
        // A key that both lack is inherited alike.
        if (old !== now || a.kind !== b.kind || !isSameSlot(a.prototype, b.prototype)) return { at: visit, key };
      } else if (!this.#follow(old.slot, now.slot, visit, key, below.isTaken ? undefined : below))
        return { at: visit, key };
    }
    return undefined;
  }

  #compareObjects(visit: ObjectVisit, a: StoredObject, b: StoredObject): FieldDifference | undefined {
    if (a.kind !== b.kind || a.isExtensible !== b.isExtensible || a.inner.length !== b.inner.length)
      return { at: visit };
    this.#policy.meetObject(a, visit);
    const isBuiltIn = a.prototype instanceof StoredAddress && a.prototype.segment === BUILTINS;
    if (!(isBuiltIn ? isSameSlot(a.prototype, b.prototype) : this.#follow(a.prototype, b.prototype, visit)))
      return { at: visit };
    const isRead = visit.isIndexed ? undefined : this.#policy.fieldsOf(a);
    const difference =
      isRead && !this.#policy.listsKeys
        ? this.#compareByKey(visit, a, b, isRead)
        : this.#compareInOrder(visit, a, b, isRead);
    if (difference) return difference;
    const count = Math.min(a.inner.length, (a.kind === "dense" && this.#policy.maxItems) || Infinity);
    for (let at = 0; at < count; at++)
      if (!this.#follow(a.inner[at], b.inner[at], visit, at)) return { at: visit, key: at };
    return undefined;
  }

  #compareInOrder(
    visit: ObjectVisit,
    a: StoredObject,
    b: StoredObject,
    isRead: ((key: string) => boolean) | undefined,
  ): FieldDifference | undefined {
    if (a.keys.length !== b.keys.length) return { at: visit };
    for (let at = 0; at < a.keys.length; at++) {
      const key = a.keys[at];
      if (!this.#follow(key, b.keys[at], visit) || flagsAt(a, at) !== flagsAt(b, at)) return { at: visit };
      if (typeof key === "string" && isRead && !isRead(key)) continue;
      this.#policy.meetKey(key);
      const name = typeof key === "string" ? key : undefined;
      if (!this.#followValue(a.values[at], b.values[at], visit, name)) return { at: visit, key: name };
    }
    return undefined;
  }

  #compareByKey(
    visit: ObjectVisit,
    a: StoredObject,
    b: StoredObject,
    isRead: (key: string) => boolean,
  ): FieldDifference | undefined {
    if (!a.keys.every(isText) || !b.keys.every(isText)) return this.#compareInOrder(visit, a, b, isRead);
    const isAligned = a.keys.length === b.keys.length && a.keys.every((key, at) => key === b.keys[at]);
    const unmatched = isAligned ? undefined : new Map(b.keys.map((key, at) => [key, at]));
    for (let at = 0; at < a.keys.length; at++) {
      const key = a.keys[at] as string;
      if (!isRead(key)) continue;
      this.#policy.meetKey(key);
      const other = unmatched ? unmatched.get(key) : at;
      unmatched?.delete(key);
      const isSame = other !== undefined && flagsAt(a, at) === flagsAt(b, other);
      if (!isSame || !this.#followValue(a.values[at], b.values[other], visit, key)) return { at: visit, key };
    }
    const added = unmatched?.keys().find(isRead);
    return added === undefined ? undefined : { at: visit, key: added };
  }

  /** The flags of the two properties are equal, so both are accessors or neither is. */
  #followValue(a: unknown, b: unknown, from: ObjectVisit, key: string | undefined): boolean {
    if (!Array.isArray(a)) return this.#follow(a, b, from, key);
    return a.every((accessor, at) => this.#follow(accessor, (b as unknown[])[at], from, key));
  }

  /** Returns whether two slots can be alike. For objects that is found out later. */
  #follow(a: unknown, b: unknown, from: ObjectVisit, key?: string | number, paths?: PathTree): boolean {
    if (!(a instanceof StoredAddress && b instanceof StoredAddress)) return isSameSlot(a, b);
    this.#found.push({ recorded: a, present: b, paths, from, key });
    return true;
  }
}

/** Whether following the paths hands the object to no getter or trap. */
export function passesThrough(object: StoredObject, paths: PathTree, areBuiltInsPatched: boolean): boolean {
  if (!/^(?:object|dense|array)$/.test(object.kind) || object.keys.some(isLongKey)) return false;
  return paths.below.keys().every((key) => {
    const own = ownValueOf(object, key);
    return own === "absent" ? key !== "__proto__" && isPlain(object) && !areBuiltInsPatched : own !== "accessor";
  });
}

const isText = (key: unknown): key is string => typeof key === "string";
/** Such a key is stored apart, so it cannot be looked up. */
const isLongKey = (key: unknown): boolean => !isText(key) && !(key instanceof StoredAddress);

/**
 * Notices when an object's prototype chain stops telling what the object holds.
 *
 * Invariant: private fields and a built-in's inner slots are looked for only where the chain suggests them, so an object
 * that has them against its chain has its origin noted, or is opaque. Guarded by test/executor/origins.test.ts.
 */
import { isObject } from "../bridge.ts";
import type { AnyFunction } from "../realm-api.ts";
import { lineages } from "./classify.ts";
import { facts, factsOf } from "./facts.ts";
import { heap } from "./segments.ts";

export const FOREIGN_STAMP = "an object with private fields that its own class did not give it";
export const MOVED_CLASS = "a class whose parent was replaced, or one of its instances";

/** The object at the end of any number of proxies or bound functions, to which they pass what is done to them. */
export function targetOf(value: unknown, kinds: readonly string[] = ["proxy"]): unknown {
  let target = value;
  while (isObject(target) && kinds.includes(facts.get(target)?.kind ?? "")) target = facts.get(target)?.inner?.[0];
  return target;
}

/** Has an object from an earlier step read again with care when this step ends. */
export function suspect(object: object): void {
  if (heap.numberOf(object) !== undefined) heap.redefined.add(object);
}

function prototypeProperty(maker: unknown): unknown {
  return isObject(maker) ? Reflect.getOwnPropertyDescriptor(maker, "prototype")?.value : undefined;
}

function markMisleading(prototype: object): void {
  Object.assign(factsOf(prototype), { misleading: true, opaque: MOVED_CLASS });
  suspect(prototype);
}

function noteOrigin(object: object, origin: unknown): void {
  if (isObject(origin) && facts.get(object)?.origin === undefined) factsOf(object).origin = origin;
}

/** Called before the change. */
export function noteReparented(given: unknown, prototype: unknown): void {
  const object = targetOf(given);
  if (!isObject(object)) return;
  suspect(object);
  const former = Reflect.getPrototypeOf(object);
  const known = facts.get(object);
  if (typeof object === "function") {
    // `super()` now makes something else, under the same chain of prototypes.
    if (known?.hooks?.derived && former !== prototype) markMisleading(prototypeProperty(object) as object);
  } else if (known?.kind !== "prototype") noteOrigin(object, former);
  else if (former !== prototype) {
    const { kind, opaque, classes, misleading } = lineages.trace(former);
    if (kind || opaque || misleading || classes.length > 0) markMisleading(object);
  }
}

export function noteConstructed(object: object, maker: object, newTarget: object): void {
  // A constructor may have returned some other object, of which it says nothing.
  if (typeof object === "function" || targetOf(object) !== object) return;
  const isFromTarget = Reflect.getPrototypeOf(object) === prototypeProperty(targetOf(newTarget));
  if (!isFromTarget && facts.get(newTarget)?.kind !== "proxy") return;
  suspect(object);
  noteOrigin(object, prototypeProperty(targetOf(maker, ["proxy", "bound"])));
}

/** A bound function can be given any `prototype`, whatever it constructs. */
export function noteDerived(maker: AnyFunction): void {
  const parent = targetOf(Reflect.getPrototypeOf(maker));
  if (isObject(parent) && facts.get(parent)?.kind === "bound") markMisleading(maker.prototype);
}

/** Whether the object that gets this class's fields is always one that was made for the purpose. */
function makesOwnObjects(maker: object): boolean {
  for (let link = maker; facts.get(link)?.hooks?.derived; ) {
    link = Reflect.getPrototypeOf(link) as object;
    const { kind, hooks } = facts.get(link) ?? {};
    if (hooks ? hooks.returns : kind !== "builtin") return false;
  }
  return true;
}

/** Called before `object` gets the private members of `maker`. Returns its prototype, if no object with that needs a look. */
export function noteStamped(object: object, maker: AnyFunction): object | undefined {
  const known = facts.get(object);
  // A restored object is given its private members as it is made, which these were not.
  if (known?.kind || typeof object === "function" || heap.numberOf(object) !== undefined) {
    factsOf(object).opaque ??= FOREIGN_STAMP;
    suspect(object);
    return undefined;
  }
  const origin = known?.origin === undefined ? Reflect.getPrototypeOf(object) : known.origin;
  // Only the prototypes of classes are watched for changes, so only a chain of those can be relied on.
  let link = origin;
  while (link && link !== maker.prototype && facts.get(link)?.kind === "prototype") link = Reflect.getPrototypeOf(link);
  if (link === maker.prototype) return makesOwnObjects(maker) ? (origin as object) : undefined;
  factsOf(object).stamps = [...(known?.stamps ?? []), maker];
  return undefined;
}

/** Whether it has private members that the lineage of `origin` does not lead to. */
export function hasForeignStamp(object: object, prototype: object | null, origin: object | null): boolean {
  const expected = lineages.of(origin).classes;
  // A constructor that changes its object's prototype may have spared a subclass from reporting it.
  const suspected = [...(facts.get(object)?.stamps ?? []), ...lineages.of(prototype).classes];
  return suspected.some((maker) => !expected.includes(maker) && facts.get(maker)?.hooks?.owns?.(object));
}

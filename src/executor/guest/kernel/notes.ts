/** Takes down what the step's realm reports about objects as they are made and changed. */

import { isObject, listOf, realm } from "../bridge.ts";
import { fixName, noteClass, noteHomes } from "../heap/closures.ts";
import { noteCleared, noteDeleted } from "../heap/collections.ts";
import { facts, factsOf } from "../heap/facts.ts";
import { noteConstructed, noteReparented, noteStamped, suspect, targetOf } from "../heap/origins.ts";
import { mayConstructOld } from "../heap/survey.ts";
import type { KernelApi } from "../realm-api.ts";
import { noteRedefined, noteUnseenReads } from "./unseen-reads.ts";

function intlArguments(parts: ArrayLike<unknown>): unknown[] | undefined {
  const [name, locales, options] = listOf(parts) as [string, string | string[], Record<string, unknown>];
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  if (given.some(([, value]) => !/^(?:string|boolean)$/.test(typeof value) && !Number.isFinite(value)))
    return undefined;
  return [name, JSON.stringify([typeof locales === "string" ? locales : listOf(locales), Object.fromEntries(given)])];
}

export const notes: KernelApi["notes"] = {
  redefined(given) {
    // What is done to a proxy without a trap is done to its target, and no wrapper sees that.
    const object = targetOf(given);
    if (!isObject(object)) return;
    suspect(object);
    noteRedefined(object);
    // A function's properties are always read by descriptor. Its name cannot be fixed once it is frozen.
    if (typeof object === "function") fixName(object);
    else factsOf(object).redefined = true;
  },
  reparented(object, prototype) {
    // A key that is computed may turn out to be `__proto__`. A new object then shows the fields of an old one.
    noteUnseenReads("fields");
    noteRedefined(targetOf(object));
    noteReparented(object, prototype);
  },
  constructed: noteConstructed,
  stamped: noteStamped,
  madeFrom(object, kind, parts) {
    let inner: unknown[] | undefined = listOf(parts);
    if (kind === "bound") inner = [inner[0], ...listOf(inner[1] as unknown[])];
    if (kind === "intl") inner = intlArguments(parts);
    facts.set(object, inner ? { kind, inner } : { opaque: "an Intl object with objects among its options" });
    if (mayConstructOld(object)) realm.writeReports.abandon();
  },
  opaque(object, what) {
    factsOf(object).opaque = what;
  },
  cell(cell) {
    facts.set(cell, { kind: "cell" });
  },
  weakEntry(collection, key, value, present) {
    const known = factsOf(collection);
    known.entries ??= new Map();
    if (present) known.entries.set(key, value);
    else known.entries.delete(key);
  },
  deleted: noteDeleted,
  cleared: noteCleared,
  literal(object) {
    factsOf(object).redefined = true;
    noteHomes(object);
  },
  globalHeld: () => noteUnseenReads("variables"),
  class: noteClass,
};

/**
 * Maps and Sets. An iterator that is suspended in one meets again a key that was deleted and added back, so content and
 * order are not all of its state. Each entry therefore has a stamp, which tells in which change it was added.
 *
 * The inner slots are `key, value, stamp` for each entry (a Set has no value), then the newest stamp.
 */
import { realm } from "../kernel/bridge.ts";
import type { AnyFunction } from "../realm-api.ts";
import type { Kind } from "./kinds.ts";
import type { Slots } from "./slots.ts";

/** A collection as it was last read or filled. */
interface Seen {
  inner: Slots;
  /** It waits at the end, and so yields the entries that are added after that. */
  waiting: Iterator<unknown>;
  /** How many it has yielded. */
  added: number;
}

const seen = new WeakMap<object, Seen>();

function countAdded(last: Seen): number {
  while (!last.waiting.next().done) last.added++;
  return last.added;
}

export function collection(name: "Map" | "Set"): Kind<object> {
  const prototype = globalThis[name].prototype as Map<unknown, unknown>;
  const sizeOf = Reflect.getOwnPropertyDescriptor(prototype, "size")?.get as () => number;
  const add: AnyFunction = name === "Map" ? Map.prototype.set : Set.prototype.add;
  const width = name === "Map" ? 3 : 2;

  /** Returns whether the values are those in `inner`, which must have as many entries. */
  const remember = (object: object, inner: Slots): boolean => {
    const waiting = prototype.values.call(object);
    let isSame = true;
    for (let at = width - 2; at < inner.length - 1; at += width)
      if (!Object.is(waiting.next().value, inner[at])) isSame = false;
    seen.set(object, { inner, waiting, added: 0 });
    return isSame;
  };

  return {
    holds(object, slots, at) {
      const last = seen.get(object) as Seen;
      const hasSameKeys = countAdded(last) === 0 && sizeOf.call(object) * width === slots.length - at - 1;
      return hasSameKeys && remember(object, last.inner);
    },
    read(object) {
      const last = seen.get(object);
      const old = last?.inner ?? [0];
      const added = last ? countAdded(last) : 0;
      const newest = (old.at(-1) as number) + Number(added > 0);
      let older = sizeOf.call(object) - added;
      const inner: Slots = [];
      let at = 0;
      prototype.forEach.call(object, (value, key) => {
        const isOlder = last && older-- > 0;
        while (isOlder && !Object.is(old[at], key)) at += width;
        inner.push(key);
        if (width === 3) inner.push(value);
        inner.push(isOlder ? old[at + width - 1] : newest);
      });
      inner.push(newest);
      remember(object, inner);
      return inner;
    },
    create: () => new (realm.native[name] as MapConstructor)(),
    /** Entries that are kept come first, in their old order, and are left where they are. */
    fill(object, inner) {
      const old = seen.get(object)?.inner ?? [];
      const stamp = width - 1;
      let kept = 0;
      for (let at = 0; at < old.length - 1; at += width) {
        if (Object.is(old[at], inner[kept]) && old[at + stamp] === inner[kept + stamp]) kept += width;
        else prototype.delete.call(object, old[at]);
      }
      for (let at = 0; at < inner.length - 1; at += width) add.call(object, inner[at], inner[at + 1]);
      remember(object, inner);
    },
  };
}

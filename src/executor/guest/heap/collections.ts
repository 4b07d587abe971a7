/**
 * Maps and Sets. An iterator that is suspended in one meets again a key that was deleted and added back, so content and
 * order are not all of its state. Each entry therefore has a stamp, which tells in which change it was added.
 *
 * The inner slots are `key, value, stamp` for each entry (a Set has no value), then the newest stamp.
 */
import { realm } from "../bridge.ts";
import type { AnyFunction } from "../realm-api.ts";
import type { ObjectKind } from "./kinds.ts";
import type { Slots } from "./slots.ts";

/** A collection as it was last read or filled. */
interface Seen {
  inner: Slots;
  width: number;
  /** The keys that have stayed since. Absent while none has been deleted. */
  stayed?: Set<unknown>;
}

const seen = new WeakMap<object, Seen>();

export function noteDeleted(object: object, key: unknown): void {
  const last = seen.get(object);
  if (!last) return;
  if (!last.stayed) {
    const keys = new Set();
    for (let at = 0; at < last.inner.length - 1; at += last.width) keys.add(last.inner[at]);
    last.stayed = keys;
  }
  last.stayed.delete(key);
}

export function noteCleared(object: object): void {
  const last = seen.get(object);
  if (last && last.stayed?.size !== 0) last.stayed = new Set();
}

export function collection(name: "Map" | "Set"): ObjectKind<object> {
  const prototype = globalThis[name].prototype as Map<unknown, unknown>;
  const sizeOf = Reflect.getOwnPropertyDescriptor(prototype, "size")?.get as () => number;
  const add: AnyFunction = name === "Map" ? Map.prototype.set : Set.prototype.add;
  const width = name === "Map" ? 3 : 2;

  return {
    holds(object, slots, first) {
      if (seen.get(object)?.stayed || sizeOf.call(object) * width !== slots.length - first - 1) return false;
      if (name === "Set") return true;
      let at = first + 1;
      for (const value of prototype.values.call(object)) {
        if (!Object.is(value, slots[at])) return false;
        at += width;
      }
      return true;
    },
    read(object) {
      const size = sizeOf.call(object);
      const last = seen.get(object);
      const old = last?.inner ?? [0];
      let older = last?.stayed?.size ?? (old.length - 1) / width;
      const newest = (old.at(-1) as number) + Number(!!last && older < size);
      const inner: Slots = [];
      let at = 0;
      prototype.forEach.call(object, (value, key) => {
        const isOlder = older-- > 0;
        while (isOlder && !Object.is(old[at], key)) at += width;
        inner.push(key);
        if (name === "Map") inner.push(value);
        inner.push(isOlder ? old[at + width - 1] : newest);
      });
      inner.push(newest);
      seen.set(object, { inner, width });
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
      seen.set(object, { inner, width });
    },
  };
}

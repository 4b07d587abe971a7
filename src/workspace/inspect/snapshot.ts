/** A flat copy of variables for comparing. Unlike a structured clone, it takes functions and runs no getter. */
import { EsgError } from "../../core/errors.ts";
import type { CodeEvaluator } from "../../engine/interfaces.ts";
import type { PeekOptions } from "../../engine/types.ts";

/** A primitive as it is written, or the index of a node. */
export type SnapshotSlot = string | number;

export interface ValueSnapshot {
  roots: SnapshotSlot[];
  /** `label` is the kind of object, with the value of a date or the like. A key is the rest of a path: `.price`. */
  nodes: { label: string; items: SnapshotSlot[]; entries: [key: string, value: SnapshotSlot][] }[];
  /** True if the snapshot was cut short, so that some indexes have no node. */
  partial: boolean;
}

const MAX_SLOTS = 2_000_000;

export async function takeSnapshot(
  engine: CodeEvaluator,
  variables: readonly { name: string; kind?: string }[],
  options: PeekOptions,
): Promise<ValueSnapshot> {
  if (variables.length === 0) return { roots: [], nodes: [], partial: false };
  const values = variables.map(({ name, kind }) =>
    kind === "var" ? `Reflect.getOwnPropertyDescriptor(globalThis, ${JSON.stringify(name)})?.value` : name,
  );
  const source = `(${PROBE})([${values}], globalThis, require("esg:host").isProxy)`;
  const { clone, error } = await engine.peek(source, { ...options, clone: true });
  if (typeof clone?.[0] === "string") return JSON.parse(clone[0]);
  throw new EsgError(error?.code ?? "unavailable", `The values could not be read: ${error?.message}`);
}

/** Runs in the sandbox. It takes the built-ins from globalThis, since a program may declare its own `Map`. */
const PROBE = `(values, { Array, ArrayBuffer, Date, Function, JSON, Map, Object, Reflect, RegExp, Set, String }, isProxy) => {
  const indexes = new Map();
  let slots = 0;
  const slotOf = (value) => {
    slots++;
    if (Object(value) !== value) {
      return typeof value === "string" ? JSON.stringify(value) : typeof value === "bigint" ? value + "n" : Object.is(value, -0) ? "-0" : String(value);
    }
    if (!indexes.has(value)) indexes.set(value, indexes.size);
    return indexes.get(value);
  };
  const own = (object, key) => (Object(object) === object && !isProxy(object) ? Reflect.getOwnPropertyDescriptor(object, key)?.value : undefined);
  const slotAt = (object, key) => {
    const found = Reflect.getOwnPropertyDescriptor(object, key);
    return !found ? "<empty>" : "value" in found ? slotOf(found.value) : "[Getter]";
  };
  const inner = (method, value) => {
    try {
      return method.call(value);
    } catch {}
  };
  const nodeOf = (value) => {
    if (isProxy(value) || value === globalThis) return { label: value === globalThis ? "globalThis" : "Proxy", items: [], entries: [] };
    const prototype = Reflect.getPrototypeOf(value);
    const node = { label: String(own(own(prototype, "constructor"), "name") || "Object"), items: [], entries: [] };
    const isList = Array.isArray(value) || (ArrayBuffer.isView(value) && node.label !== "DataView");
    if (isList) for (let at = 0; at < value.length && slots < ${MAX_SLOTS}; at++) node.items.push(slotAt(value, at));
    else if (typeof value === "function") node.label = Function.prototype.toString.call(value);
    else if (prototype !== Object.prototype) {
      const time = inner(Date.prototype.getTime, value);
      if (time !== undefined) node.label = time === time ? new Date(time).toISOString() : "Invalid Date";
      if (prototype === RegExp.prototype) node.label = inner(RegExp.prototype.toString, value) ?? node.label;
      if (node.label === "ArrayBuffer") node.items = [slotOf(new Uint8Array(value))];
      for (const item of inner(Set.prototype.values, value) ?? []) node.items.push(slotOf(item));
      for (const [key, item] of inner(Map.prototype.entries, value) ?? []) {
        if (Object(key) === key) node.items.push(slotOf({ key, value: item }));
        else node.entries.push([".get(" + slotOf(key) + ")", slotOf(item)]);
      }
    }
    const keys = isList && value.length > 10000 ? [] : typeof value === "function" ? Object.keys(value) : Reflect.ownKeys(value);
    for (const key of keys) {
      if (typeof key === "symbol") node.entries.push(["[" + String(key) + "]", slotAt(value, key)]);
      else if (isList ? !/^(\\d+|length)$/.test(key) : key !== "stack" || !(node.label.endsWith("Error"))) {
        node.entries.push([/^[A-Za-z_$][\\w$]*$/.test(key) ? "." + key : "[" + JSON.stringify(key) + "]", slotAt(value, key)]);
      }
    }
    return node;
  };
  const roots = values.map(slotOf);
  const nodes = [];
  for (const value of indexes.keys()) {
    const node = nodeOf(value);
    if (slots >= ${MAX_SLOTS}) break;
    nodes.push(node);
  }
  return JSON.stringify({ roots, nodes, partial: nodes.length < indexes.size });
}`;

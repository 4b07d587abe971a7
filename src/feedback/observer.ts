/**
 * Describes values. The text of `createObserver` is sent into the sandbox as part of a probe, so it may use nothing
 * outside itself. It runs no getter, and looks at a bounded part of any value.
 */

/** Something in a value that is seldom meant. */
export type ValueFlaw = "undefined" | "null" | "NaN" | "promise" | "empty";

export interface Observation {
  /** What `typeof` gives, or "null", "Array", "Promise", "Map" and so on. */
  type: string;
  shape: string;
  sample: string;
  /** `field` is the nearest key above the flaw; depth 0 is the value itself. */
  flaws: { flaw: ValueFlaw; field: string; depth: number }[];
  /** Each key at any depth, with the types found under it. */
  fields: [key: string, types: string[]][];
  /** The value's own keys, and those that it inherits. */
  keys: string[];
  inherited: string[];
}

export function createObserver() {
  const ITEMS = 5000;
  const KEYS = 12;
  const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;
  const clip = (text: string, width: number): string => (text.length > width ? `${text.slice(0, width - 1)}…` : text);
  const label = (key: string): string => (/^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(clip(key, 40)));
  const own = (holder: object, key: string): unknown => {
    const descriptor = Object.getOwnPropertyDescriptor(holder, key);
    return descriptor?.get ?? descriptor?.value;
  };

  function typeOf(value: unknown): string {
    if (!isObject(value)) return value === null ? "null" : typeof value;
    if (Array.isArray(value)) return "Array";
    const name: unknown = Object.getPrototypeOf(value)?.constructor?.name;
    return typeof name === "string" && name !== "" ? name : Object.prototype.toString.call(value).slice(8, -1);
  }

  /** Undefined for a value that is not a collection. */
  function itemsOf(value: unknown, limit: number): unknown[] | undefined {
    if (Array.isArray(value)) return value.slice(0, limit);
    if (value instanceof Map || value instanceof Set) return value.values().take(limit).toArray();
    return ArrayBuffer.isView(value) && "length" in value ? Array.prototype.slice.call(value, 0, limit) : undefined;
  }
  const sizeOf = (value: unknown): number => (value as Set<unknown>).size ?? (value as unknown[]).length;
  const keysOf = (value: object): string[] => Object.keys(value).slice(0, ITEMS);

  function shapeOf(values: unknown[], depth: number): string {
    const shapes = Array.from(Map.groupBy(values.slice(0, ITEMS), typeOf), ([type, group]) => {
      const [first] = group;
      if (!isObject(first) || depth === 0) return type;
      if (itemsOf(first, 0)) {
        const items = group.flatMap((each) => itemsOf(each, Math.ceil(ITEMS / group.length)) ?? []);
        const name = group.length === 1 ? `${type}(${sizeOf(first)})` : type;
        return items.length === 0 ? name : `${name} of ${shapeOf(items, depth - 1)}`;
      }
      const entries = (group as object[]).flatMap((each) => keysOf(each).map((key) => [key, own(each, key)] as const));
      const byKey = [...Map.groupBy(entries, ([key]) => key)];
      if (byKey.length === 0) return type === "Object" ? "{}" : type;
      const under = (found: typeof entries): string =>
        shapeOf(
          found.map(([, item]) => item),
          depth - 1,
        );
      // The keys of a dictionary are data, which a shape leaves out.
      if (byKey.length > 4 * KEYS || byKey.some(([key]) => /^\d|[@/]/.test(key)))
        return `{ [${byKey.length} keys]: ${under(entries)} }`;
      const fields = byKey
        .slice(0, KEYS)
        .map(([key, found]) => `${label(key)}${found.length < group.length ? "?" : ""}: ${under(found)}`);
      if (byKey.length > KEYS) fields.push(`… ${byKey.length - KEYS} more`);
      return `${type === "Object" ? "" : `${type} `}{ ${fields.join(", ")} }`;
    });
    return shapes.slice(0, 4).join(" | ");
  }

  function sampleOf(value: unknown, depth: number): string {
    if (typeof value === "string") return JSON.stringify(clip(value, 60));
    if (typeof value === "function") return "[Function]";
    if (!isObject(value)) return typeof value === "bigint" ? `${value}n` : String(value);
    if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
    if (value instanceof RegExp || value instanceof Error) return clip(String(value), 80);
    if (depth === 0 || value instanceof Promise) return `[${typeOf(value)}]`;
    const items = value instanceof Map ? value.entries().take(3).toArray() : itemsOf(value, 3);
    const keys = items ? [] : keysOf(value);
    const parts =
      items?.map((item) => sampleOf(item, depth - 1)) ??
      keys.slice(0, 8).map((key) => `${label(key)}: ${sampleOf(own(value, key), depth - 1)}`);
    if ((items ? sizeOf(value) : keys.length) > parts.length) parts.push("…");
    return items ? `[${parts.join(", ")}]` : parts.length === 0 ? "{}" : `{ ${parts.join(", ")} }`;
  }

  function flawOf(value: unknown): ValueFlaw | undefined {
    if (value === undefined || value === null) return value === null ? "null" : "undefined";
    if (typeof value === "number") return Number.isNaN(value) ? "NaN" : undefined;
    if (typeof value === "string") {
      const start = value.slice(0, 500);
      if (start.includes("[object Promise]")) return "promise";
      return /NaN|Invalid Date/.test(start) ? "NaN" : start.includes("undefined") ? "undefined" : undefined;
    }
    if (value instanceof Promise) return "promise";
    if (value instanceof Date) return Number.isNaN(value.getTime()) ? "NaN" : undefined;
    const isEmpty = typeOf(value) === "Object" ? keysOf(value).length === 0 : itemsOf(value, 1)?.length === 0;
    return isEmpty ? "empty" : undefined;
  }

  type Visit = { value: unknown; path: string; field: string; depth: number };

  /** Breadth first, so that the first path to an object is the shortest. */
  function* walk(start: Visit[]): Generator<Visit> {
    const seen = new Set<unknown>();
    const queue = [...start];
    for (const visit of queue) {
      yield visit;
      const { value, path, field, depth } = visit;
      if (!isObject(value) || depth === 5 || seen.has(value) || queue.length > 10 * ITEMS) continue;
      seen.add(value);
      const items = itemsOf(value, ITEMS);
      for (const [at, item] of items?.entries() ?? [])
        queue.push({ value: item, path: `${path}[${Array.isArray(value) ? at : "…"}]`, field, depth: depth + 1 });
      for (const key of items ? [] : keysOf(value))
        queue.push({
          value: own(value, key),
          path: path + (label(key) === key ? `.${key}` : "[…]"),
          field: key,
          depth: depth + 1,
        });
    }
  }

  function observe(value: unknown): Observation {
    const flaws = new Map<string, Observation["flaws"][number]>();
    const fields = new Map<string, Set<string>>();
    for (const { value: part, path, field, depth } of walk([{ value, path: "", field: "", depth: 0 }])) {
      const flaw = flawOf(part);
      if (flaw && flaws.size < 50 && !flaws.has(flaw + field)) flaws.set(flaw + field, { flaw, field, depth });
      const isField = field !== "" && (path.endsWith(field) || label(field) !== field);
      if (isField && (fields.size < 200 || fields.has(field)))
        fields.set(field, (fields.get(field) ?? new Set<string>()).add(typeOf(part)));
    }
    const inherited: string[] = [];
    let link = value === undefined || value === null ? null : Object.getPrototypeOf(value);
    for (; link && Object.getPrototypeOf(link); link = Object.getPrototypeOf(link))
      inherited.push(...Object.getOwnPropertyNames(link));
    const hasKeys = (isObject(value) && !itemsOf(value, 0)) || typeof value === "function";
    return {
      type: typeOf(value),
      shape: clip(shapeOf([value], 4), 400),
      sample: clip(sampleOf(value, 3), 240),
      flaws: [...flaws.values()],
      fields: Array.from(fields, ([key, types]) => [key, [...types]]),
      keys: hasKeys ? Object.getOwnPropertyNames(value).slice(0, 1000) : [],
      inherited,
    };
  }

  /** For each of `values` that is an object, where one of the named values holds it. */
  function locate(values: unknown[], named: [string, unknown][]): (string | undefined)[] {
    const paths = new Map<unknown, string | undefined>(values.filter(isObject).map((value) => [value, undefined]));
    for (const { value, path } of walk(named.map(([path, value]) => ({ value, path, field: "", depth: 0 }))))
      if (paths.has(value)) paths.set(value, paths.get(value) ?? path);
    return values.map((value) => paths.get(value));
  }

  return { observe, locate };
}

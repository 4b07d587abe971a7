/**
 * Finds the shape that a tool's results share.
 *
 * Invariant: a shape holds no value of a result. An object whose keys may be data is shown as a `Record`, without them.
 * Guarded by test/tools/describe.test.ts.
 */
import { isPlainObject, type ToolJsonSchema } from "./schema.ts";

const MAX_DEPTH = 6;
const MAX_ITEMS = 50;
const MAX_FIELDS = 100;

/** Ids, addresses, dates, codes in capitals and phrases do not match. */
const FIELD_NAME = /^(?=.{1,40}$)(?=.*[a-z])[_$]{0,2}[A-Za-z]+(?:_[A-Za-z]+)*\d?$/;
const COMMON_FIELD = new RegExp(
  `(?:^|_)(?:${[
    "id|key|name|title|type|kind|code|status|state|ok|success|error|message|text|content|body|description|url|path",
    "data|result|item|row|entry|entries|value|count|total|size|amount|price|date|time|at|next|cursor|page|email",
  ].join("|")})s?$`,
);

/** `isInData` says whether a word occurs in the calls' arguments. */
export function shapeOf(results: readonly unknown[], isInData: (word: string) => boolean): ToolJsonSchema {
  const merge = (values: readonly unknown[], depth: number, areRows: boolean): ToolJsonSchema => {
    if (values.length === 0 || depth > MAX_DEPTH) return {};
    const anyOf = [...Map.groupBy(values, kindOf)].map(([kind, group]): ToolJsonSchema => {
      if (kind === "array") return { type: kind, items: merge(sample(group as unknown[][]), depth + 1, true) };
      if (kind !== "object") return { type: kind };
      const objects = group as Record<string, unknown>[];
      const keys = [...new Set(objects.flatMap(Object.keys))];
      if (keys.some(isInData) || !areFields(keys, objects, areRows))
        return { type: kind, additionalProperties: merge(sample(objects.map(Object.values)), depth + 1, true) };
      const holders = (key: string): Record<string, unknown>[] => objects.filter((each) => Object.hasOwn(each, key));
      const under = (key: string): unknown[] => holders(key).map((each) => each[key]);
      return {
        type: kind,
        properties: Object.fromEntries(keys.map((key) => [key, merge(under(key), depth + 1, false)])),
        required: keys.filter((key) => holders(key).length === objects.length),
      };
    });
    return { anyOf };
  };
  return merge(results, 0, false);
}

function areFields(keys: string[], objects: Record<string, unknown>[], areRows: boolean): boolean {
  if (keys.length === 0 || keys.length > MAX_FIELDS || !keys.every((key) => FIELD_NAME.test(key))) return false;
  const values = objects.flatMap(Object.values);
  // In an index, each entry tends to repeat its own key.
  const inner = new Set(values.flatMap((value) => (isPlainObject(value) ? Object.values(value) : [])));
  if (keys.every((key) => inner.has(key))) return false;
  // A map's values are of one kind. Such an object counts as a structure only with other evidence.
  if (new Set(values.filter((value) => value !== null && value !== undefined).map(kindOf)).size > 1) return true;
  const common = keys.filter((key) => COMMON_FIELD.test(key.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase()));
  if (common.length * 2 >= keys.length) return true;
  return areRows && objects.length > 1 && objects.every((each) => Object.keys(each).length === keys.length);
}

function sample(lists: readonly unknown[][]): unknown[] {
  const share = Math.ceil(MAX_ITEMS / lists.length);
  return lists.flatMap((list) => list.slice(0, share));
}

function kindOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  if (typeof value !== "object" || isPlainObject(value)) return typeof value;
  const name = Object.prototype.toString.call(value).slice(8, -1);
  return name === "Map" ? "Map<unknown, unknown>" : name === "Set" ? "Set<unknown>" : name;
}

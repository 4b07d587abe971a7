/** Writes a JSON Schema as a TypeScript type of bounded length. */
import type { ToolJsonSchema } from "./schema.ts";

interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  items?: Schema | boolean;
  prefixItems?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
}

const MAX_CHARS = 4_000;
const MAX_PARTS = 2_000;
const MAX_NOTE_CHARS = 200;

/** A type that is too long loses its comments, then its innermost objects. */
export function typeTextOf(schema: ToolJsonSchema | undefined): string {
  for (const [attempt, depth] of [8, 8, 4, 3, 2, 1].entries()) {
    try {
      const text = write(schema as Schema, depth, attempt === 0);
      if (text.length <= MAX_CHARS) return text;
    } catch {
      // It has too many parts at this depth, or is malformed there.
    }
  }
  return "unknown";
}

function write(root: Schema, maxDepth: number, hasNotes: boolean): string {
  let parts = 0;
  /** `open` holds the references being expanded, so that a recursive schema ends. */
  const typeOf = (schema: Schema | boolean | undefined, open: string[], depth: number): string => {
    if (++parts > MAX_PARTS) throw new RangeError("Too many parts");
    if (typeof schema !== "object") return schema === false ? "never" : "unknown";
    const inner = (part: Schema | boolean | undefined): string => typeOf(part, open, depth);
    if (schema.$ref) {
      if (open.includes(schema.$ref)) return "unknown";
      const keys = schema.$ref.split("/").slice(1);
      const target = keys.reduce((at: object, key) => Object(Reflect.get(at, key)), root);
      return typeOf(target, [...open, schema.$ref], depth);
    }
    if ("const" in schema) return JSON.stringify(schema.const);
    if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
    const { anyOf, oneOf, allOf, ...own } = schema;
    const union = anyOf ?? oneOf;
    if (union || allOf) {
      const all = [...(allOf ?? []).map(inner), ...(own.properties ? [inner(own)] : [])];
      if (union) all.push([...new Set(union.map(inner))].join(" | "));
      const known = all.filter((text) => text !== "unknown");
      return known.length > 1 ? known.map((text) => `(${text})`).join(" & ") : (known[0] ?? "unknown");
    }
    if (Array.isArray(schema.type)) return schema.type.map((type) => inner({ ...schema, type })).join(" | ");
    if (schema.type === "array") {
      if (schema.prefixItems) return `[${schema.prefixItems.map(inner).join(", ")}]`;
      const item = inner(schema.items);
      return /^\w+$/.test(item) ? `${item}[]` : `Array<${item}>`;
    }
    if (schema.type === "object" || (!schema.type && schema.properties)) {
      if (depth >= maxDepth) return "object";
      const fields = Object.entries(schema.properties ?? {}).map(([key, field]) => {
        const note = hasNotes && field.description ? `${commentOf(clip(field.description, MAX_NOTE_CHARS))} ` : "";
        return `${note}${keyOf(key)}${schema.required?.includes(key) ? "" : "?"}: ${typeOf(field, open, depth + 1)}`;
      });
      if (fields.length > 0) return `{ ${fields.join("; ")} }`;
      return schema.properties ? "{}" : `Record<string, ${typeOf(schema.additionalProperties, open, depth + 1)}>`;
    }
    return schema.type === "integer" ? "number" : (schema.type ?? "unknown");
  };
  return typeOf(root, ["#"], 0);
}

export const isIdentifier = (key: string): boolean => /^[A-Za-z_$][\w$]*$/.test(key);

export const keyOf = (key: string): string => (isIdentifier(key) ? key : JSON.stringify(key));

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;

export const commentOf = (text: string): string => `/** ${text.replace(/\s+/g, " ").replaceAll("*/", "* /").trim()} */`;

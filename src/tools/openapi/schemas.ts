/** Makes a JSON Schema that stands alone from a schema inside an OpenAPI document. */
import type { ToolJsonSchema } from "../../effects/tools/schema.ts";
import type { DocumentPart, OpenApiDocument } from "./document.ts";

/** Keywords that are copied as they are. Those that only annotate, such as `format` and `example`, are left out. */
const PLAIN = `type description enum const pattern minimum maximum multipleOf minLength maxLength minItems maxItems
  uniqueItems minProperties maxProperties`.split(/\s+/);

export function standaloneSchemaOf(document: OpenApiDocument, root: DocumentPart): ToolJsonSchema {
  /** By reference: its index in `$defs`. */
  const numbers = new Map<string, number>();
  const convert = (schema: DocumentPart): unknown => {
    if (typeof schema !== "object" || schema === null) return schema !== false;
    // Bytes have no JSON type.
    if (schema.format === "binary") return { description: "Text or a Uint8Array" };
    const result: DocumentPart = Object.fromEntries(
      PLAIN.filter((key) => key in schema).map((key) => [key, schema[key]]),
    );
    if (typeof schema.$ref === "string") {
      if (!numbers.has(schema.$ref)) numbers.set(schema.$ref, numbers.size);
      result.$ref = `#/$defs/${numbers.get(schema.$ref)}`;
    }
    for (const key of ["items", "additionalProperties"]) if (key in schema) result[key] = convert(schema[key]);
    // The branches of a published `oneOf` often overlap, and the service accepts a value that fits two.
    for (const key of ["prefixItems", "allOf", "oneOf", "anyOf"])
      if (Array.isArray(schema[key])) result[key === "oneOf" ? "anyOf" : key] = schema[key].map(convert);
    if (schema.patternProperties) delete result.additionalProperties;
    const fields = Object.entries<DocumentPart>(schema.properties ?? {});
    if (schema.properties) result.properties = Object.fromEntries(fields.map(([key, field]) => [key, convert(field)]));
    if (Array.isArray(schema.required)) {
      // A field that goes only one way is required only in that direction.
      const isOneWay = (field?: DocumentPart): boolean => field?.readOnly === true || field?.writeOnly === true;
      const oneWay = fields.filter(([, field]) => isOneWay(field) || isOneWay(document.follow(field)));
      result.required = schema.required.filter((name: string) => !oneWay.some(([key]) => key === name));
    }
    for (const [key, bound] of [
      ["exclusiveMinimum", "minimum"],
      ["exclusiveMaximum", "maximum"],
    ] as const) {
      const limit: unknown = schema[key] === true ? schema[bound] : schema[key];
      if (typeof limit === "number") result[key] = limit;
    }
    return schema.nullable === true ? { description: result.description, anyOf: [result, { type: "null" }] } : result;
  };
  const top = convert(root);
  const $defs: DocumentPart = {};
  // The loop also reaches the references that it adds.
  for (const [$ref, number] of numbers) $defs[number] = convert(document.follow({ $ref }));
  return { ...Object(top), $defs };
}

import type { StandardJSONSchemaV1 } from "@standard-schema/spec";
import type { Grants } from "./grants.ts";
import type { CheckedTool } from "./tools/definition.ts";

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

const MEANINGS = {
  pure: "no side effect",
  read: "reads",
  write: "writes",
  action: "acts outside, and is not repeated",
  once: "cannot be repeated or undone",
};

export function describeWorld(tools: ReadonlyMap<string, CheckedTool>, allow: Grants): string {
  const list = (grants: readonly string[] = []): string =>
    grants.map((grant) => JSON.stringify(grant)).join(", ") || "none";
  const signatures = [...tools].flatMap(([name, tool]) => {
    const resource = tool.effect === "read" || tool.effect === "write" ? ` ${JSON.stringify(tool.resource)}` : "";
    const note = `${tool.description ?? ""} (${tool.effect}: ${MEANINGS[tool.effect]}${resource})`;
    return [`  ${comment(note)}`, `  ${keyOf(name)}(${parameterOf(tool)}): Promise<unknown>;`];
  });
  return [
    ...(tools.size === 0
      ? ["There are no tools."]
      : ["Call a tool as `await tools.name(args)`:", "```ts", "declare const tools: {", ...signatures, "};", "```"]),
    `Paths that node:fs may read: ${list(allow.read)}`,
    `Paths that node:fs may write: ${list(allow.write)}`,
    `Hosts that fetch may reach: ${list(allow.net)}`,
  ].join("\n");
}

function parameterOf({ input }: CheckedTool): string {
  if (!input) return "args?: unknown";
  try {
    const { jsonSchema } = input["~standard"] as unknown as StandardJSONSchemaV1.Props;
    // Without the option, zod gives up on a whole schema that holds one Date.
    const root: Schema = jsonSchema.input({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } });
    return `args: ${typeOf(root, root, ["#"])}`;
  } catch {
    return "args: unknown";
  }
}

/** `open` holds the references being expanded, so that a recursive schema ends. */
function typeOf(schema: Schema | boolean | undefined, root: Schema, open: string[]): string {
  if (typeof schema !== "object") return schema === false ? "never" : "unknown";
  const inner = (part: Schema | boolean | undefined): string => typeOf(part, root, open);
  if (schema.$ref) {
    if (open.includes(schema.$ref)) return "unknown";
    const target = schema.$ref
      .split("/")
      .slice(1)
      .reduce((at: object, key) => Object(Reflect.get(at, key)), root);
    return typeOf(target, root, [...open, schema.$ref]);
  }
  if ("const" in schema) return JSON.stringify(schema.const);
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  const union = schema.anyOf ?? schema.oneOf;
  if (union) return union.map(inner).join(" | ");
  if (schema.allOf) return schema.allOf.map((part) => `(${inner(part)})`).join(" & ");
  if (Array.isArray(schema.type)) return schema.type.map((type) => inner({ ...schema, type })).join(" | ");
  if (schema.type === "array") {
    if (schema.prefixItems) return `[${schema.prefixItems.map(inner).join(", ")}]`;
    const item = inner(schema.items);
    return /^\w+$/.test(item) ? `${item}[]` : `Array<${item}>`;
  }
  if (schema.type === "object") {
    const fields = Object.entries(schema.properties ?? {}).map(([key, field]) => {
      const note = field.description ? `${comment(field.description)} ` : "";
      return `${note}${keyOf(key)}${schema.required?.includes(key) ? "" : "?"}: ${inner(field)}`;
    });
    return fields.length > 0
      ? `{ ${fields.join("; ")} }`
      : schema.properties
        ? "{}"
        : `Record<string, ${inner(schema.additionalProperties)}>`;
  }
  return schema.type === "integer" ? "number" : (schema.type ?? "unknown");
}

const keyOf = (key: string): string => (/^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key));

const comment = (text: string): string => `/** ${text.replace(/\s+/g, " ").replaceAll("*/", "* /").trim()} */`;

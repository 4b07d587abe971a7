/** What one operation takes and returns. */
import type { ToolJsonSchema } from "../../effects/tools/schema.ts";
import type { DocumentPart, OpenApiDocument } from "./document.ts";
import { standaloneSchemaOf } from "./schemas.ts";

export interface ApiParameter {
  /** Its name among the tool's arguments. */
  argument: string;
  name: string;
  in: string;
  style?: string;
  explode?: boolean;
  /** It is sent as JSON. */
  isJson: boolean;
}

export interface ApiOperation {
  method: string;
  path: string;
  parameters: ApiParameter[];
  /** The media type of the request's body, if it has one. */
  bodyType?: string;
  /** The fields of a multipart body that are files. */
  fileFields: string[];
  input: ToolJsonSchema;
  output: ToolJsonSchema;
}

export const isJsonType = (type: string): boolean => /[/+]json\s*(?:;|$)/i.test(type);

/** OpenAPI says that parameters for these headers are ignored. */
const IGNORED_HEADERS = /^(?:accept|content-type|authorization)$/i;

/** A header in `fixed` is not a parameter, so that a step cannot replace it. */
export function readOperation(document: OpenApiDocument, path: string, method: string, fixed: Headers): ApiOperation {
  const item = document.follow(document.root.paths[path]);
  const operation: DocumentPart = item[method];
  const inPath = [...path.matchAll(/\{([^}]+)\}/g)].map(([, name]) => ({ name, in: "path" }));
  const all: DocumentPart[] = [...inPath, ...(item.parameters ?? []), ...(operation.parameters ?? [])].map(
    document.follow,
  );
  const fixedNames = [...fixed.keys()];
  const isFixed = (name: string): boolean => IGNORED_HEADERS.test(name) || fixedNames.includes(name.toLowerCase());
  const declared = [...new Map(all.map((each) => [`${each.in} ${each.name}`, each])).values()].filter(
    (each) => each.in !== "header" || !isFixed(each.name),
  );
  const body =
    operation.requestBody && !/^(?:get|head)$/.test(method) ? document.follow(operation.requestBody) : undefined;
  const [bodyType, bodySchema] = chooseContent(body);
  const properties = new Map<string, DocumentPart>(bodyType ? [["body", bodySchema]] : []);
  const required = bodyType && body?.required ? ["body"] : [];
  const parameters = declared.map((each): ApiParameter => {
    const argument = properties.has(each.name) ? `${each.in}_${each.name}` : String(each.name);
    const [type = "", schema] = chooseContent(each);
    properties.set(argument, { description: each.description, ...(each.schema ?? schema) });
    if (each.required === true || each.in === "path") required.push(argument);
    return {
      argument,
      name: each.name,
      in: each.in,
      style: each.style,
      explode: each.explode,
      isJson: isJsonType(type),
    };
  });
  const input = { type: "object", properties: Object.fromEntries(properties), required, additionalProperties: false };
  const fields = Object.entries<DocumentPart>(document.follow(bodySchema)?.properties ?? {});
  const results = Object.entries<DocumentPart>(operation.responses ?? {})
    .filter(([status]) => status.startsWith("2"))
    .map(([status, response]) => {
      const [type = "", schema] = chooseContent(document.follow(response));
      return isJsonType(type) ? schema : status === "204" ? { type: "undefined" } : {};
    });
  return {
    ...{ method: method.toUpperCase(), path, parameters, bodyType },
    fileFields: fields.filter(([, field]) => (field.items ?? field).format === "binary").map(([name]) => name),
    input: standaloneSchemaOf(document, input),
    output: standaloneSchemaOf(document, results.length > 0 ? { anyOf: results } : {}),
  };
}

function chooseContent(holder: DocumentPart | undefined): [type: string | undefined, schema: DocumentPart] {
  const types = Object.keys(holder?.content ?? {});
  const type = types.find(isJsonType) ?? types[0];
  return [type, (type && holder?.content[type]?.schema) || {}];
}

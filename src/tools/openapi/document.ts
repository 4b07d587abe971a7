/** Reads an OpenAPI document, and follows the references inside it. */
import { $RefParser } from "@apidevtools/json-schema-ref-parser";
import { CORE_SCHEMA, load, mergeTag } from "js-yaml";
import { EsgError, messageOf } from "../../core/errors.ts";
import { textOf } from "../imported.ts";

// biome-ignore lint/suspicious/noExplicitAny: a document's parts are checked where they are used.
export type DocumentPart = Record<string, any>;

export interface OpenApiDocument {
  readonly root: DocumentPart;
  /** What a reference stands for. Any other part is returned as it is. */
  follow(part: DocumentPart): DocumentPart;
}

const MAX_BYTES = 64 * 2 ** 20;
const MAX_PARTS = 5_000_000;
const MAX_DEPTH = 200;
/** Nothing is read from disk or the network. */
const INSIDE_ONLY = { resolve: { external: false, file: false, http: false } } as const;

export const badDocument = (problem: string): EsgError =>
  new EsgError("bad-openapi", `The OpenAPI document ${problem}.`);

export async function readDocument(given: object | string | Uint8Array): Promise<OpenApiDocument> {
  const root = typeof given === "string" || given instanceof Uint8Array ? parseText(given) : (given as DocumentPart);
  if (typeof root !== "object" || root === null || root instanceof URL)
    throw badDocument("must be an object, or its JSON or YAML text. Read a file or URL first, and pass its content");
  if (!/^3\.[01](?:\.|$)|^3$/.test(String(root.openapi))) {
    const version = root.openapi ?? root.swagger;
    throw badDocument(version ? `has version ${version}. Convert it to 3.0 or 3.1` : 'has no "openapi" field');
  }
  const references = findReferences(root);
  const resolver = await $RefParser.resolve(root, INSIDE_ONLY);
  const targets = new Map<string, DocumentPart>();
  const follow = (part: DocumentPart): DocumentPart => {
    const reference: unknown = part?.$ref;
    if (typeof reference !== "string") return part;
    if (!reference.startsWith("#"))
      throw badDocument(`refers to ${JSON.stringify(reference)}, which is outside it. Bundle it into one file first`);
    let target = targets.get(reference);
    if (target !== undefined) return target;
    try {
      target = resolver.get(reference, INSIDE_ONLY) as DocumentPart;
    } catch {
      throw badDocument(`refers to ${JSON.stringify(reference)}, which leads to nothing in it`);
    }
    // The parser follows a chain of references to its end, and gives one back only if there is none.
    if (typeof target?.$ref === "string" && "$ref" in Object(resolver.get(target.$ref, INSIDE_ONLY)))
      throw badDocument(`has a circle of references at ${JSON.stringify(reference)}, with no definition in it`);
    targets.set(reference, target);
    return target;
  };
  for (const $ref of references) follow({ $ref });
  return { root, follow };
}

function parseText(content: string | Uint8Array): DocumentPart {
  if (content.length > MAX_BYTES)
    throw badDocument("is over the limit of 64 MB. Leave out the paths that you do not need");
  const text = textOf(content);
  const isJson = /^\s*\{/.test(text);
  try {
    return isJson ? JSON.parse(text) : (load(text, { schema: CORE_SCHEMA.withTags(mergeTag) }) as DocumentPart);
  } catch (error) {
    throw badDocument(`is not valid ${isJson ? "JSON" : "YAML"}: ${messageOf(error).split("\n")[0]}`);
  }
}

/** Also bounds the document, as a few lines of YAML aliases can stand for billions of parts. */
function findReferences(root: DocumentPart): Set<string> {
  const references = new Set<string>();
  let parts = 0;
  const visit = (part: DocumentPart, depth: number, isData: boolean, holdsNames: boolean): void => {
    if (depth > MAX_DEPTH)
      throw badDocument(`contains itself, or is over ${MAX_DEPTH} levels deep. Use $ref for recursion`);
    if (!isData && typeof part.$ref === "string") references.add(part.$ref);
    for (const key in part) {
      if (++parts > MAX_PARTS) throw badDocument("has over 5 million parts. Leave out the paths that you do not need");
      const value = part[key];
      if (typeof value !== "object" || value === null) continue;
      const startsData = !holdsNames && (DATA_KEYS.has(key) || key.startsWith("x-"));
      visit(value, depth + 1, isData || startsData, !holdsNames && NAME_KEYS.has(key));
    }
  };
  visit(root, 0, false, false);
  return references;
}

/** A `$ref` under these is no concern of a call. */
const DATA_KEYS = new Set(["example", "examples", "default", "enum", "const"]);
/** The keys under these are names that the author chose. */
const NAME_KEYS = new Set(["properties", "responses", "schemas", "parameters", "requestBodies"]);

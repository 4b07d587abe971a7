/** The kinds of schema that a tool may declare, behind one interface. */
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { ErrorObject, ValidateFunction } from "ajv";
import { messageOf } from "../../core/errors.ts";

export type ToolJsonSchema = { readonly [keyword: string]: unknown };

/** Both methods work on demand, as most of a large set of tools is never called or shown in full. */
export interface ToolSchema {
  validate(value: unknown): StandardSchemaV1.Result<unknown> | Promise<StandardSchemaV1.Result<unknown>>;
  /** Undefined if the schema's library cannot give one. */
  toJson(side: "input" | "output"): ToolJsonSchema | undefined;
}

const KEYWORDS = ["type", "properties", "$ref", "$schema", "anyOf", "oneOf", "allOf", "enum", "const", "items"];

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** Undefined for what is no schema, such as `{ id: "number" }`, which as JSON Schema would let everything through. */
export function toolSchemaOf(given: unknown): ToolSchema | undefined {
  const standard = (given as Partial<StandardSchemaV1 & StandardJSONSchemaV1> | undefined)?.["~standard"];
  if (typeof standard?.validate === "function") {
    return {
      validate: (value) => standard.validate(value),
      toJson(side) {
        try {
          // Without the option, zod gives up on a whole schema that holds one Date.
          return standard.jsonSchema[side]({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } });
        } catch {
          return undefined;
        }
      },
    };
  }
  if (!isPlainObject(given)) return undefined;
  const isSchema = Object.keys(given).length === 0 || KEYWORDS.some((keyword) => keyword in given);
  return isSchema ? toolSchemaOf(fromJsonSchema(() => given)) : undefined;
}

/** A Standard Schema that asks for its JSON Schema, and compiles it, when it is first used. */
export function fromJsonSchema(load: () => ToolJsonSchema): StandardSchemaV1 & StandardJSONSchemaV1 {
  let compiled: Promise<ValidateFunction> | undefined;
  return {
    "~standard": {
      version: 1,
      vendor: "esg",
      jsonSchema: { input: load, output: load },
      async validate(given) {
        const schema = await load();
        compiled ??= compile(schema);
        const isValid = await compiled;
        // JSON Schema has no way to say that the one argument may be left out.
        const value = given === undefined && schema.type === "object" ? {} : given;
        return isValid(value) ? { value } : { issues: (isValid.errors ?? []).map(issueOf) };
      },
    },
  };
}

/** Many published patterns have escapes that the `u` flag refuses, so it is set only where it is needed. */
const regExp = Object.assign((pattern: string) => new RegExp(pattern, /\\[pPu]\{/.test(pattern) ? "u" : ""), {
  code: "new RegExp",
});

async function compile({ $schema, ...schema }: ToolJsonSchema): Promise<ValidateFunction> {
  // The drafts before 2020-12 write a tuple as `items`. Otherwise one validator reads them all.
  const Validator = JSON.stringify(schema).includes('"items":[')
    ? (await import("ajv/dist/2019.js")).Ajv2019
    : (await import("ajv/dist/2020.js")).Ajv2020;
  const options = { strict: false, allErrors: true, meta: false, validateSchema: false, validateFormats: false };
  try {
    return new Validator({ ...options, logger: false, code: { regExp } }).compile(schema);
  } catch (error) {
    throw new Error(`they cannot be checked, as the tool's JSON Schema is broken: ${messageOf(error)}`);
  }
}

function issueOf({ instancePath, message = "is not valid", params }: ErrorObject): StandardSchemaV1.Issue {
  const detail: unknown = params.additionalProperty ?? params.allowedValues;
  return {
    path: instancePath.split("/").slice(1),
    message: detail === undefined ? message : `${message} (${JSON.stringify(detail)})`,
  };
}

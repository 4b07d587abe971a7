/** What a user may declare about a tool. */
import { inspect } from "node:util";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { closest, distance } from "fastest-levenshtein";
import { EsgError } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import { EFFECTS, type Effect, type Settlement } from "../../core/ledger.ts";
import { AI_SDK_FIELDS, type AiSdkTool, definitionOfAiSdkTool } from "./ai-sdk.ts";
import { isPlainObject, type ToolJsonSchema, type ToolSchema, toolSchemaOf } from "./schema.ts";

export interface ToolContext {
  /** Aborted when the step's time is up or it is interrupted, and for a `pure` or `read` call whenever the step ends. */
  signal: AbortSignal;
  stepId: string;
  /** The same for every attempt at one call, and new when the call is repeated on purpose. */
  idempotencyKey: string;
}

export interface ToolDefinition<Args = unknown> {
  run(args: Args, context: ToolContext): unknown;
  /** When a recorded call is made again. The default is "action", or "once" for a tool with a `key`. */
  effect?: Effect;
  /** What it reads or writes. Tools that name none share the resource "tools". */
  resource?: string;
  description?: string;
  /** Checked before the call; `run` is given its output. */
  input?: StandardSchemaV1<unknown, Args> | ToolJsonSchema;
  /** The type that a model is shown for the result. Results are not checked against it. */
  output?: StandardSchemaV1 | ToolJsonSchema;
  /** What makes two `once` calls the same, such as an order's id. */
  key?(args: Args): string | number | bigint;
  /** The tool passes `idempotencyKey` on, so a call with an unknown outcome may be made again for 24 hours. */
  idempotent?: boolean;
  /** Asks the service what became of a call whose outcome is unknown. */
  check?(args: Args, context: ToolContext): Settlement | Promise<Settlement>;
  /** Whether a person must agree before the call is made. */
  approval?: boolean | ((args: Args) => boolean | Promise<boolean>);
  /** Change it when the tool's answers change for a reason that the text of `run` does not show. */
  version?: string;
}

/** What a step calls as `await tools.name(args)`. */
// biome-ignore lint/suspicious/noExplicitAny: with `unknown`, a tool could not use its arguments without a cast.
export type Tool<Args = any> = ((args: Args, context: ToolContext) => unknown) | ToolDefinition<Args>;

/** Tools and namespaces of tools, by name. */
export interface Tools {
  readonly [name: string]: Tool | AiSdkTool | Tools;
}

/** Its `version` covers the text of `run` as well. */
export interface CheckedTool extends Omit<ToolDefinition, "input" | "output"> {
  effect: Effect;
  resource: string;
  version: string;
  input?: ToolSchema;
  output?: ToolSchema;
}

export const SHARED_RESOURCE = "tools";

/** The types that each field may have. */
const FIELDS: Record<keyof ToolDefinition, readonly string[]> = {
  run: ["function"],
  effect: ["string"],
  resource: ["string"],
  description: ["string"],
  input: ["object", "function"],
  output: ["object", "function"],
  key: ["function"],
  idempotent: ["boolean"],
  check: ["function"],
  approval: ["boolean", "function"],
  version: ["string"],
};
/** `await` and `JSON.stringify` look for these on every object, and would call such a tool. */
const RESERVED_NAMES = ["then", "toJSON"];
const MAX_NESTING = 4;
const NOT_A_TOOL = "must be a function, an object with a run function, or a namespace of those";

/** By full name: a tool in a namespace is named "namespace.tool". */
export function checkTools(tools: Tools = {}): Map<string, CheckedTool> {
  const checked = new Map<string, CheckedTool>();
  const add = (namespace: Tools, path: string[]): void => {
    for (const [key, member] of Object.entries(namespace)) {
      const name = [...path, key].join(".");
      if (RESERVED_NAMES.includes(key))
        throw badTool(name, "has a name that JavaScript itself calls on objects. Rename it");
      if (checked.has(name)) throw badTool(name, "is given twice. Rename one");
      if (path.length > MAX_NESTING) throw badTool(name, `is inside more than ${MAX_NESTING} namespaces`);
      if (isNamespace(member)) add(member, [...path, key]);
      else checked.set(name, checkTool(name, definitionOf(name, member)));
    }
  };
  add(tools, []);
  return checked;
}

function badTool(name: string, problem: string): EsgError {
  return new EsgError("bad-tool", `The tool ${JSON.stringify(name)} ${problem}.`);
}

/** A definition whose `run` is misspelt is told from a namespace by a field that cannot be a tool, such as its `effect`. */
export function isNamespace(member: unknown): member is Tools {
  if (!isPlainObject(member) || typeof member.run === "function") return false;
  if (Object.keys(member).length === 0) return Symbol.asyncDispose in member;
  return Object.entries(member).every(([key, value]) => {
    if (key === "inputSchema" || (key === "parameters" && typeof member.execute === "function")) return false;
    if (!Object.hasOwn(FIELDS, key)) return true;
    return /^(?:function|object)$/.test(typeof value) && !(/^(?:in|out)put$/.test(key) && toolSchemaOf(value));
  });
}

function definitionOf(name: string, tool: Tool | AiSdkTool): ToolDefinition {
  if (typeof tool === "function") return { run: tool };
  if (tool instanceof Promise) throw badTool(name, "is a promise. Await it first");
  if (typeof tool !== "object" || tool === null) throw badTool(name, NOT_A_TOOL);
  const names = Object.keys(FIELDS);
  const isAiSdk = "inputSchema" in tool && !("run" in tool);
  const known = isAiSdk ? [...AI_SDK_FIELDS, ...names.filter((field) => !/^(?:run|input|output)$/.test(field))] : names;
  // The SDK has many fields that mean nothing here, and adds more. Only those that look like a slip are refused.
  const isSlip = (field: string): boolean => !isAiSdk || distance(field, closest(field, known)) <= 2;
  const unknown = Object.keys(tool).find((field) => !known.includes(field) && isSlip(field));
  if (unknown !== undefined) {
    const hint = `Did you mean "${closest(unknown, known)}"? The fields are: ${[...new Set(known)].join(", ")}`;
    throw badTool(name, `has the field ${JSON.stringify(unknown)}, which esg does not know. ${hint}`);
  }
  if (!isAiSdk) return tool as ToolDefinition;
  if (typeof tool.execute !== "function") throw badTool(name, "has no execute function, so esg cannot run it");
  return definitionOfAiSdkTool(tool);
}

function checkTool(name: string, definition: ToolDefinition): CheckedTool {
  const bad = (problem: string): EsgError => badTool(name, problem);
  if (typeof definition.run !== "function") throw bad(NOT_A_TOOL);
  const { run, key, check, approval, idempotent, description } = definition;
  const { effect = key ? "once" : "action", resource = SHARED_RESOURCE } = definition;
  if (!EFFECTS.includes(effect)) throw bad(`has the effect ${inspect(effect)}. Use one of: ${EFFECTS.join(", ")}`);
  if (typeof resource !== "string") throw bad('has a resource that is not a string. Name one, such as "orders"');
  const [input, output] = (["input", "output"] as const).map((field) => {
    const schema = toolSchemaOf(definition[field]);
    if (schema || definition[field] === undefined) return schema;
    throw bad(`has an ${field} that is no schema. Use JSON Schema, or a Standard Schema such as zod's or valibot's`);
  });
  for (const [field, types] of Object.entries(FIELDS)) {
    // A getter puts off work that is needed only if the tool is called.
    if (Object.getOwnPropertyDescriptor(definition, field)?.get) continue;
    const value: unknown = Reflect.get(definition, field);
    if (value !== undefined && !types.includes(typeof value))
      throw bad(`has a ${typeof value} as its ${field}, which must be a ${types.join(" or a ")}`);
  }
  if (key && effect !== "once") throw bad(`has a key and the effect "${effect}". Only a "once" tool can have a key`);
  let version: string | undefined;
  return {
    run: run.bind(definition),
    key: key?.bind(definition),
    check: check?.bind(definition),
    approval: typeof approval === "function" ? approval.bind(definition) : approval,
    get version() {
      version ??= hashOf(JSON.stringify([String(run), definition.version]));
      return version;
    },
    effect,
    resource,
    idempotent,
    description,
    input,
    output,
  };
}

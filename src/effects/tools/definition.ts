/** What a user may declare about a tool. */
import { inspect } from "node:util";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { closest } from "fastest-levenshtein";
import { EsgError } from "../../model/errors.ts";
import { hashOf } from "../../model/hash.ts";
import { EFFECTS, type Effect, type Settlement } from "../../model/ledger.ts";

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
  input?: StandardSchemaV1<unknown, Args>;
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

/** Its `version` covers the text of `run` as well. */
export type CheckedTool = ToolDefinition & { effect: Effect; resource: string; version: string };

export const SHARED_RESOURCE = "tools";

/** The types that each field may have. */
const FIELDS: Record<keyof ToolDefinition, readonly string[]> = {
  run: ["function"],
  effect: ["string"],
  resource: ["string"],
  description: ["string"],
  input: ["object", "function"],
  key: ["function"],
  idempotent: ["boolean"],
  check: ["function"],
  approval: ["boolean", "function"],
  version: ["string"],
};
/** `await` and `JSON.stringify` look for these on every object, and would call such a tool. */
const RESERVED_NAMES = ["then", "toJSON"];

export function checkTools(tools: Readonly<Record<string, Tool>> = {}): Map<string, CheckedTool> {
  return new Map(Object.entries(tools).map(([name, tool]) => [name, checkTool(name, tool)]));
}

function checkTool(name: string, tool: Tool): CheckedTool {
  const bad = (problem: string): EsgError => new EsgError("bad-tool", `The tool ${JSON.stringify(name)} ${problem}.`);
  if (RESERVED_NAMES.includes(name)) throw bad("has a name that JavaScript itself calls on objects. Rename it");
  const definition: ToolDefinition = typeof tool === "function" ? { run: tool } : tool;
  if (typeof definition?.run !== "function") throw bad("must be a function, or an object with a run function");
  const names = Object.keys(FIELDS);
  const unknown = Object.keys(definition).find((field) => !names.includes(field));
  if (unknown !== undefined) {
    const hint = `Did you mean "${closest(unknown, names)}"? The fields are: ${names.join(", ")}`;
    throw bad(`has the field ${JSON.stringify(unknown)}, which esg does not know. ${hint}`);
  }
  const { run, key, check, approval, idempotent, description, input, version } = definition;
  const { effect = key ? "once" : "action", resource = SHARED_RESOURCE } = definition;
  if (!EFFECTS.includes(effect)) throw bad(`has the effect ${inspect(effect)}. Use one of: ${EFFECTS.join(", ")}`);
  if (typeof resource !== "string") throw bad('has a resource that is not a string. Name one, such as "orders"');
  if (input !== undefined && typeof input?.["~standard"]?.validate !== "function") {
    throw bad("has an input that is not a Standard Schema. Use one from a library such as zod, valibot or arktype");
  }
  for (const [field, types] of Object.entries(FIELDS)) {
    const value: unknown = Reflect.get(definition, field);
    if (value !== undefined && !types.includes(typeof value))
      throw bad(`has a ${typeof value} as its ${field}, which must be a ${types.join(" or a ")}`);
  }
  if (key && effect !== "once") throw bad(`has a key and the effect "${effect}". Only a "once" tool can have a key`);
  return {
    run: run.bind(definition),
    key: key?.bind(definition),
    check: check?.bind(definition),
    approval: typeof approval === "function" ? approval.bind(definition) : approval,
    version: hashOf(JSON.stringify([String(run), version])),
    effect,
    resource,
    idempotent,
    description,
    input,
  };
}

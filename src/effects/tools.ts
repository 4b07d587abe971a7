import { inspect } from "node:util";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { closest } from "fastest-levenshtein";
import { EsgError, messageOf } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import { errorDataOf, type Outcome, type Prepared } from "./action.ts";
import type { Effect } from "./journal.ts";
import { decodeValue, encodeValue } from "./values.ts";
import { errorAnswer, refusal, textAnswer } from "./wire.ts";

export interface ToolContext {
  /** Aborted when the step ends before the call does. */
  signal: AbortSignal;
  stepId: string;
  /** The same for every attempt at one call, and new when the call is repeated on purpose. */
  idempotencyKey: string;
}

interface ToolDefinition<Args = unknown> {
  run(args: Args, context: ToolContext): unknown;
  /** When a recorded call is made again. The default is "write". */
  effect?: Effect;
  /** What it reads or writes. Tools that name none share the resource "tools". */
  resource?: string;
  description?: string;
  /** Checked before the call; `run` is given its output. */
  input?: StandardSchemaV1<unknown, Args>;
}

/** What a step calls as `await tools.name(args)`. */
// biome-ignore lint/suspicious/noExplicitAny: with `unknown`, a tool could not use its arguments without a cast.
export type Tool<Args = any> = ((args: Args, context: ToolContext) => unknown) | ToolDefinition<Args>;

export type CheckedTool = ToolDefinition & { effect: Effect; resource: string };

export const SHARED_RESOURCE = "tools";
const EFFECTS = ["pure", "read", "write", "once"];
const MAX_VALUE_CHARS = 64 * 2 ** 20;

export function checkTools(tools: Readonly<Record<string, Tool>> = {}): Map<string, CheckedTool> {
  return new Map(Object.entries(tools).map(([name, tool]) => [name, checkTool(name, tool)]));
}

function checkTool(name: string, tool: Tool): CheckedTool {
  const bad = (problem: string): EsgError => new EsgError("bad-tool", `The tool ${JSON.stringify(name)} ${problem}.`);
  const definition = typeof tool === "function" ? { run: tool } : tool;
  if (typeof definition?.run !== "function") throw bad("must be a function, or an object with a run function");
  const { effect = "write", resource = SHARED_RESOURCE, description, input } = definition as ToolDefinition;
  if (!EFFECTS.includes(effect)) throw bad(`has the effect ${inspect(effect)}. Use "pure", "read", "write" or "once"`);
  if (typeof resource !== "string") throw bad('has a resource that is not a string. Name one, such as "orders"');
  if (input !== undefined && typeof input?.["~standard"]?.validate !== "function") {
    throw bad("has an input that is not a Standard Schema. Use one from a library such as zod, valibot or arktype");
  }
  return { run: (args, context) => definition.run(args, context), effect, resource, description, input };
}

/** The payload is the tool's name as JSON, a line break, and its encoded argument. */
export async function prepareToolCall(tools: ReadonlyMap<string, CheckedTool>, payload: string): Promise<Prepared> {
  let name: string;
  let args: unknown;
  let identity: string;
  try {
    if (payload.length > MAX_VALUE_CHARS) throw new Error("they are over the limit of 64 MB");
    const lineEnd = payload.indexOf("\n");
    name = String(JSON.parse(payload.slice(0, lineEnd)));
    args = decodeValue(payload.slice(lineEnd + 1));
    identity = hashOf(JSON.stringify(["tool", name, identify(args, new Map())]));
  } catch (error) {
    return { refusal: refusal("tool-input", `The arguments cannot be given to a tool: ${messageOf(error)}.`) };
  }
  const tool = tools.get(name);
  if (!tool) {
    const hint = tools.size > 0 ? ` Did you mean tools.${closest(name.slice(0, 100), [...tools.keys()])}?` : "";
    const message = `There is no tool ${JSON.stringify(name)}.${hint} Tools are given with --tools MODULE, or the tools option.`;
    return { refusal: refusal("not-granted", message), again: payload };
  }
  const checked = await validate(tool, args);
  if ("problem" in checked) {
    return { refusal: refusal("tool-input", `Bad arguments for tools.${name}: ${checked.problem}`), again: payload };
  }
  return {
    tool: name,
    effect: tool.effect,
    resource: tool.resource,
    identity,
    describe: () => `tools.${name}(${args === undefined ? "" : inspect(args, ONE_LINE)})`,
    perform: (context) => runTool(name, tool, checked.value, context),
  };
}

const ONE_LINE = { breakLength: Infinity, compact: true, depth: 4, maxArrayLength: 20, maxStringLength: 200 };

async function validate(tool: CheckedTool, args: unknown): Promise<{ value: unknown } | { problem: string }> {
  try {
    const result = (await tool.input?.["~standard"].validate(args)) ?? { value: args };
    if (!result.issues) return { value: result.value };
    const problems = result.issues.slice(0, 10).map(({ path = [], message }) => {
      const where = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
      return where ? `${where}: ${message}` : message;
    });
    return { problem: problems.join("; ") };
  } catch (error) {
    return { problem: errorDataOf(error).message };
  }
}

async function runTool(name: string, tool: CheckedTool, args: unknown, context: ToolContext): Promise<Outcome> {
  let result: unknown;
  try {
    result = await tool.run(args, context);
  } catch (thrown) {
    const own = errorDataOf(thrown);
    const cause = own.fields?.code === undefined ? undefined : own;
    const answer = errorAnswer({ ...own, fields: { ...own.fields, code: "tool-error" }, cause });
    // A tool that gave up waiting cannot know what the other side did.
    return { state: context.signal.aborted || own.name === "TimeoutError" ? "unknown" : "failed", answer };
  }
  try {
    const text = encodeValue(result);
    if (text.length > MAX_VALUE_CHARS) throw new Error("it is over the limit of 64 MB");
    return { state: "done", answer: textAnswer(text) };
  } catch (error) {
    const message = `tools.${name} ran, but its result cannot be given to a step: ${messageOf(error)}. Return plain data.`;
    const answer = errorAnswer({ name: "TypeError", message, fields: { code: "tool-error" } });
    // A write has happened all the same, and must not be repeated for the sake of its result.
    return { state: tool.effect === "pure" || tool.effect === "read" ? "failed" : "done", answer };
  }
}

/** Equal for equal values, whatever the order of their keys and whether or not their parts are shared. */
function identify(value: unknown, seen: Map<object, string>): string {
  if (typeof value !== "object" || value === null)
    return typeof value === "string" ? JSON.stringify(value) : inspect(value);
  const known = seen.get(value);
  if (known !== undefined) return known;
  seen.set(value, `cycle ${seen.size}`);
  const tag = Object.prototype.toString.call(value);
  let parts: string[];
  if (value instanceof Map)
    parts = [...value].map(([key, item]) => `${identify(key, seen)}:${identify(item, seen)}`).sort();
  else if (value instanceof Set) parts = [...value].map((item) => identify(item, seen)).sort();
  else if (Array.isArray(value) || tag === "[object Object]") {
    const keys = Object.keys(value).sort();
    parts = keys.map((key) => `${JSON.stringify(key)}:${identify(Reflect.get(value, key), seen)}`);
    if (Array.isArray(value)) parts.push(String(value.length));
  } else parts = [encodeValue(value)];
  const identity = `#${hashOf(tag + parts.join())}`;
  seen.set(value, identity);
  return identity;
}

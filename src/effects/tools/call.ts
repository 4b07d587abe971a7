/** Turns what a step sent into a tool call that the ledger can judge and make. */
import { inspect } from "node:util";
import { closest } from "fastest-levenshtein";
import { messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import { changesOutside, isAction } from "../call-record.ts";
import { errorDataOf, leavesOutcomeUnknown } from "../errors.ts";
import { likenessOf } from "../likeness.ts";
import type { AttemptContext, CallOutcome, OutsideCall, RefusedCall } from "../outside-call.ts";
import { decodeValue, encodeValue } from "../values.ts";
import { errorAnswer, refusal, textAnswer } from "../wire.ts";
import type { CheckedTool } from "./definition.ts";
import { type IdentityOptions, identifyData } from "./identity.ts";

const MAX_VALUE_CHARS = 64 * 2 ** 20;
const ONE_LINE = { breakLength: Infinity, compact: true, depth: 4, maxArrayLength: 20, maxStringLength: 200 };

/** The payload is the tool's name as JSON, a line break, and its encoded argument. */
export async function prepareToolCall(
  tools: ReadonlyMap<string, CheckedTool>,
  payload: string,
): Promise<OutsideCall | RefusedCall> {
  let name: string;
  let args: unknown;
  let identity: string;
  const encoded = payload.slice(payload.indexOf("\n") + 1);
  const identify = (options?: IdentityOptions): string =>
    hashOf(JSON.stringify(["tool", name, identifyData(args, options)]));
  try {
    if (payload.length > MAX_VALUE_CHARS) throw new Error("they are over the limit of 64 MB");
    name = String(JSON.parse(payload.slice(0, payload.indexOf("\n"))));
    args = decodeValue(encoded);
    identity = identify();
  } catch (error) {
    return { refusal: refusal("tool-input", `The arguments cannot be given to a tool: ${messageOf(error)}.`) };
  }
  const tool = tools.get(name);
  if (!tool) {
    const names = [...tools.keys()];
    // A namespace may have been called, or left out.
    const near = names.filter((each) => each.startsWith(`${name}.`) || each.endsWith(`.${name}`));
    const hint =
      tools.size > 0 ? ` Did you mean tools.${closest(name.slice(0, 100), near.length > 0 ? near : names)}?` : "";
    const message = `There is no tool ${JSON.stringify(name)}.${hint} Tools are given with --tools MODULE, or the tools option.`;
    return { refusal: refusal("not-granted", message), again: payload };
  }
  // The tool's own functions get a copy, so that nothing they do to it changes which call this is.
  const examined = await examine(tool, decodeValue(encoded));
  if ("problem" in examined) {
    return { refusal: refusal("tool-input", `Bad arguments for tools.${name}: ${examined.problem}`), again: payload };
  }
  const { value, key, needsApproval } = examined;
  const { effect, resource, version, idempotent, check } = tool;
  return {
    tool: name,
    target: name,
    effect,
    resource,
    identity,
    version,
    idempotent,
    needsApproval,
    args,
    exact: changesOutside(effect) ? undefined : identify({ ordered: true }),
    key: key === undefined ? undefined : hashOf(JSON.stringify([name, key])),
    likeness: isAction(effect) ? likenessOf((mask) => identify({ mask })) : undefined,
    formerIdentity: () => identity,
    describe: () => `tools.${name}(${args === undefined ? "" : inspect(args, ONE_LINE)})`,
    perform: (context) => runTool(name, tool, value, context),
    check: check && ((context) => checkOutcome(name, tool, value, context)),
  };
}

/** Applies the tool's schema, then asks for its key and whether it needs approval. */
async function examine(
  tool: CheckedTool,
  args: unknown,
): Promise<{ value: unknown; key?: string; needsApproval: boolean } | { problem: string }> {
  try {
    const result = (await tool.input?.validate(args)) ?? { value: args };
    if (result.issues) {
      const problems = result.issues.slice(0, 10).map(({ path = [], message }) => {
        const where = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
        return where ? `${where}: ${message}` : message;
      });
      return { problem: problems.join("; ") };
    }
    const { value } = result;
    const needsApproval = Boolean(typeof tool.approval === "function" ? await tool.approval(value) : tool.approval);
    if (!tool.key) return { value, needsApproval };
    const key: unknown = await tool.key(value);
    // Every call without the field would otherwise share one key.
    if (!/^(?:string|number|bigint)$/.test(typeof key) || key === "" || Number.isNaN(key))
      return { problem: `their key is ${inspect(key, ONE_LINE)}, and must be a string or a number` };
    return { value, key: String(key), needsApproval };
  } catch (error) {
    return { problem: errorDataOf(error).message };
  }
}

async function runTool(name: string, tool: CheckedTool, args: unknown, context: AttemptContext): Promise<CallOutcome> {
  try {
    return outcomeOf(name, tool, await tool.run(args, context));
  } catch (thrown) {
    const own = errorDataOf(thrown);
    // esg's code takes the place of the tool's, which moves one step down the chain of causes.
    const cause = own.fields?.code === undefined ? own.cause : own;
    const answer = errorAnswer({ ...own, fields: { ...own.fields, code: "tool-error" }, cause });
    return { state: context.signal.aborted || leavesOutcomeUnknown(thrown) ? "unknown" : "failed", answer };
  }
}

function outcomeOf(name: string, tool: CheckedTool, result: unknown): CallOutcome {
  try {
    const answer = toolAnswerOf(result);
    return { state: "done", answer, content: tool.effect === "read" ? hashOf(answer) : undefined };
  } catch (error) {
    const message = `tools.${name} ran, but its result cannot be given to a step: ${messageOf(error)}. Return plain data.`;
    const answer = errorAnswer({ name: "TypeError", message, fields: { code: "tool-error" } });
    // A write has happened all the same, and must not be repeated for the sake of its result.
    return { state: changesOutside(tool.effect) ? "done" : "failed", answer };
  }
}

/** Throws if the result is not data. */
export function toolAnswerOf(result: unknown): string {
  const text = encodeValue(result);
  if (text.length > MAX_VALUE_CHARS) throw new Error("it is over the limit of 64 MB");
  return textAnswer(text);
}

async function checkOutcome(
  name: string,
  tool: CheckedTool,
  args: unknown,
  context: AttemptContext,
): Promise<CallOutcome | { state: "failed" | "unknown" }> {
  try {
    const found = await tool.check?.(args, context);
    if (found?.done === true) return outcomeOf(name, tool, found.result);
    return { state: found?.done === false ? "failed" : "unknown" };
  } catch {
    return { state: "unknown" };
  }
}

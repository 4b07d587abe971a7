/** One call to the model, made safe to record. */
import { randomUUID } from "node:crypto";
import { EsgError, messageOf } from "../core/errors.ts";
import { askModel } from "../llm/ask.ts";
import type { LanguageModel, ModelReply, ModelRequest } from "../llm/model.ts";
import type { ModelPrice } from "../llm/prices.ts";

/** The ids that both providers accept, so that a conversation can move from one to the other. */
const CALL_ID = /^[\w-]{1,40}$/;
const TOO_LONG = /context[_ ](length|window|size)|prompt is too long|too many tokens|maximum context/i;

/** `usedIds` are those of the conversation's calls so far: some servers number each reply's calls from 0. */
export async function ask(
  model: LanguageModel,
  request: ModelRequest,
  usedIds: ReadonlySet<string>,
  price: ModelPrice | undefined,
): Promise<ModelReply> {
  const reply = await askModel(model, request, price);
  if (reply.stopReason === "content_filter") {
    throw new EsgError("model-refused", "The model declined to go on. Reword the task, or choose another model.");
  }
  const own = new Set<string>();
  const toolCalls = reply.toolCalls.map(({ id, name, input }) => {
    if (!CALL_ID.test(id ?? "") || usedIds.has(id) || own.has(id)) id = `call_${randomUUID().replaceAll("-", "")}`;
    own.add(id);
    return { id, name: String(name), input: input ?? {} };
  });
  try {
    // The model gets the same data back in this process as after a resume.
    return {
      ...reply,
      toolCalls,
      native: reply.native === undefined ? undefined : JSON.parse(JSON.stringify(reply.native)),
    };
  } catch (error) {
    throw new EsgError(
      "bad-model",
      `The native part of a reply from ${model.name} must be JSON (${messageOf(error)}).`,
    );
  }
}

/** Whether the provider refused a request for its length. */
export function isTooLong(error: unknown): boolean {
  const { status, code, message } = Object(Object(error).cause ?? error);
  return status === 413 || (status !== 429 && TOO_LONG.test(`${code} ${message}`));
}

/** One call to the model, made safe to record. */
import { randomUUID } from "node:crypto";
import type { AgentModel, ModelReply, ModelRequest } from "../llm/model.ts";
import { EsgError } from "../model/errors.ts";
import { inSpan } from "../telemetry/spans.ts";

/** The ids that both providers accept, so that a conversation can move from one to the other. */
const CALL_ID = /^[\w-]{1,40}$/;
const TOO_LONG = /context[_ ](length|window|size)|prompt is too long|too many tokens|maximum context/i;

/** `usedIds` are those of the conversation's calls so far: some servers number each reply's calls from 0. */
export function ask(model: AgentModel, request: ModelRequest, usedIds: ReadonlySet<string>): Promise<ModelReply> {
  const attributes = { "gen_ai.operation.name": "chat", "gen_ai.request.model": model.name };
  return inSpan(`chat ${model.name}`, attributes, async (span) => {
    const reply = await model.reply(request);
    if (typeof reply?.text !== "string" || !Array.isArray(reply.toolCalls)) {
      throw new EsgError("bad-model", `The model ${model.name} must reply with { text, toolCalls } and its usage.`);
    }
    const { inputTokens = 0, outputTokens = 0, costUsd = null } = reply;
    span.setAttributes({ "gen_ai.usage.input_tokens": inputTokens, "gen_ai.usage.output_tokens": outputTokens });
    let { native } = reply;
    const own = new Set<string>();
    const toolCalls = reply.toolCalls.map(({ id, name, input }) => {
      if (!CALL_ID.test(id ?? "") || usedIds.has(id) || own.has(id)) {
        id = `call_${randomUUID().replaceAll("-", "")}`;
        native = undefined;
      }
      own.add(id);
      return { id, name: String(name), input: input ?? {} };
    });
    return { ...reply, toolCalls, inputTokens, outputTokens, costUsd, native };
  });
}

/** Whether the provider refused a request for its length. */
export function isTooLong(error: unknown): boolean {
  const { status, code, message } = Object(Object(error).cause ?? error);
  return status === 413 || (status !== 429 && TOO_LONG.test(`${code} ${message}`));
}

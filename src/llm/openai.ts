/** OpenAI and compatible servers, through Chat Completions. */
import type { ChatCompletionMessageParam } from "openai/resources/chat/completions";
import { EsgError } from "../model/errors.ts";
import { ChatModel } from "./chat.ts";
import type { AgentModel, Message } from "./model.ts";
import type { Effort, ModelOptions } from "./settings.ts";

export function connect(options: ModelOptions): AgentModel["reply"] {
  // Each remembers what the server made of its effort.
  const clients = new Map<string | undefined, ChatModel>();
  return async ({ system, messages, tools, effort, signal, onText, onRestart }) => {
    const client = clients.get(effort) ?? new ChatModel({ ...options, effort: effort as Effort | undefined });
    clients.set(effort, client);
    const { message, stopReason, usage } = await client.complete(
      {
        messages: [{ role: "system", content: system }, ...messages.map(toParam)],
        ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
      },
      { signal, onText, onRestart },
    );
    if (message.refusal || stopReason === "content_filter") {
      throw new EsgError("model-refused", "The model declined to go on. Reword the task, or choose another model.");
    }
    const toolCalls = (message.tool_calls ?? [])
      .filter((call) => call.type === "function")
      .map(({ id, function: { name, arguments: text } }) => ({ id, name, input: parseArguments(text) }));
    return {
      ...usage,
      text: message.content ?? "",
      toolCalls,
      truncated: stopReason === "length",
      effort: client.effort ?? null,
    };
  };
}

function toParam(message: Message): ChatCompletionMessageParam {
  if (message.role === "user") return { role: "user", content: message.text };
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.text };
  if (message.toolCalls.length === 0) return { role: "assistant", content: message.text };
  return {
    role: "assistant",
    content: message.text || null,
    tool_calls: message.toolCalls.map(({ id, name, input }) => ({
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    })),
  };
}

function parseArguments(text: string): unknown {
  try {
    const value = JSON.parse(text.trim() || "{}");
    return value?.constructor === Object ? value : text;
  } catch {
    return text;
  }
}

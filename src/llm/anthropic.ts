/** Anthropic's Messages API, through its own SDK, which is an optional peer dependency. */
import { setTimeout as sleep } from "node:timers/promises";
import type {
  ContentBlockParam,
  MessageParam,
  OutputConfig,
  Message as Reply,
} from "@anthropic-ai/sdk/resources/messages";
import { EsgError } from "../model/errors.ts";
import { explainModelError } from "./errors.ts";
import type { AgentModel, Message, ModelReply, ModelRequest } from "./model.ts";
import { priceOf } from "./usage.ts";

/** The API needs a limit. This one is within that of every current model. */
const MAX_OUTPUT_TOKENS = 32_000;
const RETRIES = 2;
const PAUSE_MS = 250;

interface Endpoint {
  model: string;
  apiKey: string | undefined;
  authToken: string | undefined;
  baseUrl: string;
}

export async function connect({ model, apiKey, authToken, baseUrl }: Endpoint): Promise<AgentModel["reply"]> {
  const { default: Anthropic } = await import("@anthropic-ai/sdk").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new EsgError("missing-package", 'Anthropic\'s models need its SDK. Run "npm install @anthropic-ai/sdk".');
  });
  // The client insists on a key, even for a server that takes none.
  const key = apiKey || (authToken ? null : "none");
  const client = new Anthropic({ apiKey: key, authToken: authToken ?? null, baseURL: baseUrl, maxRetries: RETRIES });
  let takesEffort = true;

  const request = ({ system, messages, tools, effort, signal, onText }: ModelRequest): Promise<Reply> => {
    const body = {
      model,
      max_tokens: MAX_OUTPUT_TOKENS,
      cache_control: { type: "ephemeral" as const },
      system,
      messages: toParams(messages),
      ...(tools.length > 0 && {
        tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
      }),
      ...(effort && takesEffort && { output_config: { effort } as OutputConfig }),
    };
    return client.messages
      .stream(body, { signal })
      .on("text", (text) => onText(text))
      .finalMessage();
  };

  return async (asked) => {
    for (let breaks = 0; ; ) {
      try {
        return { ...(await readReply(await request(asked), baseUrl)), ...(!takesEffort && { effort: null }) };
      } catch (error) {
        asked.signal.throwIfAborted();
        const { status, message } = Object(error);
        if (status === 400 && asked.effort && takesEffort && /effort/i.test(message)) {
          takesEffort = false;
          continue;
        }
        // The client retries connections and statuses. It leaves a reply that breaks off to us.
        const brokeOff =
          status === undefined && !(error instanceof EsgError || error instanceof Anthropic.APIConnectionError);
        if (!brokeOff || breaks++ === RETRIES) {
          const variables = { keyVariable: "ANTHROPIC_API_KEY", urlVariable: "ANTHROPIC_BASE_URL" };
          throw explainModelError(error, { model, baseUrl, apiKey: apiKey || authToken, ...variables });
        }
        await sleep(PAUSE_MS * breaks, undefined, { signal: asked.signal });
        asked.onRestart();
      }
    }
  };
}

async function readReply({ content, usage, model, stop_reason: stop }: Reply, baseUrl: string): Promise<ModelReply> {
  if (stop === "refusal") {
    throw new EsgError("model-refused", "The model declined to go on. Reword the task, or choose another model.");
  }
  const cachedTokens = usage.cache_read_input_tokens ?? 0;
  const cacheWriteTokens = usage.cache_creation_input_tokens ?? 0;
  const tokens = {
    inputTokens: usage.input_tokens + cachedTokens + cacheWriteTokens,
    outputTokens: usage.output_tokens,
  };
  const truncated = stop === "max_tokens" || stop === "model_context_window_exceeded";
  const blocks = content.flatMap((block): ContentBlockParam[] => {
    if (block.type === "text") return block.text.trim() ? [{ type: "text", text: block.text }] : [];
    if (block.type === "tool_use") return [{ type: "tool_use", id: block.id, name: block.name, input: block.input }];
    return block.type === "thinking" || block.type === "redacted_thinking" ? [block] : [];
  });
  const endsInAnswer = ["text", "tool_use"].includes(blocks.at(-1)?.type ?? "");
  return {
    text: content.map((block) => (block.type === "text" ? block.text : "")).join(""),
    toolCalls: blocks.filter((block) => block.type === "tool_use").map(({ id, name, input }) => ({ id, name, input })),
    truncated,
    // Thinking blocks must go back as they came.
    native: endsInAnswer && !truncated ? blocks : undefined,
    ...tokens,
    costUsd: await priceOf({ ...tokens, cachedTokens, cacheWriteTokens }, { model, baseUrl }),
  };
}

/** All the results of one reply must be in the one message that follows it, ahead of any text. */
function toParams(messages: readonly Message[]): MessageParam[] {
  const params: { role: "user" | "assistant"; content: ContentBlockParam[] }[] = [];
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const last = params.at(-1);
    if (last?.role === role) last.content.push(...toBlocks(message));
    else params.push({ role, content: [...toBlocks(message)] });
  }
  return params;
}

function toBlocks(message: Message): ContentBlockParam[] {
  if (message.role === "tool") {
    return [{ type: "tool_result", tool_use_id: message.callId, content: message.text, is_error: message.isError }];
  }
  const text: ContentBlockParam[] = message.text ? [{ type: "text", text: message.text }] : [];
  if (message.role === "user") return text;
  if (message.native) return message.native as ContentBlockParam[];
  return [...text, ...message.toolCalls.map((call) => ({ type: "tool_use" as const, ...call }))];
}

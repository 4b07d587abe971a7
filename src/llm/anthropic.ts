/** Anthropic's Messages API, through its own SDK, which is an optional peer dependency. */
import type {
  ContentBlockParam,
  MessageParam,
  OutputConfig,
  Message as Reply,
  StopReason,
} from "@anthropic-ai/sdk/resources/messages";
import { EsgError } from "../core/errors.ts";
import { hashOf } from "../core/hash.ts";
import type { ModelApi } from "./client.ts";
import type { Message, ModelReply } from "./model.ts";
import { withListedCost } from "./prices.ts";
import type { ModelEndpoint } from "./settings.ts";

/** The API needs a limit. This one is within that of every current model. */
const MAX_OUTPUT_TOKENS = 32_000;

const STOP_REASONS: Partial<Record<StopReason, string>> = {
  end_turn: "stop",
  stop_sequence: "stop",
  tool_use: "tool_calls",
  max_tokens: "length",
  model_context_window_exceeded: "length",
  refusal: "content_filter",
};

/** A thinking block is valid only after the very request that it answered, of which `prefix` is the hash. */
interface Kept {
  prefix: string;
  /** A call is only its place: the rest is in the message's `toolCalls`. */
  blocks: (ContentBlockParam | { type: "call" })[];
}

export async function createApi({ model, apiKey, authToken, baseUrl }: ModelEndpoint): Promise<ModelApi> {
  const { default: Anthropic } = await import("@anthropic-ai/sdk").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new EsgError("missing-package", 'Anthropic\'s models need its SDK. Run "npm install @anthropic-ai/sdk".');
  });
  // The client insists on a key, even for a server that takes none.
  const key = apiKey || (authToken ? null : "none");
  const client = new Anthropic({ apiKey: key, authToken: authToken ?? null, baseURL: baseUrl, maxRetries: 0 });
  return {
    async send({ system, messages, tools, effort, signal, onText }) {
      const { params, prefix } = toParams(messages, hashOf(JSON.stringify([system, tools])));
      const body = {
        model,
        max_tokens: MAX_OUTPUT_TOKENS,
        system,
        messages: params,
        ...(tools.length > 0 && {
          // Writing to the cache costs extra, and pays off only where turns follow.
          cache_control: { type: "ephemeral" as const },
          tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
        }),
        ...(effort && { output_config: { effort } as OutputConfig }),
      };
      const stream = client.messages.stream(body, { signal }).on("text", (text) => onText(text));
      return readReply(await stream.finalMessage(), prefix, baseUrl);
    },
  };
}

async function readReply(reply: Reply, prefix: string, baseUrl: string): Promise<ModelReply> {
  const { id, content, usage, model, stop_reason: stop } = reply;
  const cachedTokens = usage.cache_read_input_tokens ?? 0;
  const cacheWriteTokens = usage.cache_creation_input_tokens ?? 0;
  const inputTokens = usage.input_tokens + cachedTokens + cacheWriteTokens;
  const tokens = { inputTokens, cachedTokens, cacheWriteTokens, outputTokens: usage.output_tokens };
  const stopReason = stop ? (STOP_REASONS[stop] ?? stop) : "stop";
  const blocks = content.flatMap((block): Kept["blocks"] => {
    if (block.type === "text") return block.text.trim() ? [{ type: "text", text: block.text }] : [];
    if (block.type === "tool_use") return [{ type: "call" }];
    return block.type === "thinking" || block.type === "redacted_thinking" ? [block] : [];
  });
  const endsInAnswer = ["text", "call"].includes(blocks.at(-1)?.type ?? "") && stopReason !== "length";
  return {
    id,
    model,
    text: content.map((block) => (block.type === "text" ? block.text : "")).join(""),
    toolCalls: content.filter((block) => block.type === "tool_use").map(({ id, name, input }) => ({ id, name, input })),
    stopReason,
    native: endsInAnswer ? { anthropic: { prefix, blocks } satisfies Kept } : undefined,
    ...(await withListedCost(tokens, { model, baseUrl })),
  };
}

/** All the results of one reply must be in the one message that follows it, ahead of any text. */
function toParams(messages: readonly Message[], start: string): { params: MessageParam[]; prefix: string } {
  const params: { role: "user" | "assistant"; content: ContentBlockParam[] }[] = [];
  let prefix = start;
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const blocks = toBlocks(message, prefix);
    prefix = hashOf(JSON.stringify([prefix, role, blocks]));
    const last = params.at(-1);
    if (last?.role === role) last.content.push(...blocks);
    else params.push({ role, content: blocks });
  }
  return { params, prefix };
}

function toBlocks(message: Message, prefix: string): ContentBlockParam[] {
  if (message.role === "tool") {
    return [{ type: "tool_result", tool_use_id: message.callId, content: message.text, is_error: message.isError }];
  }
  const text: ContentBlockParam[] = message.text ? [{ type: "text", text: message.text }] : [];
  if (message.role === "user") return text;
  const calls = message.toolCalls.map((call): ContentBlockParam => ({ type: "tool_use", ...call }));
  const kept: Kept | undefined = Object(message.native).anthropic;
  if (kept?.prefix !== prefix) return [...text, ...calls];
  return kept.blocks.map((block) => (block.type === "call" ? (calls.shift() as ContentBlockParam) : block));
}

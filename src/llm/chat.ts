/** Chat Completions, in the dialects of the servers that offer it. */
import type OpenAI from "openai";
import { APIError } from "openai";
import { Stream } from "openai/core/streaming";
import type { ChatCompletionCreateParams, ChatCompletionMessageParam } from "openai/resources/chat/completions";
import type { ReasoningEffort } from "openai/resources/shared";
import { type ChatChunk, type ChatExtras, ChatReply } from "./chat-reply.ts";
import type { ModelApi } from "./client.ts";
import { type ModelFailure, REFUSES_STREAMING } from "./errors.ts";
import { type Message, type ModelReply, type ModelRequest, parseArguments } from "./model.ts";
import { withListedCost } from "./prices.ts";
import type { ModelEndpoint } from "./settings.ts";
import { UNKNOWN_USAGE, type Usage } from "./usage.ts";

/** The changes that a refusal can ask for, each with the words that ask for it. The first that matches is made. */
const ADAPTATIONS = {
  // These two are for turns that another model wrote, or whose reasoning is gone.
  fillReasoning: /missing.{0,3}reasoning_content|reasoning.content.*(is missing|must be passed back)/i,
  fillSignatures: /missing a.{1,2}thought_signature/i,
  omitStreamOptions: /stream_options|include_usage/,
  doNotStream: REFUSES_STREAMING,
};
type Adaptation = keyof typeof ADAPTATIONS;

/** DeepSeek takes any text but the empty one. */
const NO_REASONING = " ";
/** Gemini's stand-in for the signature of a call that it did not write. */
const NO_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } };

/** OpenRouter's and DeepSeek's words for a reply that failed on their side. */
const FAILED = ["error", "insufficient_system_resource"];

interface Kept {
  message: ChatExtras;
  /** The `extra_content` of each tool call. */
  calls: unknown[];
}

export class ChatApi implements ModelApi {
  readonly #client: OpenAI;
  readonly #endpoint: ModelEndpoint;
  readonly #adaptations = new Set<Adaptation>();

  constructor(client: OpenAI, endpoint: ModelEndpoint) {
    this.#client = client;
    this.#endpoint = endpoint;
  }

  async send({ system, messages, tools, effort, signal, onText }: ModelRequest): Promise<ModelReply> {
    const stream = !this.#adaptations.has("doNotStream");
    const body: ChatCompletionCreateParams = {
      model: this.#endpoint.model,
      messages: [{ role: "system", content: system }, ...messages.map((message) => this.#toParam(message))],
      ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
      reasoning_effort: effort as ReasoningEffort | undefined,
      stream,
      ...(stream && !this.#adaptations.has("omitStreamOptions") && { stream_options: { include_usage: true } }),
    };
    const response = await this.#client.chat.completions.create(body, { signal }).asResponse();
    const reply = new ChatReply();
    for await (const chunk of readChunks(response)) {
      const text = reply.add(chunk);
      if (text) onText(text);
    }
    const { head, text, extras, calls, finishReason } = reply;
    if (!finishReason) throw new Error("the answer is not a whole chat completion");
    if (FAILED.includes(finishReason)) {
      throw new APIError(undefined, { message: `The reply ended with "${finishReason}"` }, undefined, response.headers);
    }
    const kept: Kept = { message: extras, calls: calls.map((call) => call.extra_content ?? null) };
    const model = head.model ?? this.#endpoint.model;
    return {
      id: head.id,
      model,
      text,
      toolCalls: calls.map((call) => ({ id: call.id, name: call.name, input: parseArguments(call.arguments) })),
      stopReason: reply.isRefusal ? "content_filter" : finishReason,
      native: Object.keys(extras).length > 0 || kept.calls.some(Boolean) ? { chat: kept } : undefined,
      ...(await readUsage(head, model, this.#endpoint.baseUrl)),
    };
  }

  adapt({ text }: ModelFailure): boolean {
    const names = Object.keys(ADAPTATIONS) as Adaptation[];
    const asked = names.find((name) => !this.#adaptations.has(name) && ADAPTATIONS[name].test(text));
    if (asked) this.#adaptations.add(asked);
    return asked !== undefined;
  }

  #toParam(message: Message): ChatCompletionMessageParam {
    if (message.role === "user") return { role: "user", content: message.text };
    if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.text };
    const kept: Kept | undefined = Object(message.native).chat;
    const calls = message.toolCalls.map(({ id, name, input }, index) => {
      // Of calls that are made together, only the first has a signature.
      const needsSignature = index === 0 && this.#adaptations.has("fillSignatures");
      return {
        id,
        type: "function" as const,
        function: { name, arguments: JSON.stringify(input) },
        extra_content: kept?.calls[index] ?? (needsSignature ? NO_SIGNATURE : undefined),
      };
    });
    return {
      role: "assistant",
      content: message.text,
      ...(calls.length > 0 && { content: message.text || null, tool_calls: calls }),
      ...(this.#adaptations.has("fillReasoning") && { reasoning_content: NO_REASONING }),
      ...kept?.message,
    };
  }
}

/** Some servers answer with one JSON document, whatever the request asked for. */
async function* readChunks(response: Response): AsyncIterable<ChatChunk> {
  if (!response.headers.get("content-type")?.includes("application/json")) {
    return yield* Stream.fromSSEResponse<ChatChunk>(response, new AbortController());
  }
  const whole = Object(await response.json());
  if (whole.error) throw new APIError(undefined, whole.error, undefined, response.headers);
  yield whole;
}

async function readUsage({ usage, service_tier }: ChatReply["head"], model: string, baseUrl: string): Promise<Usage> {
  if (!usage) return UNKNOWN_USAGE;
  const inputTokens = usage.prompt_tokens ?? 0;
  const tokens = {
    inputTokens,
    cachedTokens: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0,
    cacheWriteTokens: usage.prompt_tokens_details?.cache_write_tokens ?? 0,
    // Gemini bills its thinking as output, but counts it only in the total.
    outputTokens: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - inputTokens),
  };
  if (typeof usage.cost === "number" && usage.cost >= 0) return { ...tokens, costUsd: usage.cost };
  return withListedCost(tokens, { model, baseUrl, serviceTier: service_tier });
}

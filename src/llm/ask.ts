/** One call to any model, be it esg's or the user's own: traced, checked and priced. */
import { EsgError } from "../core/errors.ts";
import { inClientSpan, type SpanAttributes } from "../platform/spans.ts";
import type { LanguageModel, ModelReply, ModelRequest } from "./model.ts";
import { costAt, type ModelPrice, readFallbackPrice } from "./prices.ts";
import { totalTokens } from "./usage.ts";

/** The names that OpenTelemetry's GenAI conventions give to providers that serve OpenAI's APIs. */
const PROVIDER_HOSTS: [RegExp, string][] = [
  [/\.openai\.azure\.com$/, "azure.ai.openai"],
  [/^api\.deepseek\.com$/, "deepseek"],
  [/^generativelanguage\.googleapis\.com$/, "gcp.gemini"],
  [/(^|-)aiplatform\.googleapis\.com$/, "gcp.vertex_ai"],
  [/^api\.groq\.com$/, "groq"],
  [/^api\.mistral\.ai$/, "mistral_ai"],
  [/^api\.x\.ai$/, "x_ai"],
];

/** `price` replaces the cost that the model gives. */
export async function askModel(model: LanguageModel, request: ModelRequest, price?: ModelPrice): Promise<ModelReply> {
  const fallbackPrice = readFallbackPrice();
  return inClientSpan(`chat ${model.server?.model ?? model.name}`, describeModel(model), async (span) => {
    const given = await model.reply(request);
    if (typeof given?.text !== "string" || !Array.isArray(given.toolCalls)) {
      throw new EsgError("bad-model", `The model ${model.name} must reply with { text, toolCalls } and its usage.`);
    }
    const { inputTokens = 0, outputTokens = 0, costUsd = null } = given;
    const reply = { ...given, inputTokens, outputTokens, costUsd };
    span.setAttributes({
      "gen_ai.response.id": reply.id,
      "gen_ai.response.model": reply.model,
      "gen_ai.response.finish_reasons": reply.stopReason ? [reply.stopReason] : undefined,
      "gen_ai.usage.input_tokens": inputTokens,
      "gen_ai.usage.cache_read.input_tokens": reply.cachedTokens,
      "gen_ai.usage.output_tokens": outputTokens,
    });
    const ownPrice = price ?? (costUsd === null ? fallbackPrice : undefined);
    // A reply that comes with no count of its tokens is not free.
    return ownPrice && totalTokens(reply) > 0 ? { ...reply, costUsd: costAt(ownPrice, reply) } : reply;
  });
}

/** The attributes that a span has from its start, where a sampler can see them. */
export function describeModel({ name, server }: LanguageModel): SpanAttributes {
  const url = URL.parse(server?.baseUrl ?? "");
  const [, known] = PROVIDER_HOSTS.find(([host]) => host.test(url?.hostname ?? "")) ?? [];
  return {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": known ?? server?.provider ?? "custom",
    "gen_ai.request.model": server?.model ?? name,
    ...(url && {
      "server.address": url.hostname,
      "server.port": Number(url.port || (url.protocol === "https:" ? 443 : 80)),
    }),
  };
}

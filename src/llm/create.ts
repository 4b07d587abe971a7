/** Models by name. A provider's client is slow to load, so it is loaded with the first request. */
import { ModelClient } from "./client.ts";
import type { LanguageModel } from "./model.ts";
import { readFallbackPrice } from "./prices.ts";
import { type Credentials, type ModelEndpoint, resolveEndpoint } from "./settings.ts";

/** `provider:model`. Any other name, such as `qwen3:8b`, is a model of OpenAI or of the server at OPENAI_BASE_URL. */
export function createModel(name?: string, credentials: Credentials = {}): LanguageModel {
  const endpoint = resolveEndpoint(name, credentials);
  const { provider, model, baseUrl } = endpoint;
  // A mistake in ESG_PRICE is better found now than by the first request.
  readFallbackPrice();
  let client: Promise<ModelClient> | undefined;
  return {
    name: `${provider}:${model}`,
    server: { provider, model, baseUrl },
    async reply(request) {
      client ??= connect(endpoint);
      return (await client).reply(request);
    },
  };
}

async function connect(endpoint: ModelEndpoint): Promise<ModelClient> {
  const { createApi } =
    endpoint.provider === "anthropic" ? await import("./anthropic.ts") : await import("./openai.ts");
  return new ModelClient(await createApi(endpoint), endpoint);
}

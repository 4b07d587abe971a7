/** Models by name. A provider's client is loaded with the first request. */
import { EsgError } from "../model/errors.ts";
import type { AgentModel } from "./model.ts";
import { DEFAULT_TOOL_MODEL, hasModel, resolveSettings } from "./settings.ts";

const NAMED = /^(openai|anthropic):(.*)$/is;

export interface Credentials {
  /** The defaults are the provider's own variables, such as ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL. */
  apiKey?: string;
  baseUrl?: string;
}

export function hasProvider(name: string): boolean {
  return NAMED.test(name);
}

/** `provider:model`. Any other name, such as `qwen3:8b`, is a model of OpenAI or of the server at OPENAI_BASE_URL. */
export function createModel(name?: string, credentials: Credentials = {}): AgentModel {
  const chosen = name?.trim() || process.env.ESG_MODEL?.trim() || DEFAULT_TOOL_MODEL;
  const [, prefix = "openai", rest = chosen] = NAMED.exec(chosen) ?? [];
  const provider = prefix.toLowerCase();
  const model = rest.trim();
  if (!model) throw new EsgError("bad-option", `Name a model after "${provider}:".`);
  if (chosen.startsWith("claude-") && !hasModel(credentials)) {
    throw new EsgError("no-api-key", `For Anthropic's API, name the model "anthropic:${chosen}".`);
  }
  const load = provider === "anthropic" ? prepareAnthropic(model, credentials) : prepareOpenAI(model, credentials);
  let reply: Promise<AgentModel["reply"]> | undefined;
  return {
    name: `${provider}:${model}`,
    async reply(request) {
      reply ??= load();
      return (await reply)(request);
    },
  };
}

function prepareOpenAI(model: string, credentials: Credentials): () => Promise<AgentModel["reply"]> {
  const { apiKey, baseUrl } = resolveSettings(credentials);
  return async () => (await import("./openai.ts")).connect({ model, apiKey, baseUrl });
}

function prepareAnthropic(model: string, credentials: Credentials): () => Promise<AgentModel["reply"]> {
  const apiKey = credentials.apiKey || process.env.ANTHROPIC_API_KEY?.trim();
  const authToken = credentials.apiKey ? undefined : process.env.ANTHROPIC_AUTH_TOKEN?.trim();
  const ownUrl = credentials.baseUrl || process.env.ANTHROPIC_BASE_URL?.trim();
  if (!apiKey && !authToken && !ownUrl) {
    throw new EsgError("no-api-key", `The model "anthropic:${model}" needs a key. Set ANTHROPIC_API_KEY.`);
  }
  const baseUrl = ownUrl || "https://api.anthropic.com";
  if (!/^https?:$/.test(URL.parse(baseUrl)?.protocol ?? "")) {
    throw new EsgError("bad-base-url", "ANTHROPIC_BASE_URL must be an http or https URL.");
  }
  return async () => (await import("./anthropic.ts")).connect({ model, apiKey, authToken, baseUrl });
}

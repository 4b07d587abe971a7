/** Which model to ask, where, and through which API. This file loads no client. */
import { EsgError } from "../core/errors.ts";

/** OpenAI's coding model at a fifth of the price of its largest, and one whose price is known, so a cost bound holds. */
export const DEFAULT_MODEL = "gpt-6.1-sol";

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

const OPENAI_APIS = ["responses", "chat"] as const;
export type OpenAIApi = (typeof OPENAI_APIS)[number];

export const PROVIDERS = {
  openai: { keyVariable: "OPENAI_API_KEY", urlVariable: "OPENAI_BASE_URL", url: "https://api.openai.com/v1" },
  anthropic: { keyVariable: "ANTHROPIC_API_KEY", urlVariable: "ANTHROPIC_BASE_URL", url: "https://api.anthropic.com" },
} as const;

const PREFIXED = /^(openai|anthropic):(.*)$/is;

export interface Credentials {
  /** The defaults are the provider's own variables, such as ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL. */
  apiKey?: string;
  baseUrl?: string;
  /** For an "openai:" model. The default is ESG_OPENAI_API, else Responses at OpenAI and Chat Completions elsewhere. */
  api?: OpenAIApi;
}

export interface ModelEndpoint {
  provider: keyof typeof PROVIDERS;
  /** Without the provider's prefix. */
  model: string;
  baseUrl: string;
  /** Absent for a server of the user's own that needs none. */
  apiKey: string | undefined;
  /** Anthropic takes a bearer token in place of a key. */
  authToken?: string | undefined;
  /** Present if the user chose one. */
  api?: OpenAIApi | undefined;
}

const fromEnv = (name: string): string | undefined => process.env[name]?.trim() || undefined;

export const hasProvider = (name: string): boolean => PREFIXED.test(name);

export function checkEffort(effort: unknown): asserts effort is Effort | undefined {
  if (effort === undefined || EFFORTS.includes(effort as Effort)) return;
  throw new EsgError(
    "bad-option",
    `The effort must be low, medium, high, xhigh or max, not ${JSON.stringify(effort)}.`,
  );
}

/** Throws "no-api-key" if there is neither a key nor a server of the user's own. */
export function resolveEndpoint(name?: string, credentials: Credentials = {}): ModelEndpoint {
  const chosen = name?.trim() || fromEnv("ESG_MODEL") || DEFAULT_MODEL;
  const [, prefix = "openai", rest = chosen] = PREFIXED.exec(chosen) ?? [];
  const provider = prefix.toLowerCase() as ModelEndpoint["provider"];
  const model = rest.trim();
  if (!model) throw new EsgError("bad-option", `Name a model after "${provider}:".`);

  const { keyVariable, urlVariable, url } = PROVIDERS[provider];
  const apiKey = credentials.apiKey || fromEnv(keyVariable);
  const authToken = provider === "anthropic" && !credentials.apiKey ? fromEnv("ANTHROPIC_AUTH_TOKEN") : undefined;
  const ownUrl = credentials.baseUrl || fromEnv(urlVariable);
  // OpenAI has no such model, so the user's code would go there for nothing. A router may have it.
  if (/^claude-/i.test(chosen) && isOpenAI(ownUrl ?? url)) {
    throw new EsgError("no-api-key", `For Anthropic's API, name the model "anthropic:${chosen}".`);
  }
  if (!apiKey && !authToken && !ownUrl) {
    throw new EsgError(
      "no-api-key",
      provider === "anthropic"
        ? `The model "anthropic:${model}" needs a key. Set ANTHROPIC_API_KEY.`
        : "This needs a model. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a compatible server of your own.",
    );
  }
  const baseUrl = ownUrl ?? url;
  if (!/^https?:$/.test(URL.parse(baseUrl)?.protocol ?? "")) {
    throw new EsgError("bad-base-url", `${urlVariable} must be an http or https URL, like ${url}.`);
  }
  return { provider, model, baseUrl, apiKey, authToken, api: provider === "openai" ? readApi(credentials) : undefined };
}

/** OpenAI's models take tools with reasoning only in Responses. Most other servers have only Chat Completions. */
export function chooseApi({ api, baseUrl }: ModelEndpoint): OpenAIApi {
  return api ?? (isOpenAI(baseUrl) ? "responses" : "chat");
}

/** Its regional hosts, such as eu.api.openai.com, count. */
function isOpenAI(baseUrl: string): boolean {
  return /(^|\.)api\.openai\.com$/.test(URL.parse(baseUrl)?.hostname ?? "");
}

function readApi(credentials: Credentials): OpenAIApi | undefined {
  const api = (credentials.api ?? fromEnv("ESG_OPENAI_API")?.toLowerCase()) as OpenAIApi | undefined;
  if (api === undefined || OPENAI_APIS.includes(api)) return api;
  const source = credentials.api === undefined ? "ESG_OPENAI_API" : "The option api";
  throw new EsgError("bad-option", `${source} must be "responses" or "chat", not ${JSON.stringify(api)}.`);
}

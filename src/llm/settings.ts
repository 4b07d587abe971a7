/** Which model to ask, and where. This file loads no client. */
import { EsgError } from "../model/errors.ts";

/** OpenAI's coding model at a fifth of the price of its largest, and one whose price is known, so a cost bound holds. */
export const DEFAULT_MODEL = "gpt-6.1-sol";
/** In Chat Completions, OpenAI's current models take function tools only without reasoning, which this one can turn off. */
export const DEFAULT_TOOL_MODEL = "gpt-6-sol";
const DEFAULT_BASE_URL = "https://api.openai.com/v1";

export const EFFORTS = ["low", "medium", "high"] as const;
export type Effort = (typeof EFFORTS)[number];

export interface ModelOptions {
  /** The default is ESG_MODEL, else `DEFAULT_MODEL`. */
  model?: string | undefined;
  /** Set it if requests will carry function tools: the default is then `DEFAULT_TOOL_MODEL`. */
  usesTools?: boolean | undefined;
  effort?: Effort | undefined;
  /** The defaults are OPENAI_API_KEY and OPENAI_BASE_URL. */
  apiKey?: string | undefined;
  baseUrl?: string | undefined;
}

export interface ModelSettings {
  model: string;
  effort: Effort | undefined;
  /** Absent for a server of the user's own that needs none. */
  apiKey: string | undefined;
  baseUrl: string;
}

const fromEnv = (name: string): string | undefined => process.env[name]?.trim() || undefined;

/** Whether there is a key, or a server that may need none. */
export function hasModel({ apiKey, baseUrl }: ModelOptions = {}): boolean {
  return Boolean(apiKey || baseUrl || fromEnv("OPENAI_API_KEY") || fromEnv("OPENAI_BASE_URL"));
}

export function checkEffort(effort: unknown): asserts effort is Effort | undefined {
  if (effort === undefined || EFFORTS.includes(effort as Effort)) return;
  throw new EsgError("bad-option", `The effort must be low, medium or high, not ${JSON.stringify(effort)}.`);
}

export function resolveSettings(options: ModelOptions = {}): ModelSettings {
  checkEffort(options.effort);
  if (!hasModel(options)) {
    throw new EsgError(
      "no-api-key",
      "This needs a model. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a compatible server of your own.",
    );
  }
  const baseUrl = options.baseUrl || fromEnv("OPENAI_BASE_URL") || DEFAULT_BASE_URL;
  if (!/^https?:$/.test(URL.parse(baseUrl)?.protocol ?? "")) {
    throw new EsgError("bad-base-url", "OPENAI_BASE_URL must be an http or https URL, like http://localhost:11434/v1.");
  }
  return {
    model: options.model || fromEnv("ESG_MODEL") || (options.usesTools ? DEFAULT_TOOL_MODEL : DEFAULT_MODEL),
    effort: options.effort,
    apiKey: options.apiKey || fromEnv("OPENAI_API_KEY"),
    baseUrl,
  };
}

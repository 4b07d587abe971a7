/** What a model's reply used and cost. Prices are the ones bundled with @pydantic/genai-prices: nothing is fetched. */
import type { CompletionUsage } from "openai/resources/completions";

export interface Usage {
  /** Cached tokens included. */
  inputTokens: number;
  cachedTokens: number;
  /** Reasoning tokens included. */
  outputTokens: number;
  /** Null where the model's price, or the number of tokens, is unknown. */
  costUsd: number | null;
}

export const NO_USAGE: Usage = Object.freeze({ inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: 0 });
export const UNKNOWN_USAGE: Usage = Object.freeze({ ...NO_USAGE, costUsd: null });

/** The sum's cost is unknown if either part's is. */
export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd,
  };
}

export interface Seller {
  model: string;
  /** Whose price list applies. An unknown server, such as a proxy, is priced as the model's maker. */
  baseUrl?: string;
  serviceTier?: string | null | undefined;
}

/** `cost` is what routers such as OpenRouter add to Chat Completions' usage. */
export async function readUsage(
  usage: (CompletionUsage & { cost?: unknown }) | null | undefined,
  seller: Seller,
): Promise<Usage> {
  if (!usage) return UNKNOWN_USAGE;
  const tokens = {
    inputTokens: usage.prompt_tokens ?? 0,
    cachedTokens: usage.prompt_tokens_details?.cached_tokens ?? 0,
    outputTokens: usage.completion_tokens ?? 0,
  };
  if (typeof usage.cost === "number" && usage.cost >= 0) return { ...tokens, costUsd: usage.cost };
  const cacheWriteTokens = usage.prompt_tokens_details?.cache_write_tokens ?? 0;
  return { ...tokens, costUsd: await priceOf({ ...tokens, cacheWriteTokens }, seller) };
}

/** In USD. `inputTokens` includes the tokens read from and written to the cache. */
export async function priceOf(
  tokens: Omit<Usage, "costUsd"> & { cacheWriteTokens?: number },
  { model, baseUrl, serviceTier }: Seller,
): Promise<number | null> {
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  const counts = {
    input_tokens: tokens.inputTokens,
    cache_read_tokens: tokens.cachedTokens,
    cache_write_tokens: tokens.cacheWriteTokens ?? 0,
    output_tokens: tokens.outputTokens,
  };
  try {
    const price = calcPrice(counts, model, {
      providerId: baseUrl ? findProvider({ providerApiUrl: baseUrl })?.id : undefined,
      priceContext: serviceTier ? { service_tier: serviceTier } : undefined,
    });
    return price?.total_price ?? null;
  } catch {
    // The counts contradict one another. That is no reason to lose the reply.
    return null;
  }
}

/** Such as "1,204 in (1,024 cached), 88 out, $0.0013". */
export function formatUsage({ inputTokens, cachedTokens, outputTokens, costUsd }: Usage): string {
  const count = (tokens: number): string => tokens.toLocaleString("en-US");
  const cached = cachedTokens > 0 ? ` (${count(cachedTokens)} cached)` : "";
  const cost = costUsd === null ? "cost unknown" : `$${costUsd.toFixed(4)}`;
  return `${count(inputTokens)} in${cached}, ${count(outputTokens)} out, ${cost}`;
}

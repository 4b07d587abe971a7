/** What tokens cost: by the user's own price, or by the list bundled with @pydantic/genai-prices. Nothing is fetched. */
import { inspect } from "node:util";
import { EsgError } from "../core/errors.ts";
import type { ModelReply } from "./model.ts";
import type { Usage } from "./usage.ts";

/** In US dollars for a million tokens. */
export interface ModelPrice {
  input: number;
  output: number;
  /** For input that is read from the provider's cache. The default is `input`. */
  cachedInput?: number;
}

export const PRICE_FORMAT =
  "Give US dollars for a million tokens as INPUT,OUTPUT or INPUT,OUTPUT,CACHED, such as 2,10.";

/** Reads "2,10" or "$2, $10, $0.10". */
export function parsePrice(text: string): ModelPrice | undefined {
  const amounts = text.split(",").map((part) => Number(/^\$?(\d*\.?\d+)$/.exec(part.trim())?.[1]));
  const [input, output, cachedInput] = amounts;
  if (input === undefined || output === undefined || amounts.length > 3 || !amounts.every(Number.isFinite)) return;
  return { input, output, ...(cachedInput !== undefined && { cachedInput }) };
}

export function checkPrice(price: unknown): asserts price is ModelPrice | undefined {
  if (price === undefined) return;
  const { input, output, cachedInput = 0, ...others } = Object(price);
  const isAmount = (amount: number): boolean => Number.isFinite(amount) && amount >= 0;
  if ([input, output, cachedInput].every(isAmount) && Object.keys(others).length === 0) return;
  throw new EsgError(
    "bad-option",
    `The price must be { input, output, cachedInput? }, in US dollars for a million tokens, not ${inspect(price)}.`,
  );
}

/** The price of any model that the list lacks. */
export function readFallbackPrice(): ModelPrice | undefined {
  const text = process.env.ESG_PRICE?.trim();
  if (!text) return undefined;
  const price = parsePrice(text);
  if (!price) throw new EsgError("bad-option", `ESG_PRICE is not a price. ${PRICE_FORMAT}`);
  return price;
}

export function costAt({ input, output, cachedInput = input }: ModelPrice, usage: Usage): number {
  const cached = Math.min(usage.cachedTokens ?? 0, usage.inputTokens);
  return ((usage.inputTokens - cached) * input + cached * cachedInput + usage.outputTokens * output) / 1e6;
}

interface Seller {
  model: string;
  /** Whose price list applies. An unknown server, such as a proxy, is priced as the model's maker. */
  baseUrl: string;
  serviceTier?: string | null | undefined;
}

/** The tokens with their cost by the list. `inputTokens` includes those read from and written to the cache. */
export async function withListedCost(
  tokens: Omit<Usage, "costUsd"> & Pick<ModelReply, "cacheWriteTokens">,
  { model, baseUrl, serviceTier }: Seller,
): Promise<Usage> {
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  const counts = {
    input_tokens: tokens.inputTokens,
    cache_read_tokens: tokens.cachedTokens ?? 0,
    cache_write_tokens: tokens.cacheWriteTokens ?? 0,
    output_tokens: tokens.outputTokens,
  };
  try {
    const price = calcPrice(counts, model, {
      providerId: findProvider({ providerApiUrl: baseUrl })?.id,
      priceContext: serviceTier ? { service_tier: serviceTier } : undefined,
    });
    return { ...tokens, costUsd: price?.total_price ?? null };
  } catch {
    // The counts contradict one another. That is no reason to lose the reply.
    return { ...tokens, costUsd: null };
  }
}

/** What a model's replies used and cost. */

export interface Usage {
  /** Cached tokens included. */
  inputTokens: number;
  /** The input tokens that were read from the provider's cache. Absent means none. */
  cachedTokens?: number;
  /** Reasoning tokens included. */
  outputTokens: number;
  /** Null where the model's price, or the number of tokens, is unknown. */
  costUsd: number | null;
}

export const NO_USAGE: Usage = Object.freeze({ inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: 0 });
export const UNKNOWN_USAGE: Usage = Object.freeze({ ...NO_USAGE, costUsd: null });

/** Picks the usage out of a reply or a summary. */
export function usageOf({ inputTokens, cachedTokens = 0, outputTokens, costUsd }: Usage): Usage {
  return { inputTokens, cachedTokens, outputTokens, costUsd };
}

export const totalTokens = ({ inputTokens, outputTokens }: Usage): number => inputTokens + outputTokens;

/** The sum's cost is unknown if either part's is. */
export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    cachedTokens: (a.cachedTokens ?? 0) + (b.cachedTokens ?? 0),
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd,
  };
}

export const formatTokens = (tokens: number): string => tokens.toLocaleString("en-US");

/** Such as "1,204 in (1,024 cached), 88 out, $0.0013". */
export function formatUsage({ inputTokens, cachedTokens, outputTokens, costUsd }: Usage): string {
  const cached = cachedTokens ? ` (${formatTokens(cachedTokens)} cached)` : "";
  const cost = costUsd === null ? "cost unknown" : `$${costUsd.toFixed(4)}`;
  return `${formatTokens(inputTokens)} in${cached}, ${formatTokens(outputTokens)} out, ${cost}`;
}

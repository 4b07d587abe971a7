/** Whether replies have used up a bound on cost or tokens. Repair and agents share the rule. */
import { formatTokens, totalTokens, type Usage } from "./usage.ts";

/** What a dollar of a cost bound buys of a model with no price. Few models cost more than this $10 a million. */
const UNPRICED_TOKENS_PER_USD = 100_000;

export interface ModelBudget {
  maxCostUsd?: number | undefined;
  /** Input and output together. With it, replies that have no price do not count towards `maxCostUsd`. */
  maxTokens?: number | undefined;
}

export interface SpentBound {
  bound: "cost" | "tokens";
  /** What is spent. The caller adds how to raise the bound. */
  message: string;
}

export function findSpentBound(
  replies: readonly Usage[],
  { maxCostUsd, maxTokens }: ModelBudget,
): SpentBound | undefined {
  const sum = (amountOf: (usage: Usage) => number): number => replies.reduce((all, each) => all + amountOf(each), 0);
  const tokens = sum(totalTokens);
  if (maxTokens !== undefined && tokens >= maxTokens) {
    const message = `The bound of ${formatTokens(maxTokens)} tokens is spent (${formatTokens(tokens)}).`;
    return { bound: "tokens", message };
  }
  if (maxCostUsd === undefined) return undefined;
  const cost = sum(({ costUsd }) => costUsd ?? 0);
  if (cost >= maxCostUsd) {
    return { bound: "cost", message: `The cost bound of $${maxCostUsd} is spent ($${cost.toFixed(4)}).` };
  }
  const unpriced = sum((usage) => (usage.costUsd === null ? totalTokens(usage) : 0));
  const allowed = Math.ceil((maxCostUsd - cost) * UNPRICED_TOKENS_PER_USD);
  if (maxTokens !== undefined || unpriced < allowed) return undefined;
  return {
    bound: "cost",
    message:
      `The model's price is not known, so the cost bound of $${maxCostUsd} stands for ${formatTokens(allowed)} ` +
      "tokens, and they are spent. Give its price with --price, or a bound with --max-tokens.",
  };
}

/** Tokens and cost, as the Claude Agent SDK counts them. */
import type { ReplyUsage, TranscriptEvent } from "../../agent/types.ts";
import type { ModelTotals, ResultFrame, TokenCounts } from "./frames.ts";

export type SessionTotals = Pick<ResultFrame, "total_cost_usd" | "cost_known" | "modelUsage">;

/** Here `input_tokens` leaves out what was read from or written to the cache. */
export function countTokens(usages: readonly ReplyUsage[]): TokenCounts {
  const sum = (field: Exclude<keyof ReplyUsage, "costUsd">): number =>
    usages.reduce((total, usage) => total + (usage[field] ?? 0), 0);
  return {
    input_tokens: sum("inputTokens") - sum("cachedTokens") - sum("cacheWriteTokens"),
    output_tokens: sum("outputTokens"),
    cache_read_input_tokens: sum("cachedTokens"),
    cache_creation_input_tokens: sum("cacheWriteTokens"),
    server_tool_use: { web_search_requests: 0, web_fetch_requests: 0 },
  };
}

/** Of the whole session, in however many processes, and with its specialists. */
export function totalsOf(transcript: readonly TranscriptEvent[]): SessionTotals {
  const spent = transcript.filter((event) => event.type === "assistant" || event.type === "usage");
  const costOf = (events: typeof spent): number => events.reduce((sum, { usage }) => sum + (usage.costUsd ?? 0), 0);
  const contextWindow = transcript.findLast((event) => event.type === "start")?.config.contextTokens ?? 0;
  const byModel = [...Map.groupBy(spent, ({ model }) => model ?? "unknown")].map(([model, events]) => {
    const tokens = countTokens(events.map(({ usage }) => usage));
    const totals: ModelTotals = {
      inputTokens: tokens.input_tokens,
      outputTokens: tokens.output_tokens,
      cacheReadInputTokens: tokens.cache_read_input_tokens,
      cacheCreationInputTokens: tokens.cache_creation_input_tokens,
      webSearchRequests: 0,
      costUSD: costOf(events),
      contextWindow,
      maxOutputTokens: 0,
    };
    return [model, totals];
  });
  return {
    total_cost_usd: costOf(spent),
    cost_known: spent.every(({ usage }) => usage.costUsd !== null),
    modelUsage: Object.fromEntries(byModel),
  };
}

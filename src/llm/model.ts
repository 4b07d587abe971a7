/** What repair and agents need of a language model, in no provider's terms. */
import type { Usage } from "./usage.ts";

export interface ToolCall {
  id: string;
  name: string;
  /** The parsed arguments, or their text where that is not a JSON object. */
  input: unknown;
}

export type Message =
  | { role: "user"; text: string }
  | { role: "assistant"; text: string; toolCalls: ToolCall[]; native?: unknown }
  | { role: "tool"; callId: string; text: string; isError: boolean };

export interface ModelRetry {
  /** One line for the user: what went wrong, and what happens next. */
  message: string;
  waitMs: number;
}

export interface ModelRequest {
  system: string;
  /** Begins with a user message, and every tool call is followed by its result. */
  messages: readonly Message[];
  /** `parameters` is a JSON Schema. */
  tools: readonly { name: string; description: string; parameters: { type: "object"; [keyword: string]: unknown } }[];
  effort?: string;
  signal: AbortSignal;
  /** Takes the reply's text as it arrives. */
  onText(text: string): void;
  /** The reply broke off and is being asked for again, so the text given so far is void. */
  onRestart(): void;
  /** The request failed, and is about to be sent again. */
  onRetry?(retry: ModelRetry): void;
}

export interface ModelReply extends Usage {
  text: string;
  toolCalls: ToolCall[];
  /** The input tokens that were written to the provider's cache. */
  cacheWriteTokens?: number;
  /** The reply met the limit on output tokens. */
  truncated?: boolean;
  /** "stop", "tool_calls", "length", "content_filter" (also for a refusal), or a server's own word. */
  stopReason?: string;
  /** The server's id for the reply, and its name for the model that wrote it. */
  id?: string;
  model?: string;
  /** The effort used, where the server refused the one asked for. Null is the model's own default. */
  effort?: string | null;
  /**
   * JSON data that the provider wants back, such as signed reasoning. It is stored with the conversation, and handed
   * to a model of the same name as the message's `native`. By then the ids of the calls may have been replaced, and
   * earlier messages dropped.
   */
  native?: unknown;
}

export interface LanguageModel {
  /** Such as "anthropic:claude-sonnet-5". */
  readonly name: string;
  /** Where requests go, for telemetry. `model` has no provider's prefix. */
  readonly server?: { provider: string; model: string; baseUrl: string };
  reply(request: ModelRequest): Promise<ModelReply>;
}

/** A tool call's `input`, from its arguments as the model wrote them. */
export function parseArguments(text: string): unknown {
  try {
    const value = JSON.parse(text.trim() || "{}");
    return typeof value === "object" && value !== null && !Array.isArray(value) ? value : text;
  } catch {
    return text;
  }
}

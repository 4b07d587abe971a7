/** What the harness needs of a model, in no provider's terms. */
import type { JsonSchema } from "../agent/tools/tool.ts";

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

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  /** Null where the price is not known. */
  costUsd: number | null;
}

export interface ModelRequest {
  system: string;
  /** Begins with a user message, and every tool call is followed by its result. */
  messages: readonly Message[];
  tools: readonly { name: string; description: string; parameters: JsonSchema }[];
  effort?: string;
  signal: AbortSignal;
  /** Takes the reply's text as it arrives. */
  onText(text: string): void;
  /** The reply broke off and is being asked for again, so the text given so far is void. */
  onRestart(): void;
}

export interface ModelReply extends Usage {
  text: string;
  toolCalls: ToolCall[];
  /** The reply met the limit on output tokens. */
  truncated?: boolean;
  /** The effort used, where the server refused the one asked for. Null is the model's own default. */
  effort?: string | null;
  /** The provider's own form of the reply. It is handed back to the same model while the history before it stands. */
  native?: unknown;
}

export interface AgentModel {
  /** Such as "anthropic:claude-sonnet-5". */
  readonly name: string;
  reply(request: ModelRequest): Promise<ModelReply>;
}

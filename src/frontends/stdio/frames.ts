/** The frames of the protocol, and the reading of those that come in. docs/stdio.md describes them. */
import { z } from "zod";
import type { AwaitedCall } from "../../agent/tools/holds.ts";
import type { ControlReply } from "./requests.ts";

export const MAX_FRAME_BYTES = 16 * 2 ** 20;

export type ContentBlock =
  | { type: "text"; text: string }
  | { type: "tool_use"; id: string; name: string; input: unknown }
  | { type: "tool_result"; tool_use_id: string; content: string; is_error: boolean };

export interface TokenCounts {
  input_tokens: number;
  output_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
  server_tool_use: { web_search_requests: 0; web_fetch_requests: 0 };
}

export interface ModelTotals {
  inputTokens: number;
  outputTokens: number;
  cacheReadInputTokens: number;
  cacheCreationInputTokens: number;
  webSearchRequests: 0;
  costUSD: number;
  /** The size at which esg drops old turns. */
  contextWindow: number;
  /** The SDK requires a number, and esg does not know it. */
  maxOutputTokens: 0;
}

export interface PermissionDenial {
  tool_name: string;
  tool_use_id: string;
  tool_input: unknown;
}

export interface ResultFrame {
  type: "result";
  subtype: "success" | "error_max_turns" | "error_max_budget_usd" | "error_during_execution";
  is_error: boolean;
  result: string;
  /** Where the Claude Agent SDK looks for the reason of a failure. */
  errors?: string[];
  num_turns: number;
  duration_ms: number;
  duration_api_ms: number;
  /** Clients expect a number, so an unknown cost is 0 with `cost_known` false. */
  total_cost_usd: number;
  cost_known: boolean;
  modelUsage: Record<string, ModelTotals>;
  usage: TokenCounts;
  permission_denials: PermissionDenial[];
  stop_reason: string;
  /** With the reason "held". */
  waiting?: AwaitedCall[];
}

/** How a turn is set up. */
export interface TurnSetup {
  model: string;
  tools: string[];
  permissionMode: string;
  effort?: string;
}

/** The server adds `session_id` and `uuid` to each. */
export type TurnFrame =
  | ({ type: "system"; subtype: "init"; cwd: string } & TurnSetup)
  | {
      type: "assistant";
      message: {
        id: string;
        type: "message";
        role: "assistant";
        model: string;
        content: ContentBlock[];
        stop_reason: "end_turn" | "tool_use" | "max_tokens";
        stop_sequence: null;
        usage: TokenCounts;
      };
      parent_tool_use_id: string | null;
    }
  | { type: "user"; message: { role: "user"; content: ContentBlock[] }; parent_tool_use_id: string | null }
  | {
      type: "stream_event";
      event: { type: "content_block_delta"; index: number; delta: { type: "text_delta"; text: string } };
      parent_tool_use_id: string | null;
    }
  | ResultFrame;

/** What a `user` frame asks. Its client waits for a result, so a bad one is answered too. */
export type UserPrompt = { text: string } | { problem: string };

export type Incoming =
  | { type: "control"; id: string | number; request: unknown }
  | { type: "reply"; reply: ControlReply }
  | { type: "user"; prompt: UserPrompt }
  | { type: "skip"; why: string };

/** A string or a list of text blocks, as one text. */
export const content = z.preprocess(
  (value) => (typeof value === "string" ? [{ type: "text", text: value }] : value),
  z
    .array(
      z.object({ type: z.literal("text", "Only text blocks can be sent"), text: z.string().default("") }),
      "Expected a string or a list of text blocks",
    )
    .transform((blocks) => blocks.map(({ text }) => text).join("\n")),
);

const userFrame = z.object({ message: z.object({ role: z.literal("user").optional(), content }) });

/** `line` is null for one that was too long. No reason quotes the line, which may hold a secret. */
export function parseFrame(line: string | null): Incoming {
  if (line === null) return { type: "skip", why: `it is over the limit of ${MAX_FRAME_BYTES / 2 ** 20} MB` };
  let frame: Record<string, unknown> | null;
  try {
    frame = JSON.parse(line);
  } catch {
    return { type: "skip", why: "it is not JSON. Send each frame on one line, in UTF-8" };
  }
  if (frame?.type === "user") {
    const { data, error } = userFrame.safeParse(frame);
    const prompt = error ? { problem: `Bad user frame. ${explain(error)}` } : { text: data.message.content };
    return { type: "user", prompt };
  }
  if (frame?.type === "control_response") return { type: "reply", reply: Object(frame.response) };
  if (frame?.type !== "control_request") {
    return { type: "skip", why: 'its type is not "user", "control_request" or "control_response"' };
  }
  const { request_id: id, request } = frame;
  if (typeof id === "string" || typeof id === "number") return { type: "control", id, request };
  return { type: "skip", why: "a control request needs a request_id" };
}

export function explain({ issues }: z.ZodError): string {
  const lines = issues.slice(0, 5).map(({ path, message }) => [z.core.toDotPath(path), message].filter(Boolean));
  return `${lines.map((parts) => parts.join(": ")).join("; ")}.`;
}

/**
 * Turns the events of one run into frames.
 *
 * Invariant: one `system` frame comes first and one `result` last, however the run ends.
 * Guarded by `turn()` in test/support/stdio-client.ts, through which every test reads its frames.
 */
import { randomUUID } from "node:crypto";
import manifest from "../../../package.json" with { type: "json" };
import type { AgentEvent, AgentResult, ReplyUsage, StopReason } from "../../agent/types.ts";
import { messageOf } from "../../core/errors.ts";
import type { RunEvent } from "../../core/report.ts";
import type { ContentBlock, ResultFrame, TurnFrame, TurnSetup } from "./frames.ts";
import { countTokens, type SessionTotals } from "./usage.ts";

export type TurnOutcome = Pick<AgentResult, "reason" | "message"> & Partial<AgentResult>;

export interface TurnOptions {
  send(frame: TurnFrame): void;
  note(text: string): void;
  partialMessages: boolean;
  turnSetup: TurnSetup;
  /** Returns the totals for the `result` frame. It is called once the turn is over. */
  account(): TurnTotals;
}

export type TurnTotals = SessionTotals & Pick<ResultFrame, "permission_denials">;

/** What the SDK's types require of a `system` frame, and esg has no counterpart to. */
const FIXED = {
  mcp_servers: [],
  slash_commands: [],
  skills: [],
  plugins: [],
  output_style: "default",
  apiKeySource: "none",
  claude_code_version: `esg ${manifest.version}`,
};

const SUBTYPES: Partial<Record<StopReason, ResultFrame["subtype"]>> = {
  done: "success",
  "max-turns": "error_max_turns",
  "cost-budget": "error_max_budget_usd",
};

export async function playTurn(
  run: (onEvent: (event: AgentEvent) => void) => Promise<TurnOutcome>,
  { send, note, partialMessages, turnSetup, account }: TurnOptions,
): Promise<void> {
  const began = performance.now();
  let opened = false;
  const usages: ReplyUsage[] = [];
  const open = (actual?: Partial<TurnSetup>): void => {
    if (!opened) send({ type: "system", subtype: "init", cwd: process.cwd(), ...turnSetup, ...actual, ...FIXED });
    opened = true;
  };
  let outcome: TurnOutcome;
  try {
    outcome = await run((event) => {
      if (event.type === "start") return open({ model: event.config.model, tools: event.tools });
      if (event.type === "retry") note(event.message);
      if (event.type === "assistant") usages.push(event.usage);
      const frame = frameOf(event, null);
      if (!frame || (frame.type === "stream_event" && !partialMessages)) return;
      open();
      send(frame);
    });
  } catch (error) {
    outcome = { reason: "error", message: messageOf(error) };
  }
  open();
  send({ ...resultOf(outcome, performance.now() - began), usage: countTokens(usages), ...account() });
}

function frameOf(event: AgentEvent | RunEvent, parent: string | null): TurnFrame | undefined {
  switch (event.type) {
    case "progress":
      return frameOf(event.event, event.callId ?? parent);
    case "text": {
      const delta = { type: "text_delta", text: event.text } as const;
      // A message's text is always its first block.
      return {
        type: "stream_event",
        event: { type: "content_block_delta", index: 0, delta },
        parent_tool_use_id: parent,
      };
    }
    case "assistant": {
      const content = event.toolCalls.map(
        // Arguments that are not a JSON object come as text, and clients expect an object.
        ({ id, name, input }): ContentBlock => ({
          type: "tool_use",
          id,
          name,
          input: typeof input === "string" ? {} : input,
        }),
      );
      if (event.text || content.length === 0) content.unshift({ type: "text", text: event.text });
      return {
        type: "assistant",
        message: {
          id: `msg_${randomUUID()}`,
          type: "message",
          role: "assistant",
          model: event.model,
          content,
          stop_reason: event.truncated ? "max_tokens" : event.toolCalls.length > 0 ? "tool_use" : "end_turn",
          stop_sequence: null,
          usage: countTokens([event.usage]),
        },
        parent_tool_use_id: parent,
      };
    }
    case "tool-result": {
      const block: ContentBlock = {
        type: "tool_result",
        tool_use_id: event.callId,
        content: event.text,
        is_error: event.isError,
      };
      return { type: "user", message: { role: "user", content: [block] }, parent_tool_use_id: parent };
    }
    default:
      return undefined;
  }
}

function resultOf(outcome: TurnOutcome, durationMs: number): Omit<ResultFrame, "usage" | keyof TurnTotals> {
  const { message, text = "", turnCount = 0, modelMs = 0, waiting } = outcome;
  const reason = outcome.reason ?? "error";
  const done = reason === "done";
  return {
    type: "result",
    subtype: SUBTYPES[reason] ?? "error_during_execution",
    is_error: !done,
    result: done ? text : message,
    errors: done ? undefined : [message],
    num_turns: turnCount,
    duration_ms: Math.round(durationMs),
    duration_api_ms: Math.round(modelMs),
    stop_reason: done ? "end_turn" : reason,
    waiting,
  };
}

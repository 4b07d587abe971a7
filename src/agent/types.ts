/** The options, events and results of the harness. */

import type { Approver } from "../core/ledger.ts";
import type { RunEvent } from "../core/report.ts";
import type { LanguageModel, ModelReply, ModelRetry, ToolCall } from "../llm/model.ts";
import type { ModelPrice } from "../llm/prices.ts";
import type { Usage } from "../llm/usage.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { AwaitedCall } from "./tools/holds.ts";
import type { AgentTool } from "./tools/tool.ts";

/** They hold for one task: a prompt and the turns that follow it, in however many processes. */
export interface AgentLimits {
  maxTurns: number;
  /** Checked after each reply, so the last one may pass it. */
  maxCostUsd?: number;
  /** Input and output tokens together, checked in the same way. */
  maxTokens?: number;
  /** Stops the model call or step that is running. */
  maxDurationMs?: number;
  /** How many turns in a row may bring no new program, result or error. */
  stallTurns: number;
  /** Past this, old turns give way to the current program and variables. */
  contextTokens: number;
}

/** An agent, apart from any workspace or conversation. */
export interface AgentOptions extends Partial<AgentLimits> {
  /** `provider:model`, or a model object. The default is that of a resumed conversation, else `ESG_MODEL`. */
  model?: string | LanguageModel;
  effort?: string;
  /** In place of the listed one. A resumed conversation keeps it while it keeps its model. */
  price?: ModelPrice;
  /** Added to the system prompt. */
  instructions?: string;
  /** The default is `workspaceTools`. To add your own: `[...workspaceTools, mine]`. */
  tools?: readonly AgentTool[];
  stages?: readonly Stage[];
  /** Decides at once on a held call that needs a person. One that it leaves held stops the agent. */
  approve?: Approver;
}

export interface HarnessOptions extends AgentOptions {
  /** It holds the program and the checkpoints. The caller closes it. */
  workspace: Workspace;
  /** The conversation's id. One that is in the store goes on; the default is a new UUID. */
  id?: string;
  /** The conversation must be in the store. Without `id`, it is the latest one. */
  resume?: boolean;
  /** A JSONL file to which transcript events are appended as they happen. */
  transcriptFile?: string;
}

export interface AgentRunOptions {
  signal?: AbortSignal;
  onEvent?: (event: AgentEvent) => void;
}

/** Code that runs inside the loop. What it throws ends the run with the reason "error". */
export interface Stage {
  beforeModel?(turn: Turn): void | Promise<void>;
  /** Returning text refuses the call, and the model is given that text. */
  beforeTool?(call: ToolCall, turn: Turn): string | undefined | Promise<string | undefined>;
  /** After the turn's tools, and before the decision to stop. */
  afterTurn?(turn: Turn): void | Promise<void>;
}

export interface Turn {
  /** From 1, through the whole conversation. */
  readonly number: number;
  readonly workspace: Workspace;
  readonly transcript: readonly TranscriptEvent[];
  /** The model's reply in this turn, once there is one. */
  readonly reply: { text: string; toolCalls: ToolCall[] } | undefined;
  readonly signal: AbortSignal;
  /** Give it to an agent that the stage runs, so that its cost counts. */
  onEvent(event: AgentEvent): void;
  /** Sends the model a message, and so keeps it from being done. */
  steer(text: string): void;
  /** Ends the run with the reason "stopped". */
  stop(message: string): void;
}

export type AgentStatus = "running" | "done" | "held" | "failed" | "stalled";

export type StopReason =
  | "done"
  | "held"
  | "max-turns"
  | "cost-budget"
  | "token-budget"
  | "time-budget"
  | "stalled"
  | "interrupted"
  | "stopped"
  | "error";

export interface AgentConfig extends AgentLimits {
  model: string;
  effort?: string;
  price?: ModelPrice;
}

export type ReplyUsage = Usage & Pick<ModelReply, "cacheWriteTokens">;

export type TranscriptEntry =
  /** A run begins. */
  | { type: "start"; id: string; config: AgentConfig; tools: string[] }
  /** A "task" begins a new task. "steer" comes from a stage or `steer()`, and "harness" from the loop itself. */
  | { type: "user"; text: string; from: "task" | "steer" | "harness" }
  | {
      type: "assistant";
      text: string;
      toolCalls: ToolCall[];
      /** The reply met the limit on output tokens. */
      truncated?: boolean;
      model: string;
      effort?: string;
      usage: ReplyUsage;
      durationMs: number;
    }
  | { type: "tool-result"; callId: string; name: string; text: string; isError: boolean }
  /** What an agent that a tool or stage ran has spent. */
  | { type: "usage"; usage: ReplyUsage; model?: string }
  /** The model is no longer shown the turns before the event with the index `keepFrom`. */
  | { type: "compaction"; keepFrom: number }
  | {
      type: "stop";
      status: AgentStatus;
      reason: StopReason;
      message: string;
      errorCode?: string;
      waiting?: AwaitedCall[];
    };

/** `time` is in milliseconds since the epoch. */
export type TranscriptEvent = TranscriptEntry & { turn: number; time: number };

export type AgentEvent =
  | TranscriptEvent
  /** A piece of the reply that is arriving. */
  | { type: "text"; text: string }
  /** The reply broke off and is being asked for again: forget its pieces so far. */
  | { type: "text-restart" }
  /** A request to the model failed, and is sent again after `waitMs`. */
  | ({ type: "retry" } & ModelRetry)
  /** From the steps or the agent that a tool (`callId`) or a stage is running. */
  | { type: "progress"; callId?: string; event: RunEvent | AgentEvent }
  /** The last event of a run. */
  | { type: "result"; result: AgentResult };

/** The figures are those of the latest task, and include the agents that it delegated to. */
export interface AgentSummary extends Usage {
  /** The conversation's id. */
  id: string;
  task: string;
  status: AgentStatus;
  /** Null while it is running. */
  reason: StopReason | null;
  /** Why it stopped, and what to try. */
  message: string;
  /** With the reason "error": the error's code, such as "model-auth". */
  errorCode?: string;
  /** With the reason "held": the calls to approve, deny or settle before it is resumed. */
  waiting?: AwaitedCall[];
  /** The model's last words. */
  text: string;
  turnCount: number;
  durationMs: number;
  /** The part of `durationMs` spent waiting for the model. */
  modelMs: number;
  config: AgentConfig;
}

export interface AgentResult extends AgentSummary {
  /** The whole conversation. */
  transcript: TranscriptEvent[];
}

export interface CheckpointSummary {
  turn: number;
  time: number;
  /** The tools that the turn called. */
  tools: string[];
}

/** A conversation as it stood at the end of a turn. */
export interface Checkpoint extends CheckpointSummary {
  program: string;
  transcript: TranscriptEvent[];
}

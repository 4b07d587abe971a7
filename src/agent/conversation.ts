/** Where a conversation stands. All of it follows from the log, so a new process stands exactly where the old one did. */

import type { ToolCall } from "../llm/model.ts";
import { addUsage, NO_USAGE, type Usage } from "../llm/usage.ts";
import { applySplice, isTranscriptEvent, type LogEntry } from "./log.ts";
import type { AgentConfig, AgentResult, AgentSummary, TranscriptEvent } from "./types.ts";

export type Reply = Extract<TranscriptEvent, { type: "assistant" }>;
export type ToolResult = Extract<TranscriptEvent, { type: "tool-result" }>;

/** A turn whose reply has come, and that has no checkpoint yet. */
export interface OpenTurn {
  reply: Reply;
  results: ToolResult[];
  /** At the first call without a result. */
  attempts: number;
  memo?: { value: unknown };
  /** What that call replied when it stopped for a person. */
  heldText?: string;
}

const NOTHING_YET = { text: "", turnCount: 0, durationMs: 0, modelMs: 0, ...NO_USAGE };
const RUNNING = { status: "running", reason: null, message: "", errorCode: undefined, waiting: undefined } as const;

export class Conversation {
  readonly id: string;
  readonly transcript: TranscriptEvent[] = [];
  readonly callIds = new Set<string>();
  /** What each reply's provider wants back with it. */
  readonly natives = new Map<Reply, unknown>();
  /** What each reply of the latest task used, those of inner agents included. */
  spending: Usage[] = [];
  /** The number of entries in the log. */
  length = 0;
  /** The number of replies. */
  turn = 0;
  openTurn: OpenTurn | undefined;
  /** The reply that the model has had no answer to. */
  lastWord: Reply | undefined;
  program = "";
  keepFrom = 0;
  /** As the last run asked for it. */
  asked: AgentConfig | undefined;
  /** How many turns in a row brought nothing new. */
  idleTurns = 0;
  readonly #seen = new Set<string>();
  #summary: Omit<AgentSummary, "id" | "config"> = { task: "", ...RUNNING, ...NOTHING_YET };
  #config: AgentConfig | undefined;
  #time = 0;
  /** Of the reply that comes next in the log. */
  #native: unknown;

  constructor(id: string, log: readonly LogEntry[] = []) {
    this.id = id;
    for (const entry of log) this.apply(entry);
  }

  /** There is one once a run has started. */
  get summary(): AgentSummary {
    return { id: this.id, ...this.#summary, config: this.#config as AgentConfig };
  }

  get result(): AgentResult {
    return { ...this.summary, transcript: [...this.transcript] };
  }

  /** The calls that have no result, in order. */
  get dangling(): ToolCall[] {
    return this.openTurn?.reply.toolCalls.slice(this.openTurn.results.length) ?? [];
  }

  apply(entry: LogEntry): void {
    this.length++;
    if (isTranscriptEvent(entry)) this.#applyEvent(entry);
    else if (entry.type === "program") this.program = applySplice(this.program, entry);
    else if (entry.type === "native") this.#native = entry.value;
    else if (entry.type === "checkpoint") {
      this.openTurn = undefined;
      this.idleTurns = this.#seen.has(entry.fingerprint) ? this.idleTurns + 1 : 0;
      this.#seen.add(entry.fingerprint);
    } else if (this.openTurn && entry.callId === this.dangling[0]?.id) {
      if (entry.type === "attempt") this.openTurn.attempts++;
      else if (entry.type === "held") Object.assign(this.openTurn, { attempts: 0, heldText: entry.text });
      else this.openTurn.memo = { value: entry.value };
    }
  }

  #applyEvent(event: TranscriptEvent): void {
    const summary = this.#summary;
    this.transcript.push(event);
    // The time between two runs is not the agent's.
    if (event.type !== "start") summary.durationMs += Math.max(0, event.time - this.#time);
    this.#time = event.time;
    switch (event.type) {
      case "start":
        this.asked = this.#config = event.config;
        Object.assign(summary, RUNNING);
        break;
      case "user":
        this.lastWord = undefined;
        if (event.from !== "task") break;
        Object.assign(summary, NOTHING_YET, { task: event.text });
        this.spending = [];
        this.#seen.clear();
        this.idleTurns = 0;
        break;
      case "assistant":
        this.turn = event.turn;
        this.natives.set(event, this.#native);
        this.#native = undefined;
        this.openTurn = { reply: event, results: [], attempts: 0 };
        this.lastWord = event.toolCalls.length === 0 ? event : undefined;
        for (const { id } of event.toolCalls) this.callIds.add(id);
        this.#config &&= { ...this.#config, model: event.model, effort: event.effort };
        summary.turnCount++;
        summary.modelMs += event.durationMs;
        summary.text = event.text || summary.text;
        this.#spend(event.usage);
        break;
      case "tool-result":
        if (!this.openTurn) break;
        this.openTurn = { reply: this.openTurn.reply, results: [...this.openTurn.results, event], attempts: 0 };
        break;
      case "usage":
        this.#spend(event.usage);
        break;
      case "compaction":
        this.keepFrom = event.keepFrom;
        break;
      case "stop": {
        const { status, reason, message, errorCode, waiting } = event;
        Object.assign(summary, { status, reason, message, errorCode, waiting });
        this.idleTurns = 0;
      }
    }
  }

  #spend(usage: Usage): void {
    this.spending.push(usage);
    Object.assign(this.#summary, addUsage(this.#summary, usage));
  }
}

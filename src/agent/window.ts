/** What the model is shown: a briefing on the workspace, and as many of the latest turns as fit. */

import type { Message, ModelRequest } from "../llm/model.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Conversation, Reply } from "./conversation.ts";
import { type AgentSettings, TOOL_NAME } from "./options.ts";
import { abridge } from "./tools/abridge.ts";
import { parametersOf } from "./tools/tool.ts";
import { describeStatus } from "./tools/workspace-tools.ts";
import type { TranscriptEvent } from "./types.ts";

/** Code and JSON take more tokens than prose. The provider's own counts can only raise this. */
const TOKENS_PER_CHAR = 0.3;

const WRITER = `Do the task by building a program with your tools. The program is what you hand over: it will be run again without you.
Work in small steps with short ids, and check results with console.assert. When a result is wrong, find the step at fault and edit it.
When the task is done and no step fails, reply with the answer and call no tool.`;
const READER =
  "Use your tools as far as the task needs them. When you are done, reply with the answer and call no tool.";

export type PromptWindow = Pick<ModelRequest, "system" | "messages" | "tools">;

export class ContextWindow {
  readonly #workspace: Workspace;
  /** Taken anew only when it must be, as each change empties the provider's prompt cache. */
  #briefing: string | undefined;
  #tokensPerChar = TOKENS_PER_CHAR;
  /** Set when the provider has refused a request as too long. */
  #ceiling = Infinity;
  #sentChars = 0;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** The workspace has changed in a way that the turns do not show. */
  rebrief(): void {
    this.#briefing = undefined;
  }

  /** `compact` must record that the events before `keepFrom` are no longer shown. */
  async fit(
    conversation: Conversation,
    settings: AgentSettings,
    compact: (keepFrom: number) => Promise<void>,
  ): Promise<PromptWindow> {
    const room = Math.min(settings.config.contextTokens / this.#tokensPerChar, this.#ceiling);
    let view = await this.#view(conversation, settings, room);
    if (sizeOf(view) > room) {
      // Down to half, so that it is many turns until the next time.
      const keepFrom = findKeepFrom(conversation, (room - sizeOf({ ...view, messages: [] })) / 2);
      if (keepFrom > conversation.keepFrom) await compact(keepFrom);
      this.rebrief();
      view = await this.#view(conversation, settings, room);
    }
    if (sizeOf(view) > room) view = squeeze(view, room);
    this.#sentChars = sizeOf(view);
    return view;
  }

  /** Learns from the reply to the last view. */
  learn(reply: Reply): void {
    this.#tokensPerChar = Math.min(1.5, Math.max(TOKENS_PER_CHAR, reply.usage.inputTokens / this.#sentChars));
  }

  /** The last view was too long for the model. */
  shrink(): void {
    this.#ceiling = this.#sentChars * 0.6;
  }

  async #view(
    { transcript, keepFrom, natives }: Conversation,
    settings: AgentSettings,
    room: number,
  ): Promise<PromptWindow> {
    this.#briefing ??= await brief(this.#workspace, room / 4);
    const system = [settings.edits ? WRITER : READER, settings.instructions, this.#briefing]
      .filter(Boolean)
      .join("\n\n");
    const tools = settings.tools.map((tool) => ({
      name: tool.name,
      description: tool.description,
      parameters: parametersOf(tool),
    }));
    // No other model can read a model's reasoning.
    const nativeOf = (reply: Reply): unknown => (reply.model === settings.model.name ? natives.get(reply) : undefined);
    const messages = transcript.slice(keepFrom).flatMap((event) => toMessages(event, nativeOf));
    if (keepFrom > 0) messages.unshift({ role: "user", text: recap(transcript, keepFrom, room / 8) });
    return { system: system.toWellFormed(), messages, tools };
  }
}

function toMessages(event: TranscriptEvent, nativeOf?: (reply: Reply) => unknown): Message[] {
  switch (event.type) {
    case "user":
      return [{ role: "user", text: event.text.toWellFormed() }];
    case "tool-result":
      return [{ role: "tool", callId: event.callId, text: event.text, isError: event.isError }];
    case "assistant": {
      // Providers refuse to be shown some of what models write: an empty reply, a bad name, arguments that are not JSON.
      const toolCalls = event.toolCalls.map(({ id, name, input }) => ({
        id,
        name: TOOL_NAME.test(name) ? name : "unknown_tool",
        input: typeof input === "object" ? input : {},
      }));
      const blank = toolCalls.length > 0 ? "" : "(no reply)";
      const text = event.text.trim() ? event.text.toWellFormed() : blank;
      return [{ role: "assistant", text, toolCalls, native: nativeOf?.(event) }];
    }
    default:
      return [];
  }
}

function sizeOf(value: PromptWindow | Message[]): number {
  return JSON.stringify(value, (key, part) => (key === "native" ? undefined : part)).length;
}

/** Cuts only before a reply or a task, so that no call is parted from its result. The last of those is always kept. */
function findKeepFrom({ transcript, keepFrom }: Conversation, room: number): number {
  let cut: number | undefined;
  let used = 0;
  for (let index = transcript.length - 1; index >= keepFrom; index--) {
    const event = transcript[index] as TranscriptEvent;
    used += sizeOf(toMessages(event));
    if (used > room && cut !== undefined) break;
    if (event.type === "assistant" || (event.type === "user" && event.from === "task")) cut = index;
  }
  const dropsReply = transcript.slice(keepFrom, cut).some(({ type }) => type === "assistant");
  return dropsReply && cut !== undefined ? cut : keepFrom;
}

/** Where even the last turn is too long, its results share the room that is left. */
function squeeze(view: PromptWindow, room: number): PromptWindow {
  const others = view.messages.filter(({ role }) => role !== "tool");
  const results = view.messages.length - others.length;
  const share = Math.max(400, Math.floor((0.8 * (room - sizeOf({ ...view, messages: others }))) / results));
  const messages = view.messages.map((message) =>
    message.role === "tool" ? { ...message, text: abridge(message.text, share) } : message,
  );
  return { ...view, messages };
}

/** Stands in for the dropped turns. What people said is kept, and the current task whole. */
function recap(transcript: readonly TranscriptEvent[], keepFrom: number, room: number): string {
  const task = transcript.findLastIndex((event) => event.type === "user" && event.from === "task");
  const said = (from: number, to: number): string => {
    const texts = transcript
      .slice(from, Math.min(to, keepFrom))
      .flatMap((event) => (event.type === "user" && event.from !== "harness" ? [event.text] : []));
    return texts.join("\n\n");
  };
  const sections = [
    ["Earlier messages to you", abridge(said(0, task), room / 2)],
    ["Your task", said(task, task + 1).toWellFormed()],
    ["Messages to you since then", abridge(said(task + 1, keepFrom), room / 2)],
  ];
  return [
    "Earlier turns were left out to save room. The system prompt shows the program and variables that came of them.",
    ...sections.filter(([, text]) => text).map(([title, text]) => `${title}:\n${text}`),
  ].join("\n\n");
}

async function brief(workspace: Workspace, room: number): Promise<string> {
  const rules = await workspace.describe();
  const steps = workspace.steps();
  if (steps.length === 0) return rules;
  let program = workspace.source();
  if (program.length > room) {
    const share = Math.max(100, Math.floor(room / steps.length) - 30);
    program = steps.map(({ id, source }) => `// %% ${id}\n${abridge(source, share)}`).join("\n");
  }
  return [
    rules,
    `The program:\n\`\`\`ts\n${abridge(program.trimEnd(), Math.floor(room))}\n\`\`\``,
    await describeStatus(workspace),
    "These variables and this program are not kept up to date: tool results may be newer.",
  ].join("\n\n");
}

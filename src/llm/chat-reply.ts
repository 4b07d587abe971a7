/**
 * Puts a Chat Completions reply together from its chunks. The `openai` package has a helper for this, but it throws
 * on the chunks of some compatible servers, and keeps only the last piece of the fields that they add.
 */
import type { CompletionUsage } from "openai/resources/completions";
import { parseArguments } from "./model.ts";

/** What servers add to a reply, and want back with it in later requests. */
export interface ChatExtras {
  /** DeepSeek, Kimi and others. */
  reasoning_content?: string;
  /** OpenRouter. */
  reasoning_details?: { type?: string; index?: number; text?: string; summary?: string }[];
  /** Gemini, for its thought signatures. */
  extra_content?: unknown;
}

interface CallDelta {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: unknown };
  extra_content?: unknown;
}

interface Delta extends ChatExtras {
  content?: string | { type: string; text?: string }[] | null;
  refusal?: string | null;
  tool_calls?: CallDelta[] | null;
}

/** A reply that is not streamed is one chunk, with `message` in place of `delta`. */
export interface ChatChunk {
  id?: string;
  model?: string;
  service_tier?: string | null;
  /** `cost` is added by routers, and `prompt_cache_hit_tokens` by DeepSeek. */
  usage?: (CompletionUsage & { cost?: unknown; prompt_cache_hit_tokens?: number }) | null;
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null }[];
}

interface PartialToolCall {
  index: number | undefined;
  id: string;
  name: string;
  arguments: string;
  extra_content?: unknown;
}

export class ChatReply {
  readonly head: Omit<ChatChunk, "choices"> = {};
  readonly extras: ChatExtras = {};
  readonly calls: PartialToolCall[] = [];
  text = "";
  isRefusal = false;
  /** Absent until the reply has ended. */
  finishReason: string | undefined;

  /** Returns the text that the chunk adds. */
  add({ choices, ...head }: ChatChunk): string {
    Object.assign(this.head, Object.fromEntries(Object.entries(head).filter(([, value]) => value)));
    const choice = choices?.[0];
    const delta = choice?.delta ?? choice?.message ?? {};
    this.finishReason = choice?.finish_reason || this.finishReason;
    if (!choice?.delta && choice?.message) this.finishReason ??= "stop";
    this.isRefusal ||= Boolean(delta.refusal);
    this.#addExtras(delta);
    for (const call of delta.tool_calls ?? []) this.#addCall(call);
    const { content } = delta;
    const text = Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
    this.text += text;
    return text;
  }

  #addExtras({ reasoning_content, reasoning_details, extra_content }: Delta): void {
    const { extras } = this;
    if (reasoning_content) extras.reasoning_content = (extras.reasoning_content ?? "") + reasoning_content;
    if (extra_content) extras.extra_content = extra_content;
    for (const detail of reasoning_details ?? []) {
      extras.reasoning_details ??= [];
      const last = extras.reasoning_details.at(-1);
      // A signature covers a whole text, so its pieces must be joined again.
      const field = detail.type === "reasoning.summary" ? "summary" : "text";
      if (last && detail.type !== "reasoning.encrypted" && last.type === detail.type && last.index === detail.index) {
        Object.assign(last, detail, { [field]: (last[field] ?? "") + (detail[field] ?? "") });
      } else extras.reasoning_details.push({ ...detail });
    }
  }

  #addCall(delta: CallDelta): void {
    let call = this.#findCall(delta);
    if (!call) {
      call = { index: delta.index, id: "", name: "", arguments: "" };
      this.calls.push(call);
    }
    const { name, arguments: piece } = delta.function ?? {};
    call.id ||= delta.id ?? "";
    call.name ||= name ?? "";
    call.arguments += typeof piece === "object" && piece !== null ? JSON.stringify(piece) : (piece ?? "");
    if (delta.extra_content) call.extra_content = delta.extra_content;
  }

  /** The call that `delta` continues. Gemini gives no index, or 0 for every call, and at times no id. */
  #findCall({ index, id, function: part }: CallDelta): PartialToolCall | undefined {
    const sameIndex = this.calls.filter((call) => typeof index !== "number" || call.index === index);
    const call = sameIndex.findLast((each) => id && each.id === id) ?? sameIndex.at(-1);
    if (!call?.name || !part?.name) return call;
    if ((id && call.id && id !== call.id) || part.name !== call.name) return undefined;
    // Some servers repeat the name in every piece, so it begins a new call only once the arguments are whole.
    const isWhole = call.arguments.trimEnd().endsWith("}") && typeof parseArguments(call.arguments) === "object";
    return isWhole && part.arguments ? undefined : call;
  }
}

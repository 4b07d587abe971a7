/** A model behind Chat Completions. `openai` is slow to load, so import this file with `await import`. */
import { setTimeout as sleep } from "node:timers/promises";
import OpenAI, { APIError } from "openai";
import type {
  ChatCompletion,
  ChatCompletionCreateParamsNonStreaming,
  ChatCompletionMessage,
} from "openai/resources/chat/completions";
import { explainModelError } from "./errors.ts";
import { type Effort, type ModelOptions, type ModelSettings, resolveSettings } from "./settings.ts";
import { readUsage, type Usage } from "./usage.ts";

const RETRIES = 2;
const PAUSE_MS = 250;

export type ChatRequest = Omit<ChatCompletionCreateParamsNonStreaming, "model" | "stream" | "reasoning_effort">;

export interface ChatOptions {
  /** Its reason is thrown as it is. */
  signal?: AbortSignal | undefined;
  /** With this, the reply is streamed. */
  onText?: ((text: string) => void) | undefined;
  /** The reply broke off and is being asked for again, so the text given so far is void. */
  onRestart?: (() => void) | undefined;
}

export interface ChatReply {
  message: ChatCompletionMessage;
  /** "stop", "length", "tool_calls", "content_filter", or a server's own word. */
  stopReason: string;
  /** As the server names it. */
  model: string;
  usage: Usage;
  /** Retries included. */
  durationMs: number;
}

export class ChatModel {
  readonly #settings: ModelSettings;
  readonly #client: OpenAI;
  #effort: Effort | "none" | undefined;

  /** Throws "no-api-key" if there is neither a key nor a server of the user's own. */
  constructor(options?: ModelOptions) {
    this.#settings = resolveSettings(options);
    const { apiKey, baseUrl, effort } = this.#settings;
    this.#effort = effort;
    // The client insists on a key, even for a server that takes none.
    this.#client = new OpenAI({ apiKey: apiKey ?? "none", baseURL: baseUrl, maxRetries: RETRIES });
  }

  get name(): string {
    return this.#settings.model;
  }

  /** The one in use, which differs from the one asked for once the server has refused that. */
  get effort(): Effort | "none" | undefined {
    return this.#effort;
  }

  /** Throws an `EsgError` of one line, after retrying what is worth it. */
  async complete(request: ChatRequest, options: ChatOptions = {}): Promise<ChatReply> {
    const started = performance.now();
    try {
      const { choice, completion } = await this.#requestWhole(request, options);
      const model = completion.model || this.name;
      const seller = { model, baseUrl: this.#settings.baseUrl, serviceTier: completion.service_tier };
      return {
        message: choice.message,
        stopReason: choice.finish_reason ?? "stop",
        model,
        usage: await readUsage(completion.usage, seller),
        durationMs: performance.now() - started,
      };
    } catch (error) {
      options.signal?.throwIfAborted();
      throw explainModelError(error, this.#settings);
    }
  }

  /** The client retries connections and statuses, and honours Retry-After. It leaves a reply that breaks off to us. */
  async #requestWhole(
    request: ChatRequest,
    options: ChatOptions,
  ): Promise<{ completion: ChatCompletion; choice: ChatCompletion.Choice }> {
    for (let breaks = 0, refusals = 0; ; ) {
      try {
        const completion = await this.#request(request, options);
        const choice = completion?.choices?.[0];
        if (!choice?.message) throw new Error("the answer is not a chat completion");
        return { completion, choice };
      } catch (error) {
        if (refusesEffort(error) && refusals++ < 2) {
          this.#effort = /reasoning_effort to .none/.test(error.message) ? "none" : undefined;
          continue;
        }
        if (error instanceof APIError || breaks++ === RETRIES) throw error;
        await sleep(PAUSE_MS * breaks, undefined, { signal: options.signal });
        options.onRestart?.();
      }
    }
  }

  #request(request: ChatRequest, { signal, onText }: ChatOptions): Promise<ChatCompletion> {
    const body = { ...request, model: this.name, reasoning_effort: this.effort };
    if (!onText) return this.#client.chat.completions.create(body, { signal });
    return this.#client.chat.completions
      .stream({ ...body, stream_options: { include_usage: true } }, { signal })
      .on("content", (text) => onText(text))
      .finalChatCompletion();
  }
}

/** Asking is the one way to learn whether a model takes an effort that works for every server and every later model. */
function refusesEffort(error: unknown): error is APIError {
  if (!(error instanceof APIError) || (error.status !== 400 && error.status !== 422)) return false;
  return /reasoning[_. ]?effort|support thinking/i.test(`${error.param} ${error.message}`);
}

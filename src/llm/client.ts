/**
 * Gets a reply from a provider's API: waits out what will pass, and changes a request that is refused for something
 * that it can do without. No list says what each server and model takes, so their refusals are the only way to learn.
 *
 * Invariant: a request that may have been paid for is never sent again without `onRetry` being told.
 * Guarded by test/llm/failures.test.ts.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { EsgError } from "../core/errors.ts";
import { Backoff } from "./backoff.ts";
import { describeFailure, explainFailure, type ModelFailure, readFailure } from "./errors.ts";
import type { Message, ModelReply, ModelRequest } from "./model.ts";
import type { ModelEndpoint } from "./settings.ts";

const ABOUT_EFFORT = /effort|support thinking/i;
/** Many models that take an effort lack the highest levels. */
const NEXT_LOWER: Record<string, string | undefined> = { max: "xhigh", xhigh: "high" };
const WANTS_NO_REASONING = /reasoning_effort to .none/;
const ABOUT_REASONING = /signature|encrypted.content|reasoning|thinking|extra_content/i;

/** One provider's wire format. */
export interface ModelApi {
  /** Sends the request once. Throws what the provider's client throws. */
  send(request: ModelRequest): Promise<ModelReply>;
  /** Changes how later requests are sent, if that answers the refusal. Each change is made only once. */
  adapt?(refusal: ModelFailure): boolean;
}

export class ModelClient {
  readonly #api: ModelApi;
  readonly #endpoint: ModelEndpoint;
  /** For each effort that was refused, those that were sent in its place. The last is in use. */
  readonly #efforts = new Map<string | undefined, (string | undefined)[]>();
  /** The `native` parts of replies that the server would not take back. */
  readonly #refused = new WeakSet<object>();
  /** Counts what has been learned, so that a request can tell that another one has dealt with its refusal. */
  #changes = 0;
  #hasAnswered = false;

  constructor(api: ModelApi, endpoint: ModelEndpoint) {
    this.#api = api;
    this.#endpoint = endpoint;
  }

  /** Throws the signal's reason, or an `EsgError` of one line. */
  async reply(request: ModelRequest): Promise<ModelReply> {
    const { signal } = request;
    const backoff = new Backoff(this.#hasAnswered);
    for (;;) {
      const changes = this.#changes;
      const effort = this.#effortsFor(request).at(-1);
      const messages = request.messages.map((message) =>
        this.#refused.has(nativeOf(message) as object) ? { ...message, native: undefined } : message,
      );
      let hasText = false;
      const onText = (text: string): void => {
        hasText = true;
        request.onText(text);
      };
      try {
        const reply = await this.#api.send({ ...request, messages, effort, onText });
        this.#hasAnswered = true;
        return { ...reply, truncated: reply.stopReason === "length", effort: effort ?? null };
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof EsgError) throw error;
        const failure = readFailure(error);
        const isRefusal = !hasText && (failure.kind === "request" || failure.kind === "unknown-model");
        if (isRefusal && changes !== this.#changes) continue;
        if (isRefusal && this.#adapt(failure, request)) {
          this.#changes++;
          continue;
        }
        const waitMs = backoff.next(failure);
        if (waitMs === undefined) throw explainFailure(failure, this.#endpoint);
        if (hasText) request.onRestart();
        this.#tell(request, failure, `Trying again in ${Math.ceil(waitMs / 100) / 10} s.`, waitMs);
        await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
      }
    }
  }

  #effortsFor({ effort }: ModelRequest): (string | undefined)[] {
    return this.#efforts.get(effort) ?? [effort];
  }

  #adapt(refusal: ModelFailure, request: ModelRequest): boolean {
    if (this.#api.adapt?.(refusal)) return true;
    if (refusal.kind !== "request") return false;
    return ABOUT_EFFORT.test(refusal.text) ? this.#changeEffort(refusal, request) : this.#dropNatives(refusal, request);
  }

  #changeEffort(refusal: ModelFailure, request: ModelRequest): boolean {
    const tried = this.#effortsFor(request);
    const effort = WANTS_NO_REASONING.test(refusal.text) ? "none" : NEXT_LOWER[tried.at(-1) ?? ""];
    if (tried.includes(effort)) return false;
    this.#efforts.set(request.effort, [...tried, effort]);
    const level = effort ? `the effort "${effort}"` : "the model's own effort";
    this.#tell(request, refusal, `Trying again with ${effort === "none" ? "reasoning off" : level}.`);
    return true;
  }

  /** Signed reasoning stops being valid under another key or server. The conversation can go on without it. */
  #dropNatives(refusal: ModelFailure, request: ModelRequest): boolean {
    const sent = request.messages.flatMap((message) => nativeOf(message) ?? []).filter((n) => !this.#refused.has(n));
    if (sent.length === 0 || !ABOUT_REASONING.test(refusal.text)) return false;
    for (const native of sent) this.#refused.add(native);
    this.#tell(request, refusal, "Trying again without the model's earlier reasoning.");
    return true;
  }

  #tell(request: ModelRequest, failure: ModelFailure, next: string, waitMs = 0): void {
    request.onRetry?.({ message: `${describeFailure(failure, this.#endpoint)}. ${next}`, waitMs });
  }
}

function nativeOf(message: Message): object | undefined {
  const native = message.role === "assistant" ? message.native : undefined;
  return typeof native === "object" && native !== null ? native : undefined;
}

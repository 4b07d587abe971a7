/** Sends a prompt to the model that the user chose: one behind Chat Completions, or a function. */

import type { Effort } from "../llm/settings.ts";
import { UNKNOWN_USAGE, type Usage } from "../llm/usage.ts";
import { EsgError } from "../model/errors.ts";
import { inSpan } from "../telemetry/spans.ts";
import type { PromptMessage } from "./prompt.ts";

/** A model of your own: it is given the prompt, and returns the reply's text. */
export type ModelFunction = (messages: PromptMessage[], context: { signal: AbortSignal }) => string | Promise<string>;

export interface Answer {
  text: string;
  model: string;
  stopReason?: string;
  usage: Usage;
}

export interface Asker {
  name: string;
  ask(messages: PromptMessage[], signal: AbortSignal): Promise<Answer>;
}

/** Throws "no-api-key" if a model is named, or left to the default, and there is nowhere to reach it. */
export async function createAsker(model: string | ModelFunction | undefined, effort?: Effort): Promise<Asker> {
  const { name, ask } = typeof model === "function" ? fromFunction(model) : await fromName(model, effort);
  const attributes = { "gen_ai.operation.name": "chat", "gen_ai.request.model": name };
  return {
    name,
    ask: (messages, signal) =>
      inSpan(`chat ${name}`, attributes, async (span) => {
        const answer = await ask(messages, signal);
        const { inputTokens, outputTokens } = answer.usage;
        span.setAttributes({ "gen_ai.usage.input_tokens": inputTokens, "gen_ai.usage.output_tokens": outputTokens });
        return answer;
      }),
  };
}

async function fromName(model: string | undefined, effort: Effort | undefined): Promise<Asker> {
  const { ChatModel } = await import("../llm/chat.ts");
  const chat = new ChatModel({ model, effort });
  return {
    name: chat.name,
    async ask(messages, signal) {
      const { message, model, stopReason, usage } = await chat.complete({ messages }, { signal });
      return { text: typeof message.content === "string" ? message.content : "", model, stopReason, usage };
    },
  };
}

function fromFunction(model: ModelFunction): Asker {
  const name = "function";
  return {
    name,
    async ask(messages, signal) {
      signal.throwIfAborted();
      // The function may ignore the signal, and the time bound must hold all the same.
      const aborted = Promise.withResolvers<never>();
      const abort = (): void => aborted.reject(signal.reason);
      signal.addEventListener("abort", abort);
      try {
        const text: unknown = await Promise.race([aborted.promise, (async () => model(messages, { signal }))()]);
        if (typeof text === "string") return { text, model: name, usage: UNKNOWN_USAGE };
        throw new EsgError("bad-option", `The model function must return the reply as a string, not ${typeof text}.`);
      } finally {
        signal.removeEventListener("abort", abort);
      }
    },
  };
}

/** Sends a repair's prompt to the model that the user chose: one with a name, an object, or a function. */

import { EsgError } from "../core/errors.ts";
import { askModel } from "../llm/ask.ts";
import { createModel } from "../llm/create.ts";
import type { LanguageModel, ModelRequest } from "../llm/model.ts";
import type { ModelPrice } from "../llm/prices.ts";
import type { Effort } from "../llm/settings.ts";
import { UNKNOWN_USAGE, type Usage, usageOf } from "../llm/usage.ts";
import type { PromptMessage } from "./prompt.ts";

/** A model of your own: it is given the prompt, and returns the reply's text. */
export type ModelFunction = (messages: PromptMessage[], context: { signal: AbortSignal }) => string | Promise<string>;

export interface PatchAnswer {
  text: string;
  model: string;
  stopReason?: string;
  usage: Usage;
}

export interface PatchModel {
  name: string;
  ask(
    messages: PromptMessage[],
    context: Pick<ModelRequest, "signal" | "onRetry"> & { price?: ModelPrice },
  ): Promise<PatchAnswer>;
}

/** Throws "no-api-key" if a model is named, or left to the default, and there is nowhere to reach it. */
export async function createAsker(
  choice: string | LanguageModel | ModelFunction | undefined,
  effort?: Effort,
): Promise<PatchModel> {
  const model =
    typeof choice === "function" ? fromFunction(choice) : typeof choice === "object" ? choice : createModel(choice);
  const name = model.server?.model ?? model.name;
  return {
    name,
    async ask(prompt, { signal, onRetry, price }) {
      const textsOf = (role: string): string[] => prompt.filter((each) => each.role === role).map((m) => m.content);
      const request: ModelRequest = {
        system: textsOf("system").join("\n\n"),
        messages: textsOf("user").map((text) => ({ role: "user", text })),
        ...{ tools: [], effort, signal, onRetry, onText() {}, onRestart() {} },
      };
      const reply = await untilAborted(signal, () => askModel(model, request, price));
      const stopReason = reply.truncated ? "length" : reply.stopReason;
      return { text: reply.text, model: reply.model ?? name, stopReason, usage: usageOf(reply) };
    },
  };
}

function fromFunction(respond: ModelFunction): LanguageModel {
  return {
    name: "function",
    async reply({ system, messages, signal }) {
      const asked = messages.map(({ text }): PromptMessage => ({ role: "user", content: text }));
      const text: unknown = await respond([{ role: "system", content: system }, ...asked], { signal });
      if (typeof text === "string") return { text, toolCalls: [], ...UNKNOWN_USAGE };
      throw new EsgError("bad-option", `The model function must return the reply as a string, not ${typeof text}.`);
    },
  };
}

/** A model of the user's own may ignore the signal, and the time bound must hold all the same. */
async function untilAborted<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const aborted = Promise.withResolvers<never>();
  const abort = (): void => aborted.reject(signal.reason);
  signal.addEventListener("abort", abort);
  try {
    return await Promise.race([aborted.promise, work()]);
  } finally {
    signal.removeEventListener("abort", abort);
  }
}

/** A model that needs no server, for testing agents, tools and stages. */
import { EsgError } from "../core/errors.ts";
import type { LanguageModel, ModelRequest } from "./model.ts";
import type { Usage } from "./usage.ts";

/** A string is a reply without tool calls. Usage is 0 unless it is given. */
export type ScriptedReply =
  string | ({ text?: string; toolCalls?: { name: string; input?: unknown }[] } & Partial<Usage>);

type Respond = (request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>;

export interface ScriptedModel extends LanguageModel {
  /** What it has been asked, in order. */
  readonly requests: ModelRequest[];
}

/** A list is answered in order, and a request past its end is an error. A function answers every request. */
export function scriptedModel(script: readonly (ScriptedReply | Respond)[] | Respond): ScriptedModel {
  const requests: ModelRequest[] = [];
  return {
    name: "scripted",
    requests,
    async reply(request) {
      const number = requests.push(request);
      const next = typeof script === "function" ? script : script[number - 1];
      if (next === undefined) throw new EsgError("script-ended", `The scripted model has no reply number ${number}.`);
      const given = typeof next === "function" ? await next(request) : next;
      const reply = typeof given === "string" ? { text: given } : given;
      const { text = "", toolCalls = [], inputTokens = 0, outputTokens = 0, costUsd = 0 } = reply;
      if (text) request.onText(text);
      const calls = toolCalls.map(({ name, input = {} }, index) => ({ id: `call_${number}_${index}`, name, input }));
      return { text, toolCalls: calls, inputTokens, outputTokens, costUsd };
    },
  };
}

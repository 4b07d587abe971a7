/** OpenAI's Responses API. The server keeps nothing: reasoning comes encrypted, and goes back with each request. */
import type OpenAI from "openai";
import { APIError } from "openai";
import type {
  Response,
  ResponseInputItem,
  ResponseOutputItem,
  ResponseOutputMessage,
  ResponseReasoningItem,
  ResponseStreamEvent,
} from "openai/resources/responses/responses";
import type { ReasoningEffort } from "openai/resources/shared";
import type { ModelApi } from "./client.ts";
import { type ModelFailure, REFUSES_STREAMING } from "./errors.ts";
import { type Message, type ModelReply, type ModelRequest, parseArguments, type ToolCall } from "./model.ts";
import { withListedCost } from "./prices.ts";
import type { ModelEndpoint } from "./settings.ts";
import { UNKNOWN_USAGE } from "./usage.ts";

/** A reply's items in their order. A call is only its item's id: the rest is in the message's `toolCalls`. */
type KeptItem = ResponseReasoningItem | ResponseOutputMessage | { type: "function_call"; id: string | undefined };

export class ResponsesApi implements ModelApi {
  readonly #client: OpenAI;
  readonly #endpoint: ModelEndpoint;
  #asksForReasoning = true;
  #streams = true;

  constructor(client: OpenAI, endpoint: ModelEndpoint) {
    this.#client = client;
    this.#endpoint = endpoint;
  }

  async send({ system, messages, tools, effort, signal, onText }: ModelRequest): Promise<ModelReply> {
    const body = {
      model: this.#endpoint.model,
      instructions: system,
      input: messages.flatMap(toItems),
      store: false,
      ...(this.#asksForReasoning && { include: ["reasoning.encrypted_content" as const] }),
      // Unlike Chat Completions, this API is strict by default, which would make every optional argument required.
      ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function" as const, ...tool, strict: false })) }),
      ...(effort && { reasoning: { effort: effort as ReasoningEffort } }),
    };
    const response = this.#streams
      ? await readEvents(await this.#client.responses.create({ ...body, stream: true }, { signal }), onText)
      : await this.#client.responses.create(body, { signal });
    if (response.error || response.status === "failed") {
      throw new APIError(undefined, response.error ?? { message: "The response failed" }, undefined, undefined);
    }
    return readResponse(response, this.#endpoint);
  }

  adapt({ text }: ModelFailure): boolean {
    if (this.#asksForReasoning && /encrypted content is not supported/i.test(text)) this.#asksForReasoning = false;
    else if (this.#streams && REFUSES_STREAMING.test(text)) this.#streams = false;
    else return false;
    return true;
  }
}

async function readEvents(
  events: AsyncIterable<ResponseStreamEvent>,
  onText: ModelRequest["onText"],
): Promise<Response> {
  const output: ResponseOutputItem[] = [];
  for await (const event of events) {
    switch (event.type) {
      case "response.output_text.delta":
        onText(event.delta);
        break;
      // This event, and not the one that opens the item, has the whole of the encrypted reasoning.
      case "response.output_item.done":
        output.push(event.item);
        break;
      case "error":
        throw new APIError(undefined, event, undefined, undefined);
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        return output.length < event.response.output?.length ? event.response : { ...event.response, output };
    }
  }
  throw new Error("the stream ended before the response did");
}

async function readResponse(response: Response, endpoint: ModelEndpoint): Promise<ModelReply> {
  const { id, output, usage, status, incomplete_details: incomplete } = response;
  const model = response.model || endpoint.model;
  const parts = output.flatMap((item) => (item.type === "message" ? item.content : []));
  const toolCalls = output
    .filter((item) => item.type === "function_call")
    .map((call) => ({ id: call.call_id, name: call.name, input: parseArguments(call.arguments ?? "") }));
  let stopReason = toolCalls.length > 0 ? "tool_calls" : "stop";
  if (status === "incomplete") stopReason = "length";
  if (incomplete?.reason === "content_filter" || parts.some(({ type }) => type === "refusal")) {
    stopReason = "content_filter";
  }
  const tokens = usage && {
    inputTokens: usage.input_tokens,
    cachedTokens: usage.input_tokens_details?.cached_tokens ?? 0,
    cacheWriteTokens: usage.input_tokens_details?.cache_write_tokens ?? 0,
    outputTokens: usage.output_tokens,
  };
  const seller = { model, baseUrl: endpoint.baseUrl, serviceTier: response.service_tier };
  return {
    id,
    model,
    text: parts.map((part) => (part.type === "output_text" ? part.text : "")).join(""),
    toolCalls,
    stopReason,
    native: status === "incomplete" ? undefined : keepItems(output),
    ...(tokens ? await withListedCost(tokens, seller) : UNKNOWN_USAGE),
  };
}

/** The server refuses reasoning that it cannot decrypt or that nothing follows, and an item's id without its reasoning. */
function keepItems(output: ResponseOutputItem[]): { responses: KeptItem[] } | undefined {
  const items = output.flatMap((item): KeptItem[] => {
    if (item.type === "function_call") return [{ type: item.type, id: item.id }];
    if (item.type !== "reasoning") return item.type === "message" ? [item] : [];
    return [{ type: item.type, id: item.id, summary: item.summary, encrypted_content: item.encrypted_content }];
  });
  const isReadable = items.every((item) => item.type !== "reasoning" || item.encrypted_content);
  const endsInAnswer = items.length > 0 && items.at(-1)?.type !== "reasoning";
  return isReadable && endsInAnswer ? { responses: items } : undefined;
}

function toItems(message: Message): ResponseInputItem[] {
  if (message.role === "user") return [{ role: "user", content: message.text }];
  if (message.role === "tool") return [{ type: "function_call_output", call_id: message.callId, output: message.text }];
  const calls = message.toolCalls.map(toCallItem);
  const kept: KeptItem[] | undefined = Object(message.native).responses;
  if (!kept) return message.text ? [{ role: "assistant", content: message.text }, ...calls] : calls;
  return kept.map(
    (item) => (item.type === "function_call" ? { ...calls.shift(), ...item } : item) as ResponseInputItem,
  );
}

function toCallItem({ id, name, input }: ToolCall): ResponseInputItem {
  return { type: "function_call", call_id: id, name, arguments: JSON.stringify(input) };
}

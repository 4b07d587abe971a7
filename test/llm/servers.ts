/** Scripted servers for the Responses API and two dialects of Chat Completions. Each refuses what the real one does. */
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { LanguageModel, ModelRequest } from "../../src/llm/model.ts";
import type { Reply } from "../support/model-server.ts";
import { findOpenAIFault, hasLoneSurrogate, player, startAnthropic, startOpenAI } from "../support/providers.ts";

const pieces = (whole = "") => whole.match(/.{1,16}/gsu) ?? [];
const argumentsOf = ({ arguments: input }) => (typeof input === "string" ? input : JSON.stringify(input));

/** Asks for one reply, and gathers the callbacks in `events`. */
export function ask(model: LanguageModel, request: Partial<ModelRequest> = {}, events = []) {
  return model.reply({
    system: "Be brief.",
    messages: [{ role: "user", text: "Hello" }],
    tools: [],
    signal: new AbortController().signal,
    onText: (text) => events.push({ type: "text", text }),
    onRestart: () => events.push({ type: "restart" }),
    onRetry: (retry) => events.push({ type: "retry", ...retry }),
    ...request,
  });
}

/** `handle(request, response, number)` answers every request. */
export async function listen(handle) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const body = await json(incoming);
    const request = { body, path: incoming.url, headers: incoming.headers, prompt: JSON.stringify(body) };
    await handle(request, response, requests.push(request));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const credentials = { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, apiKey: "sk-scripted" };
  const env = { OPENAI_BASE_URL: credentials.baseUrl, OPENAI_API_KEY: credentials.apiKey };
  // One price for all, so that tests can share their sums.
  return { model: "openai:gpt-5", credentials, env, requests };
}

export function sendJson(response, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify(body));
}

export function sendEvents(response, events, headers = {}) {
  response.writeHead(200, { "content-type": "text/event-stream", ...headers });
  const lines = events.map((each) => `${each.type ? `event: ${each.type}\n` : ""}data: ${JSON.stringify(each)}\n\n`);
  response.end(lines.join(""));
}

async function startDialect(script, { findFault, toEvents, toError = (error) => ({ error }), toFailure = toError }) {
  const { play, faults } = player(script, findFault);
  const server = await listen(async (request, response, number) => {
    const reply = await play(request);
    if (reply.hang) return;
    const error = { message: "Scripted failure", ...reply.error };
    if (reply.status) return sendJson(response, reply.status, toError(error), reply.headers);
    const events = toEvents(reply, request.body, number);
    if (reply.drop || reply.failsInStream) events.splice(-2);
    if (reply.failsInStream) events.push(toFailure(error));
    sendEvents(response, events, reply.headers);
  });
  return { ...server, faults };
}

const encrypt = (id: string) => `encrypted:${id}`;
const NEEDS_RESPONSES =
  "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. " +
  "To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

/** An item `fc_N_…` or `msg_N` belongs to the reasoning `rs_N`. */
export function findResponsesFault(body): string | undefined {
  const { input, tools = [], store } = body;
  if (body.messages) return NEEDS_RESPONSES;
  if (hasLoneSurrogate(body)) return "the body holds half a surrogate pair";
  if (body.reasoning_effort || body.stream_options?.include_usage) return "Unknown parameter";
  for (const { name, parameters, strict } of tools) {
    if (!/^[\w-]{1,64}$/.test(name ?? "")) return "Missing required parameter: 'tools[0].name'";
    const hasOptional = Object.keys(parameters.properties ?? {}).some((key) => !parameters.required?.includes(key));
    if (strict && hasOptional) return "Invalid schema for function: 'required' must include every key";
  }
  const awaited = new Set();
  const seen = new Set();
  for (const [index, item] of input.entries()) {
    const number = item.id?.split("_")[1];
    if (item.id && seen.has(item.id)) return `Duplicate item found with id ${item.id}`;
    seen.add(item.id);
    if (item.type === "reasoning") {
      if (!item.summary) return "Missing required parameter: 'summary'";
      if (store === false && !item.encrypted_content) return `Item with id '${item.id}' not found`;
      if (item.encrypted_content !== encrypt(item.id)) return "The encrypted content could not be verified.";
      if (input[index + 1]?.id?.split("_")[1] !== number) return `${item.id} is without its required following item`;
    } else if (item.id && !seen.has(`rs_${number}`)) return `${item.id} is without its required 'reasoning' item`;
    if (item.type === "function_call") {
      if (!/^[\w-]{1,64}$/.test(item.name) || typeof item.arguments !== "string") return "a bad function_call";
      if (!item.call_id || item.call_id.length > 64 || awaited.has(item.call_id)) return "a bad call_id";
      awaited.add(item.call_id);
    }
    if (item.type === "function_call_output" && !awaited.delete(item.call_id)) return "No tool call found for output";
  }
  return awaited.size > 0 ? "No tool output found for function call" : undefined;
}

function toResponseEvents({ text, toolCalls = [], usage, finishReason }: Reply, body, number: number) {
  const { input = 100, cached = 0, output: written = 20 } = usage ?? {};
  const id = `rs_${number}`;
  const isEncrypted = body.include?.includes("reasoning.encrypted_content");
  const content = [{ type: "output_text", text, annotations: [] }];
  const phase = toolCalls.length > 0 ? "commentary" : "final_answer";
  const output = [
    { type: "reasoning", id, summary: [], encrypted_content: isEncrypted ? encrypt(id) : null },
    ...(text ? [{ type: "message", id: `msg_${number}`, role: "assistant", status: "completed", phase, content }] : []),
    ...toolCalls.map((call, index) => ({
      type: "function_call",
      id: `fc_${number}_${index}`,
      call_id: call.id ?? `call_${number}_${index}`,
      name: call.name,
      arguments: argumentsOf(call),
      status: "completed",
    })),
  ];
  const reason = { length: "max_output_tokens", content_filter: "content_filter" }[finishReason];
  const response = {
    id: `resp_${number}`,
    model: body.model,
    status: reason ? "incomplete" : "completed",
    incomplete_details: reason ? { reason } : null,
    error: null,
    output,
    usage: { input_tokens: input, input_tokens_details: { cached_tokens: cached }, output_tokens: written },
  };
  return [
    { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
    ...output.flatMap((item) => [
      { type: "response.output_item.added", item: { ...item, encrypted_content: "incomplete" } },
      ...(item.type === "message" ? pieces(text).map((delta) => ({ type: "response.output_text.delta", delta })) : []),
      { type: "response.output_item.done", item },
    ]),
    { type: `response.${response.status}`, response },
  ];
}

/** Every reply begins with encrypted reasoning. Like OpenAI's, it takes no tools in Chat Completions. */
export async function startResponses(script) {
  const server = await startDialect(script, {
    findFault: findResponsesFault,
    toEvents: toResponseEvents,
    toFailure: (error) => ({ type: "response.failed", response: { status: "failed", output: [], error } }),
  });
  const env = { ...server.env, ESG_OPENAI_API: "responses" };
  return { ...server, env, credentials: { ...server.credentials, api: "responses" } };
}

function toChunks(deltas, finish_reason: string, usage, body) {
  const choices = [...deltas.map((delta) => ({ index: 0, delta })), { index: 0, delta: {}, finish_reason }];
  return [...choices.map((choice) => ({ model: body.model, choices: [choice] })), { choices: [], usage }];
}

export const thoughtOf = (number: number) => `This is the reasoning of reply ${number}, in several pieces.`;

export function findDeepSeekFault(body): string | undefined {
  const lacksReasoning = body.messages.some((each) => each.role === "assistant" && !each.reasoning_content);
  if (body.tools && lacksReasoning)
    return "The `reasoning_content` in the thinking mode must be passed back to the API.";
  return findOpenAIFault(body);
}

export function startDeepSeek(script) {
  const toEvents = ({ text, toolCalls = [], usage, finishReason }: Reply, body, number: number) => {
    const { input = 100, cached = 0, output = 20 } = usage ?? {};
    const deltas = [
      ...pieces(thoughtOf(number)).map((reasoning_content) => ({ content: null, reasoning_content })),
      ...pieces(text).map((content) => ({ content, reasoning_content: null })),
      ...toolCalls.flatMap((call, index) => [
        { tool_calls: [{ index, id: call.id ?? `call_${number}_${index}`, function: { name: call.name } }] },
        ...pieces(argumentsOf(call)).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
    ];
    const counts = { prompt_tokens: input, prompt_cache_hit_tokens: cached, completion_tokens: output };
    return toChunks(deltas, finishReason ?? (toolCalls.length > 0 ? "tool_calls" : "stop"), counts, body);
  };
  return startDialect(script, { findFault: findDeepSeekFault, toEvents });
}

/** Only the calls since the last user message are checked, and of those made together only the first. */
export function findGeminiFault(body): string | undefined {
  const turn = body.messages.slice(body.messages.findLastIndex(({ role }) => role === "user"));
  for (const { tool_calls: calls } of turn.filter((message) => message.tool_calls)) {
    const signature = calls[0].extra_content?.google?.thought_signature;
    if (!signature) return "Function call is missing a thought_signature in functionCall parts.";
    if (!/^(signature_\d+|skip_thought_signature_validator)$/.test(signature)) return "Corrupted thought signature.";
  }
  return findOpenAIFault(body);
}

/** A call comes whole, with no index and an empty id, and the reply ends with "stop". Errors come in a list. */
export function startGemini(script) {
  const toEvents = ({ text, toolCalls = [], usage, finishReason = "stop" }: Reply, body, number: number) => {
    const { input = 100, cached = 0, output = 20 } = usage ?? {};
    const calls = toolCalls.map((call, index) => ({
      id: call.id ?? "",
      type: "function",
      function: { name: call.name, arguments: argumentsOf(call) },
      ...(index === 0 && { extra_content: { google: { thought_signature: `signature_${number}` } } }),
    }));
    const deltas = [...pieces(text).map((content) => ({ content })), ...calls.map((call) => ({ tool_calls: [call] }))];
    // Half of the output is thinking, which only the total counts.
    const counts = { prompt_tokens: input, completion_tokens: output / 2, total_tokens: input + output };
    return toChunks(deltas, finishReason, { ...counts, prompt_tokens_details: { cached_tokens: cached } }, body);
  };
  const errors = { toError: (error) => [{ error }], toFailure: (error) => ({ error }) };
  return startDialect(script, { findFault: findGeminiFault, toEvents, ...errors });
}

export const providers = [
  { name: "Chat Completions", start: startOpenAI, keyVariable: "OPENAI_API_KEY" },
  { name: "Responses", start: startResponses, keyVariable: "OPENAI_API_KEY" },
  { name: "Anthropic", start: startAnthropic, keyVariable: "ANTHROPIC_API_KEY" },
  { name: "DeepSeek", start: startDeepSeek, keyVariable: "OPENAI_API_KEY" },
  { name: "Gemini", start: startGemini, keyVariable: "OPENAI_API_KEY" },
];

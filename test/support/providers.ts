/** Scripted OpenAI and Anthropic servers that refuse a malformed history with a 400, as the real ones do. */
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { type Reply, type Scripted, startModelServer } from "./model-server.ts";

const NAME = /^[\w-]{1,64}$/;

export const call = (name: string, input: unknown = {}): Reply => ({ toolCalls: [{ name, arguments: input }] });
export const exec = (id: string, code: string) => call("execute_code", { id, code });
export const together = (...replies: Reply[]): Reply => ({ toolCalls: replies.flatMap((r) => r.toolCalls ?? []) });

export const hasLoneSurrogate = (body) => /(?<!\\)\\ud[89a-f]/i.test(JSON.stringify(body));

export function findOpenAIFault(body): string | undefined {
  const { messages, tools } = body;
  if (hasLoneSurrogate(body)) return "the body holds half a surrogate pair";
  if (tools?.length === 0) return "tools is empty";
  if (tools?.some(({ function: f }) => !NAME.test(f.name) || f.parameters.type !== "object")) return "a bad tool";
  let awaited = new Set();
  for (const { role, content, tool_calls: calls, tool_call_id: answered } of messages) {
    if (role === "tool" && !awaited.delete(answered)) return "a tool message answers no call";
    if (role !== "tool" && awaited.size > 0) return "a call has no tool message";
    if (content == null && !calls) return "a message has no content";
    if (!calls) continue;
    if (calls.length === 0) return "tool_calls is empty";
    awaited = new Set(calls.map(({ id }) => id));
    if (awaited.size < calls.length) return "two calls share an id";
    if (calls.some(({ id }) => !id || id.length > 40)) return "a bad call id";
    if (calls.some(({ function: f }) => !NAME.test(f.name) || typeof f.arguments !== "string")) return "a bad call";
  }
  return awaited.size > 0 ? "a call has no tool message" : undefined;
}

/** `signed` holds, by signature, what came before each thinking block that the server gave out. */
export function findAnthropicFault(body, signed = new Map()): string | undefined {
  const { messages, tools, max_tokens } = body;
  if (hasLoneSurrogate(body)) return "the body holds half a surrogate pair";
  if (!max_tokens) return "max_tokens is missing";
  if (tools?.some((tool) => !NAME.test(tool.name) || tool.input_schema.type !== "object")) return "a bad tool";
  if (messages[0]?.role !== "user") return "the first message is not the user's";
  if (messages.at(-1).role !== "user") return "the last message is not the user's";
  const used = new Set();
  let awaited = new Set();
  for (const [index, { role, content }] of messages.entries()) {
    if (role !== "user" && role !== "assistant") return "a bad role";
    if (content.length === 0) return "a message is empty";
    const own = new Set();
    for (const block of content) {
      if (block.type === "tool_result") {
        if (role !== "user" || !awaited.delete(block.tool_use_id)) return "a tool_result answers no tool_use";
        if (block.is_error && !block.content) return "an error is empty";
      } else if (awaited.size > 0) return "a tool_use has no tool_result right after it";
      if (block.type === "text" && !block.text.trim()) return "a text block is blank";
      if (block.type === "thinking" && signed.get(block.signature) !== prefixOf(body, index)) return "a bad signature";
      if (block.type !== "tool_use") continue;
      if (used.has(block.id) || !/^[\w-]+$/.test(block.id)) return "a bad or repeated tool_use id";
      if (block.input?.constructor !== Object) return "an input is not an object";
      used.add(block.id);
      own.add(block.id);
    }
    if (awaited.size > 0) return "a tool_use has no tool_result right after it";
    awaited = own;
  }
}

const prefixOf = ({ system, tools, messages }, length: number) =>
  JSON.stringify([system, tools, messages.slice(0, length)]);

type Script = Scripted[] | Exclude<Scripted, string | Reply>;

export function player(script: Script, findFault) {
  const queue = Array.isArray(script) ? [...script] : [];
  const faults: string[] = [];
  const play = async (request): Promise<Reply> => {
    const fault = findFault(request.body);
    if (fault) faults.push(fault);
    const next = fault ? undefined : Array.isArray(script) ? queue.shift() : script;
    if (next === undefined) return { status: 400, error: { message: fault ?? "The script ended" } };
    const reply = typeof next === "function" ? await next(request) : next;
    return typeof reply === "string" ? { text: reply } : reply;
  };
  return { play, faults };
}

export async function startOpenAI(script: Script) {
  const { play, faults } = player(script, findOpenAIFault);
  const server = await startModelServer(play);
  onTestFinished(server.close);
  const credentials = { baseUrl: server.url, apiKey: "sk-scripted" };
  return { model: "openai:gpt-5", credentials, env: server.env, requests: server.requests, faults };
}

/** Every reply begins with a signed thinking block. */
export async function startAnthropic(script: Script) {
  const signed = new Map();
  const { play, faults } = player(script, (body) => findAnthropicFault(body, signed));
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const body = await json(incoming);
    const request = { body, path: incoming.url, headers: incoming.headers, prompt: JSON.stringify(body) };
    const number = requests.push(request);
    const reply = await play(request);
    if (reply.hang) return;
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      return response.end(JSON.stringify({ type: "error", error: { type: "error", ...reply.error } }));
    }
    signed.set(`signature_${number}`, prefixOf(body, body.messages.length));
    const events = toEvents(reply, body, number).map(
      (each) => `event: ${each.type}\ndata: ${JSON.stringify(each)}\n\n`,
    );
    response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers });
    const failure = `event: error\ndata: ${JSON.stringify({ type: "error", error: reply.error })}\n\n`;
    if (reply.failsInStream) return response.end(events.slice(0, -3).join("") + failure);
    response.end((reply.drop ? events.slice(0, -3) : events).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const baseUrl = `http://127.0.0.1:${server.address().port}`;
  const env = { ANTHROPIC_BASE_URL: baseUrl, ANTHROPIC_API_KEY: "sk-scripted" };
  return {
    model: "anthropic:claude-sonnet-4-6",
    credentials: { baseUrl, apiKey: "sk-scripted" },
    env,
    requests,
    faults,
  };
}

function toEvents({ text, toolCalls = [], usage, finishReason }: Reply, body, number: number) {
  const { input = 100, cached = 0, output = 20 } = usage ?? {};
  const pieces = (whole: string) => whole.match(/.{1,16}/gsu) ?? [];
  const blocks = [
    [
      { type: "thinking", thinking: "", signature: "" },
      [{ type: "signature_delta", signature: `signature_${number}` }],
    ],
    ...(text ? [[{ type: "text", text: "" }, pieces(text).map((text) => ({ type: "text_delta", text }))]] : []),
    ...toolCalls.map(({ id, name, arguments: input }, index) => [
      { type: "tool_use", id: id ?? `toolu_${number}_${index}`, name, input: {} },
      pieces(JSON.stringify(input)).map((partial_json) => ({ type: "input_json_delta", partial_json })),
    ]),
  ];
  const counts = { input_tokens: input - cached, cache_read_input_tokens: cached, output_tokens: 1 };
  const message = { id: `msg_${number}`, type: "message", role: "assistant", model: body.model, content: [] };
  const early = { length: "max_tokens", content_filter: "refusal" }[finishReason];
  const stop_reason = early ?? (toolCalls.length > 0 ? "tool_use" : "end_turn");
  return [
    { type: "message_start", message: { ...message, usage: counts } },
    ...blocks.flatMap(([content_block, deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: output } },
    { type: "message_stop" },
  ];
}

export const providers = [
  { name: "OpenAI", start: startOpenAI },
  { name: "Anthropic", start: startAnthropic },
];

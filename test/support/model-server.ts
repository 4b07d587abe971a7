/** A scripted Chat Completions server on loopback. A reply is streamed if the request asks for that. */
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface Reply {
  text?: string;
  /** `arguments` is sent as it is if it is a string, so that it can be bad JSON. */
  toolCalls?: { name: string; arguments: unknown; id?: string }[];
  /** The default is "tool_calls" or "stop". */
  finishReason?: string;
  /** The default is 100 in, 20 out. Null sends none. */
  usage?: { input?: number; cached?: number; output?: number; cost?: number } | null;
  /** The default is the one asked for. */
  model?: string;
  /** Answers with this HTTP status and `error` instead. */
  status?: number;
  error?: { message?: string; type?: string; code?: string; param?: string };
  headers?: Record<string, string>;
  /** Half of the reply is sent. Then the socket is destroyed, or the response is ended as if all were well. */
  drop?: "reset" | "end";
  /** The stream begins, and then holds `error`. */
  failsInStream?: boolean;
  /** Never answers. */
  hang?: boolean;
}

export interface RecordedRequest {
  path: string;
  headers: Record<string, string | string[] | undefined>;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into whatever JSON the client sent
  body: any;
  /** The text of all its messages. */
  prompt: string;
  /** `performance.now()` on arrival. */
  at: number;
}

export type Scripted = string | Reply | ((request: RecordedRequest) => string | Reply | Promise<string | Reply>);

export interface ModelServer extends AsyncDisposable {
  /** For OPENAI_BASE_URL. */
  url: string;
  env: { OPENAI_BASE_URL: string; OPENAI_API_KEY: string };
  requests: RecordedRequest[];
  /** Adds replies to the end of the script. */
  push(...replies: Scripted[]): void;
  close(): Promise<void>;
}

/** A list is answered in order, and a request past its end gets a 400. A function answers every request. */
export async function startModelServer(script: Scripted[] | Exclude<Scripted, string | Reply> = []) {
  const queue = Array.isArray(script) ? [...script] : [];
  const fallback: Scripted = Array.isArray(script) ? { status: 400, error: { message: "The script ended" } } : script;
  const requests: RecordedRequest[] = [];

  const server = createServer(async (incoming, response) => {
    try {
      const body: RecordedRequest["body"] = await json(incoming);
      const prompt = (body.messages ?? []).map(({ content }) => content ?? "").join("\n");
      const request = { path: incoming.url ?? "", headers: incoming.headers, body, prompt, at: performance.now() };
      const number = requests.push(request);
      const next = queue.shift() ?? fallback;
      const reply = typeof next === "function" ? await next(request) : next;
      answer(response, typeof reply === "string" ? { text: reply } : reply, body, number);
    } catch (error) {
      answer(response, { status: 400, error: { message: `The script threw ${error}` } }, {}, 0);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const close = async () => {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  };
  return {
    url,
    env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: "sk-scripted" },
    requests,
    push: (...replies) => void queue.push(...replies),
    close,
    [Symbol.asyncDispose]: close,
  } satisfies ModelServer;
}

/** A reply that holds `code` in a fenced block. */
export const fenced = (code: string) => `\`\`\`js\n${code}\n\`\`\``;

function answer(response: ServerResponse, reply: Reply, body: RecordedRequest["body"], number: number) {
  if (reply.hang) return;
  if (reply.status) {
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    response.end(JSON.stringify({ error: { message: "Scripted failure", type: "error", ...reply.error } }));
    return;
  }
  const text = (body.stream ? toEvents : toCompletion)(reply, body, number);
  response.writeHead(200, { "content-type": body.stream ? "text/event-stream" : "application/json", ...reply.headers });
  if (reply.failsInStream) {
    return void response.end(
      `${text.split("\n\n", 2).join("\n\n")}\n\ndata: ${JSON.stringify({ error: reply.error })}\n\n`,
    );
  }
  if (!reply.drop) return void response.end(text);
  const half = text.slice(0, body.stream ? text.indexOf("\n\n", text.length / 4) + 2 : text.length / 2);
  response.write(half, () => (reply.drop === "end" ? response.end() : response.destroy()));
}

function partsOf(reply: Reply, body: RecordedRequest["body"], number: number) {
  const calls = reply.toolCalls?.map((call, index) => ({
    id: call.id ?? `call_${number}_${index}`,
    type: "function",
    function: {
      name: call.name,
      arguments: typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments),
    },
  }));
  const { input = 100, cached = 0, output = 20, cost } = reply.usage ?? {};
  const usage = {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: cached },
    cost,
  };
  return {
    head: { id: `chatcmpl-${number}`, created: 1_700_000_000, model: reply.model ?? body.model },
    calls,
    finish: reply.finishReason ?? (calls?.length ? "tool_calls" : "stop"),
    usage: reply.usage === null ? undefined : usage,
  };
}

function toCompletion(reply: Reply, body: RecordedRequest["body"], number: number) {
  const { head, calls, finish, usage } = partsOf(reply, body, number);
  const message = { role: "assistant", content: reply.text ?? null, refusal: null, tool_calls: calls };
  const choices = [{ index: 0, message, finish_reason: finish }];
  return JSON.stringify({ ...head, object: "chat.completion", choices, usage });
}

function toEvents(reply: Reply, body: RecordedRequest["body"], number: number) {
  const { head, calls = [], finish, usage } = partsOf(reply, body, number);
  const pieces = (text = "") => text.match(/.{1,16}/gsu) ?? [];
  const deltas = [
    { role: "assistant", content: "" },
    ...pieces(reply.text).map((content) => ({ content })),
    ...calls.flatMap((call, index) => [
      { tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] },
      ...pieces(call.function.arguments).map((text) => ({ tool_calls: [{ index, function: { arguments: text } }] })),
    ]),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason: finish }] },
    ...(usage && body.stream_options?.include_usage ? [{ choices: [], usage }] : []),
  ];
  const events = chunks.map((chunk) => JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk }));
  return [...events, "[DONE]"].map((data) => `data: ${data}\n\n`).join("");
}

import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { ChatReply } from "../../src/llm/chat-reply.ts";
import { createModel } from "../../src/llm/create.ts";
import { DEFAULT_MODEL } from "../../src/llm/settings.ts";
import { type ModelServer, startModelServer } from "../support/model-server.ts";
import { ask, listen, sendJson } from "./servers.ts";

let server: ModelServer;

beforeEach(async () => {
  server = await startModelServer();
  for (const [name, value] of Object.entries({ ...server.env, ESG_MODEL: "" })) vi.stubEnv(name, value);
});
afterEach(async () => {
  vi.unstubAllEnvs();
  await server.close();
});

describe.each([
  { mode: "streamed", first: [] },
  { mode: "plain", first: [{ status: 400, error: { message: "You must be verified to stream this model." } }] },
])("$mode", ({ mode, first }) => {
  beforeEach(() => server.push(...first));

  test("a reply comes with its tool calls, tokens and cost", async () => {
    const usage = { input: 1_000_000, cached: 500_000, output: 100_000 };
    server.push({ text: "Looking it up", toolCalls: [{ name: "run", arguments: { code: "1 + 1" } }], usage });
    expect(await ask(createModel("gpt-4o"))).toMatchObject({
      text: "Looking it up",
      toolCalls: [{ name: "run", input: { code: "1 + 1" } }],
      stopReason: "tool_calls",
      ...{ inputTokens: 1_000_000, cachedTokens: 500_000, outputTokens: 100_000, costUsd: 1.25 + 0.625 + 1 },
    });
    expect(server.requests.at(-1).body.stream).toBe(mode === "streamed");
  });

  test.each([
    { name: "an unknown model", model: "my-own", usage: {}, costUsd: null },
    { name: "no usage", model: "gpt-4o", usage: null, costUsd: null },
    { name: "counts that contradict", model: "gpt-4o", usage: { input: 5, cached: 50 }, costUsd: null },
    { name: "a reported cost", model: "gpt-4o", usage: { cost: 0.5 }, costUsd: 0.5 },
    { name: "a reported cost of nothing", model: "gpt-4o", usage: { cost: 0 }, costUsd: 0 },
  ])("the cost with $name is $costUsd", async ({ model, usage, costUsd }) => {
    server.push({ text: "Hi", usage });
    expect((await ask(createModel(model))).costUsd).toBe(costUsd);
  });

  test.each(["reset", "end"])("a reply that breaks off by %s is asked for again", async (drop) => {
    server.push({ text: "The first reply, which is never finished", drop }, "Whole");
    expect((await ask(createModel())).text).toBe("Whole");
  });

  test("an abort throws the signal's reason", async () => {
    const controller = new AbortController();
    server.push(() => {
      controller.abort(new Error("enough"));
      return { hang: true };
    });
    await expect(ask(createModel(), { signal: controller.signal })).rejects.toThrow("enough");
  });
});

test("the default model has a known price, and ESG_MODEL replaces it", async () => {
  server.push("One", "Two");
  expect((await ask(createModel())).costUsd).toBeGreaterThan(0);
  vi.stubEnv("ESG_MODEL", "other");
  await ask(createModel());
  expect(server.requests.map(({ body }) => body.model)).toEqual([DEFAULT_MODEL, "other"]);
});

test("an effort is sent until the server refuses it", async () => {
  server.push("One", { status: 400, error: { param: "reasoning_effort" } }, "Two", "Three");
  const model = createModel();
  for (let turn = 0; turn < 3; turn++) await ask(model, { effort: "high" });
  expect(server.requests.map(({ body }) => body.reasoning_effort)).toEqual(["high", "high", undefined, undefined]);
});

test("a level that the model lacks gives way to the nearest below it", async () => {
  const refusal = { status: 400, error: { param: "reasoning_effort" } };
  server.push(refusal, refusal, "One");
  expect(await ask(createModel(), { effort: "max" })).toMatchObject({ text: "One", effort: "high" });
  expect(server.requests.map(({ body }) => body.reasoning_effort)).toEqual(["max", "xhigh", "high"]);
});

test("requests that are refused together all go on", async () => {
  const refuse = ({ body }) => (body.reasoning_effort ? { status: 400, error: { param: "reasoning_effort" } } : "Hi");
  server.push(...Array(6).fill(refuse));
  const model = createModel();
  const replies = await Promise.all([1, 2, 3].map(() => ask(model, { effort: "high" })));
  expect(replies.map(({ text }) => text)).toEqual(["Hi", "Hi", "Hi"]);
});

test("reasoning is turned off where the server takes tools only so, and the user is told", async () => {
  server.push({ status: 400, error: { message: "To use function tools, set reasoning_effort to 'none'." } }, "One");
  const events = [];
  expect(await ask(createModel(), {}, events)).toMatchObject({ effort: "none" });
  expect(server.requests[1].body).toMatchObject({ model: DEFAULT_MODEL, reasoning_effort: "none" });
  expect(events[0].message).toContain("reasoning off");
});

test("a server that does not know stream_options is asked without them", async () => {
  server.push({ status: 422, error: { message: "Extra inputs are not permitted: stream_options" } }, "Hi");
  expect((await ask(createModel())).text).toBe("Hi");
  expect(server.requests[1].body).not.toHaveProperty("stream_options");
  expect(server.requests[1].body.stream).toBe(true);
});

test("a server that never streams is asked once", async () => {
  const choices = [{ message: { role: "assistant", content: "Hi" } }];
  const { credentials, requests } = await listen((_, response) => sendJson(response, 200, { choices }));
  expect(await ask(createModel("m", credentials))).toMatchObject({ text: "Hi", stopReason: "stop" });
  expect(requests).toHaveLength(1);
});

test("a server of one's own needs no key, and OpenAI does", async () => {
  vi.stubEnv("OPENAI_API_KEY", "");
  server.push("Hi");
  expect((await ask(createModel())).text).toBe("Hi");
  vi.stubEnv("OPENAI_BASE_URL", " ");
  expect(() => createModel()).toThrow(/Set OPENAI_API_KEY/);
});

test("a base URL without a scheme is refused", () => {
  expect(() => createModel("m", { baseUrl: "localhost:11434" })).toThrow(/must be an http or https URL/);
});

const piece = (name, text, rest = {}) => ({ function: { name, arguments: text }, ...rest });
const [A, B] = ['{"a":1}', '{"b":2}'];

test.each([
  {
    name: "interleaved, by index",
    pieces: [
      piece("f", '{"a"', { index: 0, id: "x" }),
      piece("f", '{"b"', { index: 1, id: "y" }),
      piece(undefined, ":1}", { index: 0 }),
      piece(undefined, ":2}", { index: 1 }),
    ],
  },
  { name: "no index", pieces: [piece("f", A, { id: "x" }), piece("f", B, { id: "y" })] },
  { name: "no index and no id", pieces: [piece("f", A), piece("f", B)] },
  { name: "no index, in pieces", pieces: [piece("f", '{"a"'), piece("", ":1}"), piece("f", '{"b"'), piece("", ":2}")] },
  { name: "index 0 for all", pieces: [piece("f", A, { index: 0, id: "x" }), piece("f", B, { index: 0, id: "y" })] },
  { name: "the name in every piece", pieces: [piece("f", '{"a"'), piece("f", ":1}"), piece("f", ""), piece("f", B)] },
  { name: "arguments as objects", pieces: [piece("f", { a: 1 }), piece("f", { b: 2 })] },
])("two calls are told apart: $name", ({ pieces }) => {
  const reply = new ChatReply();
  for (const each of pieces) reply.add({ choices: [{ delta: { tool_calls: [each] } }] });
  expect(reply.calls).toMatchObject([A, B].map((text) => ({ name: "f", arguments: text })));
});

test("a signature that comes by itself belongs to the last call, and signed reasoning is joined", () => {
  const reply = new ChatReply();
  const deltas = [
    { reasoning_details: [{ type: "reasoning.text", index: 0, text: "Let me " }] },
    { reasoning_details: [{ type: "reasoning.text", index: 0, text: "see." }] },
    { reasoning_details: [{ type: "reasoning.text", index: 0, signature: "s" }] },
    { tool_calls: [piece("f", A)] },
    { tool_calls: [{ extra_content: { google: { thought_signature: "t" } } }] },
  ];
  for (const delta of deltas) reply.add({ choices: [{ delta }] });
  expect(reply.calls).toMatchObject([{ arguments: A, extra_content: { google: { thought_signature: "t" } } }]);
  expect(reply.extras.reasoning_details).toEqual([
    { type: "reasoning.text", index: 0, text: "Let me see.", signature: "s" },
  ]);
});

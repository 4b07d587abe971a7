import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { ChatModel } from "../../src/llm/chat.ts";
import { DEFAULT_MODEL, DEFAULT_TOOL_MODEL } from "../../src/llm/settings.ts";
import { type ModelServer, startModelServer } from "../support/model-server.ts";

const request = { messages: [{ role: "user", content: "Hello" }] };
const now = { "retry-after-ms": "1" };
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
  { mode: "plain", options: {} },
  { mode: "streamed", options: { onText: () => {} } },
])("$mode", ({ options }) => {
  test("a reply comes with its tool calls, tokens and cost", async () => {
    const usage = { input: 1_000_000, cached: 500_000, output: 100_000 };
    server.push({ text: "Looking it up", toolCalls: [{ name: "run", arguments: { code: "1 + 1" } }], usage });
    expect(await new ChatModel({ model: "gpt-4o" }).complete(request, options)).toMatchObject({
      message: { content: "Looking it up", tool_calls: [{ function: { name: "run", arguments: '{"code":"1 + 1"}' } }] },
      stopReason: "tool_calls",
      usage: { inputTokens: 1_000_000, cachedTokens: 500_000, outputTokens: 100_000, costUsd: 1.25 + 0.625 + 1 },
    });
  });

  test.each([
    { name: "an unknown model", model: "my-own", usage: {}, costUsd: null },
    { name: "no usage", model: "gpt-4o", usage: null, costUsd: null },
    { name: "counts that contradict", model: "gpt-4o", usage: { input: 5, cached: 50 }, costUsd: null },
    { name: "a reported cost", model: "gpt-4o", usage: { cost: 0.5 }, costUsd: 0.5 },
    { name: "a reported cost of nothing", model: "gpt-4o", usage: { cost: 0 }, costUsd: 0 },
  ])("the cost with $name is $costUsd", async ({ model, usage, costUsd }) => {
    server.push({ text: "Hi", usage });
    expect((await new ChatModel({ model }).complete(request, options)).usage.costUsd).toBe(costUsd);
  });

  test.each(["reset", "end"])("a reply that breaks off by %s is asked for again", async (drop) => {
    server.push({ text: "The first reply, which is never finished", drop }, "Whole");
    expect((await new ChatModel().complete(request, options)).message.content).toBe("Whole");
  });

  test("an abort throws the signal's reason", async () => {
    const controller = new AbortController();
    server.push(() => {
      controller.abort(new Error("enough"));
      return { hang: true };
    });
    await expect(new ChatModel().complete(request, { ...options, signal: controller.signal })).rejects.toThrow(
      "enough",
    );
  });

  test.each([
    { status: 401, code: "model-auth", requests: 1 },
    { status: 404, code: "model-unknown", requests: 1 },
    { status: 400, code: "model-request", requests: 1 },
    { status: 429, code: "model-rate-limit", requests: 3 },
    { status: 500, code: "model-server", requests: 3 },
  ])("$status is one line without the key", async ({ status, code, requests }) => {
    const failure = { status, headers: now, error: { message: "No,\n\u001b[31msk-scripted" } };
    server.push(failure, failure, failure);
    const error = await new ChatModel().complete(request, options).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: "EsgError", code, message: expect.stringContaining(`(${status} No, [key])`) });
    expect(server.requests).toHaveLength(requests);
  });
});

test("the default model has a known price, and ESG_MODEL replaces it", async () => {
  server.push("One", "Two");
  expect((await new ChatModel().complete(request)).usage.costUsd).toBeGreaterThan(0);
  vi.stubEnv("ESG_MODEL", "other");
  await new ChatModel().complete(request);
  expect(server.requests.map(({ body }) => body.model)).toEqual([DEFAULT_MODEL, "other"]);
});

test("an effort is sent until the server refuses it", async () => {
  server.push("One", { status: 400, error: { param: "reasoning_effort" } }, "Two", "Three");
  const model = new ChatModel({ effort: "high" });
  for (let turn = 0; turn < 3; turn++) await model.complete(request);
  expect(server.requests.map(({ body }) => body.reasoning_effort)).toEqual(["high", "high", undefined, undefined]);
});

test("reasoning is turned off where the server takes tools only so", async () => {
  server.push({ status: 400, error: { message: "To use function tools, set reasoning_effort to 'none'." } }, "One");
  await new ChatModel({ usesTools: true }).complete(request);
  expect(server.requests[1].body).toMatchObject({ model: DEFAULT_TOOL_MODEL, reasoning_effort: "none" });
});

test("a server of one's own needs no key, and OpenAI does", async () => {
  vi.stubEnv("OPENAI_API_KEY", "");
  server.push("Hi");
  expect((await new ChatModel().complete(request)).message.content).toBe("Hi");
  vi.stubEnv("OPENAI_BASE_URL", " ");
  expect(() => new ChatModel()).toThrow(/Set OPENAI_API_KEY/);
});

test("a base URL without a scheme is refused", () => {
  expect(() => new ChatModel({ baseUrl: "localhost:11434" })).toThrow(/must be an http or https URL/);
});

/** What providers want back from earlier turns: reasoning items, thinking blocks, and signatures. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { AgentHarness, createModel, readCheckpoint, scriptedModel } from "../../src/agent/index.ts";
import { ofType, open, use } from "../support/agent.ts";
import { makeFolder } from "../support/cli.ts";
import { startModelServer } from "../support/model-server.ts";
import { call, exec, startOpenAI, together } from "../support/providers.ts";
import {
  ask,
  findDeepSeekFault,
  findGeminiFault,
  findResponsesFault,
  startDeepSeek,
  startGemini,
  startResponses,
  thoughtOf,
} from "./servers.ts";

const modelOn = (server) => createModel(server.model, server.credentials);
const repliesIn = ({ messages }) => messages.filter(({ role }) => role === "assistant");

const dialects = [
  {
    name: "Responses",
    start: startResponses,
    sentBack: ({ input }) => ofType(input, "reasoning").map((item) => item.encrypted_content),
    given: (number) => `encrypted:rs_${number}`,
  },
  {
    name: "DeepSeek",
    start: startDeepSeek,
    sentBack: (body) => repliesIn(body).map((reply) => reply.reasoning_content),
    given: thoughtOf,
  },
  {
    name: "Gemini",
    start: startGemini,
    sentBack: (body) => repliesIn(body).map((reply) => reply.tool_calls[0].extra_content.google.thought_signature),
    given: (number) => `signature_${number}`,
  },
];

describe.each(dialects)("$name", ({ start, sentBack, given }) => {
  test("gets back the reasoning of ten tool turns, across a resume from the store", async () => {
    const numbers = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
    const turns = numbers.map((n) => ({
      text: "Next.",
      ...together(exec(`s${n}`, `const v${n} = ${n}`), call("status")),
    }));
    const server = await start([...turns, "Done."]);
    const store = join(makeFolder({}).root, "store.db");

    const first = await open({ store });
    const harness = new AgentHarness({ workspace: first, model: modelOn(server), effort: "high", maxTurns: 5 });
    expect((await harness.run("Count.")).reason).toBe("max-turns");
    await first.close();

    const workspace = await open({ store });
    const result = await new AgentHarness({ workspace, model: modelOn(server), resume: true, maxTurns: 20 }).run();
    expect(result).toMatchObject({ status: "done", turnCount: 11, config: { effort: "high" } });
    expect(server.faults).toEqual([]);
    expect(server.requests.map(({ body }) => sentBack(body))).toEqual(
      [0, ...numbers].map((count) => numbers.slice(0, count).map(given)),
    );
    expect(await workspace.get("v10")).toBe(10);
    expect(JSON.stringify([result, await readCheckpoint(workspace)])).not.toContain(given(3));
  });

  test("takes over a task that another model began, and is not sent that model's reasoning", async () => {
    const workspace = await open();
    const scripted = scriptedModel([use("status")]);
    const native = { chat: { message: { reasoning_content: "foreign" }, calls: [] } };
    const other = { name: "other", reply: async (request) => ({ ...(await scripted.reply(request)), native }) };
    await new AgentHarness({ workspace, model: other, maxTurns: 1 }).run("Go.");

    const server = await start([exec("a", "const a = 1"), "Done."]);
    const result = await new AgentHarness({ workspace, model: modelOn(server), resume: true, maxTurns: 9 }).run();
    expect(result).toMatchObject({ status: "done", turnCount: 3 });
    expect(server.faults.length).toBeLessThan(2);
    expect(sentBack(server.requests.at(-1).body).at(-1)).toBe(given(server.requests.length - 1));
    expect(JSON.stringify(server.requests)).not.toContain("foreign");
  });
});

test("Responses is asked to keep nothing, and gets a message back with its phase", async () => {
  const server = await startResponses([{ text: "Looking.", ...call("status") }, "Done."]);
  await new AgentHarness({ workspace: await open(), model: modelOn(server), effort: "high" }).run("Go.");
  const { path, body } = server.requests[1];
  expect(path).toBe("/v1/responses");
  expect(body).toMatchObject({ store: false, stream: true, reasoning: { effort: "high" } });
  expect(body.tools.map(({ strict }) => strict)).toEqual(body.tools.map(() => false));
  expect(body.input).toMatchObject([
    { role: "user", content: "Go." },
    { type: "reasoning", id: "rs_1" },
    { type: "message", id: "msg_1", phase: "commentary" },
    { type: "function_call", id: "fc_1_0", call_id: "call_1_0", name: "status", arguments: "{}" },
    { type: "function_call_output", call_id: "call_1_0" },
  ]);
});

test("reasoning that the server can no longer read is left out, and later reasoning is not", async () => {
  const refusal = { status: 400, error: { code: "invalid_encrypted_content" } };
  const server = await startResponses([exec("a", "const a = 1"), refusal, exec("b", "const b = 1"), "Done."]);
  const harness = new AgentHarness({ workspace: await open(), model: modelOn(server) });
  const events = await Array.fromAsync(harness.runStream("Go."));
  expect([harness.result.status, server.faults]).toEqual(["done", []]);
  expect(ofType(server.requests[3].body.input, "reasoning")).toMatchObject([{ id: "rs_3" }]);
  expect(ofType(events, "retry")).toMatchObject([{ message: expect.stringContaining("without the model's earlier") }]);
});

test("a model that does not reason is not asked for its reasoning twice", async () => {
  const refusal = { status: 400, error: { message: "Encrypted content is not supported with this model." } };
  const server = await startResponses([refusal, "One.", "Two."]);
  const model = modelOn(server);
  expect([(await ask(model)).text, (await ask(model)).text]).toEqual(["One.", "Two."]);
  expect(server.requests.map(({ body }) => "include" in body)).toEqual([true, false, false]);
});

describe("behind a proxy in front of OpenAI", () => {
  const advice = { status: 400, error: { message: findResponsesFault({ messages: [] }), param: "reasoning_effort" } };
  const sentTo = (server) => server.requests.map(({ path, body }) => [path, body.reasoning_effort]);

  test("the advice to use Responses is taken", async () => {
    const server = await startResponses(["One.", "Two."]);
    const model = createModel(server.model, { ...server.credentials, api: undefined });
    expect(await ask(model, { effort: "high" })).toMatchObject({ text: "One.", effort: "high" });
    await ask(model);
    expect(server.requests.map(({ path }) => path)).toEqual(["/v1/chat/completions", "/v1/responses", "/v1/responses"]);
  });

  test("one without Responses gets requests with reasoning off", async () => {
    await using server = await startModelServer([advice, { status: 404 }, advice, "One."]);
    const events = [];
    const model = createModel("m", { baseUrl: server.url, apiKey: "sk-scripted" });
    expect(await ask(model, { effort: "high" }, events)).toMatchObject({ text: "One.", effort: "none" });
    expect(sentTo(server).at(-1)).toEqual(["/v1/chat/completions", "none"]);
    expect(events[0].message).toContain("reasoning off");
  });

  test("a choice of Chat Completions is kept, and the error says what the model needs", async () => {
    const noNone = { status: 400, error: { message: "'reasoning_effort' does not support 'none' with this model." } };
    const server = await startOpenAI(({ body }) => (body.reasoning_effort === "none" ? noNone : advice));
    const model = createModel(server.model, { ...server.credentials, api: "chat" });
    await expect(ask(model, { effort: "high" })).rejects.toThrow("ESG_OPENAI_API=responses");
    expect(sentTo(server)).toEqual(["high", "none", undefined].map((effort) => ["/v1/chat/completions", effort]));
  });
});

test("the scripted servers do refuse a history without its reasoning", () => {
  const user = { role: "user", content: "Go." };
  const asks = { role: "assistant", tool_calls: [{ id: "a", function: { name: "f", arguments: "{}" } }] };
  const bare = { messages: [user, asks, { role: "tool", tool_call_id: "a", content: "1" }] };
  expect(findDeepSeekFault({ ...bare, tools: [{}] })).toContain("reasoning_content");
  expect(findGeminiFault(bare)).toContain("thought_signature");

  const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "encrypted:rs_1" };
  const calls = { type: "function_call", id: "fc_1_0", call_id: "a", name: "f", arguments: "{}" };
  const output = { type: "function_call_output", call_id: "a", output: "1" };
  const responses = (...input) => findResponsesFault({ store: false, input: [user, ...input] });
  expect(responses(reasoning, calls, output)).toBeUndefined();
  const unreadable = [undefined, "incomplete"].map((encrypted_content) => ({ ...reasoning, encrypted_content }));
  for (const broken of [
    [calls, output],
    [reasoning],
    [reasoning, calls],
    [output],
    ...unreadable.map((item) => [item, calls, output]),
  ]) {
    expect(responses(...broken)).toBeDefined();
  }
});

import { describe, expect, test, vi } from "vitest";
import { AgentHarness, createModel } from "../../src/agent/index.ts";
import { ofType, open, resultsIn } from "../support/agent.ts";
import {
  call,
  exec,
  findAnthropicFault,
  findOpenAIFault,
  startAnthropic,
  startOpenAI,
  together,
} from "../support/providers.ts";
import { providers } from "./servers.ts";

async function harnessOn(start, script, options = {}) {
  const server = await start(script);
  const workspace = await open();
  const harness = new AgentHarness({ workspace, model: createModel(server.model, server.credentials), ...options });
  return { server, workspace, harness };
}

describe.each(providers)("$name", ({ name, start, keyVariable }) => {
  test("builds ten steps, fails, edits an early step, and pays only for what that made stale", async () => {
    const steps = {
      orders: "const orders = [{ region: 'N', net: 100 }, { region: 'S', net: 300 }]",
      rate: "const rate = '0.25'",
      regions: "const regions = orders.map((order) => order.region)",
      net: "const net = orders.reduce((sum, order) => sum + order.net, 0)",
      factor: "const factor = 1 + rate",
      taxed: "const taxed = rate > 0",
      gross: "const gross = net * factor",
      title: "const title = `${regions.join('+')}${taxed ? ' with tax' : ''}`",
      report: "const report = `${title}: ${gross}`",
    };
    const check = exec("check", "console.assert(gross === 500, 'gross is wrong'); report");
    const { server, workspace, harness } = await harnessOn(start, [
      ...Object.entries(steps).map(([id, code]) => exec(id, code)),
      check,
      call("edit_step", { id: "rate", code: "const rate = 0.25" }),
      check,
      "The gross total is 500.",
    ]);

    const ran = [];
    let result: unknown;
    for await (const event of harness.runStream("Total the orders.")) {
      if (event.type === "assistant") ran.push([]);
      if (event.type === "progress" && event.event.type === "step-start") ran.at(-1).push(event.event.id);
      if (event.type === "result") result = event.result;
    }

    expect(server.faults).toEqual([]);
    expect(ran).toEqual([
      ...Object.keys(steps).map((id) => [id]),
      ["check"],
      // `taxed` gives the same value, so `title` is spared.
      ["rate", "factor", "taxed", "gross", "report"],
      ["check"],
      [],
    ]);
    expect(resultsIn(result)[9]).toContain("gross is wrong");
    expect(result).toMatchObject({ status: "done", reason: "done", text: "The gross total is 500.", turnCount: 13 });
    expect(result).toMatchObject({
      inputTokens: 1300,
      outputTokens: 260,
      config: { model: server.model, maxTurns: 50 },
    });
    expect(result.costUsd).toBeCloseTo(
      name === "Anthropic" ? (1300 * 3 + 260 * 15) / 1e6 : (1300 * 1.25 + 2600) / 1e6,
      8,
    );
    expect(workspace.steps()).toHaveLength(10);
    expect(await workspace.get("report")).toBe("N+S with tax: 500");
    expect((await workspace.verify()).ok).toBe(true);
  });

  test("what a model gets wrong never breaks the history", async () => {
    const same = { id: "functions.status:0", name: "status", arguments: {} };
    const { server, workspace, harness } = await harnessOn(
      start,
      [
        { toolCalls: [same, same] },
        { toolCalls: [{ ...same, id: "call_0" }] },
        { toolCalls: [{ ...same, id: "call_0" }] },
        call("multi_tool_use.parallel"),
        call("execute_code", { source: "1" }),
        exec("half", "console.log('\\ud83d'); const half = '\\ud83d'"),
        { ...together(exec("whole", "const whole = 1"), exec("cut", "const cut = 1")), finishReason: "length" },
        { text: "As I was sayi", finishReason: "length" },
        { text: "" },
        "Again.",
      ],
      { stallTurns: 10 },
    );
    const result = await harness.run("Go.");
    expect(result).toMatchObject({ status: "done", turnCount: 9 });
    expect(await harness.run("More.")).toMatchObject({ status: "done", text: "Again.", turnCount: 1 });
    expect(server.faults).toEqual([]);
    const replies = resultsIn(result);
    expect(replies[4]).toContain("There is no such tool");
    expect(replies[5]).toMatch(/Bad arguments for execute_code.*code/s);
    expect(replies[8]).toContain("cut off");
    expect(workspace.steps().map(({ id }) => id)).toEqual(["half", "whole"]);
  });

  test("text is streamed, and a reply that breaks off is asked for again", async () => {
    const text = "A reply that is long enough to come in several pieces, some of which are lost the first time.";
    const { harness } = await harnessOn(start, [{ text, drop: "end" }, text]);
    const events = await Array.fromAsync(harness.runStream("Go."));
    const restart = events.findIndex(({ type }) => type === "text-restart");
    const pieces = ofType(events.slice(restart), "text").map((event) => event.text);
    expect(restart).toBeGreaterThan(0);
    expect(pieces.length).toBeGreaterThan(1);
    expect(pieces.join("")).toBe(text);
  });

  test("an interrupt stops a model call that never answers", async () => {
    const hang = () => {
      harness.interrupt();
      return { hang: true };
    };
    const { server, harness } = await harnessOn(start, [hang, "Here."]);
    expect(await harness.run("Go.")).toMatchObject({ status: "failed", reason: "interrupted", turnCount: 0 });
    expect(await harness.run("Hello?")).toMatchObject({ status: "done", text: "Here." });
    expect(server.faults).toEqual([]);
  });

  test("a refused key is a result that names the variable", async () => {
    const { harness } = await harnessOn(start, [{ status: 401, error: { message: "Bad key sk-scripted" } }]);
    const result = await harness.run("Go.");
    expect(result).toMatchObject({ status: "failed", reason: "error", errorCode: "model-auth" });
    expect(result.message).toContain(keyVariable);
    expect(result.message).not.toContain("sk-scripted");
  });

  test("the effort is sent, and dropped if the model takes none", async () => {
    const refusal = { status: 400, error: { message: "This model does not support reasoning_effort" } };
    const { server, harness } = await harnessOn(start, [refusal, "Done."], { effort: "high" });
    const result = await harness.run("Go.");
    const sent = server.requests.map(
      ({ body }) => body.reasoning_effort ?? body.reasoning?.effort ?? body.output_config?.effort,
    );
    expect(sent).toEqual(["high", undefined]);
    expect(result.status).toBe("done");
    expect(result.config.effort).toBeUndefined();
  });

  const longTask = (turns: number) => {
    let made = 0;
    return () =>
      made++ < turns ? exec(`s${made}`, `const v${made} = ${made}; console.log("x".repeat(2000))`) : "Done.";
  };

  test("old turns give way to the program and its variables", async () => {
    const { server, harness } = await harnessOn(start, longTask(30), { contextTokens: 8000 });
    const result = await harness.run("Count to thirty.");
    expect(server.faults).toEqual([]);
    expect(result).toMatchObject({ status: "done", turnCount: 31 });
    const bodies = server.requests.map(({ body }) => JSON.stringify(body));
    expect(Math.max(...bodies.map(({ length }) => length))).toBeLessThan(8000 * 4);
    expect(ofType(result.transcript, "compaction").length).toBeGreaterThan(1);
    expect(ofType(result.transcript, "compaction").length).toBeLessThan(8);
    expect(bodies.at(-1)).not.toContain("Added step s1.");
    for (const kept of ["Count to thirty.", "// %% s1\\n", "const v1 = 1 // from s1", "Added step s30."]) {
      expect(bodies.at(-1)).toContain(kept);
    }
    expect(resultsIn(result)).toHaveLength(30);
  });

  test("a window smaller than was said is found from the provider's refusal", async () => {
    const next = longTask(15);
    const message = name === "Anthropic" ? "prompt is too long" : "This model's maximum context length is 6000 tokens";
    const { server, harness } = await harnessOn(start, ({ body }) =>
      JSON.stringify(body).length > 24_000 ? { status: 400, error: { message } } : next(),
    );
    expect(await harness.run("Count.")).toMatchObject({ status: "done", turnCount: 16 });
    expect(server.faults).toEqual([]);
  });
});

test("arguments that are not JSON are explained to the model", async () => {
  const { server, harness } = await harnessOn(startOpenAI, [call("execute_code", '{"code": "1'), "Done."]);
  expect(resultsIn(await harness.run("Go."))[0]).toContain("are not JSON");
  expect(server.faults).toEqual([]);
});

test("Anthropic gets its thinking back, and cached tokens count as input at their own price", async () => {
  const cached = { text: "Done.", usage: { input: 1000, cached: 900, output: 0 } };
  const { server, harness } = await harnessOn(startAnthropic, [
    { ...call("status"), usage: { input: 0, output: 0 } },
    cached,
  ]);
  const result = await harness.run("Go.");
  expect(server.requests[1].body.messages[1].content.map(({ type }) => type)).toEqual(["thinking", "tool_use"]);
  expect(result.inputTokens).toBe(1000);
  expect(result.costUsd).toBeCloseTo((100 * 3 + 900 * 0.3) / 1e6, 8);
});

test("a conversation moves from one provider to the other", async () => {
  const { harness } = await harnessOn(startOpenAI, [together(exec("a", "const a = 1"), call("status")), "Done."]);
  await harness.run("Go.");
  const other = await startAnthropic([exec("b", "const b = a"), "Done too."]);
  harness.configure({ model: createModel(other.model, other.credentials) });
  expect(await harness.run("More.")).toMatchObject({ text: "Done too.", config: { model: other.model } });
  expect(other.requests[0].prompt).toContain("Added step a.");
});

test("models are named as provider:model", ({ onTestFinished }) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of Object.keys(process.env)) if (/^(OPENAI|ANTHROPIC)_/.test(name)) vi.stubEnv(name, "");
  vi.stubEnv("ESG_MODEL", "anthropic:from-env");
  const nameOf = (name) => createModel(name, { apiKey: "key" }).name;
  expect(["qwen3:8b", "openai:ft:a:b", " Anthropic: claude-x ", undefined].map(nameOf)).toEqual([
    "openai:qwen3:8b",
    "openai:ft:a:b",
    "anthropic:claude-x",
    "anthropic:from-env",
  ]);
  expect(() => createModel("anthropic:")).toThrow("Name a model");
  expect(() => createModel("anthropic:claude-x")).toThrow("ANTHROPIC_API_KEY");
  expect(() => createModel("claude-x")).toThrow("anthropic:claude-x");
  expect(() => createModel("gpt-5")).toThrow("OPENAI_API_KEY");
});

test("the scripted servers do refuse broken histories", () => {
  const user = { role: "user", content: [{ type: "text", text: "Go." }] };
  const asks = { role: "assistant", tool_calls: [{ id: "a", function: { name: "f", arguments: "{}" } }] };
  const answers = { role: "tool", tool_call_id: "a", content: "1" };
  const openai = (...messages) => findOpenAIFault({ messages });
  expect(openai(user, asks, answers)).toBeUndefined();
  for (const broken of [[asks], [asks, user], [answers], [asks, answers, answers]]) {
    expect(openai(user, ...broken)).toBeDefined();
  }
  const uses = { role: "assistant", content: [{ type: "tool_use", id: "a", name: "f", input: {} }] };
  const results = { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: "1" }] };
  const anthropic = (...messages) => findAnthropicFault({ max_tokens: 1, messages });
  expect(anthropic(user, uses, results)).toBeUndefined();
  for (const broken of [[uses], [uses, user], [results], [uses, results, uses, results]]) {
    expect(anthropic(user, ...broken)).toBeDefined();
  }
});

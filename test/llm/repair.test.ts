/** Repair reaches every model that an agent does. */
import { describe, expect, test, vi } from "vitest";
import { createModel } from "../../src/llm/create.ts";
import { makeFolder, programOf } from "../support/cli.ts";
import { fenced, MENDED, outcomes, SHOP, setUp } from "../support/fix.ts";
import { call } from "../support/providers.ts";
import { providers, startResponses } from "./servers.ts";

describe.each(providers)("$name", ({ name, start }) => {
  test("is asked by the name in ESG_MODEL, for a streamed reply, and tells of a retry", async () => {
    const { server: other, fix } = await setUp(SHOP);
    const server = await start([{ status: 529, headers: { "retry-after-ms": "1" } }, fenced(MENDED)]);
    for (const [variable, value] of Object.entries({ ...server.env, ESG_MODEL: server.model })) {
      vi.stubEnv(variable, value);
    }
    const events = [];
    const report = await fix({ onEvent: (event) => events.push(event) });
    const model = name === "Anthropic" ? "claude-sonnet-4-6" : "gpt-5";
    expect(report.attempts).toMatchObject([{ outcome: "kept", model, stopReason: "stop" }]);
    expect(report.usage).toMatchObject({ inputTokens: 100, outputTokens: 20, costUsd: expect.any(Number) });
    expect(server.requests[1].body).toMatchObject({ model, stream: true });
    expect([server.faults, other.requests]).toEqual([[], []]);
    expect(events.filter(({ type }) => type === "retry")).toMatchObject([{ stepId: "total", model, waitMs: 1 }]);
  });
});

test("a model that the price list lacks is bounded by tokens, or by a given price", async () => {
  const wrong = (n) => ({ text: fenced(`const total = rows.nope${n}.x`), usage: { input: 60_000, output: 0 } });
  const { server, fix } = await setUp(SHOP, [1, 2, 3, 4].map(wrong));
  const unpriced = await fix({ model: "my-own" });
  expect(unpriced).toMatchObject({ stuck: [{ code: "cost", message: expect.stringContaining("100,000 tokens") }] });
  expect(server.requests).toHaveLength(2);
  expect(await fix({ model: "my-own", bounds: { tokens: 100 } })).toMatchObject({ stuck: [{ code: "tokens" }] });
  const priced = await fix({ model: "my-own", price: { input: 50, output: 50 } });
  expect(priced).toMatchObject({ stuck: [{ code: "cost" }], usage: { costUsd: 3 } });
  expect(server.requests).toHaveLength(4);
});

test("a model can be given as an object", async () => {
  const { server, fix } = await setUp(SHOP, [fenced(MENDED)]);
  const model = createModel("mine", { baseUrl: server.url, apiKey: "sk-in-code" });
  expect(outcomes(await fix({ model }))).toEqual(["model kept"]);
  expect(server.requests[0].headers.authorization).toBe("Bearer sk-in-code");
});

test("the commands take --price and --max-tokens, and say when they wait", async () => {
  const busy = { status: 529, headers: { "retry-after-ms": "1" } };
  const server = await startResponses([busy, fenced(MENDED), busy, call("status")]);
  const folder = makeFolder({ "steps.js": programOf(SHOP) });
  const flags = ["--file", "steps.js", "--model", "my-own", "--price", "1000,5000", "--max-tokens", "100"];
  const fixed = await folder.start(["fix", ...flags], { env: server.env }).ended;
  expect(fixed).toMatchObject({ code: 0, stdout: expect.stringContaining("100 in, 20 out, $0.2000") });
  expect(fixed.stderr).toMatch(/failed \(529 .*Trying again in 0.1 s/);
  const worked = await folder.start(["agent", "Look.", ...flags], { env: server.env }).ended;
  expect(worked.stdout).toMatch(/failed \(529 .*Trying again in 0.1 s.*Stopped \(token-budget\).*\$0.2000/s);
});

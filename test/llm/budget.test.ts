import { afterEach, describe, expect, test, vi } from "vitest";
import { AgentHarness, createModel, scriptedModel } from "../../src/agent/index.ts";
import { askModel } from "../../src/llm/ask.ts";
import { findSpentBound } from "../../src/llm/budget.ts";
import { checkPrice, parsePrice } from "../../src/llm/prices.ts";
import { open, use } from "../support/agent.ts";
import { startOpenAI } from "../support/providers.ts";

afterEach(() => void vi.unstubAllEnvs());

test.each([
  ["2,10", { input: 2, output: 10 }],
  [" $0.50, $1.5 , .05\r", { input: 0.5, output: 1.5, cachedInput: 0.05 }],
  ["0,0", { input: 0, output: 0 }],
  ...["", "2", "2,", "2,-1", "0,5,1,5", "2/10", "a,b", "1e9,1"].map((text) => [text, undefined]),
])("the price %j is %j", (text, price) => {
  expect(parsePrice(text)).toEqual(price);
});

test.each([null, "2,10", { input: 2 }, { input: -1, output: 1 }, { input: 1, output: 1, cached: 0 }])(
  "the price option %j is refused",
  (price) => expect(() => checkPrice(price)).toThrow("The price must be"),
);

test.each([
  { name: "a given price", costUsd: 7, price: { input: 2, output: 10, cachedInput: 1 }, expected: 1 + 0.5 + 1 },
  { name: "no price for cached tokens", costUsd: null, price: { input: 2, output: 10 }, expected: 2 + 1 },
  { name: "ESG_PRICE", costUsd: null, expected: 4 + 4 },
  { name: "ESG_PRICE and a known cost", costUsd: 7, expected: 7 },
  { name: "no count of tokens", costUsd: null, price: { input: 2, output: 10 }, tokens: {}, expected: null },
])("the cost with $name is $expected", async ({ costUsd, price, tokens, expected }) => {
  vi.stubEnv("ESG_PRICE", "4,40");
  const counts = tokens ?? { inputTokens: 1e6, cachedTokens: 5e5, outputTokens: 1e5 };
  const model = { name: "mine", reply: async () => ({ text: "", toolCalls: [], costUsd, ...counts }) };
  expect((await askModel(model, {}, price)).costUsd).toBe(expected);
});

const used = (inputTokens, costUsd = null) => ({ inputTokens, outputTokens: 0, costUsd });

test.each([
  { replies: [used(1e9)], budget: {}, bound: undefined },
  { replies: [used(1e6, 0.5)], budget: { maxCostUsd: 1 }, bound: undefined },
  { replies: [used(99_999)], budget: { maxCostUsd: 1 }, bound: undefined },
  { replies: [used(100_000)], budget: { maxCostUsd: 1 }, bound: "cost" },
  { replies: [used(1, 0.5), used(50_000)], budget: { maxCostUsd: 1 }, bound: "cost" },
  { replies: [used(100_000)], budget: { maxCostUsd: 1, maxTokens: 1e6 }, bound: undefined },
  { replies: [used(1, 1), used(1)], budget: { maxCostUsd: 1, maxTokens: 1e6 }, bound: "cost" },
  { replies: [used(60, 0), used(40)], budget: { maxTokens: 100 }, bound: "tokens" },
])("case %#: the bound that is spent is $bound", ({ replies, budget, bound }) => {
  expect(findSpentBound(replies, budget)?.bound).toBe(bound);
});

describe("an agent on a model that the price list lacks", () => {
  async function setUp() {
    let notes = 0;
    const server = await startOpenAI(() => ({
      toolCalls: [{ name: "add_markdown", arguments: { text: `Note ${++notes}` } }],
      usage: { input: 900, output: 100 },
    }));
    const workspace = await open();
    const model = createModel("my-own", server.credentials);
    return (options, prompt?) => new AgentHarness({ workspace, model, resume: !prompt, ...options }).run(prompt);
  }

  test("spends its cost bound as tokens, and goes on under a token bound", async () => {
    const run = await setUp();
    const first = await run({ maxCostUsd: 0.03 }, "Go.");
    expect(first).toMatchObject({ reason: "cost-budget", turnCount: 3, costUsd: null });
    expect(first.message).toMatch(/3,000 tokens.*--price.*--max-tokens/);
    expect(await run({})).toMatchObject({ reason: "cost-budget", turnCount: 3 });
    expect(await run({ maxTokens: 5000 })).toMatchObject({ status: "failed", reason: "token-budget", turnCount: 5 });
  });

  test("keeps a given price through a resume, but not for another model", async () => {
    const run = await setUp();
    const price = { input: 1000, output: 1000 };
    expect(await run({ price, maxCostUsd: 2 }, "Go.")).toMatchObject({ reason: "cost-budget", costUsd: 2 });
    expect(await run({ maxCostUsd: 3 })).toMatchObject({ reason: "cost-budget", costUsd: 3 });
    const model = scriptedModel([{ ...use("status"), inputTokens: 1000, costUsd: 5 }]);
    expect(await run({ model, maxCostUsd: 4 })).toMatchObject({ reason: "cost-budget", costUsd: 8 });
  });
});

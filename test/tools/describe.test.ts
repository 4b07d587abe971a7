import { expect, test } from "vitest";
import { shapeOf } from "../../src/effects/tools/shape.ts";
import { typeTextOf } from "../../src/effects/tools/type-text.ts";
import { open } from "../support/effects.ts";
import { object } from "../support/tools-service.ts";

test.each([
  [[{ id: 1, note: "x" }, { id: 2 }], "{ id: number; note?: string }"],
  [
    [
      [
        { city: "a", country: "b" },
        { city: "c", country: null },
      ],
    ],
    "Array<{ city: string; country: string | null }>",
  ],
  [
    [
      { alice: 3, bob: 5 },
      { alice: 4, bob: 5 },
    ],
    "Record<string, number>",
  ],
  [[{ alice: { id: 1 } }], "Record<string, { id: number }>"],
  [[{ "ada@example.com": 1, total: "x" }], "Record<string, number | string>"],
  [[{ cus_9s6XKzkNRiz8i3: true }], "Record<string, boolean>"],
  [[new Date(0), new Map([["k", 1]]), undefined], "Date | Map<unknown, unknown> | undefined"],
])("the shape of %j", (results, type) => {
  expect(typeTextOf(shapeOf(results, () => false))).toBe(type);
});

test("a result's type is learnt from the ledger, and outlives the process", async () => {
  const session = await open({ tools: { stock: (name) => ({ [name]: [{ warehouseCode: "north" }] }) } });
  await session.workspace.exec("void (await tools.stock('gift_code'))");
  await session.restart();
  expect(await session.workspace.searchTools("stock")).toContain(
    "stock(args?: unknown): Promise<Record<string, Array<{ warehouseCode: string }>>>;",
  );
});

test.each([
  ["at the top", (at, tool) => [`job${at}`, tool]],
  ["in namespaces", (at, tool) => [`space${at}`, { job: tool }]],
])("3,000 tools %s make a short description, and can be searched", async (_, entryOf) => {
  const tool = { description: "Lists an account", input: object({ id: { type: "string" } }), run() {} };
  const refund = { ...tool, description: "Pays an account back", output: object({ ok: { type: "boolean" } }) };
  const tools = Object.fromEntries(Array.from({ length: 3_000 }, (_, at) => entryOf(at, tool)));
  const { workspace } = await open({ tools: { ...tools, shop: { createRefund: refund } } });
  const text = await workspace.describe();
  expect(text.length).toBeLessThan(12_000);
  expect(text).toContain("There are 3001 tools");
  expect(await workspace.searchTools("account refunds")).toMatch(
    /tools: \{\n {2}shop: \{\n.*\n {4}createRefund\(args: \{ id: string \}\): Promise<\{ ok: boolean \}>;[\s\S]*2991 more/,
  );
  expect(await workspace.searchTools("zebra")).toContain("No tool matches");
});

import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { jsonSchema, tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { checkTools } from "../../src/effects/tools/definition.ts";
import { open } from "../support/effects.ts";
import { object } from "../support/tools-service.ts";

test("a step calls tools in namespaces, and can keep and list them", async () => {
  const shop = {
    name: () => "acme",
    orders: { find: { input: object({ id: { type: "number" } }), run: ({ id }) => id } },
  };
  const session = await open({ tools: { shop, top: (n) => n } });
  const exec = (code) => session.workspace.exec(code);
  await exec("const { orders } = tools.shop, top = tools.top");
  await session.restart();
  expect(
    (await exec("[await tools.shop.name(), await orders.find({ id: 2 }), await top.call(null, 3)].join()")).value,
  ).toBe("'acme,2,3'");
  expect((await exec("[Object.keys(tools), Object.keys(tools.shop)].join(' ')")).value).toBe("'shop,top name,orders'");
  expect((await exec("await orders.find({ id: 'x' })")).error.message).toContain("id: must be number");
  expect((await exec("await tools.find()")).error.message).toContain("Did you mean tools.shop.orders.find?");
});

test("AI SDK tools keep their schema and their approval", async () => {
  const paid = [];
  const pay = tool({
    inputSchema: z.object({ amount: z.number() }),
    needsApproval: ({ amount }) => amount > 10,
    execute: ({ amount }) => paid.push(amount),
  });
  const stream = tool({
    inputSchema: jsonSchema(object({ n: { type: "number" } })),
    async *execute({ n }) {
      yield* ["working", n];
    },
  });
  const { workspace } = await open({ tools: { pay, stream } });
  expect((await workspace.exec("await tools.pay({ amount: 5 }); await tools.stream({ n: 7 })")).value).toBe("7");
  expect((await workspace.exec("await tools.stream({})")).error.code).toBe("tool-input");
  expect((await workspace.exec("await tools.pay({ amount: 50 })")).error.code).toBe("needs-approval");
  expect(paid).toEqual([5]);
});

const run = () => 1;
test.each([
  [{ t: { run, effects: "once" } }, /"effects".*Did you mean "effect"/],
  [{ ns: { t: { rnu: run, effect: "once" } } }, /"ns.t" has the field "rnu"/],
  [{ t: { rnu: run, input: z.string() } }, /"rnu"/],
  [{ t: { inputSchema: z.string(), execute: run, needApproval: true } }, /Did you mean "needsApproval"/],
  [{ t: { inputSchema: z.string() } }, /no execute function/],
  [{ t: { run, input: { id: z.number() } } }, /input that is no schema/],
  [{ "a.b": run, a: { b: run } }, /given twice/],
  [{ t: Promise.resolve({}) }, /Await it/],
  [{ t: {} }, /must be a function/],
])("a bad definition is refused: %#", (tools, message) => {
  expect(() => checkTools(tools)).toThrow(message);
});

test("arguments are typed from the input", () => {
  const flags =
    "--ignoreConfig --noEmit --strict --skipLibCheck --allowImportingTsExtensions --module nodenext --target esnext --types node";
  const { stdout, status } = spawnSync("tsc", [...flags.split(" "), join(import.meta.dirname, "typed-usage.ts")]);
  expect([String(stdout), status]).toEqual(["", 0]);
});

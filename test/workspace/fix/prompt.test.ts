import { expect, test } from "vitest";
import { z } from "zod";
import { measure } from "../../../eval/measure.ts";
import { longProgram } from "../../../eval/programs.ts";
import { fenced, MENDED, once, SHOP, setUp } from "../../support/fix.ts";

const textOf = ({ prompt }) => prompt.messages.map(({ content }) => content).join("\n");

test("the prompt that is shown is the one that is sent", async () => {
  const { server, fix } = await setUp(SHOP, [fenced(MENDED)]);
  const shown = await fix({ showPrompt: true });
  expect(server.requests).toEqual([]);
  expect(shown.prompt.steps).toEqual(["load", "total"]);
  expect(textOf(shown)).toContain("Later steps need it to write: total");
  await fix();
  expect(server.requests[0].body.messages).toEqual(shown.prompt.messages);
});

test("in 100 steps, a failure that depends on 5 has a prompt under a fifth of the whole program's", async () => {
  const { inPrompt, promptChars, wholeChars } = await measure(longProgram());
  expect(inPrompt).toBe(true);
  expect(promptChars * 5).toBeLessThan(wholeChars);
});

test.each([
  { name: "a missing property", use: "people[0].home.city" },
  { name: "an assertion", use: 'require("node:assert").deepEqual(people, [])' },
  { name: "a message", use: "throw new Error(people[0].secret)" },
])("without samples, $name sends shapes and signatures but no data", async ({ use }) => {
  const people = { effect: "read", input: z.object({ team: z.string() }), run: () => [{ secret: "hunter2" }] };
  const steps = { load: 'const people = await tools.people({ team: "a" })', use };
  const retry = fenced(`JSON.parse(people[0].secret)\n${use}`);
  const { server, fix } = await setUp(steps, [retry, "No idea"], { tools: { people } });
  expect(textOf(await fix({ showPrompt: true }))).toContain("hunter2");
  await fix({ samples: false, bounds: { attempts: 2 } });
  expect(server.requests[1].prompt).toContain("people(args: { team: string })");
  expect(server.requests[1].prompt).toContain("secret: string");
  expect(server.requests[1].prompt).toContain("still fails");
  expect(JSON.stringify(server.requests)).not.toContain("hunter2");
});

test("a step over the budget is sent as an excerpt, and may not be rewritten", async () => {
  const steps = { ...SHOP, load: `const rows = [${Array.from({ length: 5000 }, (_, at) => at)}]` };
  const { server, fix } = await setUp(steps, [fenced(`// %% load\nconst rows = [0]\n// %% total\n${MENDED}`)]);
  const { attempts } = await fix({ bounds: { ...once.bounds, promptTokens: 1000 } });
  expect(Buffer.byteLength(server.requests[0].prompt)).toBeLessThanOrEqual(3000);
  expect(server.requests[0].prompt).toContain("Only its start is shown");
  expect(attempts).toMatchObject([{ outcome: "rejected", reason: expect.stringContaining('rewrites "load"') }]);

  expect((await fix({ bounds: { promptTokens: 100 } })).stuck).toMatchObject([{ code: "prompt-size" }]);
  expect(server.requests).toHaveLength(1);
});

test("of too many tools, the prompt has the signatures of those that the failing code uses", async () => {
  const tool = (n) => ({ effect: "read", input: z.object({ [`field${n}`]: z.string() }), run: () => n });
  const shop = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`job${n}`, tool(n)]));
  const use = 'const { shop } = tools; await shop.job17({ field17: "a" }); await tools.shop["job250"]({})';
  const { fix } = await setUp({ use }, [], { tools: { shop } });
  const text = textOf(await fix({ showPrompt: true }));
  expect(text.match(/job\d+\(args: .*?\)/g)).toEqual([
    "job250(args: { field250: string })",
    "job17(args: { field17: string })",
  ]);
  expect(text).not.toContain("search_tools");
});

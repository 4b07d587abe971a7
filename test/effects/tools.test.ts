/** Declaring and calling tools, through a real workspace. */
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { Workspace } from "../../src/index.ts";
import { countingTools, open, ranIn, stepOf } from "../support/effects.ts";

describe("tools", () => {
  test("arguments and results keep their types", async () => {
    let given;
    const session = await open({
      tools: {
        echo: (args) => {
          given = args;
          return { ...args };
        },
      },
    });
    await session.run({
      a: `class Point { x = 1 }
      const back = await tools.echo({ date: new Date(5), map: new Map([[1, new Set([2n])]]), none: undefined, nan: NaN,
        bytes: new Uint8Array([1, 2, 3]).subarray(1), point: new Point() })`,
    });
    const expected = {
      date: new Date(5),
      map: new Map([[1, new Set([2n])]]),
      none: undefined,
      nan: NaN,
      bytes: new Uint8Array([2, 3]),
      point: { x: 1 },
    };
    expect(given).toStrictEqual(expected);
    expect(await session.workspace.get("back")).toStrictEqual(expected);
  });

  test("each call of the library gives what it should", async () => {
    const tools = {
      double: { effect: "pure", input: z.object({ n: z.coerce.number() }), run: ({ n }) => n * 2 },
      same: { effect: "pure", run: (args) => args },
      bytes: { effect: "pure", run: () => Buffer.from("hi") },
      who: { effect: "pure", run: (_, { stepId }) => stepId },
      odd: { effect: "pure", run: () => () => {} },
      raw: { effect: "pure", run: () => Promise.reject("no") },
    };
    const { workspace } = await open({ tools, limits: { toolCalls: 3 } });
    const rows = [
      ["await tools.double({ n: '4' })", /^8$/],
      ["await tools.double({ n: 'x' })", /^tool-input .*tools.double: n: /],
      ["await tools.duble()", /^not-granted .*tools.double\?.*--tools/],
      ["await tools.same(1, 2)", /^tool-input .*one argument/],
      ["await tools.same({ f() {} })", /^tool-input .*function, at args.f/],
      ["await Promise.all([1, 2].map(tools.same))", /^\[ 1, 2 \]$/],
      ["await Promise.all([1, 2, 3, 4].map(tools.same))", /^call-limit .*limits.toolCalls/],
      ["const b = await tools.bytes(); [b.toString(), b.buffer.byteLength]", /^\[ 'hi', 2 \]$/],
      ["await tools.who()", /^'row8'$/],
      ["await tools.odd()", /^tool-error .*plain data/],
      ["await tools.raw()", /^tool-error no$/],
      ["[Object.keys(tools).length, 'same' in tools, 'none' in tools]", /^\[ 6, true, false \]$/],
    ];
    for (const [i, [source, expected]] of rows.entries()) {
      const { value, error } = await workspace.exec(source, { id: `row${i}` });
      expect.soft(error ? `${error.code} ${error.message}` : value, source).toMatch(expected);
    }
  });

  test("steps that call tools do not depend on each other", async () => {
    const session = await open({ tools: countingTools().tools });
    await session.run({ a: "await tools.pure(1)", b: "await tools.pure(2)" });
    expect(ranIn(await session.run({ a: "await tools.pure({ newKey: 3 })", b: "await tools.pure(2)" }))).toEqual(["a"]);
  });

  test("show makes no write", async () => {
    const { tools, calls } = countingTools();
    const { workspace } = await open({ tools });
    const shown = await workspace.show("await tools.once(1)").catch((error) => error.message);
    expect(JSON.stringify(shown)).toContain("approved");
    expect(calls).toEqual([]);
  });
});

test("describe gives typed signatures and the grants", async () => {
  const node = z.object({
    get children() {
      return z.array(node);
    },
  });
  const input = z.object({
    id: z.number().int().describe("The order"),
    state: z.enum(["open", "paid"]).optional(),
    tags: z.array(z.union([z.string(), z.null()])),
    "due on": z.date(),
  });
  const tools = {
    find: { input, effect: "read", resource: "orders", description: "Finds one.", run() {} },
    tree: { input: node, run() {} },
    ping() {},
  };
  const text = await (await open({ tools, allow: { read: ["data"] } })).workspace.describe();
  expect(text).toContain(
    'find(args: { /** The order */ id: number; state?: "open" | "paid"; tags: Array<string | null>; "due on": unknown }): Promise<unknown>;',
  );
  expect(text).toContain("tree(args: { children: unknown[] })");
  expect(text).toContain("ping(args?: unknown)");
  expect(text).toMatch(/Finds one.*"orders"[\s\S]*may read: "data"\n.*may write: none/);
});

test.each([
  { name: "a missing tool", code: "not-granted", before: {}, after: { tools: { t: () => 1 } } },
  {
    name: "bad arguments",
    code: "tool-input",
    before: { tools: { t: { run: () => 1, input: z.string() } } },
    after: { tools: { t: { run: () => 1, input: z.number() } } },
  },
  {
    name: "a missing key",
    code: "tool-input",
    before: { tools: { t: { run: () => 1, key: (args) => args.id } } },
    after: { tools: { t: { run: () => 1, key: (args) => args } } },
  },
  {
    name: "the call limit",
    code: "call-limit",
    before: { tools: { t: () => 1 }, limits: { toolCalls: 0 } },
    after: { limits: { toolCalls: 1 } },
  },
])("a step that caught a refusal for $name is reused only while it holds", async ({ code, before, after }) => {
  const session = await open(before);
  await session.run({ a: "await tools.t(5).catch((error) => error.code)" });
  expect((await session.run()).steps).toMatchObject([{ ran: false, value: `'${code}'` }]);
  await session.restart(after);
  expect((await session.run()).steps).toMatchObject([{ ran: true, value: "1" }]);
});

test("a tool may have the name of a method of Object", async () => {
  const { workspace } = await open({ tools: { constructor: () => 1, toString: () => 2 } });
  expect((await workspace.exec("[await tools.constructor(), await tools.toString()]")).value).toBe("[ 1, 2 ]");
});

test("an error keeps its causes and plain data, but not the host's credentials", async () => {
  const inner = Object.assign(new TypeError("bad card"), { code: "card" });
  const data = {
    response: { data: { why: ["limit"] }, headers: { authorization: "sk-1" } },
    config: { url: "?key=sk-2" },
  };
  const fail = () =>
    Promise.reject(Object.assign(new AggregateError([inner], "all failed", { cause: new Error("why") }), data));
  const session = await open({ tools: { fail } });
  const a =
    "try { await tools.fail() } catch (e) { console.log(e.code, e.cause.message, e.errors[0].code, JSON.stringify([e.response, e.config])) }";
  expect(stepOf(await session.run({ a }), "a").stdout).toBe(
    'tool-error why card [{"data":{"why":["limit"]},"headers":{}},null]\n',
  );
});

test.each([
  [{ tools: { t: 5 } }, "bad-tool", /must be a function/],
  [{ tools: { t: { run() {}, effect: "idempotent" } } }, "bad-tool", /pure, read, write, action, once/],
  [{ tools: { t: { run() {}, input: { id: "number" } } } }, "bad-tool", /input/],
  [{ tools: { t: { run() {}, effects: "once" } } }, "bad-tool", /"effects".*Did you mean "effect"/],
  [{ tools: { t: { run() {}, approval: "yes" } } }, "bad-tool", /approval/],
  [{ tools: { t: { run() {}, effect: "write", key: String } } }, "bad-tool", /Only a "once" tool/],
  // biome-ignore lint/suspicious/noThenProperty: the name is what is being refused.
  [{ tools: { then() {} } }, "bad-tool", /"then".*Rename/],
  [{ netEffects: { "example.com": "safe" } }, "bad-option", /"safe"/],
  [{ netEffects: { "ftp://example.com": "pure" } }, "bad-option", /needs a host/],
  [{ allow: { read: "data" } }, "bad-grant", /list/],
  [{ allow: { write: [""] } }, "bad-grant", /list/],
  [{ allow: { net: ["example.com/api"] } }, "bad-grant", /no path/],
])("%j is refused at once", async (options, code, message) => {
  await expect(Workspace.open(options)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

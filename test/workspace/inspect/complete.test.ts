import { afterAll, expect, test } from "vitest";
import { Workspace } from "../../../src/workspace/workspace.ts";

let calls = 0;
const workspace = await Workspace.open({
  tools: { spy: { effect: "read", run: () => ++calls }, repo: { list() {}, open() {} } },
});
afterAll(() => workspace.close());
await workspace.exec("const rows = [{ price: 1, 'unit price': 2 }]", { id: "load" });
// Running any of these would end the probe, or reach the tool.
await workspace.exec(`const trap = () => { tools.spy(); return { ran: 1 } }
  const lazy = { get value() { return trap() }, valid: true }
  const proxy = new Proxy({ ran: 1 }, new Proxy({}, { get: () => trap }))
  const heir = Object.setPrototypeOf({ own: 1 }, new Proxy({}, { ownKeys: () => Object.keys(trap()) }))
  Object.defineProperty(globalThis, "live", { get: trap, configurable: true })
  class Cart { #secret; total() {} }
  var cart = new Cart(), many = new Array(1e5).fill(0); rows[0].priced = true; 0`);

const matches = async (code: string, at?: string) =>
  (await workspace.internal.complete(code, code.length, { at })).matches;

test.each([
  ["1 + ro", ["rows"]],
  ["structuredC", ["structuredClone"]],
  ["rows[0].pri", ["price", "priced"]],
  ["rows[0]['u", ["unit price']"]],
  ["rows.findLastI", ["findLastIndex"]],
  ["rows[0].price.toFi", ["toFixed"]],
  ["Math.flo", ["floor"]],
  ["globalThis.cart.tot", ["total"]],
  ["many.le", ["length"]],
  ["tools.", ["repo", "spy"]],
  ["tools.repo.", ["list", "open"]],
  ["tools.spy.", []],
  ["rows[0].p", ["price", "priced"]],
  ["rows[0].hasOwn", ["hasOwnProperty"]],
  ["lazy.vali", ["valid"]],
  ["lazy.value.r", []],
  ["live.r", []],
  ["proxy.", []],
  ["heir.", ["own"]],
  ["missing.", []],
])("%s", async (code, expected) => {
  expect(await matches(code)).toEqual(expected);
  expect(calls).toBe(0);
});

test("completion sees the state at a step", async () => {
  expect(await matches("rows[0].pri", "load")).toEqual(["price"]);
  expect(await matches("laz", "load")).toEqual([]);
});

test("a name that a failed step blocks is completed as it was before that step", async () => {
  await using fork = await workspace.fork();
  await fork.set("broken", "rows.extra = 4; rows.nope.x");
  await fork.set("later", "const user = { age: 3 }");
  await fork.set("blocked", "user.age = rows.length");
  await fork.run();
  const inFork = async (code) => (await fork.internal.complete(code)).matches;
  expect([await inFork("rows[0].pri"), await inFork("rows.ext"), await inFork("user.")]).toEqual([
    ["price", "priced"],
    [],
    ["age"],
  ]);
});

test("completion runs no stale step", async () => {
  await using fork = await workspace.fork();
  await fork.set("new", "await tools.spy()");
  expect((await fork.internal.complete("rows.")).matches).toEqual([]);
  expect(calls).toBe(0);
});

test.each([
  [
    "const high = rows[3]; high.price = 9",
    [
      { path: "high", after: "{ id: 3, price: 9 }" },
      { path: "rows[3].price", before: "3", after: "9" },
    ],
  ],
  ["rows.splice(1, 1)", [{ path: "rows[1]", before: "{ id: 1, price: 1 }" }]],
  [
    "delete rows[0].id; rows[0]['a b'] = [1]",
    [
      { path: "rows[0].id", before: "0" },
      { path: 'rows[0]["a b"]', after: "[ 1 ]" },
    ],
  ],
  [
    "index.get('k').add(2); index.set('d', new Date(0))",
    [
      { path: 'index.get("d")', after: "1970-01-01T00:00:00.000Z" },
      { path: 'index.get("k")[1]', after: "2" },
    ],
  ],
  ["n = -0", [{ path: "n", before: "0", after: "-0" }]],
  [
    "const Map = 1; loop.self.x = 'y'",
    [
      { path: "Map", after: "1" },
      { path: "loop.x", after: '"y"' },
    ],
  ],
  [
    "long.fill(1)",
    [0, 1, 2, 3, 4].map((at) => ({ path: `long[${at}]`, before: "0", after: "1", alike: at === 4 ? 95 : undefined })),
  ],
  ["next()", [{ path: "next" }]],
  ["rows.length", []],
])("what %j changed", async (source, changes) => {
  await workspace.set(
    "data",
    `const rows = [0, 1, 2, 3].map((id) => ({ id, price: id })), index = new Map([["k", new Set([1])]])
    const next = ((k) => () => ++k)(0), loop = { get spy() { return tools.spy() } }; loop.self = loop; var n = 0, long = Array(100).fill(0)`,
  );
  await workspace.set("change", source);
  expect((await workspace.internal.diffStep("change")).changes).toEqual(changes);
  expect(calls).toBe(0);
});

import { expect, test } from "vitest";
import { pool } from "../../src/executor/host/pool.ts";
import { Executor, Workspace } from "../../src/index.ts";
import { childrenOf, open, ranIn } from "../support/workspace.ts";

const steps = {
  load: "const rows = [{ v: 1 }], first = rows[0]",
  bump: "first.v = 2",
  sum: "let sum = rows[0].v",
  other: "var k = () => 1",
};

test("exec appends a step, and drops one that fails unless asked to keep it", async () => {
  await using workspace = await Workspace.open();
  expect(await workspace.exec("const a = 2; a * 2")).toMatchObject({
    id: "step_1",
    value: "4",
    writes: [{ name: "a", preview: "2" }],
  });
  expect((await workspace.exec("\n  a.b.c")).error).toMatchObject({ name: "TypeError", line: 2, column: 7 });
  await workspace.exec("nope", { id: "kept", keepFailed: true });
  expect(workspace.steps().map(({ id }) => id)).toEqual(["step_1", "kept"]);
  await expect(workspace.exec("1", { id: "kept" })).rejects.toMatchObject({ code: "duplicate-step" });
});

test("calls made at the same time are served in order", async () => {
  await using workspace = await Workspace.open();
  const calls = [
    workspace.exec("const xs = []"),
    workspace.exec("await new Promise((r) => setTimeout(r, 20)); xs.push(1)"),
    workspace.exec("xs.push(2)"),
  ];
  expect(await workspace.get("xs")).toEqual([1, 2]);
  expect((await Promise.all(calls)).map(({ value }) => value)).toEqual([undefined, "1", "2"]);
});

test("get clones, and points to show where it cannot", async () => {
  const session = await open();
  await session.run({
    ...steps,
    odd: "const odd = new Map([[1n, new Date(5)]]); odd.set(odd, odd); const none = undefined",
  });
  const { workspace } = session;
  const odd = await workspace.get("odd");
  expect([odd.get(1n), odd.get(odd) === odd, await workspace.get("none")]).toEqual([new Date(5), true, undefined]);
  expect(await workspace.get("rows", { at: "load" })).toEqual([{ v: 1 }]);
  await expect(workspace.get("k")).rejects.toThrow('show("k")');
  await expect(workspace.get("missing")).rejects.toMatchObject({ code: "unknown-name" });
  await expect(workspace.get("rows[0]")).rejects.toMatchObject({ code: "bad-name" });
});

test("show leaves no trace, and lists values as they are now", async () => {
  const session = await open();
  await session.run(steps);
  const { workspace } = session;
  expect(await workspace.show("rows.push(5); sum = 9; console.log('x'); rows")).toEqual({
    stdout: "x\n",
    value: "[ { v: 2 }, 5 ]",
  });
  expect(
    (await workspace.show()).map(({ kind, name, preview, changedBy }) => [kind, name, preview, changedBy]),
  ).toEqual([
    ["const", "rows", "[ { v: 2 } ]", ["bump"]],
    ["const", "first", "{ v: 2 }", ["bump"]],
    ["let", "sum", "2", []],
    ["var", "k", "[Function: k]", []],
  ]);
  expect(ranIn(await session.run())).toEqual([]);
});

test("status and graph tell what would run, and run nothing", async () => {
  const session = await open();
  await session.run(steps);
  await session.restart();
  await pool.endSpares();
  const { workspace } = session;
  await workspace.set("bump", "first.v = 3");
  expect((await workspace.status()).steps.map(({ state }) => state)).toEqual(["fresh", "stale", "maybe", "fresh"]);
  expect((await workspace.graph()).edges).toContainEqual({
    from: "bump",
    to: "sum",
    names: ["rows"],
    kind: "mutation",
  });
  expect(childrenOf()).toEqual([]);
});

test("gc drops old results and their blobs, but not what the program or a payment needs", async () => {
  let charges = 0;
  const session = await open({ tools: { charge: { effect: "once", run: () => ++charges } } });
  const withSize = (size) => ({
    pay: "await tools.charge(5)",
    big: `const big = Array.from({ length: ${size} }, (_, i) => i)`,
  });
  await session.run(withSize(1000));
  await session.run(withSize(2000));
  expect(await session.workspace.gc()).toMatchObject({ results: 1, blobs: 1 });
  await session.restart();
  expect(ranIn(await session.run({ ...withSize(2000), use: "big.length" }))).toEqual(["use"]);
  await session.run({ big: "1" });
  await session.workspace.gc();
  expect((await session.run(withSize(1000))).ok).toBe(true);
  expect(charges).toBe(1);
});

test.each([
  [{ stor: "x" }, /no option "stor"/],
  [{ limits: { timeout: 5 } }, /no limit "timeout"/],
  [{ limits: { memoryMb: -1 } }, /from 32 to/],
  [{ root: 5 }, /type string/],
])("%o is refused", async (options, message) => {
  await expect(Workspace.open(options)).rejects.toThrow(message);
});

test("closing gives up the sandbox, and later calls say so", async () => {
  await pool.endSpares();
  const workspace = await Workspace.open();
  await workspace.exec("1");
  expect(childrenOf()).toHaveLength(1);
  await workspace.close();
  await pool.endSpares();
  expect(childrenOf()).toEqual([]);
  await expect(workspace.run()).rejects.toMatchObject({ code: "closed" });
});

test("an Executor carries names over, and gives what each step wrote", async () => {
  await using executor = new Executor();
  await executor.execute("a", "x = 5; function f() {}");
  expect(await executor.execute("b", "result = x + 3; console.log(result)")).toMatchObject({
    success: true,
    namespace: { result: 8 },
    stdout: "8\n",
  });
  expect(await executor.execute("c", "y = nope")).toMatchObject({
    success: false,
    namespace: {},
    error: { name: "ReferenceError" },
  });
  expect((await executor.execute("c", "y = result")).namespace).toEqual({ y: 8 });
});

test("exec on a split script answers for all its statements, hoisted ones too", async () => {
  await using workspace = await Workspace.open();
  await workspace.load("const n = 1\n", { split: true });
  expect((await workspace.exec("function f() { return n }")).writes).toEqual([{ name: "f", preview: "[Function: f]" }]);
  expect(await workspace.exec("console.log(f()); null.x; 2")).toMatchObject({ status: "failed", stdout: "1\n" });
  expect(workspace.source()).not.toContain("null");
});

test("why shows a value as a change through another name left it", async () => {
  const session = await open();
  await session.run(steps);
  const { preview, history } = (await session.workspace.why("rows")).variable;
  expect([preview, ...history.map((each) => each.preview)]).toEqual(["[ { v: 2 } ]", "[ { v: 1 } ]", "[ { v: 2 } ]"]);
});

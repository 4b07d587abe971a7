import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { Session } from "../../src/engine/session.ts";
import { investigate } from "../../src/feedback/investigate.ts";
import { diagnose, ExecutionStateGraph, Executor, Workspace } from "../../src/index.ts";
import { viewOf } from "../../src/workspace/diagnose/diagnose.ts";
import { textOf } from "../support/failing-programs.ts";

const calls: string[] = [];
const logged = (name, effect, run, input?) => ({
  effect,
  input,
  run: (args) => {
    calls.push(name);
    return run(args);
  },
});
const tools = {
  user: logged("user", "read", ({ id }) => ({ id, name: "Ada" }), z.object({ id: z.number() })),
  down: logged("down", "read", () => Promise.reject(new Error("The service is down"))),
  charge: logged("charge", "once", () => ({ receipt: "r1" })),
  save: logged("save", "write", () => ({ saved: 1 })),
};

let workspace: Workspace;
beforeAll(async () => {
  workspace = await Workspace.open({ tools });
});
afterAll(() => workspace.close());

async function diagnosisOf(steps: Record<string, string>, own = workspace) {
  await own.load(textOf(steps));
  await own.run();
  return own.diagnose();
}

const ROWS = "const rows = [{ id: 1, price: 5 }, { id: 2, price: 7 }]";

test("a short method with two letters swapped gets a suggestion", async () => {
  const { issue } = await diagnosisOf({ a: ROWS, b: "rows.mpa((row) => row.id)" });
  expect(issue).toContain("Did you mean map?");
});

describe("kind and first suspect", () => {
  // biome-ignore format: one case a row
  test.each([
    ["a step that does not parse", "syntax", "b", { a: ROWS, b: "const = 1" }],
    ["bad JSON", "other", "a", { a: "const text = '{a:1}'", b: "JSON.parse(text)" }],
    ["a bad pattern in data", "other", "a", { a: "const text = '('", b: "new RegExp(text)" }],
    ["a misspelt name", "unknown-name", "b", { a: ROWS, b: "rwos.length" }],
    ["a name hidden in a block", "unknown-name", "a", { a: "if (true) { const limit = 3 }", b: "limit + 1" }],
    ["a name defined below", "unknown-name", "a", { a: "limit + 1", b: "const limit = 3" }],
    ["a const that is assigned later", "const-assignment", "a", { a: "const n = 0", b: "n += 1" }],
    ["an unknown package", "missing-module", "a", { a: "import x from 'not-installed-here'" }],
    ["a file without a grant", "refused-grant", "a", { a: "require('node:fs').readFileSync('x.txt')" }],
    ["a tool that throws", "tool-error", "a", { a: "await tools.down()" }],
    ["a bad argument from above", "tool-error", "b", { a: "const line = '1,2'", b: "const ids = line.split(',')", c: "await tools.user({ id: ids[0] })" }],
    ["a dropped field", "missing-property", "b", { a: ROWS, b: "const slim = rows.map(({ id }) => ({ id }))", c: "const kept = slim.filter((r) => r.id)", d: "kept.map((r) => r.price.toFixed())" }],
    ["a field deleted through an alias", "missing-property", "c", { a: ROWS, b: "const last = rows[1]", c: "delete last.price", d: "rows[0].id = 3", e: "rows.map((r) => r.price.toFixed())" }],
    ["a destructured field", "missing-property", "b", { a: ROWS, b: "const slim = rows.map(({ id }) => ({ id }))", c: "const { price } = slim[0]; price.toFixed()" }],
    ["a field that became text", "not-callable", "b", { a: ROWS, b: "for (const r of rows) r.price = `$${r.price}`", c: "rows[0].price.toFixed()" }],
    ["a name that was taken over", "not-callable", "b", { a: ROWS, b: "const rows = rows.length", c: "rows.map((r) => r)" }],
    ["an array method on a Set", "not-callable", "c", { a: ROWS, b: "const ids = new Set(rows.map((r) => r.id))", c: "ids.map(String)" }],
    ["a wrong argument", "not-callable", "b", { a: "function shout(text) { return text.toUpperCase() }", b: "shout(3)" }],
    ["a missing argument", "missing-property", "b", { a: "function size(list) { return list.length }", b: "size()" }],
    ["a function without return", "missing-property", "a", { a: "function make(id) { ({ id }) }", b: "const made = [1].map(make)", c: "made[0].id" }],
    ["an await missing above", "missing-await", "a", { a: "const user = tools.user({ id: 1 })", b: "const same = user", c: "same.name.trim()" }],
    ["an await missing in a sum", "missing-await", "b", { a: "const get = async () => 1", b: "const n = get()", c: "console.assert(n + 1 === 2)" }],
    ["NaN from two steps above", "assertion", "b", { a: ROWS, b: "const net = rows.map((r) => r.prcie * 2)", c: "const sum = net[0] + net[1]", d: "console.assert(sum === 24)" }],
    ["a sort in place", "assertion", "b", { a: ROWS, b: "const top = rows.sort((x, y) => y.price - x.price)[0]", c: "const first = rows[0].id", d: "console.assert(first === 1)" }],
    ["a function behind a home-made check", "other", "b", { a: "function same(x, y) { if (x !== y) throw new Error('differ') }", b: "const double = (n) => n + 2", c: "same(double(3), 6)" }],
    ["a method under test", "assertion", "a", { a: "class Box { size() { return 1 } }", b: "const box = new Box()", c: "console.assert(box.size() === 0)" }],
    ["an empty result", "missing-property", "b", { a: ROWS, b: "const dear = rows.filter((r) => r.price > 50)", c: "const best = dear[0]", d: "best.id" }],
    ["an index past the end", "missing-property", "b", { a: ROWS, b: "for (let i = 0; i <= rows.length; i++) rows[i].id" }],
    ["an index built on the wrong key", "missing-property", "c", { a: ROWS, b: "const wanted = [1, 2]", c: "const byId = new Map(rows.map((r) => [String(r.id), r]))", d: "wanted.map((id) => byId.get(id).price)" }],
    ["a sum that never started", "assertion", "a", { a: "let sum", b: "for (const n of [1]) sum += n", c: "console.assert(sum === 1)" }],
    ["an await missing inside a function above", "missing-await", "a", { a: "async function load() { const u = tools.user({ id: 1 }); return u.name }", b: "const name = await load()", c: "name.trim()" }],
    ["built-ins that spoil the probes", "missing-property", "b", { a: "Array.from = () => 5; const o = {}", b: "Array.from; o.x.y" }],
    ["a thrown string", "other", "a", { a: "throw 'no'" }],
    ["an error in a timer", "missing-property", "b", { a: ROWS, b: "setTimeout(() => rows[5].id)" }],
  ])("%s", async (_, kind, first, steps) => {
    const diagnosis = await diagnosisOf(steps);
    expect([diagnosis.kind, diagnosis.suspects[0].stepId], diagnosis.issue).toEqual([kind, first]);
    expect(diagnosis.suspects.map(({ stepId }) => stepId)).toContain(diagnosis.stepId);
    expect(JSON.parse(JSON.stringify(diagnosis))).toEqual(diagnosis);
    expect(diagnosis.issue).not.toContain("\n");
  });
});

test("says which row lacks the property, what it has, and who made it", async () => {
  const diagnosis = await diagnosisOf({
    raw: "const raw = [{ id: 1, price: 5.25 }, { id: 2, price: 7 }]",
    other: "const unrelated = 1",
    load: "const rows = raw.map((r) => ({ id: r.id, cost: r.price }))",
    tag: "for (const row of rows) row.seen = true",
    total: "const total = rows.map((row) => row.price.toFixed(2))",
    text: "const text = total.join()",
    show: "console.log(text)",
    end: "unrelated",
  });
  expect(diagnosis).toMatchObject({
    stepId: "total",
    issue: "row.price is undefined: rows[0] has id, cost, seen. Step load made rows, and dropped price.",
    place: { stepId: "total", line: 1 },
    missing: { what: "property", name: "price", owner: "row", partial: false },
    slice: ["raw", "load", "tag", "total"],
    blockedSteps: ["text", "show"],
    affectedSteps: ["total", "text", "show"],
  });
  expect(diagnosis.values).toContainEqual({
    expression: "rows",
    shape: "Array(2) of { id: number, cost: number, seen: boolean }",
    sample: "[{ id: 1, cost: 5.25, seen: true }, { id: 2, cost: 7, seen: true }]",
    madeBy: "load",
    changedBy: ["tag"],
  });
  expect((await workspace.diagnose("show")).stepId).toBe("total");
});

test("finds the one row that differs, inside a function of an earlier step", async () => {
  const diagnosis = await diagnosisOf({
    format: "function format(row: { price: number }): string {\n  return row.price!.toFixed(2)\n}",
    load: "const rows = Array.from({ length: 500 }, (_, id) => ({ id, price: id }))",
    extra: "rows.push({ id: 500, cost: 1 })",
    total: "export const texts: string[] = rows.map(format)",
  });
  expect(diagnosis.place).toMatchObject({ stepId: "format", line: 2 });
  expect(diagnosis.missing).toMatchObject({ name: "price", partial: true });
  expect(diagnosis.values).toContainEqual(
    expect.objectContaining({ path: "rows[500]", sample: "{ id: 500, cost: 1 }" }),
  );
  expect(diagnosis.suspects[0].stepId).toBe("extra");
});

test.each([
  ["console.assert(add(2, 3) === 5)"],
  ["console.assert(5 === add(2, 3), 'adds')"],
  ["for (const n of [0, 3]) console.assert(n >= 0 && add(2, n) === 2 + n)"],
  ["import assert from 'node:assert'\nassert.equal(add(2, 3), 5)"],
])("gives both sides of %s", async (check) => {
  const { assertion, suspects } = await diagnosisOf({ define: "const add = (a, b) => a - b", check });
  expect(assertion).toEqual({ actual: "-1", expected: "5" });
  expect(suspects[0]).toEqual({ stepId: "define", reason: "defines add, the function under test" });
});

test.each([
  ["statements that touch", "const o={k:1};o.k;o.k;rows[0].cost.x"],
  ["no semicolons", "const o = { k: [1] }\no.k.length\nrows[0].cost.x"],
  ["new and optional chains", "const o = { M: Map }; new o.M().size; o.no?.a.b; rows[0].cost.x"],
  [
    "classes",
    "class A { #n = 1; n() { return this.#n } }\nclass B extends A { n() { return super.n() } }\nnew B().n(); rows[0].cost.x",
  ],
  ["strict mode and imports", "'use strict'\nimport path from 'node:path'\npath.join('a'); rows[0].cost.x"],
  ["a name declared again", "const rows = rows.slice(); rows[0].cost.x"],
  [
    "TypeScript",
    "enum E { A }\ninterface I { a: number }\nconst n = (rows as any[]).length; (rows[E.A] as any).cost.x",
  ],
  ["await and comments", "await null // wait\nfor (const row of rows) `${row.cost.x}` // read"],
  ["CRLF", "const n = 1\r\n\r\nrows[0].cost.x\r\n"],
])("probes a step with %s", async (_, b) => {
  expect((await diagnosisOf({ a: ROWS, b })).missing).toMatchObject({
    name: "cost",
    available: expect.arrayContaining(["price"]),
  });
});

test("leaves the state, the results and the outside world alone", async () => {
  await diagnosisOf({ a: "1", b: "await tools.down(2)" });
  const before = calls.length;
  await workspace.diagnose();
  expect(calls).toHaveLength(before);

  const pay = "rows.push(1); const paid = await tools.charge(9); await tools.save(9); await tools.user({ id: 9 })\n";
  await workspace.load(textOf({ a: ROWS, pay: `${pay}paid.reciept.trim()` }));
  await workspace.run();
  const [status, made] = [await workspace.status(), calls.length];
  expect((await workspace.diagnose()).issue).toContain("Did you mean receipt?");
  expect(await workspace.status()).toEqual(status);
  expect(await workspace.get("rows", { at: "a" })).toHaveLength(2);
  await workspace.set("pay", `${pay}paid.receipt.trim()`);
  expect((await workspace.run()).steps.map(({ ran, status }) => [ran, status])).toEqual([
    [false, "ok"],
    [true, "ok"],
  ]);
  expect(calls).toHaveLength(made);
});

test("runs a stale step as a trial, and says so when nothing fails", async () => {
  await workspace.load(textOf({ a: "const fresh = {}", b: "fresh.x.y" }));
  expect((await workspace.diagnose()).stepId).toBe("b");
  await expect(workspace.diagnose("a")).rejects.toMatchObject({ code: "no-failure" });
  await expect(workspace.diagnose("zzz")).rejects.toMatchObject({ code: "unknown-step" });
  await workspace.remove("b");
  await expect(workspace.diagnose()).rejects.toMatchObject({ code: "no-failure" });
});

test("keeps data out of shapes", async () => {
  const { values } = await diagnosisOf({
    a: "const byMail = { 'ada@example.com': { pin: 'secret' } }",
    b: "byMail.x.y",
  });
  expect(values.map(({ shape }) => shape)).toContain("{ [1 keys]: { pin: string } }");
});

describe("a step that exhausts a limit", () => {
  test.each([
    ["timeout", { timeoutMs: 1500 }, "function spin() { while (true); }"],
    ["memory", { memoryMb: 32 }, "function spin() { const all = []; while (true) all.push(new Array(1e5).fill(1)) }"],
  ])("%s: the function is blamed and nothing is probed", async (kind, limits, a) => {
    const engine = await Session.open({ limits });
    onTestFinished(() => engine.close());
    await engine.revisions.commit(engine.program.load(textOf({ a, b: "spin()" })), { type: "load" });
    const { error } = (await engine.run()).steps[1];
    const view = await viewOf(engine);
    const diagnosis = await investigate({ ...view, probe: () => expect.unreachable() }, "b", error, []);
    expect([diagnosis.kind, diagnosis.suspects[0].stepId]).toEqual([kind, "a"]);
  });
});

test("diagnose(result, graph) works on an executor's result", async () => {
  await using executor = new Executor();
  const graph = new ExecutionStateGraph();
  const steps = {
    load: "const rows = [{ cost: 5 }]",
    total: "const total = rows.map((row) => row.price.toFixed())",
    show: "total",
  };
  for (const [id, source] of Object.entries(steps)) graph.addStep(id, source);
  graph.addEdge("load", "total");
  graph.addEdge("total", "show");
  const loaded = await executor.execute("load", steps.load);
  graph.recordOutput("load", loaded.namespace);
  const failed = await executor.execute("total", steps.total);
  expect(diagnose(failed, graph)).toMatchObject({
    kind: "missing-property",
    issue: "price is undefined: rows has cost. Step load made rows, without price.",
    affectedSteps: ["total", "show"],
    values: [{ expression: "rows", shape: "Array(1) of { cost: number }", madeBy: "load" }],
  });
  expect(diagnose(await executor.execute("new", "rwos"), graph)).toMatchObject({
    issue: "rwos is not defined. Did you mean rows?",
    affectedSteps: ["new"],
  });
  expect(() => diagnose(loaded, graph)).toThrow("does not fail");
});

/** A step is compared only where it has written. Each test also makes the full comparison, which fails it on a missed write. */
import { runInNewContext } from "node:vm";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { asStep, BALLAST, LOGGED, runSteps, showInNode, UNLOGGED, WORLD, watchHeap } from "../support/write-forms.ts";

let shared;
beforeAll(async () => {
  shared = await Workspace.open();
});
afterAll(() => shared.close());

/** Returns how many members were compared after the statement. */
async function check(workspace, statement) {
  const heap = watchHeap();
  const [before, after] = [await showInNode([]), await showInNode([statement])];
  expect(after).not.toBe(before);
  expect(await runSteps(workspace, [`${statement}; throw new Error("undone")`])).toEqual({
    shown: before,
    errors: ["undone"],
  });
  await workspace.set("s1", asStep(statement));
  heap.take();
  const report = await workspace.run();
  expect(report.steps.at(-1).stdout).toBe(`${after}\n`);
  return heap.take().compared[0];
}

test.each(Object.entries(LOGGED))("the log names what is changed by %s", async (_, statement) => {
  expect(await check(shared, statement)).toBeLessThan(30);
});

test.each(Object.entries(UNLOGGED))("everything is compared after %s", async (_, statement) => {
  expect(await check(shared, statement)).toBeGreaterThan(BALLAST);
});

test("everything is compared after eval", async () => {
  await using workspace = await Workspace.open();
  expect(await check(workspace, "eval('w.row.a = 40')")).toBeGreaterThan(BALLAST);
});

test.each([
  ["a suspended generator", "(function* () { row.a = yield })(); it.next()", "it.next(2)"],
  [
    "a suspended function",
    "Promise.withResolvers(); void (async () => { row.a = await it.promise })()",
    "it.resolve(2)",
  ],
  ["a function made inside with", "((o) => { with (o) return () => { a = 2 } })(row)", "it()"],
  ["a bound Object", "Object.bind(null, row)", "new (class { static x = Array.of.call(it, 2) })"],
  ["a proxy of a constructor", "new Proxy(class {}, { construct: () => row })", "Array.of.call(it, 2)"],
  ["a timer's handle", "setTimeout(() => {}); Object.assign(row, { it })", "it.unref(); clearTimeout(it)"],
  ["a library class", "new URLSearchParams('a=1'); row.it = it", "it.append('b', '2')"],
  ["a Buffer", "Buffer.alloc(4); row.it = it", "it.writeUInt8(7, 1)"],
  ["an asynchronous context", "new (require('node:async_hooks').AsyncLocalStorage)()", "it.enterWith(row.a = 2)"],
  ["a stack that a record was given", "Object.create(row); Error.captureStackTrace(row)", "it.stack = 'x'"],
])("a write through %s of an earlier step is found", async (_, value, statement) => {
  watchHeap();
  await shared.load(
    `// %% row\nconst row = { a: 1 }\n// %% it\nconst it = ${value}\n// %% write\n${statement}; void row`,
  );
  const report = await shared.run();
  expect(report.steps.map(({ error }) => error)).toEqual([undefined, undefined, undefined]);
  expect(report.steps[2].writes.length).toBeGreaterThan(0);
});

test("no built-in of this V8 changes its receiver or an argument unseen", async () => {
  await using workspace = await Workspace.open();
  const heap = watchHeap();
  const globals = runInNewContext("Object.getOwnPropertyNames(globalThis)").filter(
    (name) => !/^(?:eval|globalThis|console)$/.test(name),
  );
  // Each call has objects of its own, or one that is reported would cover for one that is not.
  const made = await workspace.exec(`const calls = (() => {
    const found = new Set([${globals}, Object.getPrototypeOf([].values()), Object.getPrototypeOf(new Map().values())]);
    for (const object of found) {
      if (Object(object) !== object) continue;
      found.add(Object.getPrototypeOf(object));
      for (const key of Reflect.ownKeys(object)) {
        const { value, get, set } = Object.getOwnPropertyDescriptor(object, key);
        found.add(value).add(get).add(set);
      }
    }
    const makers = [() => ({ 0: 2, 1: 1, length: 2, flags: "g" }), () => [2, 1], () => new Map([[1, 2]]), () => new Date(5), () => new WeakMap()];
    return [...found].filter((f) => typeof f === "function").flatMap((f) => makers.map((make) => [f, make(), make(), make(), make(), make()]));
  })(); calls.length`);
  expect(Number(made.value)).toBeGreaterThan(3_000);
  heap.take();
  const called = await workspace.exec(`for (const [f, a, b, c, d, e] of calls) {
    for (const [self, ...args] of [[a, b, "0", 7], [c, 1, 0], [undefined, d, e]]) {
      try { const result = f.call(self, ...args); if (result instanceof Promise) result.catch(() => {}) } catch {}
    }
  }`);
  expect(called.error).toBeUndefined();
  expect(heap.take().compared[0]).toBeLessThan(Number(made.value));
});

test("a step that only reads is compared nowhere, also after one that filled the log", async () => {
  const heap = watchHeap();
  await shared.load(`const rows = Array.from({ length: ${BALLAST} }, (_, id) => ({ id, at: new Date(id) }))`);
  await shared.run();
  await shared.exec("for (let i = 0; i < 1e6; i++) rows[0].id = i");
  heap.take();
  await shared.exec("rows.reduce((sum, row) => sum + row.id, 0)");
  await shared.exec("rows[7].id = 0");
  // A built-in that has a `stack` is compared after every step. Node 26 has one.
  const builtins = Number(Object.hasOwn(WebAssembly.Exception.prototype, "stack"));
  expect(heap.take().compared).toEqual([builtins, builtins + 1]);
});

test("the check fails a run in which the log misses a write", async () => {
  await using workspace = await Workspace.open();
  watchHeap();
  await workspace.exec(WORLD);
  // The runtime holds the native `push`, which reports nothing. No program has a reason to reach for it.
  const native = "(function () { return this.$esg_scope.$esg.pushTo })()";
  await expect(workspace.exec(`${native}(w.list, 1)`)).rejects.toThrow("The write log missed a change");
});

test("a full stack gives the step its own RangeError, and loses no write", async () => {
  watchHeap();
  // The long array keeps the log on for as many writes as the stack has room for.
  await shared.load("const deep = { calls: 0, room: new Array(500_000).fill(0) }");
  await shared.run();
  await shared.exec("const dive = () => { deep.calls++; ({}).x = 1; dive() }");
  expect((await shared.exec("let own; try { dive() } catch (e) { own = e instanceof RangeError }; own")).value).toBe(
    "true",
  );
});

describe("the compiler's additions do not show", () => {
  const SET_UP = "const a = { b: { c: 1 }, n: 1, list: [], f() { return this } }, k = 'n', frozen = Object.freeze([]);";
  test.each([
    "(a.b.c = 3)()",
    "(a.b.c++)()",
    "(a['b'][k] ??= 3).missing()",
    "(a.f().b.c += 1)()",
    "[...((a.n ? a : k).c = 3)]",
    "const { x } = (a.b || a).c = null",
    "(a.list[a.n - 1 + 0] = a, a.list[a.n - 1].c = 1)()",
    "(delete a.b.z)()",
    "({ f() { (super.c = 1)() } }).f()",
    "({ f(key) { (super[key] = 1)() } }).f(k)",
    "a.missing.c = 1",
    "a.missing.push(1)",
    "a.b.push(1)",
    "a.f()[k].push(1)",
    "(a.b.d ??= {}).push(1)",
    "frozen.push(1)",
    "a.list.push(() => {}); throw new Error(`[${a.list[0].name}]`)",
    "a.b.push = function (x) { throw new Error(this.c + x) }; a.b.push(2)",
    "throw new Error([[].push, [].sort, /x/[Symbol.split], new Map().set, new Date(0).setHours].map((f) => f + f.length))",
    "new [].push()",
  ])("%s", async (code) => {
    let expected;
    try {
      runInNewContext(SET_UP + code);
    } catch (error) {
      expected = error.message;
    }
    await shared.load(`{ ${SET_UP}${code} }`);
    expect((await shared.run()).steps[0].error.message).toBe(expected);
  });
});

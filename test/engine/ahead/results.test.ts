import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { RunReport } from "../../../src/core/report.ts";
import { openEager } from "../../support/ahead.ts";
import { makeProject } from "../../support/project.ts";

const essence = ({ steps }: RunReport) =>
  steps.map(({ id, status, ran, reason, stdout, value, error, writes }) => ({
    id,
    status,
    ran,
    reason,
    stdout,
    value,
    error,
    writes,
  }));

test.each<[string, Record<string, string>]>([
  ["output", { a: "console.log(1)", b: "console.log(2); console.error(3)", c: "console.log(4)" }],
  ["a chain", { a: "const a = [1]", b: "const b = [2]", c: "const c = { b }; b.push(3)", d: "[a, c, c.b === b]" }],
  ["a change through a function", { a: "const o = { n: 1 }; const f = (x) => x.n++", b: "f(o)", c: "o.n", d: "f(o)" }],
  ["a closure's state", { a: "const next = ((n) => () => n++)(0)", b: "next()", c: "next()", d: "next()" }],
  ["a changed built-in", { a: "const p = Object.getPrototypeOf([])", b: "((q) => { q.x = 1 })(p)", c: "[].x" }],
  ["equal values", { a: "0", b: "var x = {}; const first = x", c: "var x = {}", d: "x === first" }],
  ["a failure", { a: "const a = 1", b: "const b = null.x", c: "const c = b", d: "a + 1" }],
  ["an exit", { a: "1", b: "console.log('b'); process.exit(0)", c: "console.log('c')" }],
  [
    "a generator",
    { a: "1", b: "const g = (function* () { yield 1; yield 2 })()", c: "g.next().value", d: "g.next().value" },
  ],
  [
    "a generator after a wait",
    { a: "1", b: "Date.now(); const g = (function* () { yield 1 })()", c: "g.next().value" },
  ],
  ["the console's state", { a: "console.count()", b: "console.count()", c: "console.count()" }],
  [
    "modules",
    {
      a: "1",
      b: "import path from 'node:path'\npath.join('a', 'b')",
      c: "new URL('http://a/b').pathname",
      d: "(await import('node:path')).default === path",
    },
  ],
  [
    "a file",
    {
      a: "const fs = require('node:fs')",
      b: "fs.appendFileSync('log', 'b')",
      c: "fs.appendFileSync('log', 'c')",
      d: "fs.readFileSync('log', 'utf8')",
    },
  ],
])("a run with several jobs is that with one: %s", async (_, steps) => {
  const outcomes = [];
  for (const jobs of [1, 3]) {
    const root = makeProject({ log: "" });
    const { run, events, ahead } = await openEager(steps, {
      root,
      limits: { jobs },
      allow: { read: ["."], write: ["."] },
    });
    const report = essence(await run());
    const order = events
      .map((event) => event.split(" ", 2).join(" "))
      .filter((event, at, all) => event !== all[at - 1]);
    expect(ahead.size > 0).toBe(jobs > 1);
    outcomes.push({ report, order, log: readFileSync(join(root, "log"), "utf8"), again: essence(await run()) });
  }
  expect(outcomes[1]).toEqual(outcomes[0]);
});

test("a step reads the clock only in its turn, and keeps its random values", async () => {
  const { workspace, run, ahead } = await openEager({
    a: "await new Promise((resolve) => setTimeout(resolve, 5)); const before = Date.now()",
    b: "const drawn = [Math.random(), crypto.randomUUID()]; const after = Date.now()",
    c: "after >= before",
  });
  expect((await run()).steps[2]?.value).toBe("true");
  expect(ahead).toContain("b");
  expect((await workspace.verify()).ok).toBe(true);
});

test("a pause lasts its whole time between the steps around it", async () => {
  const { run } = await openEager({
    a: "await tools.get(1); const before = Date.now()",
    pause: "await new Promise((resolve) => setTimeout(resolve, 100))",
    c: "Date.now() - before >= 99",
  });
  expect((await run()).steps[2]?.value).toBe("true");
});

test("timers that nothing can observe run at the same time", async () => {
  const sleep = (ms: number) => `await new Promise((resolve) => setTimeout(resolve, ${ms}))`;
  const { run } = await openEager({ a: sleep(30_000), b: sleep(5) }, {}, false);
  const controller = new AbortController();
  // The list becomes empty again only if b ends while a is still asleep.
  const { steps } = await run({ signal: controller.signal, onAhead: (ids) => ids.length === 0 && controller.abort() });
  expect(steps[0]?.error?.code).toBe("interrupted");
});

test("tiny steps are not sent elsewhere, even beside a slow one", async () => {
  const slow = { effect: "read", run: () => new Promise((resolve) => setTimeout(resolve, 300)) } as const;
  const steps = { a: "await tools.slow()", b: "const b = { n: 1 }", c: "console.log(b.n)" };
  const { run, ahead } = await openEager(steps, { tools: { slow } }, false);
  expect([(await run()).ok, ahead.size]).toEqual([true, 0]);
});

test("waiting for its turn is no part of a step's time limit", async () => {
  const steps = { a: "await tools.set(1)", b: "await tools.put(2)", c: "Date.now() > 0" };
  const slowly = () => new Promise<boolean>((resolve) => setTimeout(resolve, 2_600, true));
  const set = { approval: true, run: () => 1 };
  const { run, ahead } = await openEager(steps, { tools: { set }, limits: { timeoutMs: 2_000 } });
  expect((await run({ approve: slowly })).steps.map(({ value }) => value)).toEqual(["1", "2", "true"]);
  expect([...ahead]).toEqual(["b", "c"]);
});

test.each([
  ["timeout", "for (;;);", { timeoutMs: 1_000 }],
  ["memory", "const a = []; for (;;) a.push(new Array(1e5).fill(1))", { memoryMb: 64 }],
])("a step that meets the %s limit early fails in its turn, and the others stand", async (code, source, limits) => {
  const { run } = await openEager({ a: "const kept = [1]", b: source, c: "kept" }, { limits });
  expect((await run()).steps.map(({ error, value }) => error?.code ?? value)).toEqual([undefined, code, "[ 1 ]"]);
});

test("two steps that compute run at the same time by default", async () => {
  const spin = "let n = 0; for (;;) n++";
  const { run } = await openEager({ a: spin, b: `{ ${spin} }` }, {}, false);
  const controller = new AbortController();
  const seen: (readonly string[])[] = [];
  const onAhead = (ids: readonly string[]) => seen.push(ids) && controller.abort();
  // On one core, nothing computes ahead.
  if (availableParallelism() === 1)
    return expect((await run({ signal: AbortSignal.timeout(500), onAhead })).ok).toBe(false);
  expect((await run({ signal: controller.signal, onAhead })).steps[0]?.error?.code).toBe("interrupted");
  expect(seen).toEqual([["b"], []]);
});

test("an error in onAhead ends the run, and the workspace goes on", async () => {
  const { run, log } = await openEager({ a: "await tools.get(1)", b: "await tools.get(2)" });
  await expect(run({ onAhead: () => JSON.parse("broken") })).rejects.toThrow(SyntaxError);
  expect([(await run()).ok, log.toSorted()]).toEqual([true, ["get 1", "get 2"]]);
});

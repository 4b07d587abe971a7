import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test, vi } from "vitest";
import { childrenOf, open, ranIn, stepOf } from "../support/workspace.ts";

const before = "const kept = [{ n: 1 }]";
const touch = "kept[0].n++; console.log('started');";
const tools = {
  pause: { effect: "pure", run: () => new Promise((done) => setTimeout(done, 5)) },
  never: () => new Promise(() => {}),
};

test.each([
  ["for (;;);", "timeout", /time limit of 1000 ms: its code was still running/],
  ["await new Promise(() => {})", "timeout", /nothing is left to settle/],
  ["await tools.pause(); for (;;);", "timeout", /time limit/],
  ["for (;;) await 0", "timeout", /time limit/],
  ["await tools.never()", "timeout", /waiting for a tool/],
  ["setInterval(() => {}, 5)", "timeout", /interval was never cleared/],
  ["setTimeout(() => {}, 1e9)", "timeout", /waiting for a timer/],
  ["({ [Symbol.for('nodejs.util.inspect.custom')]() { for (;;); } })", "timeout", /time limit/],
  ["const m = new Map(); for (let i = 0; ; i++) m.set(i, i)", "memory", /limit of 64 MB\. --memory/],
  ["const all = []; for (;;) all.push(new Array(1e5).fill(1))", "memory", /limit of 64 MB\. --memory/],
  ["(function f() { f() })()", undefined, /Maximum call stack/],
  ["setTimeout(() => { throw new Error('late') }, 10)", undefined, /^late$/],
  ["Promise.reject(new Error('stray')); 1", undefined, /^stray$/],
  ["Promise.reject({ not: 'an error' }); 1", undefined, /Uncaught \(in promise\)/],
  ["throw null", undefined, /Uncaught null/],
  ["throw { get message() { throw 1 } }", undefined, /Uncaught/],
  ["try { console.assert(false, 'checked') } catch {}", "ERR_ASSERTION", /checked/],
])("%s fails its step, and harms no other", async (source, code, message) => {
  const session = await open({
    tools,
    limits: code === "memory" ? { memoryMb: 64 } : code === "timeout" ? { timeoutMs: 1000 } : {},
  });
  const report = await session.run({ before, bad: `${touch} ${source}` });
  const { status, error, stdout } = stepOf(report, "bad");
  expect({ status, code: error.code, first: stdout.split("\n")[0] }).toEqual({
    status: "failed",
    code,
    first: "started",
  });
  expect(error.message).toMatch(message);
  expect(error.stack.split("\n").length).toBeLessThan(15);
  const next = await session.run({ before, after: "kept[0].n" });
  expect([ranIn(next), stepOf(next, "after").value]).toEqual([["after"], "1"]);
});

test("a step that timed out is not run again by exec or show", async () => {
  const session = await open({ limits: { timeoutMs: 1000 } });
  await session.run({ hang: "for (;;);" });
  const started = [];
  await session.workspace.exec("1", {
    id: "next",
    onEvent: (event) => event.type === "step-start" && started.push(event.id),
  });
  expect(started).toEqual(["next"]);
});

test("a list a million deep is stored and restored", { timeout: 180_000 }, async () => {
  const session = await open();
  const list = "let l = null; for (let i = 0; i < 1e6; i++) l = { l }; 0";
  await session.run({ list });
  await session.restart();
  const report = await session.run({ list, count: "let n = 0; for (let at = l; at; at = at.l) n++; n" });
  expect([ranIn(report), stepOf(report, "count").value]).toEqual([["count"], "1000000"]);
});

test("a flood of output keeps its head and tail, and says how much is left out", async () => {
  const session = await open({ limits: { outputChars: 1000 } });
  const { stdout } = stepOf(
    await session.run({ flood: 'for (let i = 0; i < 1e6; i++) console.log("row " + i)' }),
    "flood",
  );
  const [head, omitted, tail] = stdout.split(/\[… (\d+) characters left out …\]\n/);
  expect([head.slice(0, 12), tail.slice(-11)]).toEqual(["row 0\nrow 1\n", "row 999999\n"]);
  expect(head.length + Number(omitted) + tail.length).toBe(10_888_890);
  expect(stdout.length).toBeLessThan(1100);
});

test("a rejection that a race ignores is no failure", async () => {
  const session = await open();
  expect(await session.workspace.exec("await Promise.race([1, Promise.reject(2)])")).toMatchObject({
    status: "ok",
    value: "1",
  });
});

test("esg works with the built-ins broken, and removing the step restores them", async () => {
  const session = await open();
  const wreck = "Array.prototype.push = null; JSON.stringify = null; Object.prototype.then = () => {}";
  const use = "const seen = { list: [typeof [].push, typeof JSON.stringify, typeof {}.then] }; console.log(seen.list)";
  expect(stepOf(await session.run({ wreck, use }), "use").stdout).toBe("[ 'object', 'object', 'function' ]\n");
  await session.restart();
  expect(stepOf(await session.run({ wreck, use, more: "seen.list[0] + typeof [].push" }), "more").value).toBe(
    "'objectobject'",
  );
  expect(stepOf(await session.run({ use }), "use").stdout).toBe("[ 'function', 'function', 'undefined' ]\n");
});

test("an abort signal stops the running step, rolls it back and keeps the rest", async () => {
  const session = await open();
  const controller = new AbortController();
  const onEvent = (event) => event.type === "output" && controller.abort();
  const report = await session.run(
    { before, loop: `${touch} for (;;);`, last: "2" },
    { signal: controller.signal, onEvent },
  );
  expect(report.steps.map(({ status, error }) => error?.code ?? status)).toEqual(["ok", "interrupted", "blocked"]);
  const next = await session.run({ before, last: "kept[0].n" });
  expect([ranIn(next), stepOf(next, "last").value]).toEqual([["last"], "1"]);
});

test("every line that a step printed is shown while it loops, and kept when it is interrupted", async () => {
  const session = await open();
  const controller = new AbortController();
  let shown = "";
  const onEvent = (event) => {
    if (event.type === "output") shown += event.text;
    if (shown.endsWith("5\n")) controller.abort();
  };
  const loop = "for (let n = 1; n <= 5; n++) console.log(n)\nwhile (true) {}";
  const report = await session.run({ loop }, { signal: controller.signal, onEvent });
  expect(report.steps[0]).toMatchObject({ stdout: "1\n2\n3\n4\n5\n", error: { code: "interrupted" } });
});

test("an interrupted step keeps the tail of a long output too", async () => {
  const controller = new AbortController();
  const stop = { effect: "pure", run: () => controller.abort() };
  const session = await open({ tools: { stop }, limits: { outputChars: 100 } });
  const loop = "for (let n = 1; n <= 500; n++) console.log(n)\nawait tools.stop(); while (true) {}";
  const { steps } = await session.run({ loop }, { signal: controller.signal });
  expect(steps[0].stdout).toMatch(/^1\n2\n.*characters left out.*\n499\n500\n$/s);
});

test("a step that catches its block and then runs out of time leaves no change behind", async () => {
  const session = await open({ limits: { timeoutMs: 500 } });
  const report = await session.run({
    make: "const rows = [1], alias = rows",
    fail: "const missing = null.x",
    loop: "alias.push(2); try { globalThis['mis' + 'sing'] } catch {} while (true) {}",
    show: "rows.length",
  });
  expect(stepOf(report, "loop").status).toBe("blocked");
  expect(stepOf(report, "show").value).toBe("1");
});

test("a sandbox that is killed, idle or busy, loses nothing", async () => {
  const session = await open({ tools });
  await session.run({ before });
  const kill = () => {
    for (const pid of childrenOf()) process.kill(pid, "SIGKILL");
  };
  kill();
  const once = vi.fn().mockImplementationOnce(kill);
  const report = await session.run(
    { before, next: `${touch} await tools.pause(); kept[0].n` },
    { onEvent: (event) => event.type === "output" && once() },
  );
  expect(stepOf(report, "next")).toMatchObject({ status: "ok", value: "2", stdout: "started\n" });
});

test("a damaged blob is noticed, and only its step runs again", async () => {
  const session = await open();
  const steps = {
    other: "const k = 1",
    big: "const big = Array.from({ length: 5000 }, (_, i) => ({ i }))",
    edit: "big[1].i = -1",
  };
  await session.run(steps);
  await session.workspace.close();
  const database = new DatabaseSync(join(session.root, ".esg/test.db"));
  expect(database.prepare("UPDATE blobs SET bytes = zeroblob(9)").run().changes).toBe(1);
  database.close();
  await session.restart();
  expect((await session.workspace.verify()).steps[1]).toMatchObject({
    verdict: "different",
    detail: expect.stringContaining("damaged"),
  });
  const report = await session.run({ ...steps, use: "big[1].i + big[4999].i" });
  expect([ranIn(report), stepOf(report, "use").value]).toEqual([["big", "use"], "4998"]);
  expect((await session.workspace.verify()).ok).toBe(true);
});

test("an interrupted step keeps the tail of a long output too", async () => {
  const controller = new AbortController();
  const stop = { effect: "pure", run: () => controller.abort() };
  const session = await open({ tools: { stop }, limits: { outputChars: 100 } });
  const loop = "for (let n = 1; n <= 500; n++) console.log(n)\nawait tools.stop(); while (true) {}";
  const { steps } = await session.run({ loop }, { signal: controller.signal });
  expect(steps[0].stdout).toMatch(/^1\n2\n.*characters left out.*\n499\n500\n$/s);
});

import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openEager, textOf } from "../../support/ahead.ts";
import { makeProject } from "../../support/project.ts";

/** The answers take a while, or the last step to ask would count as tiny and not run ahead again. */
const meeting = (of: number, tool = "meet") =>
  Object.fromEntries(
    Array.from({ length: of }, (_, id) => [
      `s${id}`,
      `const v${id} = await tools.${tool}({ id: ${id}, of: ${of}, ms: 60 })`,
    ]),
  );

test("steps that wait overlap by default, each call is made once, and a second run makes none", async () => {
  const { workspace, run, log } = await openEager(
    { ...meeting(3), sum: "v0 + v1 + v2" },
    { limits: { jobs: undefined } },
    false,
  );
  const { steps } = await run();
  expect(steps.at(-1)?.value).toBe("3");
  expect(steps.map(({ calls }) => calls?.map(({ how }) => how))).toEqual([["made"], ["made"], ["made"], []]);
  expect(steps.map(({ aheadMs }) => aheadMs !== undefined)).toEqual([false, true, true, false]);
  expect((await workspace.calls()).map(({ stepId }) => stepId)).toEqual(["s0", "s1", "s2"]);
  expect((await run()).steps.some(({ ran }) => ran)).toBe(false);
  expect(log).toHaveLength(3);

  expect((await run({ refresh: true })).ok).toBe(true);
  expect(log).toHaveLength(6);
  expect((await workspace.verify()).ok).toBe(true);
});

test("requests overlap through a helper function and a shared setting", async () => {
  const waiting: (() => void)[] = [];
  const server = createServer((request, response) => {
    if (waiting.push(() => response.end(JSON.stringify([request.url]))) === 2) for (const answer of waiting) answer();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await new Promise((resolve) => server.once("listening", resolve));
  const host = `127.0.0.1:${(server.address() as { port: number }).port}`;
  const { run } = await openEager(
    {
      api: `const config = { base: "http://${host}" }; async function load(path) { const response = await fetch(config.base + path, { headers: {} }); return response.json() }`,
      a: 'const a = await load("/a")',
      b: 'const b = await load("/b")',
      both: "a[0] + b[0]",
    },
    { allow: { net: [host] } },
    false,
  );
  expect((await run()).steps.at(-1)?.value).toBe("'/a/b'");
  expect(waiting).toHaveLength(2);
});

test.each<[string, Record<string, string>]>([
  [
    "a pure call passes an action",
    { a: "await tools.meetAction({ id: 0, of: 2 })", b: "await tools.meetPure({ id: 1, of: 2 })" },
  ],
  [
    "a step follows one that has finished early",
    {
      a: "await tools.meet({ id: 0, of: 2 })",
      b: "const id = await tools.get(7)",
      c: "await tools.meet({ id, of: 2 })",
    },
  ],
  [
    "a tiny step runs early for one that waits",
    { a: "await tools.meet({ id: 0, of: 2 })", b: "const id = 7", c: "await tools.meet({ id, of: 2 })" },
  ],
  [
    "the step above changes only its own objects",
    {
      shared: "const config = { of: 2 }",
      a: "const out = []; out.push(await tools.meet({ id: 0, of: config.of })); out.sort()",
      b: "await tools.meet({ id: 1, of: config.of })",
    },
  ],
])("%s", async (_, steps) => {
  const { run, log } = await openEager(steps, {}, false);
  expect((await run()).ok).toBe(true);
  expect(new Set(log).size).toBe(log.length);
});

test.each<[string, string, string]>([
  ["an action", "", "await tools.set(5)"],
  ["a write", "", "await tools.put(5)"],
  ["a computed tool", "const name = 'set'", "await tools[name](5)"],
  ["a helper", "const save = (n) => tools.set(n)", "await save(5)"],
  ["an alias", "const save = tools.set", "await save(5)"],
  ["an alias of all tools", "const box = { all: tools }", "await box.all.set(5)"],
  ["a method", "class Db { save(n) { return tools.set(n) } } const db = new Db()", "await db.save(5)"],
  ["a closure", "const api = ((send) => ({ save: (n) => send(n) }))(tools.set)", "await api.save(5)"],
  ["a getter", "const o = { get x() { return tools.set(5) } }", "await o.x"],
  ["a patched built-in", "Array.prototype.save = function () { return tools.set(this[0]) }", "await [5].save()"],
  ["eval", "", "await eval('too' + 'ls').set(5)"],
  ["a module", "", "import { save } from './save.js'\nawait save(5)"],
])("a read waits for %s above it", async (_, setUp, acts) => {
  const root = makeProject({ "save.js": "export const save = (n) => tools.set(n)" });
  const { workspace, run, log } = await openEager({ setUp: `${setUp}; void tools` }, { root, allow: { read: ["."] } });
  await run();
  await workspace.set("acts", acts);
  await workspace.set("reads", "await tools.get()");
  expect((await run()).steps.at(-1)?.value).toBe("5");
  expect(log.map((line) => line.replace("put", "set"))).toEqual(["set 5", "get"]);
});

test.each<[string, string, string]>([
  ["assignment", "", "config.id = 2"],
  ["an alias", "const list = [config]", "for (const one of list) one.id = 2"],
  ["a function's parameter", "function bump(o) { o.id++ }", "bump(config)"],
  ["a closure", "const bump = ((o) => () => o.id++)(config)", "bump()"],
  ["Object.assign", "", "Object.assign(config, { id: 2 })"],
  ["destructuring", "", "[config.id] = [2]"],
  ["a new binding in a function", "function reset() { config = { id: 2 } }", "reset()"],
  ["the global object", "", "globalThis['con' + 'fig'].id = 2"],
])("a call is not made with a value that the step above changes by %s", async (_, setUp, changes) => {
  const { workspace, run, log } = await openEager({ setUp: `var config = { id: 1 }; void tools; ${setUp}` });
  await run();
  await workspace.set("changes", changes);
  await workspace.set("copy", "const id = config.id");
  await workspace.set("reads", "await tools.think(id)");
  expect((await run()).steps.at(-1)?.value).toBe("2");
  expect(log).toEqual(["think 2"]);
});

test.each<[string, string, string, string]>([
  ["an imported process", "import process from 'node:process'", "process.env.ID = 2", "+process.env.ID"],
  [
    "a function given process.env",
    "const fill = (o) => { o.ID = 2 }; process.env",
    "fill(process.env)",
    "+process.env.ID",
  ],
  ["a view", "const bytes = new ArrayBuffer(1)", "new DataView(bytes).setUint8(0, 2)", "new Uint8Array(bytes)[0]"],
  ["delete", "flag = 1", "delete flag", "typeof flag === 'number' ? 1 : 2"],
  ["the global this", "", "(function () { this.id = 2 })()", "typeof id === 'number' ? id : 1"],
  [
    "a writer named like a reader",
    "import { writeFileSync as statusFile } from 'node:fs'",
    "statusFile('n.txt', '2')",
    "+fs.readFileSync('n.txt', 'utf8')",
  ],
  ["a read that writes the file it is given", "", "await tools.download('n.txt')", "+fs.readFileSync('n.txt', 'utf8')"],
])("a call is not made before a change through %s", async (_, setUp, changes, argument) => {
  const root = makeProject({ "n.txt": "1" });
  const download = { effect: "read", run: (name) => writeFileSync(join(root, name), "2") } as const;
  const { workspace, run, log } = await openEager(
    { setUp: `import fs from "node:fs"; void tools; ${setUp}` },
    { root, tools: { download }, allow: { read: ["."], write: ["."] } },
  );
  await run();
  await workspace.set("changes", changes);
  await workspace.set("reads", `await tools.get(${argument})`);
  expect((await run()).steps.at(-1)?.value).toBe("2");
  expect(log).toEqual(["get 2"]);
});

test("a step that was started on a guess makes its later calls with what the steps above have left", async () => {
  const { workspace, run, log } = await openEager({
    setUp: "const box = { n: 1 }, bump = (o) => o.n++; void tools",
  });
  await run();
  // `first` waits for the last call of `reads`, so that is made ahead of its turn.
  await workspace.set("first", "await tools.meet({ id: 0, of: 2 })");
  await workspace.set("changes", "bump(box)");
  await workspace.set("reads", "await tools.get(7); const n = box.n; await tools.meet({ id: n, of: 2 })");
  const { steps } = await run({ signal: AbortSignal.timeout(30_000) });
  expect(log.toSorted()).toEqual(["get 7", "meet 0", "meet 2"]);
  expect(steps.at(-1)?.value).toBe("2");
});

test("writes are made in program order, and a step goes on from where it waited", async () => {
  const { run, log, ahead } = await openEager({
    a: "await tools.meet({ id: 0, of: 2 })",
    b: "await tools.meet({ id: 1, of: 2 }); await tools.set(1); await tools.get()",
    c: "await tools.put(2)",
  });
  const { steps } = await run();
  expect(steps.map(({ value }) => value)).toEqual(["0", "1", "2"]);
  expect(log.slice(2)).toEqual(["set 1", "get", "put 2"]);
  expect([...ahead]).toEqual(expect.arrayContaining(["b", "c"]));
});

test("a call is made once although its step has to run again", async () => {
  const { run, log } = await openEager({
    a: "await tools.meet({ id: 0, of: 2 }); console.group()",
    b: "console.log('b'); await tools.think(crypto.randomUUID() + Math.random()); await tools.meet({ id: 1, of: 2 })",
    c: "function* count() { yield 1 } const counter = count(); await tools.think(3)",
    d: "counter.next().value",
  });
  const { steps } = await run();
  expect(steps.map(({ stdout, value }) => stdout || value)).toEqual([undefined, "  b\n", "3", "1"]);
  expect(log).toHaveLength(4);
  expect(steps[1]?.calls?.map(({ how }) => how)).toEqual(["made", "made"]);
});

test("a read that failed early fails its step, or is tried again by it, as in its turn", async () => {
  let tries = 0;
  const flaky = { effect: "read", run: () => (++tries < 3 ? Promise.reject(new Error("busy")) : tries) } as const;
  const retry = "let n; while (!n) n = await tools.flaky().catch(() => 0); n";
  const { run } = await openEager(
    { a: "void tools", b: "await tools.flaky(1)", c: retry },
    { tools: { flaky }, limits: { jobs: 2 } },
  );
  const { steps } = await run();
  expect([steps[1]?.error?.message, steps[2]?.value, tries]).toEqual(["busy", "3", 3]);
});

test.each([
  ["process.exit", "process.exit(0)", []],
  ["a failure that blocks it", "const id = oops()", []],
  ["a hold that blocks it", "const id = await tools.ask(1)", []],
])("no call is made below %s", async (_, source, expected) => {
  const { run, log } = await openEager({ a: source, b: "await tools.get(typeof id)" });
  await run();
  expect(log).toEqual(expected);
});

test("below a failure a read is made and an action is held, and mending the step makes only the action", async () => {
  const { workspace, run, log } = await openEager({
    a: "oops",
    b: "await tools.get(1); await tools.set(2)",
    c: "await tools.ask(3)",
  });
  expect((await run()).steps.map(({ error }) => error?.code)).toEqual([undefined, "after-failure", "needs-approval"]);
  await workspace.set("a", "1");
  expect((await run({ approve: () => true })).ok).toBe(true);
  expect(log).toEqual(["get 1", "set 2", "ask 3"]);
});

test("an interrupt aborts the calls under way, and keeps the answers that have come", async () => {
  const controller = new AbortController();
  const aborted: boolean[] = [];
  const stop = {
    effect: "read",
    run: (_, { signal }) =>
      new Promise((_, reject) => {
        signal.addEventListener("abort", () => reject(aborted.push(true)));
        controller.abort();
      }),
  } as const;
  const { workspace, run, log } = await openEager(
    { a: "await tools.hang()", b: "await tools.get(1); await tools.stop()" },
    { tools: { stop } },
  );
  const { steps } = await run({ signal: controller.signal });
  expect(steps.map(({ status, ran }) => [status, ran])).toEqual([
    ["failed", true],
    ["blocked", false],
  ]);
  expect(aborted).toEqual([true]);

  await workspace.set("a", "1");
  await workspace.set("b", "await tools.get(1)");
  expect((await run()).steps[1]?.calls).toMatchObject([{ how: "recorded" }]);
  expect(log.filter((line) => line !== "hang")).toEqual(["get 1"]);
});

test("an answer that came early outlives a kill", () => {
  const program = textOf({ a: "await tools.wait()", b: "await tools.think(1); await tools.die()" });
  const cwd = makeProject({
    calls: "",
    "script.mjs": `
      import { appendFileSync } from "node:fs";
      import { Workspace } from ${JSON.stringify(new URL("../../../dist/index.js", import.meta.url).href)};
      const dies = process.argv[2] === "die";
      const tools = {
        wait: { effect: "read", run: () => dies && new Promise(() => {}) },
        think: { effect: "pure", run: () => appendFileSync("calls", "think;") },
        die: { effect: "read", run: () => dies && process.kill(process.pid, "SIGKILL") },
      };
      await using workspace = await Workspace.open({ store: ".esg/store.db", tools });
      await workspace.load(${JSON.stringify(program)});
      console.log((await workspace.run()).ok, (await workspace.calls()).length);`,
  });
  const run = (how: string) => spawnSync(process.execPath, ["script.mjs", how], { cwd, encoding: "utf8" });
  expect(run("die").signal).toBe("SIGKILL");
  expect(run("live").stdout).toBe("true 3\n");
  expect(readFileSync(join(cwd, "calls"), "utf8")).toBe("think;");
});

test("a tool that is given a file, or may look at one, is called after the step that writes it", async () => {
  const root = makeProject({ "in.txt": "old" });
  const peek = { effect: "read", run: () => readFileSync(join(root, "in.txt"), "utf8") } as const;
  const { run } = await openEager(
    {
      a: "require('node:fs').writeFileSync('in.txt', 'new')",
      b: "await tools.peek('in.txt')",
      c: "await tools.peek()",
    },
    { root, tools: { peek }, allow: { read: ["."], write: ["."] } },
  );
  expect((await run()).steps.map(({ value }) => value)).toEqual([undefined, "'new'", "'new'"]);
});

test("one job runs nothing ahead, and changing the number makes nothing stale", async () => {
  const store = join(makeProject(), "store.db");
  const steps = { a: "await tools.get(1)", b: "await tools.get(2)" };
  const alone = await openEager(steps, { store, limits: { jobs: 1 } });
  await alone.run();
  await alone.workspace.close();
  expect([alone.log, alone.ahead.size]).toEqual([["get 1", "get 2"], 0]);
  expect((await (await openEager(steps, { store })).run()).steps.map(({ ran }) => ran)).toEqual([false, false]);
});

test("steps that wait for one call at a time share a sandbox, and no more wait than there are jobs", async () => {
  const twice = (id: number) => `await tools.meet({ id: ${id}, of: 4 }) + await tools.meet({ id: ${id + 10}, of: 4 })`;
  const steps = Object.fromEntries([0, 1, 2, 3].map((id) => [`s${id}`, `console.log(${id}); ${twice(id)}`]));
  const { run, log, events } = await openEager(
    { first: "void tools", ...steps, last: "await tools.get(1)" },
    { limits: { jobs: 4 } },
    false,
  );
  const report = await run();
  expect(report.steps.map(({ value }) => value)).toEqual([undefined, "10", "12", "14", "16", "1"]);
  expect([log.length, log.indexOf("get 1") > 3]).toEqual([9, true]);
  expect(events.filter((event) => event.startsWith("output"))).toEqual([0, 1, 2, 3].map((id) => `output s${id} ${id}`));
});

test("a call that is never answered ends its step at the time limit, and is made once", async () => {
  const steps = Object.fromEntries([0, 1, 2].map((id) => [`s${id}`, `await tools.hang(${id})`]));
  const { run, log } = await openEager(steps, { limits: { timeoutMs: 2_000 } }, false);
  expect((await run()).steps.map(({ error }) => error?.code)).toEqual(["timeout", "timeout", "timeout"]);
  expect(log.toSorted()).toEqual(["hang 0", "hang 1", "hang 2"]);
});

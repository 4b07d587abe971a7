import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, makeFolder, programOf, ranIn } from "../../support/cli.ts";

const steps = {
  load: "const rows = [{ amount: 5 }, { amount: 7 }]",
  other: "const k = 1",
  total: "const total = rows.reduce((sum, row) => sum + row.amount, 0)\nconsole.log('total', total)",
};

test("a run says what each step did and why, and keeps its results beside the file", async () => {
  const { esg, write, read } = makeFolder({ "sub/steps.js": programOf(steps) });
  const first = await esg("run", "sub/steps.js");
  expect(first).toMatchObject({ code: 0, stdout: expect.stringMatching(/✓ total +ran .*\n +total 12\n3 ran in/) });
  expect(first.stderr).not.toMatch(/warning/i);
  expect(read("sub/.esg/.gitignore")).toBe("*\n");

  write({ "sub/steps.js": programOf({ ...steps, load: "const rows = [{ amount: 1 }]" }) });
  const { stdout } = await esg("run");
  expect(stdout).toMatch(/✓ load +ran .* edited\n= other +reused.*\n✓ total +ran .* rows changed in load\n +total 1\n/);
  expect(stdout).toContain("2 ran, 1 reused");
});

test("a failure shows the file's own line, the diagnosis and what is blocked", async () => {
  const program = programOf({ ...steps, total: "const n = 1\nconst total = rwos.length", report: "total + 1" });
  const { code, stdout } = await makeFolder({ "steps.js": program }).esg("run", "steps.js");
  expect(code).toBe(1);
  expect(stdout).toContain("ReferenceError: rwos is not defined");
  expect(stdout).toContain("steps.js:7:15");
  expect(stdout).toContain("    > 7 | const total = rwos.length\n        |               ^");
  expect(stdout).toMatch(/- report +blocked +by total/);
  expect(stdout).toMatch(/2 ran, 1 failed, 1 blocked.*\n+total: .*rows/);
});

test("replay in a new process spares a slow ancestor, and the descendants whose inputs are unchanged", async () => {
  const { json, write } = makeFolder({
    "rate.txt": "2",
    "tools.mjs": `import { readFileSync } from "node:fs";
      export default { rate: { effect: "read", run: () => Number(readFileSync("rate.txt", "utf8")) } };`,
    "steps.js": [
      "let base = 0; for (const end = Date.now() + 3000; Date.now() < end; ) for (let i = 0; i < 1e7; i++) base = i % 7",
      "const rate = await tools.rate(); const doubled = base * 2",
      "const price = doubled * rate",
      "const label = 'is ' + doubled",
      "console.log(price)",
    ]
      .map((source) => `// %%\n${source}\n`)
      .join(""),
  });
  expect(ranIn(await json("run", "steps.js", "--tools", "tools.mjs"))).toHaveLength(5);
  expect(ranIn(await json("replay", "step_2"))).toEqual(["step_2"]);

  write({ "rate.txt": "3" });
  const report = await json("replay", "step_2");
  expect(ranIn(report)).toEqual(["step_2", "step_3", "step_5"]);
  expect(report.steps[0].savedMs).toBeGreaterThan(2900);
  expect(report.steps[4].stdout).toBe(`${((1e7 - 1) % 7) * 2 * 3}\n`);
});

test("a step that is rebuilt says so, and its output is shown once", async () => {
  const make = "console.log('making'); const ids = (function* () { yield 1; yield 2 })()";
  const { esg, write } = makeFolder({ "steps.js": programOf({ make }) });
  await esg("run", "steps.js");
  write({ "steps.js": programOf({ make, use: "ids.next().value" }) });
  const { stdout } = await esg("run");
  expect(stdout).toMatch(/✓ make +ran .* rebuilt for use.*\n✓ use +ran .*\n +→ 1\n/);
  expect(stdout.match(/making/g)).toHaveLength(1);
});

test("--json prints one whole document, however large, and whatever the tools module does", async () => {
  const noisy = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`s${n}`, "console.log('é'.repeat(20000))"]));
  const { esg } = makeFolder({
    "tools.mjs": `console.log("loading"); setInterval(() => {}, 1000);
      export function hello() { process.stdout.write("called\\n"); return 1 }`,
    "steps.js": programOf({ call: "await tools.hello()", ...noisy }),
  });
  const { code, stdout, stderr } = await esg("run", "steps.js", "--tools", "tools.mjs", "--json");
  expect(code).toBe(0);
  expect(JSON.parse(stdout).steps.at(-1).stdout).toHaveLength(20001);
  expect(stderr).toBe("loading\ncalled\n");
});

test("a reader that leaves early does not stop the run", async () => {
  const { start, json } = makeFolder({ "steps.js": programOf(steps) });
  const { child, ended } = start(["run", "steps.js"]);
  child.stdout.destroy();
  expect((await ended).code).toBe(0);
  expect(ranIn(await json("run"))).toEqual([]);
});

test("--split makes each statement a step, also for later commands", async () => {
  const { json, write } = makeFolder({
    "script.js": "const a = twice(1)\nconst b = 2\nfunction twice(n) { return 2 * n }",
  });
  expect(ranIn(await json("run", "--split", "script.js"))).toHaveLength(3);
  write({ "script.js": "const a = twice(1)\nconst b = 3\nfunction twice(n) { return 2 * n }" });
  expect(ranIn(await json("run"))).toHaveLength(1);
});

test("a file saved another way runs nothing again", async () => {
  const { json, write } = makeFolder({ "steps.js": programOf(steps) });
  await json("run", "steps.js");
  write({
    "steps.js": `\uFEFF#!/usr/bin/env esg\n${programOf(steps)}`.replaceAll("// %%", "//%%").replaceAll("\n", "\r\n"),
  });
  const report = await json("run");
  expect(report.steps.map((step) => step.id)).toEqual(Object.keys(steps));
  expect(ranIn(report)).toEqual([]);
});

test("colour follows the environment, and a step's text cannot control the terminal", async () => {
  const { start } = makeFolder({
    "steps.js": 'console.log("\\x1b[2Jhi\\r"); throw new Error("\\x1b]0;x\\x07") // \x1b[1m',
  });
  const plain = await start(["run", "steps.js"], { env: { NO_COLOR: "1" } }).ended;
  expect(plain.stdout).toContain("\\u001b[2Jhi");
  expect(plain.stdout + plain.stderr).not.toMatch(/(?!\n)\p{Cc}/u);
  expect((await start(["run"], { env: { FORCE_COLOR: "1" } }).ended).stdout).toContain("\x1b[31m✗");
});

test("Ctrl-C stops the running step and keeps the finished ones", async () => {
  const { start, json, write, read } = makeFolder({
    "tools.mjs": `import { writeFileSync } from "node:fs"; export const mark = () => writeFileSync("mark", "set");`,
    "steps.js": programOf({ a: "const a = 1", b: "await tools.mark(); for (;;);" }),
  });
  const { child, ended } = start(["run", "steps.js", "--tools", "tools.mjs"]);
  await eventually(() => read("mark"));
  child.kill("SIGINT");
  expect(await ended).toMatchObject({ code: 1, stdout: expect.stringContaining("Interrupted.") });
  write({ "steps.js": programOf({ a: "const a = 1", b: "a + 1" }) });
  expect(ranIn(await json("run"))).toEqual(["b"]);
});

test("--timeout limits a step", async () => {
  const report = await makeFolder({ "steps.js": "for (;;);" }).json("run", "steps.js", "--timeout", "100");
  expect(report.steps[0].error).toMatchObject({ code: "timeout", message: expect.stringContaining("100") });
});

test("--watch follows the program and the files that it reads, and lets other commands in", async () => {
  const program = { read: 'const n = Number(require("node:fs").readFileSync("data/n.txt", "utf8"))', k: "const k = 2" };
  const { start, write, json, root } = makeFolder({ "steps.js": programOf(program) });
  const { child, seen, ended } = start(["run", "steps.js", "--watch", "--json", "--allow-read", "data"]);
  let runs = 0;
  const next = async () => {
    await eventually(() => expect(seen.stdout.split("\n").length).toBeGreaterThan(runs + 1));
    return JSON.parse(seen.stdout.split("\n")[runs++]);
  };
  expect((await next()).ok).toBe(false);

  write({ "data/n.txt": "5" });
  expect(ranIn(await next())).toEqual(["read"]);
  expect((await json("show", "n * k")).value).toBe("10");

  write({ "steps.js": "// %% a\n// %% a\n" });
  await eventually(() => expect(seen.stderr).toMatch(/esg: .*"a"/));

  // As many editors save.
  write({ draft: programOf({ ...program, k: "const k = 3" }) });
  renameSync(join(root, "draft"), join(root, "steps.js"));
  expect(ranIn(await next())).toEqual(["k"]);

  write({ "data/n.txt": "6" });
  expect(ranIn(await next())).toEqual(["read"]);
  child.kill("SIGINT");
  expect((await ended).code).toBe(0);
  expect(seen.stdout.trimEnd().split("\n")).toHaveLength(runs);
});

test.each([
  ["arrives", {}, 'writeFileSync("data/n.json", "5")'],
  ["is mended", { "data/n.json": "{" }, 'writeFileSync("data/n.json", "5")'],
  ["is removed", { "data/n.json": "{" }, 'rmSync("data/n.json")'],
])("--watch runs a failed step again if its file %s before the first run has ended", async (name, files, change) => {
  const { start } = makeFolder({
    ...files,
    "tools.mjs": `import { mkdirSync, rmSync, writeFileSync } from "node:fs";
      const run = () => { mkdirSync("data", { recursive: true }); ${change} };
      export default { meanwhile: { effect: "read", run } };`,
    "steps.js": programOf({
      read: 'JSON.parse(require("node:fs").readFileSync("data/n.json", "utf8"))',
      later: "await tools.meanwhile()",
    }),
  });
  const flags = ["--watch", "--json", "--jobs", "1", "--allow-read", "data", "--tools", "tools.mjs"];
  const { seen } = start(["run", "steps.js", ...flags]);
  const reports = () => seen.stdout.split("\n").slice(0, -1).map(JSON.parse);
  await eventually(() => expect(reports().map(({ ok }) => ok)).toEqual([false, name !== "is removed"]));
  expect(ranIn(reports()[1])).toEqual(["read"]);
});

test("a failed step whose file has changed is stale, and is not diagnosed for what the file held before", async () => {
  const { esg, json, write } = makeFolder({
    "data/n.json": "{",
    "steps.js": programOf({ read: 'JSON.parse(require("node:fs").readFileSync("data/n.json", "utf8"))' }),
  });
  await esg("run", "steps.js", "--allow-read", "data");
  expect((await json("status")).steps).toMatchObject([{ state: "failed" }]);
  write({ "data/n.json": "5" });
  expect((await json("status")).steps).toMatchObject([{ state: "stale", reason: "data/n.json changed" }]);
  expect(await esg("diagnose")).toMatchObject({ code: 0, stdout: expect.stringContaining("No step fails") });
});

test("a step is still diagnosed if its failing tool changes the file that it read", async () => {
  const { esg } = makeFolder({
    "data/log.txt": "",
    "tools.mjs": `import { appendFileSync } from "node:fs";
      export default { look: { effect: "read", run() { appendFileSync("data/log.txt", "x"); throw new Error("closed") } } };`,
    "steps.js": programOf({ read: 'require("node:fs").readFileSync("data/log.txt"); await tools.look()' }),
  });
  const { stdout } = await esg("run", "steps.js", "--allow-read", "data", "--tools", "tools.mjs");
  expect(stdout).toMatch(/^read: .*closed/m);
  expect(await esg("diagnose")).toMatchObject({ code: 1, stdout: expect.stringContaining("closed") });
});

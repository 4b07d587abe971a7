import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { Program } from "../../src/program/program.ts";
import { makeProject } from "../support/project.ts";
import { printedIn } from "../support/workspace.ts";

const SLEEP = "const sleep = (ms) => new Promise((done) => setTimeout(done, ms))";

// Each script is a list of the steps that it should become.
const SCRIPTS = [
  ["log(1)", "setTimeout(() => log(2), 0)\nlog(3)\nlog(4)"],
  ["log(1)", "const t = setTimeout(() => log(2), 300)\nlog(3)\nclearTimeout(t)", "log(4)"],
  ["const t = setInterval(() => { log(1); clearInterval(t) }, 1)\nlog(2)"],
  [SLEEP, "await sleep(1)", "log(1)", "await Promise.all([1, 2].map(async (n) => log(await sleep(n), n)))", "log(2)"],
  [SLEEP, "const p = sleep(1).then(() => log(1))\nlog(2)\nawait p", "log(3)"],
  [SLEEP, "const jobs = [2, 1].map(async (n) => { await 0; log(n) })\nlog(0)\nawait Promise.all(jobs)", "log(3)"],
  [SLEEP, "await Promise.race([sleep(1), sleep(40).then(() => log(1))])\nlog(2)"],
  ["const xs = [1]", "xs.forEach(async (n) => log(await n))\nlog(2)"],
  ["async function main() { await 0; log(1) }", "log(0)", "main()\nlog(2)"],
  ["async function main() { const p = Promise.resolve(1); log(await p) }", "await main()", "log(2)"],
  ["function later() { setImmediate(() => log(1)) }", "const start = () => later()", "log(0)", "start()\nlog(2)"],
  ["class Job { async run() { await 0; log(1) } }", "const job = new Job()", "job.run()\nlog(2)"],
  ["log(0)", "log(f())\nqueueMicrotask(() => log(1))\nfunction f() { return 2 }\nlog(3)"],
  ["log(0)", "try { x = 3 } catch (error) { log(error.message) }\nlog(1)\nlet x", "log(2)"],
  ["let n = 0", "function count() { n = 1 }", "count()", "log(n)"],
];

test.each(SCRIPTS.map((steps) => [steps.join("\n"), steps]))("%j prints what Node prints", async (_, steps) => {
  const expected = ["const { log } = console", ...steps];
  const script = expected.join(";\n");
  const sources = Program.empty.load(script, { split: true }).steps.map(({ source }) => source.replace(/;$/, ""));
  expect(sources.toSorted()).toEqual(expected.toSorted());
  await using workspace = await Workspace.open();
  await workspace.load(script, { split: true });
  const report = await workspace.run();
  expect(report.ok).toBe(true);
  expect(printedIn(report)).toBe(execFileSync(process.execPath, ["--input-type=module", "-e", script]).toString());
});

test.each([
  ["import fs from 'node:fs'", "fs.writeFileSync('a', '')", "fs.readFile('a', done)\nf()"],
  ["import { get } from 'pkg'", "const a = get(1)", "const p = get(2)\nf()\nawait p", "await use(a)"],
  ["import { main } from './lib.js'", "main()\nf()"],
  ["const lines = createInterface({ input })\nfor await (const line of lines);"],
  ["f()\nsetTimeout(g)\nimport 'late'\nh()"],
])("%j and the rest are steps", (...steps) => {
  expect(Program.empty.load(steps.join("\n"), { split: true }).steps.map(({ source }) => source)).toEqual(steps);
});

test("a statement whose callbacks could not be foreseen stops the script, and the advice works", async () => {
  const root = makeProject({
    "node_modules/pkg/package.json": '{ "name": "pkg", "version": "1.0.0" }',
    "node_modules/pkg/index.js": "exports.start = () => { setTimeout(() => console.log('later')) }",
  });
  await using workspace = await Workspace.open({ root });
  const run = async (code, split = true) => {
    await workspace.load(`import pkg from "pkg"\n${code}`, { split });
    return workspace.run();
  };
  for (const _ of ["first", "reused"]) {
    const { ok, steps } = await run("pkg.start()\nconsole.log('now')");
    expect([ok, steps[2].status]).toEqual([false, "blocked"]);
    expect(steps[2].reason).toMatch(/^blocked by pkg\.start, which left callbacks.*--split$/);
  }
  expect(printedIn(await run("{ pkg.start()\nconsole.log('now') }"))).toBe("now\nlater\n");
  expect((await run("pkg.start()")).ok).toBe(true);
  expect(printedIn(await run("// %% b\npkg.start()\n// %% c\nconsole.log('now')", false))).toBe("later\nnow\n");
});

import { execFile } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect, promisify } from "node:util";
import { expect, test } from "vitest";
import { Workspace } from "../../../src/workspace/workspace.ts";
import { makeFolder, programOf } from "../../support/cli.ts";
import { makeProjectWithPackages } from "../../support/modules-workspace.ts";
import { makeProject } from "../../support/project.ts";

async function runInNode(root: string, script: string, name = "slice.cjs") {
  writeFileSync(join(root, name), script);
  return (await promisify(execFile)(process.execPath, [name], { cwd: root })).stdout;
}

const program = {
  load: "const rows = [{ v: 1 }, { v: 20 }]",
  other: "const k = 7",
  high: "const high = rows.filter((row) => row.v > 5)",
  bump: "high[0].v++",
  total: "const total = rows.reduce((sum, row) => sum + row.v, 0)",
  show: "console.log(total)",
};

test("why follows a step's causes, and a name's writers", async () => {
  await using workspace = await Workspace.open();
  await workspace.load(programOf(program));
  expect((await workspace.why("show")).step).toMatchObject({ state: "stale", causes: [] });
  await workspace.run();
  await workspace.set("bump", "high[0].v += 2");
  await workspace.run();
  expect((await workspace.why("show")).step?.causes.map(({ step, reason }) => [step, reason])).toEqual([
    ["show", "total changed in total"],
    ["total", "rows[1].v changed in bump"],
    ["bump", "edited"],
  ]);
  expect((await workspace.why("rows")).variable?.history.map(({ step, action }) => [step, action])).toEqual([
    ["load", "set"],
    ["bump", "changed"],
  ]);
  expect(Object.keys(await workspace.why("total"))).toEqual(["step", "variable"]);
  await expect(workspace.why("rowz")).rejects.toThrow('Did you mean "rows"?');
});

test("a value is not changed by what was done to its parts before it held them", async () => {
  await using workspace = await Workspace.open();
  await workspace.load(
    programOf({
      load: "const rows = [{ k: 2 }, { k: 1 }], kept = []",
      sort: "rows.sort((a, b) => a.k - b.k)",
      group: "const groups = Object.groupBy(rows, (row) => row.k)",
      keep: "kept.push(rows)",
    }),
  );
  await workspace.run();
  const origins = async () =>
    Object.fromEntries((await workspace.show()).map(({ name, madeBy, changedBy }) => [name, [madeBy, ...changedBy]]));
  expect(await origins()).toEqual({ rows: ["load", "sort"], groups: ["group"], kept: ["load", "keep"] });
  expect((await workspace.why("groups")).variable).toMatchObject({ changedBy: [], history: [{ step: "group" }] });
  expect((await workspace.slice("groups")).steps).toEqual(["load", "sort", "group"]);
  await workspace.set("bump", "rows[0].k++");
  await workspace.run();
  expect(await origins()).toMatchObject({ groups: ["group", "bump"], kept: ["load", "keep", "bump"] });
});

test("the commands print an explanation, and a script that runs", async () => {
  const { esg, root, read } = makeFolder({ "p.js": programOf(program) });
  await esg("run", "p.js");
  expect((await esg("why", "total")).stdout).toContain(
    "It read:\n  rows[*].v, from load, changed by bump\n\nconst total = 22\n",
  );
  const { stdout } = await esg("slice", "total");
  expect(stdout.match(/(?<=%% )\w+/g)).toEqual(["load", "high", "bump", "total"]);
  expect(await runInNode(root, stdout, "slice.mjs")).toBe("22\n");
  expect((await esg("slice", "total", "-o", "p.js")).code).toBe(2);
  expect(read("p.js")).toBe(programOf(program));
});

// Steps that start with "//-" must be left out.
test.each<[string, string[]]>([
  [
    "names declared again",
    [
      "const v = [1, 0, 2]",
      "//-\nconst w = 1",
      "const v = v.filter(Boolean)",
      "let u = 1; v.push(u)",
      "let u; v.push(u)",
    ],
  ],
  [
    "names bound late",
    [
      "const f = () => g()",
      "function g() { return 1 }",
      "const a = f()",
      "function g() { return 2 }",
      "const v = [a, f()]",
    ],
  ],
  [
    "a function that is replaced",
    ["let n = 0; function f(k) { return k && f(k - 1) }", "const g = f; f = (k) => (n++, g(k)); f(3)", "const v = n"],
  ],
  ["a name used before it exists", ["const a = typeof B", "class B { static x = 1 }", "const v = [a, B.x]"]],
  [
    "sloppy code",
    ["x = Object.freeze({ a: 1 }); x.a = 2", "with (x) { var y = a + 010 }", "v = [x, y, globalThis.y, this.x.a]"],
  ],
  ["strict code", ["'use strict'; let v = 0; try { Object.freeze({}).a = 1 } catch { v = 1 }"]],
  [
    "TypeScript and exports",
    ["export enum Side { L, R }", "export const v: Side[] = [Side.R]\nexport default 3", "{ a: v.push(2), b: 1 }"],
  ],
  [
    "steps that return",
    [
      "const v = [1]; return v",
      "const n = 2; function f() { return n }\nfor (const x of v) if (x) return Promise.resolve().then(() => v.push(x))\nelse v.pop()\nv.push(0)",
      "v.push(f()); return",
    ],
  ],
  ["a live import", ["import { n, up } from './counter.mjs'", "up()", "const v = n"]],
  ["no semicolons", ["const v = [1]\nv", "[2].forEach((n) => v.push(n)) // end"]],
  [
    "late work",
    [
      "const v = []; setTimeout(() => v.push(1), 5)",
      "v.push(2); (async () => { await 0; await 0; v.push(3) })()",
      "v.push(4)",
    ],
  ],
  [
    "built-ins",
    [
      "Array.prototype.last = function () { return this.at(-1) }",
      "const h = new URL('http://a.test').host",
      "const URL = 1, console = 2",
      "const v = [[h].last(), URL]",
    ],
  ],
  ["closures", ["const next = ((n) => () => ++n)(0)", "next()", "const v = next()", "//-\nnext()"]],
  ["a failed step", ["let v = 1", "//-\nconst w = v; throw 1", "v += 10"]],
  [
    "chance and the clock",
    [
      "const a = [Math.random(), Math.random(), Date.now()]",
      "const v = [...a, Math.random(), new Date(), await new Promise((done) => setTimeout(done, 5)), performance.now()]",
    ],
  ],
  [
    "files",
    [
      "import fs, { writeFileSync } from 'node:fs'",
      "writeFileSync('a.txt', 'A')",
      "//-\nwriteFileSync('b.txt', 'B')",
      "const v = require('fs').readFileSync('a.txt', 'utf8') + typeof fs.rmSync",
    ],
  ],
])("a slice gives the same value in Node: %s", async (_, steps) => {
  const root = makeProject({ "counter.mjs": "export let n = 0; export const up = () => n++" });
  await using workspace = await Workspace.open({ root, allow: { read: ["."], write: ["."] } });
  await workspace.load(steps.map((source) => `// %%\n${source}\n`).join(""));
  await workspace.run();
  const slice = await workspace.slice("v");
  expect(slice.steps).toEqual(steps.flatMap((source, at) => (source.startsWith("//-") ? [] : `step_${at + 1}`)));
  rmSync(join(root, "a.txt"), { force: true });
  const value = await workspace.get("v");
  expect(await runInNode(root, slice.script)).toBe(`${typeof value === "string" ? value : inspect(value)}\n`);
});

test("a slice carries recorded answers, and calls nothing again", async () => {
  let calls = 0;
  await using server = createServer((_, response) => response.end(`{"call":${++calls}}`)).listen(0, "127.0.0.1");
  await new Promise((listening) => server.once("listening", listening));
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const tools = {
    wait: { effect: "once", run: (ms: number) => sleep(ms, new Map([[ms, Buffer.from("hi")]])) },
    inner: { fail: () => Promise.reject(new RangeError("no")) },
  } as const;
  await using workspace = await Workspace.open({ tools, allow: { net: [host] } });
  await workspace.exec(
    "const v = []; await Promise.all([300, 1].map(async (ms) => v.push(`${[...await tools.wait(ms)]}`)))",
  );
  await workspace.exec(`v.push(await (await fetch("http://${host}")).json(), await tools.inner.fail().catch(String))`);
  expect(await runInNode(makeProject({}), (await workspace.slice("v")).script)).toBe(
    `${inspect(await workspace.get("v"))}\n`,
  );
  expect(calls).toBe(1);
});

test("a slice of the example pipeline uses its packages, and warns of the file that it writes", {
  timeout: 180_000,
}, async () => {
  const example = (name: string) => readFileSync(join(import.meta.dirname, "../../../examples/pipeline", name), "utf8");
  const root = makeProjectWithPackages({ "orders.csv": example("orders.csv") });
  await using workspace = await Workspace.open({ root, allow: { read: ["."], write: ["."] } });
  await workspace.load(example("pipeline.js"));
  await workspace.run();
  const { script, steps } = await workspace.slice("months");
  expect(steps).not.toContain("report");
  expect(await runInNode(root, script, "slice.mjs")).toContain(inspect(await workspace.get("months")));
  expect((await workspace.slice("report")).warnings).toEqual([
    "Step report changes report.md, and so does the script.",
  ]);
});

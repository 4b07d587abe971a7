import { expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { errorsIn, printedByNode, printedIn, programOf, ranIn, runAfterRestart } from "../support/modules-workspace.ts";
import { makeProject } from "../support/project.ts";

const PATCHING = `
let calls = 0;
const count = () => ++calls;
Set.prototype["toJSON"] = function () { return [...this, count()] };
Array.prototype.total = Array.prototype.total || function total(start, step) { return this.length + start + count() };
Math.next = (by = 1) => count() * by;
Number.Box = function Box(n) { this.n = new.target === Number.Box ? n + count() : NaN };
Object.defineProperty(String.prototype, "counted", { get: function () { return this + count() }, configurable: true });
const { trim } = String.prototype;
String.prototype.trim = function () { return trim.call(this) + count() };
exports.count = count;`;
const options = { allow: { read: ["."] } };

test("a step depends on a package's state only if it runs the package's patch", async () => {
  const root = makeProject({ "p.cjs": PATCHING });
  const program = (bumps: number): string =>
    programOf([
      'import p from "./p.cjs"',
      `for (let i = 0; i < ${bumps}; i++) p.count()`,
      "console.log(JSON.stringify([1]), typeof new Set().toJSON, String(Math.next), [].total.name, [].total.length)",
      "console.log(JSON.stringify(new Set([1])))",
      "console.log(p.count())",
    ]);
  await runAfterRestart(root, program(1), options);
  const report = await runAfterRestart(root, program(2), options);
  expect(printedIn(report)).toBe(await printedByNode(root, program(2)));
  expect(ranIn(report)).toEqual(["s2", "s4", "s5"]);
});

test("patches act as in Node, in an open workspace and after a restart, and a failed call is undone", async () => {
  const root = makeProject({ "p.cjs": PATCHING });
  const use = (n: number): string =>
    `console.log([1].total(${n}), Math.next(2), new Number.Box(1), new Number.Box(1) instanceof Number.Box, "a".counted, " b".trim(), kept.call(new Set()), kept === Set.prototype.toJSON, Object.getOwnPropertyDescriptor(String.prototype, "counted").get.name)`;
  const program = (n: number): string =>
    programOf(['import "./p.cjs"', "const kept = Set.prototype.toJSON", use(n), "console.log(Math.next())"]);
  await using workspace = await Workspace.open({ root, ...options });
  for (const n of [1, 2]) {
    const expected = await printedByNode(root, program(n));
    await workspace.load(program(n));
    expect(printedIn(await workspace.run())).toBe(expected);
    expect(printedIn(await runAfterRestart(root, program(n), options))).toBe(expected);
  }
  const failing = "throw new Error(Math.next())";
  expect((await workspace.exec(failing)).error?.message).toBe((await workspace.exec("Math.next()")).value);
});

test("a step that runs no patch does not rebuild the package", async () => {
  const root = makeProject({
    "p.cjs": "const ids = (function* () { for (let n = 1; ; n++) yield n })(); Math.id = () => ids.next().value",
  });
  const run = (last: string) => runAfterRestart(root, programOf(['import "./p.cjs"; Math.id()', last]), options);
  await run("1");
  expect(ranIn(await run("2"))).toEqual(["s2"]);
  const report = await run("console.log(Math.id())");
  expect([printedIn(report), ranIn(report)]).toEqual(["2\n", ["s1", "s2"]]);
});

test("a patch that knows itself, is made by a later call, or is made twice keeps its identity", async () => {
  const root = makeProject({
    "p.cjs": `
      const mark = "!", before = Math.chain;
      Math.self = function self() { return self === Math.self && mark };
      Math.sloppy = function () { return arguments.callee === Math.sloppy && mark };
      Math.chain = () => (before ? before() : "") + mark;
      exports.install = (n) => { Math.late = () => n + mark };`,
  });
  const program = (n: number): string =>
    programOf([
      'import { createRequire } from "node:module"; const load = createRequire(process.cwd() + "/"); load("./p.cjs")',
      'delete load.cache[load.resolve("./p.cjs")]; load("./p.cjs").install(1)',
      `console.log(${n}, Math.self(), Math.sloppy(), Math.chain(), Math.late())`,
    ]);
  await runAfterRestart(root, program(1), options);
  const report = await runAfterRestart(root, program(2), options);
  expect(errorsIn(report)).toEqual([]);
  expect(printedIn(report)).toBe(await printedByNode(root, program(2)));
});

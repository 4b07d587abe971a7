/** Code as models write it, which breaks other notebooks and sandboxes. */
import { expect, test } from "vitest";
import {
  errorsIn,
  makeProjectWithPackages,
  printedByNode,
  printedIn,
  programOf,
  ranIn,
  runAfterRestart,
} from "../support/modules-workspace.ts";

const run = (steps: string[], options?: object) =>
  runAfterRestart(makeProjectWithPackages(), programOf(steps), options);

test.each([
  ["a name declared again", ["const n = 1", "let n = 2; n++", "n"], "3"],
  ["a name declared from itself", ["const rows = [1, 0, 2]", "const rows = rows.filter(Boolean)", "rows"], "[ 1, 2 ]"],
  [
    "mutual recursion",
    ["const even = (n) => n === 0 || odd(n - 1)", "const odd = (n) => n !== 0 && even(n - 1)", "even(4)"],
    "true",
  ],
  ["export, with a type", ["export const k: number = true ? 1 : 2", "k"], "1"],
  ["an object literal", ["{ total: 3 }"], "{ total: 3 }"],
  [
    "an import that its own step does not use",
    ['import Papa from "papaparse"', 'Papa.parse("x,y").data'],
    "[ [ 'x', 'y' ] ]",
  ],
  ["require", ['const Papa = require("papaparse")', 'Papa.parse("x,y").data'], "[ [ 'x', 'y' ] ]"],
  [
    "import()",
    ['const { default: Papa } = await import("papaparse")', 'Papa === require("papaparse") && Papa.parse("x,y").data'],
    "[ [ 'x', 'y' ] ]",
  ],
  [
    "a package that needs URL",
    ['import { z } from "zod"', 'z.url().parse("https://example.com")'],
    "'https://example.com'",
  ],
  ["overriding toString", ['function Row() {} Row.prototype.toString = () => "row"', "`${new Row()}`"], "'row'"],
])("%s", async (_name, steps, value) => {
  const report = await run(steps);
  expect(errorsIn(report)).toEqual([]);
  expect(report.steps.at(-1)?.value).toBe(value);
});

test("TypeScript that makes code keeps its lines, and the stack has only the step's frames", async () => {
  const { steps } = await run([
    "enum Side { L, R }\nclass P { constructor(public x: number) {} }\nthrow new Error(`${new P(Side.R).x}`)",
  ]);
  expect(steps[0]?.error).toMatchObject({ message: "1", line: 3 });
  expect(steps[0]?.error?.stack.split("\n").slice(1)).toEqual([expect.stringMatching(/s1:3\b/)]);
});

test("a stack names the step of a helper and the step that called it", async () => {
  const { steps } = await run(['function helper() { throw new Error("no") }', "helper()"]);
  expect(steps[1]?.error?.stack).toMatch(/helper.*s1.*\n.*s2/);
});

test.each([
  ['import { exec } from "node:child_process"; exec("ls")', /Run the command in a tool/],
  ['import pad from "left-pad"', /npm install left-pad/],
])("%s says what to do", async (source, message) => {
  expect((await run([source])).steps[0]?.error?.message).toMatch(message);
});

test("removing the step that added a plugin runs its users again", async () => {
  const root = makeProjectWithPackages();
  const imports =
    '// %% imports\nimport dayjs from "dayjs"\nimport customParseFormat from "dayjs/plugin/customParseFormat"\n';
  const extend = "// %% extend\ndayjs.extend(customParseFormat)\n";
  const use = '// %% use\ndayjs("03/04/2024", "DD/MM/YYYY").month()\n';
  expect((await runAfterRestart(root, imports + extend + use)).steps.at(-1)?.value).toBe("3");
  const report = await runAfterRestart(root, imports + use);
  expect([report.steps.at(-1)?.value, ranIn(report)]).toEqual(["2", ["use"]]);
});

test("console prints as Node does", async () => {
  const source = "console.log({ f() {}, m: new Map([[1, 2n]]) }); console.table([{ a: 1 }])";
  expect(printedIn(await run([source]))).toBe(await printedByNode(".", source));
});

test("a tool that rejects at once can be caught", async () => {
  const tools = { lookup: () => Promise.reject(new Error("down")) };
  const report = await run(
    ["try { await tools.lookup() } catch (error) { console.log(error.message) }", "console.log(2)"],
    { tools },
  );
  expect([report.ok, printedIn(report)]).toEqual([true, "down\n2\n"]);
});

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { notebookToProgram, programToNotebook } from "../../../src/program/notebook/ipynb.ts";
import { Program } from "../../../src/program/program.ts";

const code = (id, source, more = {}) => ({
  cell_type: "code",
  execution_count: null,
  id,
  metadata: {},
  outputs: [],
  source,
  ...more,
});
const prose = (id, source, more = {}) => ({ cell_type: "markdown", id, metadata: {}, source, ...more });
const notebook = (cells, metadata = {}) =>
  `${JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`;
const cellsOf = (text) => Program.empty.load(text).cells.map(({ id, source }) => [id, source]);
const printed = [{ name: "stdout", output_type: "stream", text: ["1\n"] }];

const saved = notebook(
  [
    prose("intro", ["# Title\n", "\n", "%% not a marker  "], { attachments: { "a.png": { "image/png": "AA==" } } }),
    code("4f2a", ["// %% load rows\n", "const rows = [1]\n"], { metadata: { tags: ["data"] } }),
    { cell_type: "raw", id: "r", metadata: {}, source: ["\\LaTeX"] },
    code("show", "console.log(rows[0])", { execution_count: 7, outputs: printed }),
    code("empty", []),
  ],
  { title: "Mine", kernelspec: { name: "deno", display_name: "Deno", language: "typescript" } },
);

test("cells become steps and prose", () => {
  expect(cellsOf(notebookToProgram(saved))).toEqual([
    [undefined, "# Title\n\n%% not a marker"],
    ["load rows", "const rows = [1]"],
    [undefined, "\\LaTeX"],
    ["show", "console.log(rows[0])"],
    ["empty", ""],
  ]);
});

test("an unchanged program gives back the same bytes", () => {
  expect(programToNotebook(notebookToProgram(saved), { base: saved })).toBe(saved);
});

test("a BOM and CRLF change nothing", () => {
  const windows = `\uFEFF${saved.replaceAll("\\n", "\\r\\n").replaceAll("\n", "\r\n")}`;
  expect(notebookToProgram(windows)).toBe(notebookToProgram(saved));
});

test("ids and cell types survive a trip through program text alone", () => {
  const { cells } = JSON.parse(programToNotebook(notebookToProgram(saved)));
  expect(cells.map((cell) => `${cell.cell_type} ${cell.id}`)).toEqual([
    "markdown intro",
    "code 4f2a",
    "raw r",
    "code show",
    "code empty",
  ]);
});

test("an edited cell keeps its id and metadata and loses its outputs", () => {
  const edited = Program.empty.load(notebookToProgram(saved)).set("load rows", "const rows = [2]").set("show", "rows");
  const { cells } = JSON.parse(programToNotebook(edited, { base: saved }));
  expect(cells[1]).toEqual(code("4f2a", ["// %% load rows\n", "const rows = [2]"], { metadata: { tags: ["data"] } }));
  expect(cells[3]).toEqual(code("show", ["rows"]));
});

test("results become outputs", () => {
  const error = { name: "ReferenceError", message: "y is not defined", stack: "", line: 1, column: 5 };
  const steps = [
    { id: "a", status: "ok", stdout: "1\n", value: "2" },
    { id: "b c", status: "failed", stdout: "", error },
    { id: "d", status: "blocked", stdout: "", reason: "blocked by b c" },
  ];
  const json = programToNotebook("// %% a\nf()\n// %% b c\nx = y\n// %% d\nx", { report: { steps } as never });
  expect(JSON.parse(json).cells.map((cell) => cell.outputs)).toMatchObject([
    [...printed, { output_type: "execute_result", execution_count: 1, data: { "text/plain": ["2"] } }],
    [{ traceback: ["ReferenceError: y is not defined", "  2 | x = y", "          ^"] }],
    [{ ename: "Blocked", evalue: "blocked by b c" }],
  ]);
});

test("a notebook without ids, or with repeated ones, gets them", () => {
  const base = notebook([code(undefined, "1"), prose(undefined, "Hi"), code("a", "2"), code("a", "3")]);
  const { cells } = JSON.parse(programToNotebook(notebookToProgram(base), { base }));
  expect(cells.map((cell) => cell.id)).toEqual(["step_1", "cell-2", "a", "step_3"]);
});

test("the comments that open a file become markdown", () => {
  const { cells } = JSON.parse(programToNotebook("#!/usr/bin/env esg\n// About this\n\n// %% a\n1"));
  expect(cells.map((cell) => cell.source)).toEqual([["About this"], ["1"]]);
});

test.each([
  ["<<<<<<< HEAD", /not JSON/],
  ["null", /no nbformat version/],
  ['{"nbformat": 3}', /format 3/],
  [notebook([code("a", "1"), null]), /cell 2 is not/],
  [notebook([], { kernelspec: { language: "python" } }), /"python"/],
  [notebook([code("a", "1\n// %% b\n2")]), /Line 2 of cell 1/],
  [notebook([code("a", "1"), code("b", "// %% a\n2")]), /Cells 1 and 2 are both "a"/],
  [notebook([code("a", "x = `"), code("b", "`")]), /Cell 1 leaves/],
])("refuses bad notebook %#", (json, message) => {
  expect(() => notebookToProgram(json)).toThrow(message);
});

test("any program comes back with the same steps and prose", async () => {
  const id = fc.constantFrom("a", "b c", "größe", "step_2", "cell-1", "cell-2", "x".repeat(70), "[markdown]");
  const body = fc.constantFrom("", "x = 1", "\n  y", "s = `\n// %% no\n`", "// note", '"\\n"');
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(fc.tuple(id, body), { selector: ([name]) => name }), async (cells) => {
      let program = Program.empty;
      for (const [name, text] of cells) program = name[0] === "[" ? program.addMarkdown(text) : program.set(name, text);
      expect(cellsOf(notebookToProgram(programToNotebook(program.text)))).toEqual(cellsOf(program.text));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a command to the kernel is no step, and stays a code cell", () => {
  const base = notebook([code("a", "1"), code("b", "%steps")]);
  expect(Program.empty.load(notebookToProgram(base)).steps).toHaveLength(1);
  expect(programToNotebook(notebookToProgram(base), { base })).toBe(base);
});

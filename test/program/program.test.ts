import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { MAX_RETIRED, MAX_STEP_CHARS, MAX_STEPS } from "../../src/program/limits.ts";
import { Program } from "../../src/program/program.ts";

const read = (text) => Program.empty.load(text);
const sources = (program) => Object.fromEntries(program.steps.map(({ id, source }) => [id, source]));
const ids = (program) => program.steps.map((step) => step.id).join(" ");
const refusal = (code, message = "") => expect.objectContaining({ code, message: expect.stringContaining(message) });

describe("reading", () => {
  test.each([
    ["", {}],
    ["a\nb\n\n", { step_1: "a\nb" }],
    ["a\n// %% x\nb\n// %%\nc", { step_1: "a", x: "b", step_3: "c" }],
    ["// Licence\n/* more */\n\n// %%\na", { step_1: "a" }],
    ["\uFEFF#!/usr/bin/env esg\r\n//%% x  \r\na\r\nb\r\n\r\n  //  %%y\r\nc", { x: "a\nb", y: "c" }],
    ["\uFEFF#!/usr/bin/env esg\na", { step_1: "a" }],
    ["// %% x\ra\r// %% y\rb", { x: "a", y: "b" }],
    ["// %% x\n// %% y", { x: "", y: "" }],
    ["// %% [markdown]\n// it's `a\n// %% Notes [MD]\n// b\n// %%\n`c`", { step_1: "`c`" }],
    [
      '// %% Load  the data tags=["a b"]\na\n// %% {"tags": []}\nb\n// %%% sub\nc',
      { "Load the data": "a", step_2: "b", sub: "c" },
    ],
    ["a // %% x\n// %%%%%%%%%%\n'// %% y'", { step_1: "a // %% x\n// %%%%%%%%%%\n'// %% y'" }],
  ])("%j", (text, expected) => {
    expect(sources(read(text))).toEqual(expected);
    expect(read(text).text).toBe(text);
  });

  test.each([
    "s = `\n// %% no\n`",
    "s = `${`\n// %% no\n`}\n// %% no\n${{ a: 1 }.a}` as string",
    "s = `${\n// %% no\n1}`",
    "s = `\n// %% no\n`; t = 'typo",
    "/*\n// %% no\nglob('src/*.js')\n*/",
    "s = 'a\\\n// %% no'",
    "r = /`/; s = `\n// %% no\n`",
  ])("a marker is text in %j", (source) => {
    expect(sources(read(`// %% a\n${source}\n// %% b\n\`x\``))).toEqual({ a: source, b: "`x`" });
    expect(sources(read(`// %% a\n${source}`))).toEqual({ a: source });
  });

  describe.each(["s = `open", "s = `${open", "/* open", "s = 'open", "r = /`/", "if (a) /[/*`]/.test(b)", "f({ // `"])(
    "the steps after %j survive",
    (source) => {
      test.each(["1", "`x`", "`${x}` + ``", "/** doc */ f()", "t = `again", "// a ` sign", "`\nIt's long\n`.trim()"])(
        "%j",
        (later) => {
          const program = read(`// %% a\n${source}\n// %% b\n${later}\n// %% c\n2\n`);
          expect(sources(program)).toEqual({ a: source, b: later, c: "2" });
        },
      );
    },
  );

  test("cells and lines", () => {
    const program = read("#!/bin/esg\r\na\r\n// %% [markdown]\r\n// # Title\r\n//\r\n// Text\r\n\r\n// %% x\r\n\r\nb");
    expect(program.cells).toEqual([
      { kind: "code", id: "step_1", source: "a", line: 2 },
      { kind: "markdown", source: "# Title\n\nText", line: 4 },
      { kind: "code", id: "x", source: "\nb", line: 9 },
    ]);
    expect(program.lineOf("x")).toBe(9);
  });
});

describe("editing", () => {
  test.each([
    ["appends", "// %% a\n1", (p) => p.set("b", "2"), "// %% a\n1\n// %% b\n2\n"],
    [
      "keeps the file's form",
      "\uFEFF#!x\r\n//%% a \r\n1\r\n\r\n//%% b\n2 ",
      (p) => p.set("a", "3\n4\n"),
      "\uFEFF#!x\r\n//%% a \r\n3\r\n4\r\n\r\n//%% b\n2 ",
    ],
    [
      "inserts",
      "// %% a\n1\n// %% b\n2\n",
      (p) => p.set("c", "3", { after: "a" }),
      "// %% a\n1\n// %% c\n3\n// %% b\n2\n",
    ],
    ["moves", "// %% a\n1\n// %% b\n2", (p) => p.set("b", "2", { after: null }), "// %% b\n2\n// %% a\n1\n"],
    ["adds no marker to a lone step", "1\n", (p) => p.set("step_1", "2"), "2\n"],
    ["keeps an emptied step", "1\n", (p) => p.set("step_1", "// gone"), "// %% step_1\n// gone\n"],
    ["pins on insertion", "#!x\n1\n", (p) => p.set("a", "0", { after: null }), "#!x\n// %% a\n0\n// %% step_1\n1\n"],
    [
      "pins on removal",
      "1\n//%%\n2\n// %% k=1\n3\n",
      (p) => p.remove("step_1"),
      "//%% step_2\n2\n// %% step_3 k=1\n3\n",
    ],
    ["adds prose", "1\n", (p) => p.addMarkdown("Hi\n\n%% x"), "1\n// %% [markdown]\n// Hi\n//\n// \\%% x\n"],
    ["takes an unclosed step", "", (p) => p.set("a", "`x").set("b", "`y`"), "// %% a\n`x\n// %% b\n`y`\n"],
  ])("%s", (_, text, edit, expected) => {
    const program = read(text);
    expect(edit(program).text).toBe(expected);
    expect(program.text).toBe(text);
  });

  test("untouched steps are the same objects", () => {
    const program = read("// %% a\n1\n// %% b\n2\n// %% c\n3");
    for (const next of [program.set("b", "0"), program.remove("b"), program.load("// %% c\n3\n// %% a\n1")]) {
      expect(next.step("a")).toBe(program.step("a"));
      expect(next.step("c")).toBe(program.step("c"));
    }
  });

  test("programs edited from one another do not see each other's steps", () => {
    const base = read("// %% a\n1");
    const [left, right] = [base.set("b", "2"), base.set("c", "3", { after: null })];
    expect([base, left, right].map((p) => ["a", "b", "c"].map((id) => p.indexOf(id)))).toEqual([
      [0, -1, -1],
      [0, 1, -1],
      [1, -1, 0],
    ]);
  });

  test("the next id is free", () => {
    expect([Program.empty.nextId(), read("// %% step_2\n1").nextId()]).toEqual(["step_1", "step_3"]);
  });
});

test.each([
  ["duplicate-step", "line 1 and line 4", () => read("// %% a\n1\n\n// %% a\n2")],
  ["duplicate-step", "named after its position", () => read("// %% step_2\n1\n// %%\n2")],
  ["unknown-step", 'Did you mean "total"?', () => read("// %% load\n// %% total").step("totl")],
  ["unknown-step", "no steps", () => Program.empty.set("a", "1", { after: "b" })],
  ["marker-in-step", "Line 2", () => Program.empty.set("a", "1\n// %% b\n2")],
  ["unclosed-step", '"a"', () => Program.empty.set("a", "/* x").set("b", "1 */")],
  ["invalid-step-id", "line break", () => Program.empty.set("a\nb", "1")],
  ["invalid-step-id", "prose", () => Program.empty.set("[md]", "1")],
  ["invalid-step-id", "on line 2", () => read(`\n// %% ${"x".repeat(201)}`)],
  ["invalid-source", "not undefined", () => Program.empty.set("a", undefined)],
  ["key-in-use", '"step_1"', () => ((p) => p.set("b", "2", { key: p.steps[0].key }))(read("1"))],
  ["step-too-large", "limit", () => read("1".repeat(MAX_STEP_CHARS + 1))],
  ["too-many-steps", "at most", () => read("//%%\n".repeat(MAX_STEPS + 1))],
])("refuses with %s: %s", (code, message, act) => {
  expect(act).toThrow(refusal(code, message));
});

describe("keys", () => {
  /** "a=pay() =x" is a step "a" and an unnamed step. */
  const textOf = (steps) => steps.replace(/(\w*)=(\S*) ?/g, "// %% $1\n$2\n");

  // Each digit is the first program's step whose key the last program's step has; "-" is a new key.
  test.each([
    ["an edit", ["a=1 b=2", "a=3 b=4"], "01"],
    ["id before code", ["a=1 b=2", "a=2 b=1"], "01"],
    ["a rename and a move", ["a=1 b=2", "c=2 d=1"], "10"],
    ["a rename and an edit", ["a=1 b=2", "a=1 c=3"], "01"],
    ["code before a positional id", ["=1 =2", "=0 =1 =2"], "-01"],
    ["code before a written positional id", ["step_1=1 step_2=2", "step_1=2 step_2=1"], "10"],
    ["an insertion above an edit", ["=a =pay(5) =b", "=n =a =pay(5);x =b"], "-012"],
    ["an insertion next to an edit", ["=a =pay(5)", "=a =log() =pay(5);x"], "0-1"],
    ["a copy", ["a=pay()", "b=pay() a=pay()"], "-0"],
    ["twins that shift", ["=p =p", "=n =p =p"], "-01"],
    ["an edit to one twin", ["=p =p", "=q =p"], "01"],
    ["a return by id", ["a=1 b=2", "a=1", "b=3 a=1"], "10"],
    ["a return by code", ["a=1 b=2", "", "c=2"], "1"],
    ["a return in another's place", ["a=1 b=2", "a=1", "b=2"], "1"],
  ])("%s", (_, versions, expected) => {
    const first = read(textOf(versions[0]));
    const last = versions.reduce((p, v) => Program.fromJSON(JSON.parse(JSON.stringify(p))).load(textOf(v)), first);
    const origins = last.steps.map(({ key }) => first.steps.findIndex((step) => step.key === key));
    expect(origins.map((index) => (index < 0 ? "-" : index)).join("")).toBe(expected);
  });

  test("set gives a removed step its key back, once", () => {
    const program = read("// %% a\npay()");
    const { key } = program.step("a");
    const removed = program.remove("a");
    expect(removed.set("a", "other()").step("a").key).toBe(key);
    expect(removed.set("z", "other()", { key }).step("z").key).toBe(key);
    const twice = removed.set("b", "pay()").set("a", "pay()");
    expect(twice.steps.map((step) => step.key === key)).toEqual([true, false]);
  });

  test("only so many removed steps are remembered", () => {
    let program = Program.empty;
    for (let n = 0; n < MAX_RETIRED + 5; n++) program = program.set(`s${n}`, `${n}`).remove(`s${n}`);
    expect(program.toJSON().retired).toHaveLength(MAX_RETIRED);
    expect(ids(program)).toBe("");
  });
});

test("no parser is loaded to read a program, restore a split one, or build a graph", () => {
  const saved = JSON.stringify(Program.empty.load("const a = 1; a", { split: true }));
  const script = `
    import { registerHooks } from "node:module";
    registerHooks({ resolve(name, context, next) { if (/babel|acorn/.test(name)) throw new Error(name); return next(name, context) } });
    await import("${new URL("../../src/esg/graph.ts", import.meta.url)}");
    const { Program } = await import("${new URL("../../src/program/program.ts", import.meta.url)}");
    const split = Program.fromJSON(${saved});
    console.log(split.load(split.text, { split: true }).steps.length, split.load("// %% a").set("b", "1").steps.length);`;
  const { stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" });
  expect(stdout + stderr).toBe("2 2\n");
});

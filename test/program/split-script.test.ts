import { expect, test } from "vitest";
import { Program } from "../../src/program/program.ts";

const split = (text, from = Program.empty) => from.load(text, { split: true });
const outline = (program) => program.steps.map(({ id, source }) => `${program.lineOf(id)} ${id}: ${source}`);
const keys = (program) => Object.fromEntries(program.steps.map(({ id, key }) => [id, key]));

test.each([
  [
    "f(a)\n// note\nfunction f() {}\nimport a from 'a'",
    ["4 a: import a from 'a'", "3 f: function f() {}", "1 f_2: f(a)"],
  ],
  ["\uFEFF#!x\r\n'use strict'\r\nconst { a } =\r\n  o;", ['3 a: "use strict"; const { a } =\n  o;']],
  [
    "console.log(1); console.log(2)\nfor (;;) {}",
    ["1 console.log: console.log(1);", "1 console.log_2: console.log(2)", "2 for: for (;;) {}"],
  ],
  ["let a = 1\n;[a] = [2]", ["1 a: let a = 1", "2 expression: [a] = [2]"]],
  ["type T = 1\nexport const k: T = await 1\nexport { k }", ["2 k: export const k: T = await 1"]],
  ["const a = 1\nconst b = +*", ["1 script: const a = 1\nconst b = +*"]],
  ["// nothing", []],
  ["const a = 1\nreturn a", ["1 a: const a = 1", "2 return: return a"]],
  [
    "f()\nif (a) return\ng()\nfunction f() { return }",
    ["4 f: function f() { return }", "1 f_2: f()", "2 if: if (a) return\ng()"],
  ],
  ["f()\nif (a) return\nfunction f() {}\ng()", ["1 f: f()\nif (a) return\nfunction f() {}\ng()"]],
  [
    "f(a, o.c)\nvar a = 1\nfor (var [b, c] of a);\nfunction f() { g() }\nfunction g() { b }",
    [
      "4 f: function f() { g() }",
      "5 g: function g() { b }",
      "1 f_2: var a, b; /* hoisted */ f(a, o.c)",
      "2 a: var a = 1",
      "3 for: for (var [b, c] of a);",
    ],
  ],
])("splits %j", (text, expected) => {
  const program = split(text);
  expect(outline(program)).toEqual(expected);
  const restored = Program.fromJSON(JSON.parse(JSON.stringify(program)));
  expect([restored.steps, outline(restored)]).toEqual([program.steps, expected]);
});

test.each([
  [
    "in place",
    "// top\r\nconst a = 1 // one\r\nf(a)\r\n",
    (p) => p.set("a", "const a =\n  2"),
    "// top\r\nconst a =\r\n  2 // one\r\nf(a)\r\n",
    "a f",
  ],
  ["under another name", "const a = 1\n", (p) => p.set("a", "const b = 1"), "const b = 1\n", "a"],
  [
    "without a second directive",
    "'use strict'\nf(1)",
    (p) => p.set("f", p.step("f").source.replace("1", "2")),
    "'use strict'\nf(2)",
    "f",
  ],
  [
    "as two statements",
    "const a = 1\n",
    (p) => p.set("a", "const n = 2\nconst a = n"),
    "const n = 2\nconst a = n\n",
    "n a",
  ],
  ["apart from the line above", "let a = 1\nf()\n", (p) => p.set("f", "[a] = [2]"), "let a = 1\n;[a] = [2]\n", "a f"],
  ["apart from the rest of the line", "f(); g()", (p) => p.set("f", "f(1) // why"), "f(1) // why\n g()", "f g"],
  [
    "without the declaration that was hoisted",
    "f(a, 1)\nvar a",
    (p) => p.set("f", p.step("f").source.replace("1", "2")),
    "f(a, 2)\nvar a",
    "f a",
  ],
  ["so that another step hoists", "f(a)\ng(a)\nvar a", (p) => p.set("f", "f()"), "f()\ng(a)\nvar a", "f g a"],
  ["by removal", "f(1)\nf(2)\nf(3)\n", (p) => p.remove("f"), "f(2)\nf(3)\n", "f_2 f_3"],
  ["by appending", "f()", (p) => p.set("step_2", "g()"), "f()\ng()\n", "f step_2"],
  ["by moving", "f() // a\ng()\nh()\n", (p) => p.set("h", "h()", { after: "f" }), "f() // a\nh()\ng()\n", "f h g"],
  ["to mend its syntax", "const a = +*", (p) => p.set("script", "const a = 1\nf(a)"), "const a = 1\nf(a)\n", "a f"],
])("rewrites a script %s", (_, text, edit, expected, ids) => {
  const before = split(text);
  const after = edit(before);
  expect(after.text).toBe(expected);
  expect(after.steps.map((step) => step.id).join(" ")).toBe(ids);
  for (const { id, key } of after.steps) if (before.indexOf(id) >= 0) expect(key).toBe(before.step(id).key);
});

test("an edit that would not parse is refused", () => {
  expect(() => split("f()\ng()").set("f", "f(`")).toThrow(/would not parse: Unterminated template/);
});

test("statements keep their ids and keys when others are added above", () => {
  const before = split("pay(1)\npay(2)");
  const after = split("pay(0)\npay(1)\npay(2, 'edited')", before);
  expect(after.steps.map((step) => step.id)).toEqual(["pay_3", "pay", "pay_2"]);
  expect(keys(after)).toMatchObject(keys(before));
});

test("keys outlast a syntax error", () => {
  const before = split("const a = 1\npay(a)\npay(2)");
  const broken = split("const a = 1\npay(a)\npay(2", before);
  expect(keys(split("const a = 2\npay(a)\npay(2, 3)", broken))).toEqual(keys(before));
});

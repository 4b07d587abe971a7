import { expect, test } from "vitest";
import { checkEntry } from "../../../src/workspace/inspect/entry.ts";
import { findPath } from "../../../src/workspace/inspect/path.ts";

test.each([
  "",
  "// note",
  "x = 1",
  "{ a: 1, b: 2 }",
  "await f()",
  "const n: number = 1",
  "import a from 'a'",
  "`a\nb`",
  "/[(]/",
])("%j is complete", (code) => expect(checkEntry(code)).toEqual({ status: "complete" }));

test.each([
  ["function f() {", "  "],
  ["rows.map((row) => {\n  if (row) {", "    "],
  ["const a = [1,", "  "],
  ["const a =", ""],
  ["const a", ""],
  ["1 +", ""],
  ["1 + // more\n", ""],
  ["rows.", ""],
  ["f(`a", ""],
  ["`${", ""],
  ["/* note", ""],
  ["'a\\", ""],
  ["try { f() }", ""],
  ["if (x)", ""],
  ["{ a: 1,", "  "],
  ["{ a: 1, b: [", "  "],
  ["interface Row {", "  "],
  ["function f(a: number): string {", "  "],
])("%j waits for more", (code, indent) => expect(checkEntry(code)).toEqual({ status: "incomplete", indent }));

test.each(["1 +* 2", "f(]", "'abc", "}", "const 1 = {", "/abc"])("%j is invalid", (code) =>
  expect(checkEntry(code)).toEqual({ status: "invalid" }),
);

test.each([
  ["", { path: [], prefix: "" }],
  ["f(ro", { path: [], prefix: "ro" }],
  ["[...ro", { path: [], prefix: "ro" }],
  ["`${rows.le", { path: ["rows"], prefix: "le" }],
  ["x = rows[0]?.item['a b']!.", { path: ["rows", "0", "item", "a b"], prefix: "" }],
  ["rows\n  .fi", { path: ["rows"], prefix: "fi" }],
  ['row["unit p', { path: ["row"], prefix: "unit p", quote: '"' }],
  ["f().a.", undefined],
  ["rows[i++].", undefined],
  ["'rows.", undefined],
  ["// rows.", undefined],
])("the path at the end of %j", (code, path) => expect(findPath(code)).toEqual(path));

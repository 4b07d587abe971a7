import { spawnSync } from "node:child_process";
import { createContext, runInContext, runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { StepSyntaxError, stripTypes } from "../../../src/executor/compiler/strip-types.ts";

test.each([
  ["const k: number = true ? 1 : 2; k", 1],
  ["const id = <T,>(x: T): T => x; id<number>(4)", 4],
  ["({ a: 2 } satisfies object).a!", 2],
  ["<number>5", 5],
  ["enum Side { L, R }; Side[Side.R]", "R"],
  ["enum A { X }; enum A { Y = 5 }; A[0] + A[5]", "XY"],
  ["const enum Q { a = 3 }; eval('Q.a')", 3],
  ["namespace N { export const a = 6 }; N.a", 6],
  ["class P { z; constructor(public x: number) {} }; JSON.stringify(Object.entries(new P(2)))", '[["x",2],["z",null]]'],
  ["undeclared = 3 as number; undeclared", 3],
  ['"use strict"; namespace N { export const a = 1 }; (function () { return typeof this })()', "undefined"],
])("%s", (source, value) => {
  expect(runInNewContext(stripTypes(source).code)).toBe(value);
});

test.each([
  "const a = 1 // kept\n",
  "with ({ a: 1 }) a; x = 010",
  "\uFEFFconst s = '😀\ud800'",
  "import a from 'a'; await a; export const b = 1 < 2",
])("JavaScript is unchanged: %j", (source) => {
  expect(stripTypes(source).code).toBe(source);
});

test.each(["", "enum E { A }\n"])("unused imports and exports are kept, and type imports go (after %j)", (before) => {
  const { code } = stripTypes(`${before}import a from "a"; import type T from "t"; export const b: T = await 1`);
  expect(code).toContain('import a from "a"');
  expect(code).not.toContain('"t"');
  expect(code).toMatch(/export const b +=/);
});

test("an enum does not build on an earlier step's value", () => {
  const context = createContext({ Side: "earlier" });
  runInContext(stripTypes("enum Side { L }").code, context);
  expect({ ...context.Side }).toEqual({ 0: "L", L: 0 });
});

test("the last expression stays last after a namespace", () => {
  expect(stripTypes("namespace N { export const a = 1 }\nN.a").code.trimEnd()).toMatch(/N\.a;$/);
});

test.each([
  "let a: Map<'😀é漢', 1> = f<T>(x); throw new Error('x')",
  "\uFEFFlet a: number = 1; throw new Error('x')",
  "enum Side { L, R }\nclass P { constructor(public x: number) {} }\nthrow new Error('x')",
  "enum Side { L }\r\n\t'😀漢'; throw new Error('x')",
  "namespace N { export const a = 1 }\n\n  if (N.a) throw new Error('x')",
  "if (a) return\nif (b) return c as T; throw new Error('x')",
  "enum Side { L }\nif (a) return; return () => { throw new Error('x') }",
])("positions lead back to the source: %j", (source) => {
  const { code, toSourceOffset } = stripTypes(source);
  for (const word of ["throw", "new Error", "Error"]) {
    expect(toSourceOffset(code.indexOf(word))).toBe(source.indexOf(word));
  }
});

test.each([
  ["let x: = 1", "= 1"],
  ["a\n\t'😀漢'; let x: number = +* 1", "* 1"],
  ["return a as T; let x: = 1", "= 1"],
  ["let x: number; with (x) {}", "with"],
])("a syntax error has its offset: %j", (source, at) => {
  expect(() => stripTypes(source)).toThrow(StepSyntaxError);
  expect(() => stripTypes(source)).toThrow(
    expect.objectContaining({ name: "SyntaxError", offset: source.indexOf(at) }),
  );
});

test("absurd nesting is refused, and the next step is unharmed", () => {
  expect(() => stripTypes(`let a: number = ${"(".repeat(20_000)}1${")".repeat(20_000)}`)).toThrow(/nested too deeply/);
  expect(stripTypes("let a: 1").code).toBe("let a   ");
});

test("no warning is printed", () => {
  const module = new URL("../../../src/executor/compiler/strip-types.ts", import.meta.url);
  const script = `const { stripTypes } = await import("${module}"); stripTypes("enum A {}"); stripTypes("with (a) {}")`;
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
});

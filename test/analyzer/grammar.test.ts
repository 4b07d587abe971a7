/** The compiler reads steps with acorn and amaro, and the analyzer with Babel. They must accept the same code, and read it alike. */
import { expect, test } from "vitest";
import { analyze } from "../../src/analyzer/index.ts";
import { Compiler } from "../../src/executor/compiler/compiler.ts";

function compile(source) {
  try {
    return new Compiler().step(source).unit;
  } catch (error) {
    if (error.name !== "SyntaxError") throw error;
    return undefined;
  }
}

/** Each with the free names that it reads. */
test.each([
  ["return a", "a"],
  ["if (a) return; return b as T", "a b"],
  ["enum E { A }\nif (a) return (\n// note\nb as T), c\nelse return\n(d)", "a b c d"],
  ["await a; for await (const x of b) x", "a b"],
  ["import x from 'x'; export default a; import.meta.url", "a"],
  ["with (a) 010 <!-- b", "a"],
  ["{ a, b: c }", "a c"],
  ["{ a: b as T, c: 1 };", "b"],
  ["// note\n{ a; b }", "a b"],
  ["{ using x = a }", "a"],
  ["var let_ = a, yield = b, async = c", "a b c"],
  ["a ? (b) : c => d", "a b d"],
  ["[a < b, c > (d)]", "a b c d"],
  ["[a<b, c>(d)]", "a b c d"],
  ["[a < B, C > (d)]", "B C a d"],
  ["a<b && c>(d)", "a b c d"],
  ["a<T>(d)", "a d"],
  ["a <T> (d)", "a d"],
  ["a<T>`${d}`", "a d"],
  ["[a<K, V>(d)]", "a d"],
  ["[a<string, row>(d)]", "a d"],
  ["[a<'x' | 'y'>(d), b<{ id: T, n: U }>(d)]", "a b d"],
  ["a(b)<T>(d)", "a b d"],
  ["<T>a; b!; c satisfies T", "a b c"],
  ["\uFEFFa\r\nb", "a b"],
])("both read %j", (source, names) => {
  const { syntaxError, reads } = analyze(source);
  expect([syntaxError, [...reads].sort().join(" ")]).toEqual([undefined, names]);
  const compiled = compile(source).names.filter((name) => !analyze(source).declares.has(name));
  expect(compiled.sort().join(" ")).toBe(names);
});

test.each([
  "const x = (1",
  "let a; let a",
  "const a",
  "break",
  "yield 1",
  "new.target",
  "super.x",
  "a.#b",
  "function f() { await a }",
  "class A { static { return } }",
  "'use strict'; with (a) {}",
  "{ a: 1, b: }",
  "<div />",
  "@dec class A {}",
  "class A { accessor x }",
])("both refuse %j", (source) => {
  expect([compile(source), analyze(source).syntaxError?.line]).toEqual([undefined, 1]);
});

test("what follows a return is not certain to be needed", () => {
  expect([...analyze("a; if (b) return c; d").needs]).toEqual(["a", "b"]);
  expect([...analyze("function f() { return } return a").needs]).toEqual(["a"]);
});

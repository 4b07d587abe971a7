import { describe, expect, test } from "vitest";
import { analyze, getReads, getWrites, inferEdges, inferNamedEdges } from "../../src/analyzer/index.ts";

const list = (names) => [...names].sort().join(" ");

describe("reads", () => {
  test.each([
    ["x = 10; y = x + 5", "x"],
    ["const x = 10; const y = x + 5", ""],
    ["const rows = rows.filter(f)", "f rows"],
    ["console.log(Math.max(a), new URL(b), Buffer, tools, process, require, undefined)", "a b"],
    ["name + status + event + length + top", "event length name status top"],
    ["function f(a, { b = c }, ...d) { var e; return a + b + d + e + g + arguments.length + f() }", "c g"],
    ["const f = function self2() { return self2 }", ""],
    ["o.p; o[k]; ({ q: 1, [r]: 2, s, m() {} })", "k o r s"],
    ["for (const i of xs) i; try {} catch (e) { e } outer: for (;;) break outer", "xs"],
    ["{ let a = 1; a } a", "a"],
    ["function f() { { function g() {} } g() }", ""],
    ["class A extends B { #p = c; static [d] = A; m() { return #p in this && new.target } }", "B c d"],
    ["n++; m += 1; k = 1; [j] = xs", "m n xs"],
    ["const a: T = f<U>(b as V) satisfies typeof w; interface I { x: J } type K = L; declare const z: Z", "b f"],
    ["class P<T> extends Q<T> implements I { constructor(public x: X, private y = d) { super(x, y) } }", "Q d"],
    ["enum E { A = base, B = A }; E.B; namespace N { const v = u; export const w = v }", "base u"],
    ["function f() { enum E { A }; return E.A }", ""],
    ["function f(a: string): void; function f(a) {}; f()", ""],
    ["import a, { b as c } from 'm'; a(c); export { d as e }; export { g } from 'm'; import.meta.url", "d"],
    ["{ total, mean: 3 }", "total"],
    ["{ total: sum }", "sum"],
    ["with (o) { p }; 010; await q", "o p q"],
    ["globalThis.x + 1", "x"],
    ["[1, , { a: [2, b], [c]: 3, d: `${e}` }, ...f]", "b c e f"],
  ])("%s", (source, names) => {
    expect(analyze(source).syntaxError).toBeUndefined();
    expect(list(getReads(source))).toBe(names);
  });
});

describe("needs", () => {
  test.each([
    ["const rows = rows.filter(f)", "f rows"],
    ["x = 10; y = x + 5", ""],
    ["x = x + 1; n++", "n x"],
    ["console.log(URL)", "URL console"],
    ["f(); function f() { return a }", ""],
    ["xs.map((x) => x * rate)", "xs"],
    ["if (a) b; else c; d ? e : f; g && h; i ??= j; k?.(l); m?.[n]", "a d g i k m"],
    ["try { a } catch { b }", ""],
    ["for (const x of xs) a; while (b) c; switch (d) { case e: f }", "b d xs"],
    ["if (a) x = 1; x", "a"],
    ["init(); x; function init() { x = 1 }", ""],
    ["const { a = b } = c", "c"],
    ["class A extends B { x = c; static y = d; static z = A }", "B d"],
    ["a; import a from 'a'", ""],
    ["const m = n +* 1", ""],
  ])("%s", (source, names) => {
    expect(list(analyze(source).needs)).toBe(names);
  });
});

describe("writes", () => {
  test.each([
    ["x = 10; y = x + 5", "x y"],
    ["const { a, b: [c, ...d], e = z } = o; let f; var g; function h(h) {} class I {}", "I a c d e f g h"],
    ["{ let a; var b; class C {} function d() {} } for (let i; ; ) {} for (j of xs) {}", "b d j"],
    ["'use strict'; { function d() {} }", ""],
    ["import a, * as b from 'm'; import { type T, c as d } from 'm'; export const e = 1", "a b d e"],
    ["export default function f() {}; enum E { A }; namespace N { export const x = 1 }; type T = 1", "E N f"],
    ["a.b.c = 1; d[0]++; delete e.f; [g.h] = xs; ({ i: j.k } = o); (l as any).m = 1; n!.o ||= 1", "a d e g j l n"],
    ["a.push(1); b.c.sort(); m.set(k, v); s?.add(1); d.setFullYear(1); g.get(k).push(1)", "a b d g m s"],
    ["Object.assign(a, b); Object.freeze(c.d); Reflect.set(e, 'k', 1); Object.assign({}, f)", "a c e"],
    ["a.filter(f).sort(); [...b].reverse(); day.add(1, 'day'); _.set(o, 'a', 1); o[k.p]; x[y.z] = 1", "x"],
    ["xs.forEach((x) => { out.push(x); total += x; x.seen = true })", "out total"],
    ["(() => { a = 1 })()", "a"],
    ["function f() { a = 1 } const g = () => b.push(1); class C { x = c++ }", "C f g"],
    ["function f() { g() } function g() { a = 1 } f()", "a f g"],
    ["function f(a) { let b; a.x = b = 1 } f()", "f"],
    ["Array.prototype.x = 1; console.log(1); process.env.A = 'b'", ""],
    ["const URL = 'x'; globalThis.y = 1", "URL y"],
    ["{ total: 3 }", ""],
  ])("%s", (source, names) => {
    expect(analyze(source).syntaxError).toBeUndefined();
    expect(list(getWrites(source))).toBe(names);
  });
});

test.each([
  ["function f(a) { n += a * rate }", { f: ["n rate", "n"] }],
  ["const f = () => xs.map(() => k), v = xs.map(() => j)", { f: ["k xs", ""] }],
  ["class C { x = a; m() { log.push(b) } }", { C: ["a b log", "log"] }],
  ["const shop = { cost: c, gross: (net) => net * rate, get tax() { return t } }", { shop: ["rate t", ""] }],
  ["Row.prototype.show = function () { return unit }", { Row: ["unit", ""] }],
])("functions of %s", (source, expected) => {
  const found = [...analyze(source).functions].map(([name, { reads, writes }]) => [name, [list(reads), list(writes)]]);
  expect(Object.fromEntries(found)).toEqual(expected);
});

describe("a step that does not parse", () => {
  test.each([
    ["const m = n +* 1", "m"],
    ["const a = f(1, x,\nlet b = 2, c\nfunction d() { const local = }\nexport class E {", "E a b c d"],
    ["const { a, b: c, d = e, ...f } = o, [g] = +*", "a c d f g"],
    ["import a, { b as c, d } from 'm'\ntotal = +*\n// const no\n'const no'", "a c d total"],
    ["const m: Map<string, number> = +*; async function* g() {}", "g m"],
    ["const s = `open", "s"],
  ])("%j", (source, names) => {
    expect(analyze(source).syntaxError).toBeDefined();
    expect(list(getWrites(source))).toBe(names);
  });

  test("says where", () => {
    expect(analyze("1\nlet x = +* 1").syntaxError).toEqual({ message: "Unexpected token", line: 2, column: 10 });
  });

  test.each([`${"[".repeat(50_000)}${"]".repeat(50_000)}`, `${"b + ".repeat(5_000)}1`, `b${".c()".repeat(5_000)}`])(
    "absurd nesting still gives its declarations (%#)",
    (value) => {
      expect(list(analyze(`const a = ${value}`).declares)).toBe("a");
    },
  );
});

test("a caller cannot change what the next one gets", () => {
  getReads("a + b").clear();
  expect(list(getReads("a + b"))).toBe("a b");
});

describe("edges", () => {
  test.each([
    ["the nearest writer", ["x = 1", "x = 2", "y = x"], "1>2"],
    ["no later writer", ["y = x", "x = 1"], ""],
    ["a step's own write", ["x = 1", "x = 2; y = x"], ""],
    ["a write that may not happen", ["x = 1", "if (c) x = 2; y = x"], "0>1"],
    ["a declaration over the earlier value", ["const r = []", "const r = r.slice()"], "0>1"],
    ["a mutation", ["const r = []", "r.push(1)", "r.length"], "0>1 1>2"],
    ["a call", ["const f = () => g()", "const g = () => k", "const k = 1", "f()"], "0>3 1>3 2>3"],
    ["a callback", ["const f = () => k", "const k = 1", "[1].map(f)"], "0>2 1>2"],
    ["a call that writes", ["function inc() { n++ }", "let n = 0", "inc()", "n"], "0>2 1>2 2>3"],
    ["a function that was replaced", ["let f = () => k", "k = 1", "f = () => 0", "f()"], "2>3"],
    ["recursion", ["const e = () => o()", "const o = () => e()", "e()"], "0>1 0>2 1>2"],
    ["an instance", ["class C { m() { return k } }", "const c = new C()", "k = 1", "c.m()"], "0>1 1>3 2>3"],
    ["another name for a function", ["const f = () => k", "const g = f", "k = 1", "g()"], "0>1 1>3 2>3"],
    ["a built-in's name", ["const process = []", "process.push(1)", "process"], "0>1 1>2"],
    ["a built-in itself", ["Array.prototype.x = 1; console.log(1)", "Array.of(); console.log(2)"], ""],
  ])("%s", (_, sources, edges) => {
    const found = inferEdges(sources.map((source, index) => [String(index), source]));
    expect(found.map((edge) => edge.join(">")).join(" ")).toBe(edges);
  });

  test("one edge carries all its names", () => {
    const steps = [
      { id: "a", source: "x = 1; y = 2" },
      { id: "b", source: "x + y + x" },
    ];
    expect(inferNamedEdges(steps)).toEqual([{ from: "a", to: "b", names: ["x", "y"] }]);
  });
});

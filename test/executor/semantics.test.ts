import { afterAll, expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { numbered, programOf } from "../support/workspace.ts";

const workspace = await Workspace.open();
afterAll(() => workspace.close());

test.each([
  [["x = 1", "x + globalThis.x"], "2"],
  [['"use strict"; x = 1'], "ReferenceError: x is not defined"],
  [["const c = 1", "c = 2"], "TypeError: Assignment to constant variable."],
  [["const c = 1; const set = () => { c++ }", "set()"], "TypeError: Assignment to constant variable."],
  [["const c = 1", "var c = c + 1; function d() {}", "class d {}; c"], "2"],
  [["const f = () => later", "let later = 3", "f()"], "3"],
  [["typeof early", "const early = 1"], undefined],
  [['const URL = "mine"', "URL + typeof globalThis.URL"], "'minefunction'"],
  [["let hidden = 1; var shown = 2", '["hidden" in globalThis, globalThis["sho" + "wn"]]'], "[ false, 2 ]"],
  [["gone = 1", "delete gone", "typeof gone"], "'undefined'"],
  [["const n = 4", 'eval("n * 2") + new Function("return n")()'], "12"],
  [["const p = Promise.resolve(1)", "p"], "Promise { 1 }"],
  [
    [
      "const order = []; setTimeout(() => order.push(2), 5); setTimeout(() => order.push(1)); queueMicrotask(() => order.push(0))",
      "order",
    ],
    "[ 0, 1, 2 ]",
  ],
  [["let n = 0; const t = setInterval(() => ++n === 3 && clearInterval(t), 1)", "n"], "3"],
  [["console.count(); console.group()", 'console.count(); console.groupEnd(); "done"'], "'done'"],
  [["interface A { n: number }\nconst a = <A>{ n: 1 }", "a.n satisfies number"], "1"],
  [["const { a, b: [c] = [2], ...rest } = { a: 1, z: 3 }", "[a, c, rest]"], "[ 1, 2, { z: 3 } ]"],
  [["for (var i = 0; i < 2; i++); if (i) { function lifted() { return i } }", "lifted()"], "2"],
  [["let n = 0; function f() { n++\n[1].forEach(() => n++) }", "f(); n"], "2"],
  [["let g; function f() { g = () => {}\n[g] = [3] }", "f(); g"], "3"],
  [["let n = 0; function f() { let a = n++\n(() => a++)()\nreturn a }", "f()"], "1"],
  [["let n = 0; function f(a) { if (a) return n++\n[a] = [5]\nreturn a }", "f()"], "5"],
  [["function F() { this.a = 1 }; F.make = function () { return new this() }", "F.make().a"], "1"],
  [
    ["const t = (s, ...v) => [s, s.raw, v, Object.isFrozen(s.raw)].join('|')", "t`\\u${(1, 2)}\\t${t`x`}`"],
    "',\\t,|\\\\u,\\\\t,|2,x|x||true|true'",
  ],
  [["const t = (s) => s, f = () => t`a`", "[f() === f(), f() === t`a`, t`a` === t`a`]"], "[ true, false, false ]"],
  [["const o = { t() { return this.C }, C: class { a = 1 } }", "new o.t`x`().a"], "1"],
  [["const f = new Function('t', 'return t`a${1}`')", "f(String.raw) + String.raw\n`b`"], "'a1b'"],
  [["const g = { a: 1 }, k = 'a'", "(g[k] ??= []).push(1)"], "TypeError: g[k].push is not a function"],
  [
    [
      "const o = {}, scope = { o, k: 'z', t: (s) => s[0] }",
      "with (new Proxy(scope, { has: () => true })) { o[k] = t`a`; (() => { o.y = o[k + k] = 1 })(); try { o.x.y } catch (e) { o.e = e.name } }",
      "[o, Object.keys(scope)]",
    ],
    "[ { z: 'a', zz: 1, y: 1, e: 'TypeError' }, [ 'o', 'k', 't' ] ]",
  ],
  [
    [
      "const m = new Map([[1, 1]])",
      "[m.delete(1), m.delete(1), m.clear(), m.delete.length, Object.keys(Map.prototype)]",
    ],
    "[ true, false, undefined, 1, [] ]",
  ],
  [["const f = ((n) => () => n)(1)", "globalThis['$esg_' + 'probing'] = true; f()"], "1"],
  [["// typed\n{ a: 1 as number, b: new Set<number>([2]).size }"], "{ a: 1, b: 1 }"],
  [["{ const a: number = 1; x = a }", "x"], "1"],
  [["{ a: 1 as number, b: }"], "SyntaxError"],
  [
    [
      "let n = 0; const set = () => setTimeout(() => n++); clearTimeout(+set()); set().close(); { using t = set() } set()",
      "n",
    ],
    "1",
  ],
  [["const x = (1"], "SyntaxError"],
  [["const total = 3", "return total"], "3"],
  [["const total: number = 3; return total as number"], "3"],
  [["enum E { A }\nif (E.A) return\n(0)\nreturn (\n// note\n1 as number), 2"], "2"],
  [["enum E { A = 4 }\nreturn E.A"], "4"],
  [["const slow = async () => 5", "return slow()"], "5"],
  [["return Promise.reject(new RangeError('no'))"], "RangeError: no"],
  [["for (const n of [1, 2]) if (n > 1) return { n }\n'unreached'"], "{ n: 2 }"],
  [["let n = 1; if (n) return; n = 2; n"], undefined],
  [["let n = 1; try { return n } finally { n++ }\nn = 9", "n"], "2"],
  [
    ["const a = 1, b = 2, c = 3, d = 4", "[[a < b, c > (d)], [a<b, c>(d)], a<b | c>(d), '<b>(']"],
    "[ [ true, false ], [ true, false ], 1, '<b>(' ]",
  ],
  [["class T {}; const f = (x) => x", "[f <T> (1), f<T, T>(2), f<string, T>(3), [f][0]<T>(4)]"], "[ 1, 2, 3, 4 ]"],
  [["const c = 1", "eval('c = 2')"], "TypeError: Assignment to constant variable."],
  [["const c = 1", "c; globalThis['ev' + 'al']('c++')"], "TypeError: Assignment to constant variable."],
  [["const c = 1", "with ({}) c = 2"], "TypeError: Assignment to constant variable."],
  [["const c = 1", "c; new Function('with ({}) c = 2')()"], "TypeError: Assignment to constant variable."],
  [["const c = 1; eval('c')", "let c = 2; c++; eval('c++'); c"], "4"],
  [["const t = (s) => s, f = () => t`a`, g = () => t`a`", "[f() === f(), f() === g()]"], "[ true, false ]"],
  [["/(\\d)/.test('a1'); RegExp.$1 + RegExp.lastMatch"], "'11'"],
  [
    ["/(\\d)/.test('a1')", "RegExp.$1"],
    "Error: RegExp.$1 is not kept between steps, and nothing has matched in this one. Keep the result of exec or match in a variable",
  ],
  [["Object.freeze(Promise.resolve(1))"], "Promise { 1 }"],
])("%j gives %s", async (steps, expected) => {
  await workspace.load(programOf(numbered(steps)));
  const report = await workspace.run();
  const { value, error } = report.steps.at(-1);
  expect(report.steps.slice(0, -1).map(({ error }) => error)).toEqual(steps.slice(1).map(() => undefined));
  expect(error ? (error.name === "SyntaxError" ? error.name : `${error.name}: ${error.message}`) : value).toBe(
    expected,
  );
});

test("a stack follows its function when the function's step moves or is renamed", async () => {
  const use = "// %% use\ntry { f() } catch (error) { console.log(error.stack) }\n";
  await workspace.load(`// %% one\nfunction f() { throw new Error("e") }\n${use}`);
  await workspace.run();
  await workspace.load(`// %% two\n// a line above\nfunction f() { throw new Error("e") }\n${use}`);
  expect((await workspace.run()).steps[1]).toMatchObject({
    ran: false,
    stdout: "Error: e\n    at f (two:2:22)\n    at use:1:7\n",
  });
});

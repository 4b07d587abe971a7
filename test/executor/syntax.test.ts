/** Each first step is compiled and stored, and the second uses it after a restart. Plain Node says what is right. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { beforeAll, expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";

const CASES = [
  [
    "var V = []; outer: for (let i = 0; i < 3; i++) { for (const j of [1, 2]) { if (j === 2) continue outer; V.push(() => i + j) } }",
    "V.map((f) => f())",
  ],
  ["let V = 1\n;[V] = [V + 1]\nV\n++\nV // trailing", "V"],
  ["let V = { a: null }; V.a ??= 1; V.a ||= 2; V &&= { ...V, b: V?.x?.y ?? V.a }", "V"],
  ["let V; ({ a: V = 5, ...globalThis.V_rest } = { b: 1 })", "[V, V_rest]"],
  ["let V = 0; for (V of [1, 2]); for (V in { k: 1 });", "V"],
  ["let V; switch (1) { case 0: let x = 1; case 1: { let y = 2; V = () => y++ } }", "[V(), V()]"],
  ["const V = function self(n) { return n ? n + self(n - 1) : typeof self }", "V(2)"],
  [
    "function V(a, b = () => a, { c = a } = {}, ...r) { a = 9; return [b(), c, r, arguments.length] }",
    "[V(1), V.length]",
  ],
  [
    "function V_make(a) { return () => [a, arguments[1], this.n, new.target] } const V = V_make.call({ n: 3 }, 1, 2)",
    "V()",
  ],
  ["function V() { return new.target ? 1 : this === globalThis }", "[V(), typeof new V()]"],
  [
    "const V = { __proto__: { up() { return 1 } }, up() { return super.up() + 1 }, ['a' + 1]() { return 2 }, *g() { yield 1 }, get 'x y'() { return 3 } }",
    "[V.up(), V.a1(), V.a1.name, [...V.g()], V['x y']]",
  ],
  [
    "class V { static n = 0; static { V.n++ } f = () => this.g; g = V.n++; static #p() { return 7 } static p() { return V.#p() } static has(o) { return #q in o } #q }",
    "[V.n, new V().f(), V.p(), V.has(new V()), V.has({})]",
  ],
  [
    "class V_a { constructor(x) { this.x = x } static make() { return new this(2) } } class V extends V_a { get x2() { return this.x * 2 } static make() { return super.make().x2 } }",
    "[V.make(), new V(4).x2]",
  ],
  ["const V = (s, ...v) => s.raw.join('|') + v; const V_n = 2", "V`a\\n${V_n}b${`${V_n}`}`"],
  ["const V = async function* (n) { for await (const x of [n, n + 1]) yield x }", "await Array.fromAsync(V(1))"],
  [
    "const V = ((n) => async ({ a }, [b]) => (await a) + b + n++)(1)",
    "[await V({ a: 1 }, [1]), await V({ a: 1 }, [1])]",
  ],
  ["let V; try { null.x } catch ({ name }) { V = () => name } finally { var V_f = 1 }", "[V(), V_f]"],
  ["var V = {}; with ({ w: 4 }) { V.w = w }", "V"],
  [
    "const V = (() => { var early = () => late; function hoisted() { return early() } var late = 3; return hoisted })()",
    "V()",
  ],
  ["const V = (() => { let a = 1; const get = () => a; a = 2; return get })()", "V()"],
  ["const V = ((f) => (x) => f(f(x)))((x) => ({ x }))", "V(1)"],
  ["let V = () => {}; let V_b; V_b = class {}; const { V_c = () => {} } = {}", "[V.name, V_b.name, V_c.name]"],
  [
    "function V_old() {} V_old.prototype.hi = function () { return this.constructor.name }; const V = new V_old()",
    "[V.hi(), V instanceof V_old, Object.keys(V_old.prototype)]",
  ],
  ["const V = [typeof V_none, void 0, delete globalThis.V_none, 010, /[/]\\/*/.source] <!-- old comment", "V"],
  [
    "const V = new (class extends Array { sum() { return this.reduce((a, b) => a + b) } })(); V.push(1, 2)",
    "[V.map((x) => x * 2).sum(), V.length]",
  ],
  [
    "const V = new (class E extends Error { name = 'E'; #n = 1; get n() { return this.#n } })('m')",
    "[String(V), V.n, V instanceof Error]",
  ],
  ["const V = 'a1'.match(/(?<l>a)(\\d)/d)", "[V, V.index, V.groups, V.indices.groups]"],
  ["const V = { [Symbol.iterator]: function* () { yield* [1, 2] }, [Symbol.toPrimitive]: () => 5 }", "[[...V], +V]"],
  ["let V = 0; const V_f = () => { V++; V **= 2; [V] = [V + 1]; return V-- }", "[V_f(), V_f(), V]"],
  ["const V = ((n) => ({ get v() { return n }, set v(x) { n = x } }))(1); V.v = 4", "[V.v++, V.v]"],
  ["const V = (() => { let n = 1; return () => eval('n++') })()", "[V(), V()]"],
  ["function V(n) { if (n) { function inner() { return n } } return inner }", "V(2)()"],
  ["let V = 0; function V_f() { V++\n(() => V)()\nlet a = V++\n[a] = [a + 5]\nreturn a }", "V_f()"],
  [
    "function V(x) { this.x = x } V.make = function () { return [new this(3), new { get K() { return V } }.K(4)] }",
    "V.make()",
  ],
  ["const V = ((n) => async () => n(n++))(1)", "await V().catch((error) => error.message)"],
  ["const V = ((n) => () => { try { n.z(n++) } catch ({ message }) { return message } finally { n++ } })(1)", "V()"],
  [
    "function V() { this.me = this } const V_f = () => { try { JSON.stringify(new V()) } catch (e) { return e.message } }",
    "V_f()",
  ],
  ["{ let V = 1; { function V() {} } }", "typeof V"],
  ["const V = ((n) => () => [delete n, n++])(1)", "[V(), V()]"],
  ["const V = ((__proto__) => () => ({ __proto__, n: __proto__++ }))(1)", "Object.keys(V())"],
  ["var V_n = 0; class V { x = class { static n = ++V_n }; #p } const V_i = new V()", "[V_n, V_i.x.n]"],
  ["const V = ((Symbol) => class { [Symbol.iterator] = 1 })({ iterator: 'k' })", "new V()"],
  [
    "const V = ((n) => async () => n(n++))(1)",
    "[await V().then(null, (e) => e.message), (await Promise.allSettled([V()]))[0].reason.message, await Promise.any([V()]).catch((e) => e.errors[0].message)]",
  ],
  [
    "const V = ((n) => () => { using a = { [Symbol.dispose]: () => n.x(n++) }; n(n++) })(1)",
    "(() => { try { V() } catch (e) { return [e.error.message, e.suppressed.message] } })()",
  ],
  [
    "const V_k = class {}, V_f = function () {}, V_o = { K: class {} }, V = [V_k, V_f, V_o.K, (() => { const L = class { #p }; return L })()]",
    "V.flatMap((K) => [() => K(), () => Map.prototype.get.call(new K()), () => { const o = new K(); o.o = o; JSON.stringify(o) }].map((f) => { try { f() } catch (e) { return e.message } }))",
  ],
  [
    "const V = { __proto__: null, get() { return super.x }, set() { super[Symbol.iterator] = 1 } }",
    "[V.get, V.set].map((f) => { try { f.call(V) } catch (e) { return [e instanceof TypeError, e.message] } })",
  ],
  [
    "const V_t = (s) => s, V_a = () => V_t`a`, V = () => [() => V_t`a`, () => V_t`a`, class { f = V_t`a`; m() { return V_t`a` } }]",
    "((a, b, K) => new Set([V_a(), a(), b(), V()[0](), new K().f, new K().f, new K().m()]).size)(...V())",
  ],
  [
    "class V extends class { constructor(o) { return o } } { #n }",
    "((o) => { try { new V(new V(o)) } catch (e) { return e.message } })({})",
  ],
].map(([make, use], at) => ({
  at,
  make: make.replace(/\bV/g, `v${at}`),
  use: `console.log(JSON.stringify(${use.replace(/\bV/g, `v${at}`)}))`,
}));

const TYPED = [
  ["{ a: 1 as number }", "{ a: 1 }"],
  ["function id<T>(x: T): T;\nfunction id(x: any) { return x }\nid<number>(1)!", "1"],
  ["namespace N { export const k = 2 }\nN.k", "2"],
  [
    "abstract class A<T> { private readonly x?: T; declare y: number; abstract f(): void }\nObject.keys(new (A as any)())",
    "[ 'x' ]",
  ],
  ["import type { X } from 'not-installed'\nconst enum E { A = 3 }\nE.A", "3"],
  ["type T = string\nconst f = async <U,>(x: U) => x\nawait f<T>('s')", "'s'"],
];

let report;
beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), "esg-syntax-"));
  let text = "";
  for (const part of ["make", "use"]) {
    await using workspace = await Workspace.open({ store: join(folder, "store.db") });
    text += CASES.map((each) => `// %% ${part}_${each.at}\n${each[part]}\n`).join("");
    await workspace.load(text + TYPED.map(([source], at) => `// %% typed_${at}\n${source}\n`).join(""));
    report = await workspace.run();
  }
  rmSync(folder, { recursive: true });
});
const resultOf = (id) => report.steps.find((step) => step.id === id);

test.each(CASES)("$make", async ({ at, make, use }) => {
  const expected = await runInNewContext(`${make}\n;(async () => ${use})()`, { console: { log: (text) => text } });
  expect(resultOf(`make_${at}`).error ?? resultOf(`use_${at}`).error ?? resultOf(`use_${at}`).stdout).toBe(
    `${expected}\n`,
  );
});

test.each(TYPED.map(([source, value], at) => ({ source, value, at })))("$source gives $value", ({ value, at }) => {
  expect(resultOf(`typed_${at}`).error ?? resultOf(`typed_${at}`).value).toBe(value);
});

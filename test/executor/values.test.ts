/** Each value is made in one step, changed in a second and read in a third, with a restart before the third. Plain Node says what is right. */

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { beforeAll, expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";

const VALUES = {
  "odd primitives": [
    "[-0, NaN, 2n ** 80n, '\\ud800', undefined, , 'x'.repeat(999)]",
    "v[9] = -Infinity",
    "[1 / v[0], v[1], v[2], v[3].charCodeAt(0), 4 in v, 5 in v, v[6].length, v[9]]",
  ],
  "a cycle": ["(() => { const a = {}; a.b = { a }; return a })()", "v.b.c = v.b", "[v.b.a === v, v.b.c === v.b]"],
  "a hole and a name in place of an element": ["[1.5, 2, 3]", "delete v[2]; v.x = 3", "[2 in v, v.x]"],
  "key order": ["({ a: 1, b: 2, 1: 0 })", "delete v.a; v.a = 1", "Object.keys(v)"],
  "map order": [
    "new Map([[1, 1], [{}, 2]])",
    "v.delete(1); v.set(1, new Set([v]))",
    "[[...v.keys()], v.get(1).has(v)]",
  ],
  "views of one buffer": [
    "(() => { const b = new ArrayBuffer(8); return [new Uint8Array(b), new DataView(b, 4)] })()",
    "v[1].setInt8(1, 7)",
    "[v[1].setInt8(0, 3), v[0].join()]",
  ],
  "a pattern's position": ["/a/g", "v.test('aa')", "[v.lastIndex, v.flags]"],
  symbols: [
    "({ s: Symbol('s'), [Symbol.for('r')]: 1 })",
    "v[v.s] = 2",
    "[v[v.s], v[Symbol.for('r')], v.s.description]",
  ],
  accessors: [
    "({ n: 1, get twice() { return this.n * 2 }, set twice(x) { this.n = x } })",
    "v.twice = 4; Object.freeze(v)",
    "[v.twice, Object.isFrozen(v)]",
  ],
  "a shared variable": ["(() => { let n = 0; return [() => ++n, () => n] })()", "v[0]()", "[v[0](), v[1]()]"],
  "loop variables": [
    "(() => { const fs = []; for (let i = 0; i < 2; i++) fs.push(() => i += 10); return fs })()",
    "v[1]()",
    "v.map((f) => f())",
  ],
  "private state": [
    "new (class A { static #all = 0; #n = ++A.#all; #m() { return this.#n++ } next() { return [this.#m(), A.#all++] } })()",
    "v.next()",
    "[v.next(), new v.constructor().next()]",
  ],
  "private state in two classes": [
    "new (class extends (class { #a = 1; a() { return this.#a++ } }) { #b = 5; a() { return super.a() + this.#b++ } })()",
    "v.a()",
    "v.a()",
  ],
  "a subclass of Map": [
    "new (class extends Map { #hits = 0; get(k) { return super.get(k) + this.#hits++ } })([[1, 1]])",
    "v.get(1)",
    "[v.get(1), v.size]",
  ],
  "an error": [
    "Object.assign(new RangeError('r', { cause: 1 }), { code: 2 })",
    "v.message = 'm'",
    "[v instanceof RangeError, String(v), v.cause, v.code]",
  ],
  "a bound function": ["function (a) { return this.n += a }.bind({ n: 1 }, 2)", "v()", "v()"],
  "a proxy": ["new Proxy({ n: 0 }, { get: (t) => ++t.n })", "v.x", "v.y"],
  "a target changed through its proxy": [
    "((t) => ({ t, p: new Proxy(new Proxy(t, {}), {}) }))({ n: 1 })",
    "Object.setPrototypeOf(v.p, { up: 2 }); Object.freeze(v.p)",
    "[Object.isFrozen(v.t), v.t.up]",
  ],
  "a finalization registry": [
    "new FinalizationRegistry(() => {})",
    "v.register({}, 1); v.tag = 1",
    "[v.unregister({}), v.tag]",
  ],
  "a weak map": ["({ key: {}, map: new WeakMap() })", "v.map.set(v.key, [1])", "v.map.get(v.key)"],
  "a formatter": ["new Intl.NumberFormat('de', { style: 'percent' })", "v.extra = 1", "v.format(0.5)"],
  "arguments objects": [
    "[(function () { return arguments })(1, 2), (function (a) { 'use strict'; return arguments })(3)]",
    "v[0][1] = 5",
    "v.map((list) => [String(list), ...list])",
  ],
  "a static method's text": [
    "(class { static /* s */ twice(n) { return n * 2 } })",
    "v.tag = 1",
    "[String(v.twice), v.twice(2)]",
  ],
  "a function's text": ["function named(a /* b */) { return a }", "v.tag = 1", "[String(v), v.name, v.length, v.tag]"],
  "a changed built-in function": [
    "1",
    "Math.max[Symbol.for('tag')] = 1; Array.of.tag = 2; delete Math.min.length; delete Math.cbrt; Math.sign = Math.abs",
    "[Math.max[Symbol.for('tag')], Array.of.tag, Object.hasOwn(Math.min, 'length'), typeof Math.cbrt, Math.sign(-2)]",
  ],
};
const cases = Object.entries(VALUES).map(([name, codes], at) => {
  const [make, change, read] = codes.map((code) => code.replace(/\bv\b/g, `v${at}`));
  return {
    name,
    at,
    make: `const v${at} = ${make};`,
    change: `${change};`,
    read: `JSON.stringify(${read}, (_, x) => typeof x === "bigint" || typeof x === "number" ? String(x) : x)`,
  };
});

let report;
beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), "esg-values-"));
  let text = "";
  for (const parts of [["make", "change"], ["read"]]) {
    await using workspace = await Workspace.open({ store: join(folder, "store.db") });
    for (const part of parts)
      for (const each of cases)
        text += `// %% ${part}_${each.at}\n${part === "read" ? `console.log(${each.read})` : each[part]}\n`;
    await workspace.load(text);
    report = await workspace.run();
  }
  rmSync(folder, { recursive: true });
});

test.each(cases)("$name: restored without running its steps", ({ at, make, change, read }) => {
  const [made, changed, seen] = ["make", "change", "read"].map((part) =>
    report.steps.find(({ id }) => id === `${part}_${at}`),
  );
  expect([made.status, made.ran, changed.status, changed.ran]).toEqual(["ok", false, "ok", false]);
  expect(seen.error ?? seen.stdout).toBe(`${runInNewContext(make + change + read)}\n`);
});

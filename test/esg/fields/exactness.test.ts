import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Workspace } from "../../../src/index.ts";
import { programOf, stepOf } from "../../support/workspace.ts";

let workspace: Workspace;
beforeAll(async () => {
  workspace = await Workspace.open({ tools: { double: { effect: "pure", run: (n) => n * 2 } } });
});
afterAll(() => workspace.close());

async function resultOf(report) {
  const { status, stdout, value, writes } = stepOf(report, "use");
  const { names, changes } = (await workspace.internal.trace()).recordOf("use");
  return { status, stdout, value, writes, names, changes };
}

let count = 0;

/**
 * `«a|b»` in the steps above `use` is `a` before the edit and `b` after it. Returns whether `use` ran after the edit,
 * having checked that running it gives the very result that the run left it with.
 */
async function reruns(above: string | string[], use: string): Promise<boolean> {
  // The comment keeps one case from finding the results of another.
  const own = `${use} // ${count++}`;
  const run = async (side) => {
    const steps = [above].flat().map((source, at) => [`s${at}`, source.replace(/«(.*?)\|(.*?)»/g, side)]);
    await workspace.load(programOf({ ...Object.fromEntries(steps), use: own }));
    return workspace.run();
  };
  expect((await run("$1")).steps.flatMap(({ error }) => error ?? [])).toEqual([]);
  const report = await run("$2");
  expect(await resultOf(report)).toEqual(await resultOf(await workspace.replay("use")));
  return stepOf(report, "use").ran;
}

const CONFIG = "const config = { rate: 2, label: «'a'|'b'», deep: { limit: 5 } }";
const ROWS = "const rows = [{ id: 1, price: 3, note: «'a'|'b'» }, { id: 2, price: 4, note: 'c' }]";
const many = (value) =>
  `Object.fromEntries(Array.from({ length: 70 }, (_, at) => ['k' + at, at === 9 ? ${value} : at]))`;

describe("a step is spared when it cannot have read the field that changed", () => {
  test.each([
    ["a path", CONFIG, "console.log(config.rate, config?.deep['limit'])"],
    ["a pattern", CONFIG, "const { rate, deep: { limit = 1 } = {} } = config"],
    ["an absent field", CONFIG, "const wait = config.wait ?? 5"],
    ["an alias", CONFIG, "{ const own = config; console.log(own.rate) }"],
    [
      "a path beside a tool and JSON",
      CONFIG,
      "console.log(JSON.stringify(config.deep), await tools.double(config.rate))",
    ],
    ["a path beside a module", CONFIG, "import path from 'node:path'; console.log(path.join('a', `${config.rate}`))"],
    [
      "a function's path",
      [CONFIG, "const scale = (n) => JSON.stringify(n * config.rate)"],
      "const all = [1].map(scale)",
    ],
    ["a function's parameter", [CONFIG, "function rateOf({ rate }) { return rate }"], "console.log(rateOf(config))"],
    ["a closure", [CONFIG, "const get = ((held) => () => held.rate)(config)"], "console.log(get())"],
    ["a getter", "const config = { a: 1, b: «1|2», get twice() { return this.a * 2 } }", "console.log(config.twice)"],
    ["a method", "class Box { a = 1; get() { return this.a } }; const box = new Box(); box.b = «1|2»", "box.get()"],
    [
      "a path in a class that calls its own methods",
      [
        CONFIG,
        "class Box extends Map { a() { return super.size + this.b() } b() { return JSON.stringify(config.rate) } }",
      ],
      "new Box().a()",
    ],
    ["a prototype", [CONFIG, "const child = Object.create(config)"], "console.log(child.rate)"],
    ["a frozen object", "const config = Object.freeze({ a: 1, b: «1|2» })", "console.log(config.a)"],
    ["a dictionary", `const config = ${many("«1|2»")}`, "console.log(config.k8)"],
    [
      "new and reordered fields",
      "const config = «{ a: { n: 1 }, b: 2 }|{ c: [], b: 2, a: { n: 1 } }»",
      "config.a.n + config.b",
    ],
    [
      "a function that is not used",
      "const config = { a: 1, show: «() => 1|(x) => JSON.stringify(x)» }",
      "[config][0].a",
    ],
    ["a column", ROWS, "let sum = 0; for (const { price } of rows) sum += price"],
    [
      "a counter",
      ROWS,
      "const f = (all) => { let s = 0; for (let i = 0; i < all.length; i++) s += all[i].price; return s }; f(rows)",
    ],
    ["a computed key of a constant", ROWS, "rows.map((_, at) => rows[at].price)"],
    ["a fixed key in a variable", CONFIG, "const key = 'rate'; console.log(config[key])"],
    [
      "grouping into a new object",
      ROWS,
      "const by = {}; for (const r of rows) by[r.id] = (by[r.id] ?? 0) + r.price; console.log(Object.entries(by))",
    ],
    [
      "the keys alone",
      CONFIG,
      "console.log(Object.keys(config), 'x' in config); for (const key in config) console.log(key)",
    ],
    ["the items of a Map", [ROWS, "const byId = new Map(rows.map((row) => [row.id, row]))"], "byId.get(1).price"],
    ["a name for an older object", "const config = { «|added: {},» deep: { limit: 5 } }", "const { deep } = config"],
    ["a new object that holds an older one", CONFIG, "const holder = { deep: config.deep }"],
    ["a closure that holds an older object", CONFIG, "const get = ((held) => () => held.rate)(config)"],
    ["a change to another value", [CONFIG, "const list = [1]"], "list.push({ rate: config.rate })"],
    [
      "a long string",
      "const config = { text: 'x'.repeat(5000), also: ['y'.repeat(99), 'y'.repeat(99)], n: «1|2» }",
      "config.text.length + config.also.join().length",
    ],
    [
      "an element among many splices",
      [
        "const all = Array.from({ length: 200 }, () => 0)",
        "all[0] = all[199] = 1; all[100] = «1|2»; all.push(1)",
        "all.push(2)",
      ],
      "[all[0], all[199], all[201], all.length].join()",
    ],
    ["TypeScript", CONFIG, "const rate: number = (config as { rate: number }).rate"],
  ])("%s", async (_, above, use) => {
    expect(await reruns(above, use)).toBe(false);
  });
});

describe("a step runs when it may have read the field that changed", () => {
  const KEY = "const hidden = 'lab' + 'el'";
  test.each([
    ["by name", CONFIG, "config.label"],
    ["through an alias", CONFIG, "[config].map((own) => own.label)"],
    ["through another name", [CONFIG, "const other = { config }"], "config.rate + other.config.label"],
    ["in a function", [CONFIG, "const get = () => config.label"], "config.rate + get()"],
    [
      "in a function that an unchanged value holds",
      [CONFIG, "const all = [{ get: () => config.label }]"],
      "JSON.stringify(config.rate) + all[0].get()",
    ],
    ["in a method of a built-in", [CONFIG, "Array.prototype.get = () => config.label"], "config.rate + [].get()"],
    ["in a getter", "const config = { b: «1|2», get a() { return this.b } }", "config.a"],
    ["in a setter", "const config = { b: «1|2», set a(_) { console.log(this.b) } }", "config.a = 1"],
    ["in an inherited getter", "const config = { __proto__: { get a() { return this.b } }, b: «1|2» }", "config.a"],
    [
      "in a getter of a built-in",
      [CONFIG, "Object.defineProperty(Object.prototype, 'a', { get() { return this.label } })"],
      "config.a",
    ],
    [
      "in a getter that is gone again",
      CONFIG,
      "Object.defineProperty(Object.prototype, 'a', { get() { return JSON.stringify(this) }, configurable: true }); console.log(config.a); delete Object.prototype.a",
    ],
    ["in a method", "const config = { b: «1|2», get() { return this.b } }", "config.get()"],
    ["in a method of an optional chain", "const config = { b: «1|2», get() { return this.b } }", "(config?.get)()"],
    ["in a tag", "const config = { b: «1|2», get() { return this.b } }", "config.get``"],
    ["in a conversion", "const config = { b: «1|2», valueOf() { return this.b } }", "[config][0] + 1"],
    [
      "in a conversion by symbol",
      "const config = { b: «1|2», [Symbol.toPrimitive]() { return this.b } }",
      "`${config}`",
    ],
    ["in a thenable", "const config = { b: «1|2», then(done) { done(this.b) } }", "await config"],
    ["in a trap", [CONFIG, "const view = new Proxy(config, { get: (target) => target.label })"], "view.rate"],
    ["through a proxy", [CONFIG, "const view = new Proxy(config, {})"], "JSON.stringify(view)"],
    ["through a prototype", [CONFIG, "const child = Object.create(config)"], "child.label"],
    ["that was absent", "const config = { a: 1, «|b: undefined» }", "'b' in config"],
    ["that hid an inherited one", "const config = { a: 1, «toString: 1|» }", "typeof config.toString"],
    ["by a computed key", [CONFIG, KEY], "config[hidden]"],
    ["by a computed key of an item", [ROWS, "const key = 'note'"], "rows.map((row) => row[key])"],
    ["by a computed key in a pattern", [CONFIG, KEY], "const { [hidden]: got } = config"],
    [
      "by a counter that became a string",
      CONFIG,
      "{ let key = 0; key = 'lab'; key += 'el'; console.log([config][0][key]) }",
    ],
    ["by a counter of for-in", CONFIG, "((own) => { for (var key = 0 in own) console.log(own[key]) })(config)"],
    [
      "by a key that a function of the program gives",
      [CONFIG, "const Math = { abs: () => 'label' }"],
      "[config][0][Math.abs()]",
    ],
    [
      "by a key that a patched built-in gives",
      CONFIG,
      "{ const { abs } = Math; Math.abs = () => 'label'; console.log([config][0][Math.abs()]); Math.abs = abs }",
    ],
    [
      "of a variable that is given another object",
      [CONFIG, KEY, "let own = {}"],
      "{ const old = own; own = config; console.log(own[hidden]); own = old }",
    ],
    [
      "of a name that the step declares again",
      [CONFIG, KEY, "const own = config"],
      "console.log(own[hidden]); const own = {}",
    ],
    [
      "of a new object that inherits it",
      [CONFIG, KEY],
      "{ const own = {}; own['__pro' + 'to__'] = config; console.log(own[hidden]) }",
    ],
    ["of a literal that inherits it", [CONFIG, KEY], "{ const own = { __proto__: config }; console.log(own[hidden]) }"],
    ["by spreading", CONFIG, "const copy = { ...config }"],
    ["by a rest pattern", ROWS, "rows.map(({ id, ...rest }) => rest)"],
    ["by Object.values", ROWS, "rows.map((row) => Object.values(row))"],
    ["by Object.assign", CONFIG, "Object.assign({}, config)"],
    ["by Object.values as a value", ROWS, "rows.map(Object.values)"],
    ["by a built-in that a name holds", [CONFIG, "const { values } = Object"], "values(config)"],
    ["by a bound built-in", [CONFIG, "const get = Object.values.bind(null)"], "get(config)"],
    ["by a built-in that is inherited", [CONFIG, "const json = Object.create(JSON)"], "json.stringify(config)"],
    ["by way of a constructor", CONFIG, "({}).constructor.values(config)"],
    ["by way of a computed constructor", CONFIG, "({})['con' + 'structor'].values(config)"],
    ["by way of globalThis", CONFIG, "globalThis.JSON.stringify(config)"],
    ["by way of this", CONFIG, "JSON.parse('1'); (function () { return this.JSON.stringify(config) })()"],
    ["by JSON", CONFIG, "JSON.stringify(config)"],
    [
      "by a reviver",
      CONFIG,
      "JSON.parse('[1,2]', function (key, value) { if (key === '0') this[1] = config; console.log(typeof value === 'string' && value); return value }); 0",
    ],
    ["by Reflect", CONFIG, "Reflect.get(config, 'label')"],
    ["by structuredClone", CONFIG, "structuredClone(config)"],
    ["by a module", [CONFIG, "import { inspect } from 'node:util'"], "inspect(config)"],
    ["by a module that the step imports", CONFIG, "import { inspect } from 'node:util'; inspect(config)"],
    ["by a module that the step requires", CONFIG, "require('node:util').inspect(config)"],
    [
      "by a key that a private method captures",
      [
        CONFIG,
        "const box = new (((held, key) => class { #get() { return held[key] } get() { return this.#get() } })(config, 'label'))()",
      ],
      "box.get()",
    ],
    [
      "by a key that a method captures",
      [CONFIG, "const box = new (((held, key) => class { get() { return held[key] } })(config, 'label'))()"],
      "box.get()",
    ],
    [
      "by a key that a static private method captures",
      [
        CONFIG,
        "const Box = ((held, key) => class { static #get() { return held[key] } static get() { return this.#get() } })(config, 'label')",
      ],
      "Box.get()",
    ],
    ["by printing", CONFIG, "console.log([{ config }])"],
    ["by printing a Map", CONFIG, "console.log(new Map([[1, config]]))"],
    ["as the step's value", ROWS, "rows.at(0)"],
    ["in a preview", ROWS, "const [first] = rows"],
    ["in the preview of a new value", ROWS, "const cheap = rows.filter((row) => row.price < 4)"],
    ["in the preview of a var", CONFIG, "var config; config.rate"],
    ["as an error's message", "const config = { message: «'a'|'b'» }", "new Error().toString.call(config)"],
    [
      "as an iterator's result",
      "const result = { value: «1|2» }; const it = { next: () => result }",
      "[0].values().flatMap(() => it).take(1).toArray()",
    ],
    [
      "as a set's size",
      "const like = { size: «0|9», has: () => true, keys: () => [].values() }",
      "new Set([1]).isSubsetOf(like)",
    ],
    ["as an option", "const options = { maximumFractionDigits: «1|2» }", "(0.123).toLocaleString('en', options)"],
    [
      "as a group of a match",
      "const match = { 0: 'a', length: 1, index: 0, groups: { b: «1|2» } }",
      "{ const re = /a/; re.exec = () => match; console.log('a'.replace(re, '$<b>')) }",
    ],
    ["as an element", "const like = { length: 1, 0: «1|2» }", "Array.from(like)"],
    ["by with", CONFIG, "config.rate; with (config) console.log(label)"],
    ["by Function", CONFIG, "config.rate + (() => {}).constructor('return config.label')()"],
    ["by this", CONFIG, "config.rate + (function () { return this.config.label })()"],
    ["by a computed key of this", CONFIG, "config.rate + (function () { return this['con' + 'fig'].label })()"],
    ["by an inherited method of this", CONFIG, "config.rate + (function () { return this.valueOf().config.label })()"],
    ["by the prototype of the global object", CONFIG, "config.rate + __proto__.config.label"],
    ["by super", CONFIG, "config.rate + (0, { get() { return super.valueOf().config.label } }.get)()"],
    [
      "by a global that gives its receiver back",
      [CONFIG, "function same() { 'use strict'; return this }"],
      "config.rate + (function () { return this.same().config.label })()",
    ],
    [
      "by such a global of the step's own",
      CONFIG,
      "var same = {}.valueOf; config.rate + (function () { return this.same().config.label })()",
    ],
    ["as a property of globalThis", `var${CONFIG.slice(5)}`, "config.rate + globalThis.config.label"],
    ["by assigning the value that it had", CONFIG, "config.label = 'a'"],
    ["by assigning it in a class", CONFIG, "new (class extends (function () { return config }) { label = 'a' })(); 0"],
    ["by deleting it", "const config = { a: 1, «|b: 1» }", "delete config.b"],
    ["by putting another one back", "const config = { a: 1, «|b: 1» }", "delete config.a; config.a = 1"],
    ["in the order of the keys", "const config = «{ a: 1, b: 1 }|{ b: 1, a: 1 }»", "Object.keys(config)"],
    ["in which objects are the same", "const one = {}, config = { a: one, b: «one|{}» }", "config.a === config.b"],
    ["in which objects differ", "const config = ((one) => ({ a: one, b: «{}|one» }))({})", "config.a === config.b"],
    ["in whether it can be assigned", "const config = «Object.freeze|Object»({ a: 1 })", "config.a = 2; config.a"],
    [
      "in a private field",
      "class Box { #b; constructor(b) { this.#b = b } get() { return this.#b } }; const box = new Box(«1|2»)",
      "box.get()",
    ],
    ["in a buffer", "const config = { bytes: new Uint8Array([«1|2»]) }", "config.bytes[0]"],
    ["in the sign of zero", "const config = { n: «0|-0» }", "1 / config.n"],
    ["in a long string", "const config = { text: 'x'.repeat(5000) + «1|2» }", "config.text.at(-1)"],
    [
      "in a later change",
      [
        "const rows = Array.from({ length: 30000 }, (_, id) => ({ id, price: 1 }))",
        "rows[5].id = 0; rows[29000].price = «2|3»",
      ],
      "rows.reduce((sum, row) => sum + row.price, 0)",
    ],
    [
      "among many splices",
      [
        "const all = Array.from({ length: 200 }, () => 0)",
        "all[0] = all[199] = 1; all[100] = «1|2»; all.push(1)",
        "all.push(2)",
      ],
      "all[100]",
    ],
    // Once eval has been mentioned, the sandbox trusts no code, so this comes last.
    ["by eval", CONFIG, "config.rate + eval('config.label')"],
  ])("%s", async (_, above, use) => {
    expect(await reruns(above, use)).toBe(true);
  });
});

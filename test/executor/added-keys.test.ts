/** The kernel looks for new symbol keys, and for names on a typed array, only after code that could add one. These are the ways. */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";

/** An earlier step, and the step that gives `it` the key. */
const WAYS = {
  assignment: ["", "it[key] = 1"],
  "a key in parentheses": ["", "(it[(0, key)]) = 1"],
  "a chosen key": ["", "it[it ? key : 0] = 1"],
  "an object as the key": ["const box = { toString: () => key }", "it[box] = 1"],
  "compound assignment": ["", "it[key] += 1"],
  "logical assignment": ["", "it[key] ??= 1"],
  "an assignment that is used": ["", "(it[key] ??= []).length"],
  increment: ["", "it[key]++"],
  "an array pattern": ["", "[it[key] = 2] = []"],
  "an object pattern": ["", "({ a: it[key] } = {})"],
  "a rest element": ["", "[...it[key]] = []"],
  "the head of for-of": ["", "for (it[key] of [1]);"],
  "the head of for-in": ["", "for (it[key] in { a: 1 });"],
  "a function": ["function put(o) { 'use strict'; o[key] = 1 }", "put(it)"],
  "an arrow": ["const put = (o) => (o[key] = 1)", "put(it)"],
  with: ["", "with (new Proxy({ it, key }, { has: () => true })) (() => 0 + (it[key] = 1))()"],
  "a setter": ["const door = { set to(o) { o[key] = 1 } }", "door.to = it"],
  super: ["const home = { put() { super[key] = 1 } }", "home.put.call(it)"],
  "a constructor": ["class Put { constructor(o) { o[key] = 1 } }", "new Put(it)"],
  "a static block": ["", "(class { static { it[key] = 1 } })"],
  "a timer": ["const put = () => { it[key] = 1 }", "await new Promise((done) => setTimeout(() => done(put())))"],
  "a getter that showing the result calls": ["const shown = { get [Symbol.toStringTag]() { it[key] = 1 } }", "shown"],
  "new Function": ["const put = new Function('o', 'k', 'o[k] = 1')", "put(it, key)"],
  "Object.assign": ["const source = { [key]: 1 }", "Object.assign(it, source)"],
  "Object.assign through a proxy": ["const source = { [key]: 1 }", "Object.assign(new Proxy(it, {}), source)"],
  "Reflect.set": ["", "Reflect.set({}, key, 1, it)"],
  defineProperty: [
    "",
    "Object.defineProperty(it, key, { value: 1, writable: true, enumerable: true, configurable: true })",
  ],
  "the setter of an iterator's tag": [
    "const { set } = Object.getOwnPropertyDescriptor(Iterator.prototype, Symbol.toStringTag)",
    "set.call(it, 'x')",
  ],
  "a suspended generator": ["const run = (function* () { it[key] = yield })(); run.next()", "run.next()"],
  "a suspended async function": [
    "const gate = Promise.withResolvers(); void (async () => { it[key] = await gate.promise })()",
    "gate.resolve()",
  ],
};

const FIXED = {
  "a dot": ["", "it.k = 1"],
  "a literal that looks like a number": ["", "it['1e3'] = 1"],
  "a dot in a pattern": ["", "[it.l] = []"],
  "a field": ["class Put extends (function (o) { return o }) { m }", "new Put(it)"],
};

/** These leave the isolate suspicious for good, so each needs one of its own. */
const LASTING = {
  "a parameter's default": ["function put(o, _ = (o[key] = 1)) {}", "put(it)"],
  "a field's initialiser": ["class Put { field = (it[key] = 1) }", "new Put()"],
  "a field of a returned object": ["class Put extends (function (o) { return o }) { [key] = 1 }", "new Put(it)"],
  eval: ["const put = eval('(o) => o[key] = 1')", "put(it)"],
};

async function check(workspace, [value, key], [before, add]) {
  const count = async (...middle) => {
    const steps = [
      `const it = ${value}, key = ${key}; ${before}`,
      ...middle,
      "Reflect.ownKeys(it).filter((own) => !/^(?:\\d+|a|length)$/.test(String(own))).length",
    ];
    await workspace.load(steps.map((source, at) => `// %% s${at}\n${source}\n`).join(""));
    const report = await workspace.run();
    expect(report.steps.map(({ error }) => error)).toEqual(steps.map(() => undefined));
    return report.steps.at(-1).value;
  };
  expect([await count(), await count(add), await count(), await count("0", add)]).toEqual(["0", "1", "0", "1"]);
}

describe.each([
  ["{ a: 1 }", "Symbol()"],
  ["[1]", "Symbol()"],
  ["new Uint8Array(999)", "Symbol()"],
  ["new Uint8Array(999)", "'name'"],
])("on %s, the key %s is seen when added by", (...value) => {
  let shared;
  beforeAll(async () => {
    shared = await Workspace.open();
  });
  afterAll(() => shared.close());

  test.each(Object.entries({ ...WAYS, ...FIXED }))("%s", (_, way) => check(shared, value, way));

  test.each(Object.entries(LASTING))("%s", async (_, way) => {
    await using workspace = await Workspace.open();
    await check(workspace, value, way);
  });
});

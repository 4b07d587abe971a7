/** Objects that hold more than their prototype chain suggests. Each is bumped in one step and read in the next. */
import { afterAll, expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { programOf } from "../support/workspace.ts";

const COUNTER = "#n = 0; static bump(o) { return ++o.#n }";
const STAMPER = `class K extends class { constructor(o) { return o } } { ${COUNTER} }`;
const MAP = "const K = { bump: (o) => Map.prototype.set.call(o, {}, 0) && Reflect.get(Map.prototype, 'size', o) }";

/** The steps that make `o`, which `K.bump(o)` counts on. */
const UNSEEN = {
  "a proxy from a base class": [
    `class A { constructor() { return new Proxy(this, {}) } }; class K extends A { ${COUNTER} }; const o = new K()`,
  ],
  "a proxy after an ordinary instance": [
    `class A { constructor(wrap) { if (wrap) return new Proxy(this, {}) } }; class B extends A {}; class K extends B { ${COUNTER} }`,
    "new K(false); const o = new K(true)",
  ],
  "an object that its constructor moves into the class": [
    `class A { constructor() { Object.setPrototypeOf(this, K.prototype) } }; class K extends A { ${COUNTER} }`,
    "new K(); const o = Reflect.construct(K, [], Object)",
  ],
  "a new plain object": [STAMPER, "const o = new K({})"],
  "an older plain object": [STAMPER, "const o = { a: 1 }", "new K(o)"],
  "an older array": [STAMPER, "const o = [1]", "new K(o)"],
  "an older heir of the class": [STAMPER, "const o = Object.create(K.prototype)", "new K(o)"],
  "a function": [STAMPER, "const o = new K(() => {})"],
  "a prototype that was moved": [
    `class K { ${COUNTER} }; class B extends K {}; const o = new B(); Object.setPrototypeOf(B.prototype, Object.prototype)`,
  ],
  "a prototype that was moved later": [
    `class K { ${COUNTER} }; class B extends K {}`,
    "const o = new B()",
    "B.prototype.__proto__ = null",
  ],
  "an instance that left before its prototype was moved": [
    `class K { ${COUNTER} }; class B extends K {}`,
    "const o = Object.setPrototypeOf(new B(), null)",
    "Object.setPrototypeOf(B.prototype, null)",
  ],
  "a class with another parent": [
    `class K { ${COUNTER} }; class B extends Object {}; Object.setPrototypeOf(B, K)`,
    "const o = new B()",
  ],
  "a class above a transpiled one": [
    "class A {}; function Mid() { return Reflect.construct(A, [], new.target) } Mid.prototype = Object.create(A.prototype)",
    `class K extends Mid { ${COUNTER} }; const o = new K()`,
  ],
  "a map whose prototype was moved": [MAP, "class M extends Map {}; const o = new M()", "M.prototype.__proto__ = {}"],
  "a map from another parent": [MAP, "class M extends Set {}; Object.setPrototypeOf(M, Map)", "const o = new M()"],
  "a map from a bound parent": [
    MAP,
    "const Bound = Map.bind(); Bound.prototype = {}; class M extends Bound {}",
    "const o = new M()",
  ],
};

const STORED = {
  "a subclass": [`class K { ${COUNTER} }; class B extends K { #b }; class C extends B {}`, "const o = new C()"],
  "a transpiled subclass": [
    `class K { ${COUNTER} }; function B() { return Reflect.construct(K, [], B) } B.prototype = Object.create(K.prototype)`,
    "const o = new B()",
  ],
  "an error that sets its own prototype": [
    `class K extends Error { ${COUNTER}; constructor() { super(); Object.setPrototypeOf(this, K.prototype) } }`,
    "const o = new K()",
  ],
  "a class that is given a first parent": [
    `class K { ${COUNTER} }; require("node:util").inherits(K, class {})`,
    "const o = new K()",
  ],
  "a map that a function returns": [MAP, "const o = Reflect.construct(function () { return new Map() }, [], Object)"],
  "a map from a bound constructor": [MAP, "const o = Reflect.construct(Map.bind(), [], Object)"],
};

const workspace = await Workspace.open();
afterAll(() => workspace.close());

async function count(making, bumps) {
  const steps = Object.fromEntries(making.map((source, at) => [`make${at}`, source]));
  await workspace.load(programOf({ ...steps, bump: "K.bump(o);".repeat(bumps), show: "K.bump(o)" }));
  const report = await workspace.run();
  return report.steps.find(({ error }) => error)?.error ?? Number(report.steps.at(-1).value);
}

test.each([...Object.entries(UNSEEN), ...Object.entries(STORED)])("%s keeps its state", async (name, making) => {
  expect([await count(making, 1), await count(making, 2), await count(making, 0)]).toEqual([2, 3, 1]);
  if (name in STORED) expect((await workspace.status()).opaque).toEqual([]);
});

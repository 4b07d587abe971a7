/** State that no property shows: objects that V8 or esg shares between calls, an iterator's place, a function's label. */
import { describe, expect, test } from "vitest";
import { open, printedIn, ranIn, stepOf } from "../support/workspace.ts";

/** What makes the object, how a step gets it, and what shows that `b.kept` works. */
const SHARED = {
  "a private method": [
    "class T { #n = 1; #tick() { return ++this.#n } get tick() { return this.#tick } }",
    "new T().tick",
    "b.kept.call(new T())",
  ],
  "a private method of a derived class": [
    "class T extends Map { constructor(n) { super(); this.set(1, n) } *#all() { yield this.get(1) } get all() { return this.#all } }",
    "new T(0).all",
    "b.kept.call(new T(2)).next().value",
  ],
  "a static private method": [
    "class T { static #two() { return 2 } static get two() { return T.#two } }",
    "T.two",
    "b.kept()",
  ],
  "a template's strings": ["const query = () => ((strings) => strings)`a${1}b`", "query()", "b.kept.raw.length"],
  "a formatter's method": ["const money = new Intl.NumberFormat('en-US')", "money.format", "+b.kept(2)"],
  "a collator's method": ["const order = new Intl.Collator('en')", "order.compare", "b.kept('b', 'a') + 1"],
  "import.meta": ["", "import.meta", "[b.kept.url, b.kept.dirname].filter(Boolean).length"],
  "the getter of an error's stack": [
    "",
    "Object.getOwnPropertyDescriptor(new Error(), 'stack').get",
    "b.kept.length + 2",
  ],
  "the prototype of call sites": [
    "Error.prepareStackTrace = (_, sites) => sites",
    "Object.getPrototypeOf(new Error().stack[0])",
    "b.kept.isEval.length + 2",
  ],
};

describe("an object that two steps keep, and that no name leads to", () => {
  test.each(Object.entries(SHARED))("%s", async (_, [lib, get, use]) => {
    const session = await open();
    const program = (n, m) => ({
      lib: `${lib};`,
      a: `const a = { n: ${n}, kept: ${get} }`,
      b: `const b = { kept: ${get} }`,
      // Reading the field that is edited makes it run again.
      show: `a.n; console.log(a.kept === b.kept, b.kept === ${get}, ${use}); ${m}`,
    });
    await session.run(program(1, 1));
    const edited = await session.run(program(2, 1));
    await session.restart();
    const restarted = await session.run(program(2, 2));
    expect([edited, restarted].map(printedIn)).toEqual(["true true 2\n", "true true 2\n"]);
    expect([edited, restarted].map(ranIn)).toEqual([["a", "show"], ["show"]]);
  });

  test("where esg cannot find its owner, every step runs again", async () => {
    const session = await open();
    const program = (name) => ({
      // The escape hides from the compiler that the method is used as a value.
      lib: "class T { n = 1; constructor(name) { this.name = name; this.up = this.#\\u0075p.bind(this) } #up() { return ++this.n } }",
      a: `const a = new T("${name}")`,
      b: "const b = new T('b')",
      show: "console.log(b.up())",
    });
    await session.run(program("x"));
    const report = await session.run(program("y"));
    expect(printedIn(report)).toBe("2\n");
    expect(stepOf(report, "b").reason).toBe("rebuilt, as the result of a could not be used again");
  });
});

test("a name in a part of a loop that is skipped is read alike whether or not its generator is live", async () => {
  const session = await open();
  const program = (n) => ({
    setup: "function* count() { for (let i = 1; ; i++) yield i }\nconst ids = count(), rows = [{ id: 7 }]",
    fill: `const pages = count(); for (const row of rows) { if (row.id) continue; row.id = ids.next().value }; ${n}`,
    show: "console.log(ids.next().value, pages.next().value)",
  });
  await session.run(program(1));
  const report = await session.run(program(2));
  expect([printedIn(report), stepOf(report, "fill").reason]).toEqual(["1 1\n", "edited"]);
  expect((await session.workspace.verify()).ok).toBe(true);
});

describe("an iterator that waits in a collection", () => {
  const map = "const c = new Map([['a', 1], ['b', 2]]), it = c.keys(); it.next()";
  const set = "const c = new Set(['a', 'b']), it = c.values(); it.next(); it.next()";

  test.each([
    [map, ["c.clear(); c.set('a', 1).set('c', 2)"], "a,c"],
    [map, ["c.delete('a'); c.set('a', 1); c.delete('b'); c.set('b', 2)"], "a,b"],
    [map, ["c.set('a', 5)", "c.set('c', 3)"], "b,c"],
    [set, ["c.delete('b')", "c.add('b')"], "b"],
    [set, ["c.delete('b'); c.add('b')"], "b"],
    [set, ["c.delete('b'); c.add('b'); throw 1"], ""],
  ])("%s, then %s", async (start, changes, expected) => {
    const session = await open();
    const steps = {
      start,
      ...Object.fromEntries(changes.map((code, at) => [`change${at}`, `const c${at} = 0; ${code}`])),
    };
    for (const n of [1, 2])
      expect(printedIn(await session.run({ ...steps, show: `console.log([...it].join()); ${n}` }))).toBe(
        `${expected}\n`,
      );
  });

  test("forgets a key that is no longer added back", async () => {
    const session = await open();
    const show = "console.log(it.next().value)";
    await session.run({ set, touch: "c.delete('b'); c.add('b')", show });
    expect(printedIn(await session.run({ set, show }))).toBe("undefined\n");
  });
});

test("what a step puts in an older collection and takes out again is freed", async () => {
  const session = await open({ limits: { memoryMb: 64 } });
  const report = await session.run({
    make: "const cache = new Map([[0, 0]]), recent = new Set([0])",
    batches: "for (let i = 0; i < 400; i++) { cache.clear(); cache.set('rows', new Array(1e5).fill(i)) }",
    window:
      "for (let i = 0; i < 5e6; i++) { recent.add(i); recent.delete(i - 10) }\nconsole.log(cache.size, recent.size)",
  });
  expect(printedIn(report)).toBe("1 10\n");
});

test.each(["", "Object.freeze(api.load)"])(
  "a function without a name has the same stack once restored: %s",
  async (more) => {
    const session = await open();
    const lib = `const api = {}; api.load = function () { return new Error('x').stack }; ${more}`;
    const live = await session.run({ lib, use: "console.log(api.load()); 1" });
    await session.restart();
    expect(printedIn(await session.run({ lib, use: "console.log(api.load()); 2" }))).toBe(printedIn(live));
    expect(printedIn(live)).toContain("at lib:1:");
  },
);

test("restoring a function that is bound to a proxy runs no trap", async () => {
  const session = await open();
  const steps = {
    lib: "const log = [], add = new Proxy((a, b) => a + b, { get: (target, key) => log.push(key) && target[key] })",
    bind: "const increment = Function.prototype.bind.call(add, null, 1)",
  };
  await session.run(steps);
  await session.restart();
  expect(printedIn(await session.run({ ...steps, show: "console.log(log.length, increment(1), log.length)" }))).toBe(
    "2 2 2\n",
  );
});

test.each(["Array", "Object"])(
  "a setter for an index of %s.prototype takes nothing from a restored array",
  async (name) => {
    const session = await open();
    const program = (n) => ({
      patch: `Object.defineProperty(${name}.prototype, 1, { set() {}, configurable: true }); 0`,
      make: "const dense = [1, 2, 3], holed = [1, 2, , 4]",
      show: `console.log(JSON.stringify([dense, holed]), ${n})`,
    });
    await session.run(program(1));
    await session.restart();
    const report = await session.run(program(2));
    expect([printedIn(report), ranIn(report)]).toEqual(["[[1,2,3],[1,2,null,4]] 2\n", ["show"]]);
  },
);

/** The ways in which JavaScript can change an object, as statements over one set of values, and what shows those values. */
import { createContext, runInContext } from "node:vm";
import { onTestFinished, vi } from "vitest";
import { Execution } from "../../src/executor/host/execution.ts";
import { LiveHeap } from "../../src/executor/host/live-heap.ts";
import { numbered, programOf } from "./workspace.ts";

/** More members than the built-ins and all the other values have, so that a count tells whether they were compared. */
export const BALLAST = 3_000;

export const WORLD = `
class Box {
  #n = 1; static #made = 0; open = 1;
  bump() { this.#n++ } swap(v) { [this.#n] = [v] } lend() { return () => (this.#n += 2) } get n() { return this.#n }
  static count() { Box.#made++ } static get made() { return Box.#made }
}
const w = (() => {
  let count = 0;
  const row = { a: 1, b: 2, c: 3 }, bytes = new Uint8Array(8), behind = { a: 1 }, weakKey = {};
  return {
    ballast: Array.from({ length: ${BALLAST} }, (_, id) => ({ id })),
    row, list: [3, 1, 2], bytes, view: new DataView(bytes.buffer), map: new Map([["a", 1], ["b", 2]]), set: new Set([1, 2]),
    date: new Date(0), pattern: /a/g, error: new Error("x"), box: new Box(), fn() {}, behind, proxy: new Proxy(new Proxy(behind, {}), {}),
    weakKey, weakMap: new WeakMap([[weakKey, 1]]), weakSet: new WeakSet(),
    door: { set to(v) { row.a = v }, get next() { return ++row.b } },
    home: { put(k) { super[k] = 9 }, dot() { super.a = 8 } },
    counter: { up: () => ++count, get now() { return count } },
    give: function () { return row },
  };
})();
w.error.stack = "first";
const world = ((held) => () => held)(w);
function show() {
  const w = world();
  const seen = new Map();
  const dump = (v) => {
    if (Object(v) !== v) return Object.is(v, -0) ? "-0" : String(v);
    if (seen.has(v)) return "@" + seen.get(v);
    seen.set(v, seen.size);
    const own = Reflect.ownKeys(v).map((k) => {
      const d = Object.getOwnPropertyDescriptor(v, k);
      return String(k) + +!!d.writable + +d.enumerable + +d.configurable + ":" + ("value" in d ? dump(d.value) : "accessor");
    });
    return "{" + own + (Object.isExtensible(v) ? "" : " closed") + (Object.getPrototypeOf(v)?.tag ?? "") + "}";
  };
  const { row, list, bytes, pattern, error, box, fn, behind, weakKey, date } = w;
  const held = [[...w.map], [...w.set], +date, pattern.source, error.stack, box.n, Box.made, w.counter.now];
  return dump([row, list, bytes, pattern, error, box, fn, behind, date, held, w.weakMap.get(weakKey), w.weakSet.has(weakKey), Math.extra]);
}`;

/** The write log names the object. */
export const LOGGED = {
  assignment: "w.row.a = 5",
  "a new key": "w.row.d = { made: [1] }",
  "a computed key": "w.row['a' + 'b'] = 5",
  "a symbol key": "w.row[Symbol.for('s')] = 5",
  "compound assignment": "w.row.a += 5",
  "logical assignment": "w.row.z ??= 5",
  "a chain of assignments": "w.row.a = w.list[0] = 6",
  "an assignment that is used": "(w.row.group ??= []).push(1)",
  "a sequence": "w.row.a = 4, w.list[1] = 4",
  "a holder in brackets": "(0, w.row).a = 7",
  increment: "w.row.a++",
  "a decrement that is used": "void --w.list[0]",
  "an array pattern": "[w.row.a, w.list[0] = 9] = [7]",
  "an object pattern": "({ x: w.row.a, ...w.list.rest } = { x: 6, y: 1 })",
  "a rest element": "[...w.row.a] = [1]",
  "the head of for-of": "for (w.row.a of [8]);",
  "the head of for-in": "for (w.row.a in { k: 1 });",
  "the head of for-await": "for await (w.row.a of [9]);",
  "an assignment that waits": "w.row.a = await new Promise((done) => setTimeout(done, 1, 11))",
  delete: "delete w.row.b",
  "delete and assign": "delete w.row.a; w.row.a = 1",
  "deleting an element": "void delete w.list[1]",
  "an array's length": "w.list.length = 1",
  "a name on an array": "w.list.name = 1",
  "a function's property": "w.fn.extra = 1",
  "a built-in's property": "Math.extra = (Math.extra ?? 0) + 1",
  "a parameter's default": "((_ = (w.row.a = 12)) => {})()",
  "a field's initialiser": "new (class { f = w.row.a++ })()",
  "a static block": "(class { static { w.row.a = 13 } })",
  "after a directive": "(function () { 'use strict'\n w.row.a = 14, 0 })()",
  "new Function": "new Function('o', 'o.a = 15')(w.row)",
  "a setter": "w.door.to = 16",
  "a getter": "w.door.next",
  "super with a key": "w.home.put.call(w.row, 'a')",
  "super with a dot": "w.home.dot.call(w.row)",
  "a private field": "w.box.bump()",
  "a private field in a pattern": "w.box.swap(20)",
  "a private field in an arrow": "w.box.lend()()",
  "a static private field": "Box.count()",
  "a captured variable": "w.counter.up()",
  "an old proxy": "w.proxy.a = 2",
  "a new proxy": "new Proxy(w.row, {}).a = 17",
  "a new proxy of an old one": "delete new Proxy(w.proxy, {}).a",
  "a revocable proxy": "Proxy.revocable(w.list, {}).proxy.push(1)",
  "Reflect as a handler": "new Proxy(w.row, Reflect).a = 18",
  push: "w.list.push({ n: 4 })",
  "push, with its result used": "void w.list.push(4, 5)",
  "push on a record": "Array.prototype.push.call(w.row, 1)",
  "push as a record's method": "w.row.push = [].push; w.row.push(1); delete w.row.push",
  "push by a computed key": "w.list['pu' + 'sh'](1)",
  "a bound push": "[7].forEach([].push.bind(w.list, 0))",
  "push as a callback": "new Set([1]).forEach([].push, w.list)",
  "pop as valueOf": "Object.setPrototypeOf(w.list, { __proto__: Array.prototype, valueOf: [].pop }); w.list + 1",
  "push as a setter": "Reflect.set(Object.defineProperty({}, 'k', { set: [].push }), 'k', 1, w.list)",
  pop: "w.list.pop()",
  shift: "w.list.shift()",
  unshift: "w.list.unshift(0)",
  splice: "w.list.splice(1, 1, 7, 8)",
  sort: "w.list.sort()",
  reverse: "w.list.reverse()",
  fill: "w.list.fill(0, 1)",
  copyWithin: "w.list.copyWithin(0, 2)",
  "Object.assign": "Object.assign(w.row, { a: 19, e: 1 })",
  "Reflect.set": "Reflect.set(w.row, 'a', 20)",
  "Reflect.set with a receiver": "Reflect.set({}, 'a', 21, w.row)",
  "Reflect.deleteProperty": "Reflect.deleteProperty(w.row, 'c')",
  "Reflect.apply": "Reflect.apply([].reverse, w.list, [])",
  "hiding a property": "Object.defineProperty(w.row, 'b', { enumerable: false })",
  "Reflect.defineProperty": "Reflect.defineProperty(w.list, 0, { get: () => 1, configurable: true })",
  defineProperties: "Object.defineProperties(w.row, { f: { value: 1, configurable: true } })",
  __defineGetter__: "w.row.__defineGetter__('g', () => 1)",
  __defineSetter__: "w.row.__defineSetter__('h', () => {})",
  "a fixed property": "Object.defineProperty(w.row, 'fixed', { value: 1 })",
  "a fixed length": "Object.defineProperty(w.list, 'length', { writable: false })",
  freeze: "Object.freeze(w.row)",
  seal: "Object.seal(w.list)",
  preventExtensions: "Reflect.preventExtensions(w.box)",
  setPrototypeOf: "Object.setPrototypeOf(w.row, { tag: 'moved' })",
  __proto__: "w.row.__proto__ = { tag: 'assigned' }",
  captureStackTrace: "Error.captureStackTrace(w.row)",
  "an error's stack": "w.error.stack = 'second'",
  "a stack through an heir": "Object.create(w.error).stack = 'third'",
  "the setter of a stack": "Object.getOwnPropertyDescriptor(new Error(), 'stack').set.call(w.error, 'fourth')",
  "the setter of an iterator's constructor":
    "Object.getOwnPropertyDescriptor(Iterator.prototype, 'constructor').set.call(w.row, 1)",
  "the setter of an iterator's tag":
    "Object.getOwnPropertyDescriptor(Iterator.prototype, Symbol.toStringTag).set.call(w.row, 'x')",
  "Map.set": "w.map.set('a', {})",
  "a new key in a Map": "w.map.set('c', 3)",
  "Map.delete": "w.map.delete('a')",
  "a key deleted and put back": "w.map.delete('a'); w.map.set('a', 1)",
  "Map.clear": "w.map.clear()",
  "Set.add": "w.set.add(3)",
  "Set.delete": "w.set.delete(1)",
  "Set.clear": "w.set.clear()",
  "WeakMap.set": "w.weakMap.set(w.weakKey, 2)",
  "WeakMap.delete": "w.weakMap.delete(w.weakKey)",
  "WeakSet.add": "w.weakSet.add(w.weakKey)",
  "a date's time": "w.date.setTime(5)",
  "a date's year": "w.date.setUTCFullYear(1999)",
  "a pattern's lastIndex": "w.pattern.test('baa')",
  "a pattern that is compiled anew": "w.pattern.compile('b', 'g')",
  "search on a record": "try { /x/[Symbol.search].call(w.row, '') } catch {}",
  "match on a record": "try { /x/[Symbol.match].call(new Proxy(w.row, { get: () => 'g' }), '') } catch {}",
  "an element of a typed array": "w.bytes[1] = 1",
  "a method of a typed array": "w.bytes.set([4, 5], 2)",
  "a new view": "new Uint16Array(w.bytes.buffer).fill(7)",
  "a DataView": "w.view.setInt16(4, 300)",
  Atomics: "Atomics.add(w.bytes, 0, 1)",
  "a name on a typed array": "w.bytes.label = 1",
  "a buffer that is given away": "w.bytes.buffer.transfer()",
  "a generator": "(function* () { w.row.a = 22; yield })().next()",
  "a few thousand writes": "for (let i = 0; i < 5000; i++) ({}).x = i; w.row.a = 23",
};

/** The log cannot name the object, so the step is compared in full. */
export const UNLOGGED = {
  with: "with (w.row) a = 30",
  "delete in an optional chain": "delete w?.row.a",
  "a field of a returned object": "new (class extends w.give { field = 1 })()",
  "a class that returns an object": "Array.of.call(class { constructor() { return w.row } }, 1)",
  "one branch of a returned value": "Array.of.call(function (n) { return n > 1 ? {} : w.row }, 1)",
  "one side of a returned value": "Array.of.call(function () { return w.row || [] }, 1)",
  "Array.from": "Array.from.call(w.give, [1])",
  species: "Object.assign([1], { constructor: { [Symbol.species]: w.give } }).map((x) => x)",
  "a bound constructor": "Array.of.call(w.give.bind(null), 2)",
  "a bound Object": "Array.of.call(Object.bind(null, w.row), 3)",
  "a subclass of Object": "Reflect.construct(class extends Object { field = 2 }, [w.list], Object)",
  "a construct trap": "Array.of.call(new Proxy(class {}, { construct: () => w.row }), 4)",
  "a reviver": "JSON.parse('[0, 0]', function (k, v) { if (k === '0') this[1] = w.row; return k === 'a' ? 31 : v })",
  "too many writes": "for (let i = 0; i < 3e5; i++) ({}).x = i; w.row.a = 32",
};

/** What `show()` gives in plain Node after these statements. */
export async function showInNode(statements) {
  const context = createContext({ setTimeout });
  runInContext(WORLD, context);
  for (const statement of statements) await runInContext(`(async () => { ${statement} })()`, context);
  return runInContext("show()", context);
}

/** A failed step blocks the names that its text changes, so it gets the values by another way. */
export const asStep = (statement) => `{ const w = world(); ${statement}\n}`;

/** Runs the world, these steps and `show()`. A step's key is its place. */
export async function runSteps(workspace, steps) {
  await workspace.load(programOf({ world: WORLD, ...numbered(steps.map(asStep)), shown: "console.log(show())" }));
  const report = await workspace.run();
  return {
    shown: report.steps.at(-1).stdout.trimEnd(),
    errors: report.steps.flatMap(({ error }) => error?.message ?? []),
  };
}

/** For the rest of the test: makes the full comparison beside the log, and counts the heap's work. */
export function watchHeap() {
  vi.stubEnv("ESG_CHECK_WRITES", "1");
  const spies = [vi.spyOn(Execution.prototype, "run"), vi.spyOn(LiveHeap.prototype, "takeOrders")];
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
    vi.unstubAllEnvs();
  });
  return {
    /** What has happened since the last call. */
    take() {
      const compared = spies[0].mock.settledResults.map(({ value }) => value?.comparison?.members);
      const orders = spies[1].mock.results.flatMap(({ value }) => value.orders);
      const loaded = orders.flatMap((order) => order.segments ?? []).map(({ id }) => id.split("#")[0]);
      for (const spy of spies) spy.mockClear();
      return { compared, loaded };
    },
  };
}

/** Random programs and edits. Each step comes in two forms, as a plain script cannot declare a name twice. */
import * as fc from "fast-check";
import { COUNTER_WASM } from "../support/wasm.ts";
import { fieldScenarios } from "./field-programs.ts";

export const NAMES = ["a", "b", "c", "d"];
const name = fc.constantFrom(...NAMES);
const keyword = fc.constantFrom("const ", "let ", "var ");

/** Values, given two names and a small number. */
const VALUES = [
  (_x, _y, n) => `[{ v: ${n} }, { v: ${n + 1} }]`,
  (_x, _y, n) => `{ v: ${n}, list: [${n}] }`,
  (x) => x,
  (x) => `leaf(${x})`,
  (x, y) => `[${x}, ${y}]`,
  (x) => `{ ...${x} }`,
  (x, y) => `{ inner: leaf(${x}), other: ${y} }`,
  (x) => `Object.values(${x}).filter((item) => typeof item === "object")`,
  (x, _y, n) => `new Map([[${n}, ${x}], [leaf(${x}), ${n}]])`,
  (x, y) => `new Set([${x}, leaf(${y})])`,
  (_x, _y, n) => `new Uint8Array([${n}, 2, 3]).subarray(1)`,
  (_x, _y, n) => `{ when: new Date(${n}), pattern: /a/g, key: Symbol("k"), big: ${n}n }`,
  (_x, _y, n) => `(() => { let count = ${n}; return { next: () => ++count, get v() { return count } } })()`,
  (x) => `((held) => ({ next: () => (held.v = (held.v | 0) + 1) }))(leaf(${x}))`,
  (x) => `{ next() { return show(${x}).length } }`,
  () => `{ next: () => ++n }`,
  (x) => `{ next: bump.bind(null, leaf(${x})) }`,
  (_x, _y, n) => `(function* () { for (let i = ${n}; ; i++) yield i })()`,
  (x) => `(function* (held) { const own = { v: 0 }; for (;;) { own.v++; held.v = own.v; yield own } })(leaf(${x}))`,
  (x) => `Object.values(${x}).values()`,
  (x) => `(${x} instanceof Map || ${x} instanceof Set ? ${x} : new Set([1, 2])).keys()`,
  (x) => `{ next: ${x} instanceof Box ? ${x}.counter() : undefined }`,
  (x) => `{ strings: ${x}.strings ?? tagged() }`,
  (x, y) => `{ same: ${x}.strings === tagged(), also: ${x}.strings === ${y}.strings }`,
  (x) => `{ got: ${x}.next?.() }`,
  (x) => `new Box(${x})`,
  (x) =>
    `new (class extends Box { static #made = 0; #own = [++this.constructor.count]; static count = 0; next() { return super.next() + this.#own.push(0) } })(${x})`,
  (x) => `Object.create(${x} instanceof Box ? null : leaf(${x}), { own: { value: 1, enumerable: true } })`,
  (x) => `new Proxy({ v: 1 }, { get: (target, key) => key === "v" ? leaf(${x}) === target : target[key] })`,
  (x) => `((seen) => ({ next: () => seen.has(${x}) || !seen.add(${x}) }))(new WeakSet())`,
  (x, _y, n) =>
    `((stream) => (stream.push(${x}), stream.push(${n}), { next: () => stream.read(), push: (item) => stream.push(item) }))(new Readable({ objectMode: true, read() {} }))`,
  (_x, _y, n) =>
    `((count, stream = new Transform({ objectMode: true, highWaterMark: 99, transform: (item, _, done) => done(null, [count++, item]) })) => ({ next: () => stream.read(), pull: (item) => new Promise((done) => stream.write(item, () => done(count))) }))(${n})`,
  (_x, _y, n) =>
    `((count, reader = new ReadableStream({ pull: (source) => source.enqueue(count++) }, { highWaterMark: 0 }).getReader()) => ({ pull: async () => (await reader.read()).value }))(${n})`,
  () => "{ ...new WebAssembly.Instance(new WebAssembly.Module(counterBytes())).exports, fill: 0 }",
  () => "((memory) => ({ memory, view: new Uint8Array(memory.buffer, 0, 2) }))(new WebAssembly.Memory({ initial: 1 }))",
  (x) => `{ view: ${x}.memory ? new Uint8Array(${x}.memory.buffer, 0, 2) : ${x}.view?.subarray() }`,
  (x) => `{ promise: Promise.resolve(${x}) }`,
  (x) => `{ got: await ${x}.promise }`,
  (x, _y, n) => `{ got: await tools.double(${n} + show(${x}).length) }`,
  () => "{ got: await tools.price() }",
  () => `{ text: fs.readFileSync("in.txt", "utf8") }`,
  () => `{ text: fs.existsSync("out.txt") && fs.readFileSync("out.txt", "utf8") }`,
];

const ACTIONS = [
  (x, _y, n) => `${x}.v = ${n}`,
  (x, _y, n) => `leaf(${x}).v = ${n}`,
  (x) => `bump(leaf(${x}))`,
  (x, y) => `${x}.link = ${y}`,
  (x, _y, n) => `leaf(${x}).made = { v: ${n} }`,
  (x) => `delete leaf(${x}).v`,
  (x, _y, n) => `leaf(${x})[Symbol.for("mark")] = ${n}`,
  (x, y) => `Object.assign(${x}, { [Symbol.for("mark")]: ${y} })`,
  (x, y) => `${x}.push?.(${y})`,
  (x) => `${x}.reverse?.()`,
  (x, y, n) => `${x} instanceof Map ? ${x}.set(${n}, ${y}) : ${x} instanceof Set && ${x}.add(${y})`,
  (x) =>
    `if (${x} instanceof Map || ${x} instanceof Set) for (const [key, value] of [...${x}.entries()].slice(-2)) ${x}.delete(key), ${x}.set?.(key, value), ${x}.add?.(key)`,
  (x, y) => `for (const key of []) ${x}[key] = ${y}`,
  (x) => `Object.freeze(leaf(${x}))`,
  (x) => `Object.defineProperty(${x}, "hidden", { value: n, configurable: true })`,
  (x) => `console.log(show(${x}.next?.()))`,
  (x) => `console.log(show(${x}.next?.()), show(${x}))`,
  (x) => `console.log(show(${x}))`,
  (_x, y) => `for (const it of [${NAMES}]) if (it.pull) console.log(await it.pull(${y}))`,
  (x, _y, n) =>
    `if (${x}.memory) new Uint8Array(${x}.memory.buffer)[0] += ${n + 1}; else if (${x}.view) ${x}.view[0]++`,
  (x) => `console.log(${x}.grow?.(1) ?? ${x}.memory?.grow(1))`,
  (x, y) => `console.log(${x} === ${y}, leaf(${x}) === leaf(${y}), ${x} instanceof Box)`,
  (_x, _y, n) => `n += ${n}`,
  (_x, _y, n) => `n = ${n}`,
  (_x, _y, n) => `extra = ${n}`,
  () => "console.log(n, typeof extra, [].tag)",
  (_x, _y, n) => `Array.prototype.tag = ${n}`,
  (_x, _y, n) => `Box.prototype.size = () => ${n}`,
  (x) => `console.log(${x}.size?.call?.())`,
  (x, _y, n) => `await new Promise((done) => setTimeout(() => done(leaf(${x}).late = ${n})))`,
  (x) => `fs.appendFileSync("out.txt", show(${x}).length + ";")`,
  (_x, _y, n) => `fs.writeFileSync("out.txt", "${n}:")`,
  (_x, _y, n) => `if (n % 3 === ${n}) throw new RangeError("n")`,
  (x, _y, n) => `if (leaf(${x}).v === ${n}) null.v`,
];

const small = fc.nat(3);
const declaration = fc
  .tuple(keyword, name, fc.constantFrom(...VALUES), name, name, small)
  .map(([word, target, value, x, y, n]) => ({
    esg: `${word}${target} = ${value(x, y, n)};`,
    plain: `${target} = ${value(x, y, n)};`,
  }));
const action = fc
  .tuple(fc.constantFrom(...ACTIONS), name, name, small)
  .map(([act, x, y, n]) => same(`${act(x, y, n)};`));
const redefinition = small.map((n) => ({
  esg: `function bump(item) { return item.v = (item.v | 0) + ${n} }`,
  plain: `bump = function (item) { return item.v = (item.v | 0) + ${n} };`,
}));

/** A step declares at most one name, in its first statement, so that hoisting cannot tell the two forms apart. */
const step = fc
  .tuple(
    fc.oneof({ arbitrary: declaration, weight: 8 }, { arbitrary: action, weight: 7 }, redefinition),
    fc.array(action, { maxLength: 2 }),
  )
  .map(([first, rest]) => ({
    esg: [first, ...rest].map(({ esg }) => esg).join("\n"),
    plain: [first, ...rest].map(({ plain }) => plain).join("\n"),
  }));

export function same(code) {
  return { esg: code, plain: code };
}

const HELPERS = `
  counterBytes = () => ${COUNTER_WASM};
  tagged = () => ((strings) => strings)\`a\${1}b\`;
  leaf = (value) => Object.values(value).find((item) => item && typeof item === "object") ?? value;
  show = (root) => {
    const seen = new Map();
    const visit = (value) => {
      if (typeof value === "function") return "function";
      if (!value || typeof value !== "object") return typeof value + ":" + String(value);
      if (seen.has(value)) return "#" + seen.get(value);
      seen.set(value, seen.size);
      const inner = value instanceof Map || value instanceof Set ? [...value].map(visit) : value instanceof Date ? +value : value instanceof Box ? visit(value.held) : "";
      const own = Reflect.ownKeys(value).map((key) => String(key) + "=" + visit(value[key]));
      return Object.prototype.toString.call(value) + (Object.isExtensible(value) ? "" : "!") + "(" + inner + "){" + own + "}";
    };
    return visit(root);
  };`;
const BOX =
  "class Box { #held; #count = 0; constructor(held) { this.#held = held } get held() { return this.#held } next() { return this.#next() } #next() { return ++this.#count } counter() { return this.#next.bind(this) } }";

export const SET_UP = [
  {
    id: "helpers",
    esg: `import fs from "node:fs"; import { Readable, Transform } from "node:stream";${HELPERS}\n${BOX}\nfunction bump(item) { return item.v = (item.v | 0) + 1 }`,
    plain: `${HELPERS}\nBox = ${BOX};\nbump = function (item) { return item.v = (item.v | 0) + 1 }`,
  },
  {
    id: "start",
    esg: "let n = 1; const a = [{ v: 1 }], b = { v: 2 }, c = [a[0]], d = {}",
    plain: "n = 1; a = [{ v: 1 }], b = { v: 2 }, c = [a[0]], d = {}",
  },
];

const place = fc.nat(30);
const edit = fc.oneof(
  { arbitrary: fc.record({ type: fc.constant("replace"), place, step }), weight: 4 },
  { arbitrary: fc.record({ type: fc.constant("insert"), place, step }), weight: 3 },
  { arbitrary: fc.record({ type: fc.constantFrom("remove", "touch", "replay", "peek"), place }), weight: 6 },
  { arbitrary: fc.record({ type: fc.constant("move"), place, to: place }), weight: 2 },
  { arbitrary: fc.record({ type: fc.constantFrom("undo", "file", "price") }), weight: 3 },
);

const mixedScenarios = fc.record({
  steps: fc.array(step, { minLength: 3, maxLength: 9 }),
  edits: fc.array(fc.record({ edit, restart: fc.nat(29).map((roll) => roll === 15) }), { minLength: 2, maxLength: 6 }),
});

export const scenarios = fc.oneof({ arbitrary: mixedScenarios, weight: 2 }, fieldScenarios);

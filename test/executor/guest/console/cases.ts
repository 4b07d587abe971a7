/** Each is logged alone, nested, and under the format specifiers. */
export const VALUES = String.raw`
undefined
null
-0
1e21
123n
Symbol("a b")
"it's \"quoted\"\n\0\ud800"
"long line ".repeat(12) + "\nand another"
"x".repeat(10_005)
{}
[]
{ a: 1, "b-c": "x", [Symbol("s")]: 2, 3: null }
{ a: { b: { c: { d: 1 } } } }
[[[[1]]]]
[1, , , 4, , ]
new Array(5)
Object.assign([1, 2], { extra: true, [Symbol("s")]: 1, "-1": 0, 4294967295: 1 })
Array.from({ length: 120 }, (_, i) => i * 7)
Array.from({ length: 30 }, (_, i) => "word" + i)
Array.from({ length: 8 }, (_, i) => ({ id: i, name: "row " + i }))
Array.from({ length: 12 }, (_, i) => ["日本語", "✅", "🚀x", "é", "e\u0301", "👨‍👩‍👧"][i % 6])
Object.assign(new Array(100_001).fill(0), { named: 1 })
new Array(100_001).fill(1)
"a-b".match(/(?<first>\w)-/)
new (class Rows extends Array {})(2).fill(1)
Object.setPrototypeOf([1], null)
(function () { return arguments })(1, "a")
{ f() {}, m: new Map([[1, 2n]]) }
new Map([[{ k: 1 }, new Set([1, [2]])]])
new Set()
new (class Registry extends Map { size2 = 1 })([[1, 2]])
new (class Map { x = 1 })()
new (class Promise { x = 1 })()
new (class RegExp { x = 1 })()
Object.create(Map.prototype)
Object.setPrototypeOf(new Set([1]), null)
Object.setPrototypeOf(new Date(0), null)
holding(new WeakSet([Object.prototype]), [Object.prototype])
holding(new WeakMap([[Object.prototype, 1]]), [Object.prototype, 1])
holding(new Map([["a", 1]]).keys(), [["a"], false])
holding(new Map([["a", 1]]).entries(), [["a", 1], true])
holding(new Set([1, 2]).values(), [[1, 2], false])
[1].values()
(function* () {})()
(async function* () {})()
new WeakRef(Math)
new Date(0)
new Date(NaN)
Object.assign(new Date(0), { note: 1 })
/a\/b/giu
Object.assign(/x/, { n: 1 })
new Number(-0)
new String("ab")
new Boolean(false)
Object(1n)
Object(Symbol("s"))
new Uint8Array([1, 2, 3])
new Float64Array(200)
new Float16Array([1.5])
new BigInt64Array(2)
new Uint8Array(200_000)
new ArrayBuffer(3)
new SharedArrayBuffer(2)
new DataView(new ArrayBuffer(4), 1)
((buffer) => (buffer.transfer(), buffer))(new ArrayBuffer(1))
function named(a, b) {}
() => {}
async () => {}
async => async
function* g() {}
async function* g() {}
{ *g() {}, async m() {}, async *n() {}, asyncish() {} }
(async function f() {}).bind(null)
Object.assign(function f() {}, { a: 1 })
Object.setPrototypeOf(function f() {}, null)
class A {}
class B extends Map { static n = 1 }
new (class Point { x = 1; #hidden = 2; get y() { return 2 } })()
new (class { x = 1 })()
new (class Link { href = "https://example.com" })()
new (class Tagged { get [Symbol.toStringTag]() { return "tag" } })()
new (class Money { toString() { return "5 EUR" } })()
new (function Row() { this.a = 1 })()
Object.create(null)
Object.freeze(Object.create(null))
Object.assign(Object.create(null), { a: 1 })
Object.create({ inherited: 1 })
Object.create(Object.create(null))
{ get a() { throw 1 }, set b(v) {}, get c() { return 1 }, set c(v) {} }
Object.defineProperty({}, "hidden", { value: 1 })
JSON.parse('{"__proto__": 1, "constructor": 2}')
((o) => (o.self = o, o.list = [o], o))({})
((m) => m.set(m, m))(new Map())
((shared) => [shared, shared])({ a: 1 })
[Math, JSON, Symbol, Map.prototype, Object.prototype, Promise.prototype]
new Intl.NumberFormat("en")
stacked(new Error("plain"))
Object.assign(stacked(new TypeError("coded")), { code: "E_X" })
stacked(new Error("outer", { cause: stacked(new RangeError("inner")) }))
stacked(new AggregateError([stacked(new Error("one"))], "many"))
stacked(new (class ParseError extends Error {})("sub"))
Object.assign(new Error("bare"), { stack: "" })
Object.assign(Object.create(Error.prototype), { message: "old style" })
new Proxy({ a: 1 }, { get() { return undefined }, ownKeys() { throw new Error("trap") } })
new Proxy([1, 2], {})
new Proxy(new Map([[1, 2]]), {})
{ [Symbol.for("nodejs.util.inspect.custom")]: () => "two\nlines" }
{ [Symbol.for("nodejs.util.inspect.custom")]: () => ({ other: new Set([1]) }) }
{ a: 1, [Symbol.for("nodejs.util.inspect.custom")]() { return this } }
{ [Symbol.for("nodejs.util.inspect.custom")]: (depth, options, inspect) => options.stylize("Box", "special") + depth + inspect([[1]], { ...options, depth: 0 }) }
Promise.resolve(1)
new Promise(() => {})
handled(Promise.reject(stacked(new Error("no"))))
Promise.resolve({ a: { b: { c: 1 } }, text: "wide ".repeat(20) })
Promise.resolve([Promise.resolve("inner"), new Promise(() => {})])
Array.from({ length: 9 }, (_, i) => Promise.resolve(i))
Object.assign(Promise.resolve(1), { id: 7 })
Object.freeze(Promise.resolve(1))
(class Task extends Promise {}).resolve(2)
((o) => (o.p = Promise.resolve(o), o))({})
`
  .trim()
  .split("\n");

export const SCRIPTS = String.raw`
console.log(); console.log(""); console.log("a", 1, "b", [2]); console.log(1, "%s")
console.info("i"); console.debug("d"); console.warn("w"); console.error("e"); console.dirxml({ a: 1 }); console.clear()
console.log("%d %i %f %d %d", "4.5", 4.5, "1.5x", 2n, {}); console.log("%j %j", { a: [1] }, ((o) => (o.o = o))({}))
console.log("%c%s 100%% %x %s", "color: red", "a"); console.log("100%"); console.log("%s", 1, 2)
console.dir({ a: { b: { c: { d: 1 } } } }, { depth: null }); console.dir("text"); console.dir({ b: 1, a: 2 }, { sorted: true, compact: false })
console.dir({ a: [1, "s", null, new Date(0)] }, { colors: true }); console.dir({ get a() { return 1 } }, { getters: true })
console.dir({ [Symbol.for("nodejs.util.inspect.custom")]: () => "custom" }); console.dir(1234567, { numericSeparator: true })
console.group("a"); console.log("x\ny", { k: 1 }); console.groupCollapsed(); console.table([1]); console.groupEnd(); console.groupEnd(); console.groupEnd(); console.log("z")
console.group(); console.log(Promise.resolve("a\n".repeat(50))); console.groupEnd(); console.log("after")
console.count(); console.count("__proto__"); console.count(); console.countReset(); console.count(); console.count(null)
console.assert(true, "no"); console.assert(0); console.assert(false, "%d rows", 3); console.assert(null, { a: 1 }, 2)
console.table([{ a: 1, b: "x" }, { a: 2, c: [1, 2, 3, 4] }, 5, null])
console.table({ r: { z: 1, 2: { a: 1, b: 2, c: 3 } }, s: { z: { a: { b: 1 } } }, f() {} })
console.table([{ a: 1, b: 2 }, 3], ["b", "missing"]); console.table([[1, 2], [3]])
console.table([]); console.table({}); console.table("text"); console.table(null); console.table(new Uint8Array(2))
console.table(new Map([["k", [1]], [[2], new Set([1])]])); console.table(new Set(["a", [1, [2]]]))
console.table(holding(new Map([[1, 2]]).entries(), [[1, 2], true])); console.table(holding(new Set([1]).values(), [[1], false]))
console.table([{ 名前: "日本語", ok: "✅" }, { 名前: "e\u0301", ok: "🚀⚠️🇫🇷" }, { 名前: "हिन्दी", ok: "a\u200db\u00ad" }])
console.table([{ p: Promise.resolve("a long result") }, { p: new Promise(() => {}) }])
const o = { n: 1, p: Promise.resolve(2) }; console.log(o); o.n = 2; console.log("next")
let settle; const p = new Promise((r) => { settle = r }); console.log(p); settle(1); console.log(p)
let calls = 0; console.log([Promise.resolve(1), { [Symbol.for("nodejs.util.inspect.custom")]: () => ++calls }]); await 0; await 0; console.log(calls)
let made = 0; class Task extends Promise { constructor(f) { super(f); made++ } }; const t = Task.resolve(1); console.log(t); console.log(made, Reflect.ownKeys(t))
const { proxy, revoke } = Proxy.revocable({}, {}); revoke(); console.log([proxy]); console.log("%o", proxy)
console.log("\ufdd00\ufdd1", { a: "\ufdd00\ufdd1" })
await new Promise((done) => printer.inspectLater({ p: Promise.resolve("v") }, (text) => done(console.log(text))))
`
  .trim()
  .split("\n");

/** Expressions whose printed value must be Node's. `why(f)` gives what `f` throws, and `kind(f)` leaves out the message. */
export const PRELUDE = `
const why = (f) => { try { f(); return "no error" } catch (e) { return [e.name, e.code, e.message] } };
const kind = (f) => why(f).slice(0, 2);
`;

const PAIRS = `[
  [1, "1"], [NaN, NaN], [0, -0], [null, undefined], [[1, , 3], [1, undefined, 3]], [{ a: 1 }, { a: "1" }],
  [{ a: undefined }, { b: undefined }], [{ a: 1, b: 2 }, { b: 2, a: 1 }], [[], {}], [Object.create(null), {}],
  [new (class A {})(), {}], [new Date(1), new Date(1)], [new Date(1), new Date(2)], [/a/g, /a/i], [new Number(1), new Number(2)],
  [new Set([{ a: 1 }, { a: 1 }]), new Set([{ a: 1 }, { a: 2 }])], [new Set([1, [2]]), new Set([[2], 1])], [new Set([1]), new Set(["1"])],
  [new Map([[{ k: 1 }, 1]]), new Map([[{ k: 1 }, 1]])], [new Map([[1, 1]]), new Map([[1, 2]])], [new Error("a"), new Error("a")],
  [new Error("a"), new Error("b")], [new Error("a", { cause: 1 }), new Error("a", { cause: 2 })], [new Uint8Array([1]), new Int8Array([1])],
  [new Uint8Array([1]).buffer, new Uint8Array([2]).buffer], [Buffer.from("a"), Buffer.from("a")], [{ [Symbol.for("s")]: 1 }, {}],
  [new URL("http://a.test"), new URL("http://b.test")], [new WeakMap(), new WeakMap()], [() => 1, () => 1],
  [{}, {}].map((o) => Object.assign(o, { self: o })),
]`;

export const CASES: Record<string, string[]> = {
  URL: [
    'new URL("HTTPS://u:p@Bücher.example:443/a/../b c?x=1&y=é#h")',
    'JSON.stringify([new URL("../c?d", "http://a.test/x/y/z"), URL.parse("no"), URL.canParse("a:b")])',
    'why(() => new URL("no"))',
    '{ const u = new URL("http://a.test/?a=1"); u.searchParams.append("b", "x y"); u.port = "81"; u.hash = "h"; return u.href }',
    '{ const u = new URL("http://a.test/?a=1"), p = u.searchParams; u.search = "c=3"; const c = p.get("c"); p.delete("c"); return [c, u.href] }',
    '{ const u = new URL("http://a.test/"); return [why(() => { u.href = "no" }), `${u}`, Object.keys(u), Object.prototype.toString.call(u)] }',
    '[require("url").fileURLToPath("file:///a%20b"), require("node:url").pathToFileURL("/a#b").href, require("url").URL === URL]',
  ],
  URLSearchParams: [
    '[new URLSearchParams("?a=1&b=%C3%A9+x&a"), new URLSearchParams(), new URLSearchParams({ n: 1 }), new URLSearchParams(new Map([["k", "\\ud800"]]))]',
    '{ const p = new URLSearchParams("b=1&a=2&b=3&c=4&c=5"); p.set("b", "&"); p.delete("c", "4"); p.sort(); return [`${p}`, p.size, [...p.keys()], p.has("a", "3"), p.getAll("c"), p.get("z")] }',
    'why(() => new URLSearchParams([["a"]]))',
  ],
  encoding: [
    'new TextEncoder().encode("aé€😀\\ud800")',
    '[0, 2, 3, 6, 7, 20].map((size) => new TextEncoder().encodeInto("aé😀b", new Uint8Array(size)))',
    "new TextDecoder().decode(new Uint8Array([0xef, 0xbb, 0xbf, 0x61, 0xff, 0xe2, 0x82]))",
    '[new TextDecoder("latin1").encoding, new TextDecoder("utf-16le").decode(new Uint16Array([0x20ac]).buffer), new TextDecoder("shift_jis").decode(new Uint8Array([0x82, 0xa0]))]',
    '{ const d = new TextDecoder(); return [...[...new TextEncoder().encode("\\ufeffé\\ufeff😀€")].slice(0, -1).map((b) => d.decode(Uint8Array.of(b), { stream: true })), d.decode()] }',
    '[why(() => new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.of(255))), why(() => new TextDecoder("no")), kind(() => new TextDecoder().decode("a"))]',
    '[btoa("é\\0"), atob(" YQ== "), why(() => btoa("€")), why(() => atob("*"))]',
    'new TextDecoder().decode(new TextEncoder().encode("é".repeat(200000))).length',
  ],
  Buffer: [
    '[Buffer.from("héllo"), Buffer.from("6869", "hex").toString(), Buffer.from("€", "utf16le").toString("base64"), Buffer.alloc(3, 1)]',
    '[Buffer.from([251, 255]).toString("base64url"), Buffer.from("-_8", "base64url"), Buffer.byteLength("-_8", "base64url"), Buffer.isEncoding("base64url")]',
    '{ const b = Buffer.concat([Buffer.from("ab"), Uint8Array.of(0, 1)]); b.subarray(1).writeUint8(7); return [b.subarray(1), b.readUInt32BE(0), b.indexOf("a"), JSON.stringify(b), b.constructor.name] }',
    '[Buffer.isBuffer(Buffer.from("a").slice(0)), Buffer.from("a") instanceof Uint8Array, require("buffer").Buffer === Buffer, `${Buffer.from("a")}`]',
  ],
  structuredClone: [
    "structuredClone([new Map([[{ a: 1 }, new Set([2n])]]), new Date(0), /a/gi, [1, , 3], new (class A { x = 1 })(), Object(1), { get g() { return 1 } }, Buffer.from('a').length])",
    "{ const a = { list: [] }; a.list.push(a, a.list); const c = structuredClone(a); return [c !== a, c.list[0] === c, c.list[1] === c.list] }",
    "{ const b = new ArrayBuffer(4), [x, y] = structuredClone([new Uint16Array(b, 2), new DataView(b)], { transfer: [b] }); return [x, x.buffer === y.buffer, b.byteLength] }",
    '{ const e = structuredClone(new RangeError("r", { cause: [1] })); return [e instanceof RangeError, e.message, e.cause] }',
    '[why(() => structuredClone({ f() {} })), why(() => structuredClone(Symbol("s"))), why(() => structuredClone(new WeakMap())), kind(() => structuredClone(Promise.resolve()))]',
    'structuredClone(JSON.parse(\'{"__proto__": {"a": 1}}\')).a',
  ],
  crypto: [
    "[/^[\\da-f]{8}-[\\da-f]{4}-4[\\da-f]{3}-[89ab][\\da-f]{3}-[\\da-f]{12}$/.test(crypto.randomUUID()), crypto.randomUUID() === crypto.randomUUID()]",
    "[new Set(crypto.getRandomValues(new Uint32Array(8))).size > 6, kind(() => crypto.getRandomValues(new Float32Array(1))), kind(() => crypto.getRandomValues(new Uint8Array(65537)))]",
    'new Uint8Array(await crypto.subtle.digest("SHA-1", new TextEncoder().encode("é")))',
    '{ const c = require("node:crypto"); return [c.createHash("sha256").update("é").update("00ff", "hex").digest("base64url"), c.createHmac("md5", "ké").update(Uint8Array.of(200)).digest(), c.hash("sha1", "a")] }',
    '{ const c = require("crypto"), h = c.createHash("md5"); h.digest(); return [why(() => h.digest()), why(() => c.createHash("no"))[2], kind(() => c.createHash("md5").update(1))] }',
    '{ const c = require("crypto"); return [c.randomBytes(70000).length, [...new Set(Array.from({ length: 300 }, () => c.randomInt(2, 5)))].sort(), kind(() => c.randomInt(0)), c.timingSafeEqual(Buffer.from("a"), Buffer.from("b"))] }',
  ],
  events: [
    '{ const c = new AbortController(), seen = []; c.signal.onabort = (e) => seen.push(e.type); c.signal.addEventListener("abort", () => seen.push(2)); c.abort(); c.abort(); return [c, seen, why(() => c.signal.throwIfAborted())] }',
    '{ const c = new AbortController(), s = AbortSignal.any([c.signal]); c.abort("x"); return [s.reason, AbortSignal.abort(1).aborted] }',
    '{ const s = AbortSignal.timeout(1); await require("timers/promises").setTimeout(30); return [s.reason.name, s.reason.code, s.reason instanceof DOMException, s.reason instanceof Error] }',
    '{ const t = new EventTarget(), seen = [], f = (e) => { seen.push(e.detail, e.target === t); e.preventDefault() }; t.addEventListener("a", f, { once: true }); t.addEventListener("a", f); return [[1, 2].map((detail) => t.dispatchEvent(new CustomEvent("a", { detail, cancelable: true }))), seen] }',
    '{ const E = require("events"), e = new (class extends E.EventEmitter {})(), seen = []; e.on("a", (n) => seen.push(n)); const next = E.once(e, "a"); e.emit("a", 1); return [seen, await next, e.listenerCount("a"), E.name, why(() => e.emit("error", new Error("x")))] }',
    'await require("node:timers/promises").setTimeout(9999, 1, { signal: AbortSignal.abort() }).catch((e) => [e.name, e.code, e.message])',
  ],
  process: [
    "[await new Promise((done) => process.nextTick(done, 1)), typeof process.hrtime.bigint(), process.hrtime(process.hrtime())[0], require('process') === process]",
    "{ const start = performance.now(); await new Promise((done) => setTimeout(done, 20)); return performance.now() - start >= 10 }",
  ],
  path: [
    '{ const p = require("node:path").posix; return [p.join("a", "../../b/", "c"), p.parse("/a/b.tar.gz"), p.basename("a/b.js", ".js"), p.basename("a/b/"), p.format({ name: "a", ext: "b" }), p.resolve("/a", "b", "../c/"), p.relative("a/b", "a/c"), p.relative("/a", "/b"), p.relative("a", "../b"), kind(() => p.join(1))] }',
    '{ const q = require("querystring"); return [q.parse("a=1&a=%20&b"), q.stringify({ a: [1, "é"], b: undefined })] }',
  ],
  util: [
    '{ const u = require("util"); return [u.format("%s:%d", "a", 1, { b: 2 }), u.inspect({ a: { b: 1 } }, { depth: 0 }), u.inspect({ a: { b: 1 } }, false, 0), u.inspect({ [u.inspect.custom]: () => "x" }), u.stripVTControlCharacters("\\x1b[1ma")] }',
    '{ const u = require("util"); return [await u.promisify((a, done) => done(null, a))(1), await u.promisify(setTimeout)(1, 2), await new Promise((done) => u.callbackify(async () => 3)((_, n) => done(n)))] }',
    '{ const { types } = require("util"); return [new Date(), new Map(), async () => {}, Buffer.alloc(1), Object(1), 1].map((v) => ["isDate", "isMap", "isAsyncFunction", "isUint8Array", "isTypedArray", "isBoxedPrimitive"].filter((name) => types[name](v))) }',
    `${PAIRS}.map(([a, b]) => Number(require("util").isDeepStrictEqual(a, b))).join("")`,
  ],
  assert: [
    `${PAIRS}.map(([a, b]) => Number(why(() => require("assert").deepEqual(a, b)) === "no error")).join("")`,
    '{ const a = require("assert/strict"); return [() => a.equal(1, "1"), () => a.equal(undefined, 1), () => a.equal(NaN, 1), () => a.deepEqual({ a: [1, 2] }, { a: [1, 3] }), () => a.notEqual(1, 1), () => a(0, "mine"), () => a.fail(), () => a.match("a", /b/), () => a.ifError(1)].map(why) }',
    '{ const a = require("node:assert"); try { a.equal([1], 2) } catch (e) { return [e instanceof a.AssertionError, e.message, e.actual, e.expected, e.operator, e.generatedMessage] } }',
    '{ const a = require("assert"), f = () => { throw new TypeError("bad") }; return [TypeError, RangeError, /bad/, /good/, (e) => e.message === "bad", { message: /^b/, name: "TypeError" }].map((expected) => why(() => a.throws(f, expected))) }',
    '{ const a = require("assert"); return [why(() => a.throws(() => {}, TypeError)), why(() => a.doesNotThrow(() => { throw new Error("x") })), kind(() => a.throws(() => { throw {} }, { code: 1 })), why(() => a.ok(0, new RangeError("r")))] }',
    '{ const a = require("assert"); await a.rejects(Promise.reject(new Error("x")), /x/); return a.rejects(async () => {}).catch((e) => e.message) }',
  ],
  names: [
    "[URL, URLSearchParams, TextEncoder, TextDecoder, Buffer, AbortController, AbortSignal, Event, EventTarget, DOMException, structuredClone, atob].map((f) => f.name)",
  ],
};

export const printing = (expression: string) => `console.log(await (async () => ${expression})())`;

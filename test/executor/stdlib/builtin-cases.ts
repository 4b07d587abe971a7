/** Expressions whose printed value must be Node's, as in cases.ts. */
export const BUILTIN_CASES: Record<string, string[]> = {
  "what packages probe": [
    '["1.2.3.4", "::1", "1.2.3", 7].map((text) => [require("net").isIP(text), require("net").isIPv4(text), require("net").isIPv6(text)])',
    '[require("tty").isatty(99), require("worker_threads").threadId >= 0, require("cluster").isPrimary, require("os").EOL]',
    '[require("constants").O_RDONLY, require("constants").ENOENT, require("os").constants.signals.SIGINT, require("dns").NOTFOUND]',
    '[require("timers").setTimeout === setTimeout, await require("timers").promises.setTimeout(1, "late")]',
    '{ const p = require("punycode"); return [p.toASCII("mañana.com"), p.toUnicode("xn--maana-pta.com"), p.ucs2.decode("a😀"), why(() => p.decode("é-"))] }',
  ],
  AsyncLocalStorage: [
    `{ const als = new (require("async_hooks").AsyncLocalStorage)(), seen = [], note = (at) => void seen.push(at + ":" + als.getStore())
      const work = async (ms) => {
        await 0; note("value"); await new Promise((done) => setTimeout(() => done(note("timer")), ms)); note("promise")
        try { await Promise.reject(1) } catch { note("catch") } finally { note("finally") }
        await { then(done) { note("thenable"); done() } }; await Promise.resolve().then(() => note("then")).finally(() => note("last"))
        queueMicrotask(() => note("microtask")); for await (const _ of (async function* () { yield note("yield"); yield* (async function* () { yield 1 })(); note("delegated") })()) note("loop")
      }
      await Promise.all([als.run("a", work, 30), als.run("b", work, 1), work(15)]); note("end"); return seen.join(" ") }`,
    `{ const als = new (require("async_hooks").AsyncLocalStorage)(), seen = [], gate = Promise.withResolvers()
      const work = async () => { await gate.promise; seen.push(als.getStore()); await null; seen.push(als.getStore()) }
      const all = [als.run(1, work), work(), als.run(2, work)]; als.run(3, gate.resolve); await Promise.all(all); return seen }`,
    `{ const { AsyncLocalStorage: A, AsyncResource: R } = require("async_hooks"), a = new A(), b = new A({ defaultValue: 9 }), both = () => [a.getStore(), b.getStore()]
      const [bound, snapshot, resource] = a.run(1, () => b.run(2, () => [R.bind(both), A.snapshot(), new R("x")]))
      return [both(), bound(), snapshot(both), resource.runInAsyncScope(both), a.run(1, () => a.exit(both)), why(() => a.run(1, () => null.x))[0], both()] }`,
    "{ try { for await (const _ of Promise.resolve([])); } catch (e) { return e.message } }",
    "await Promise.all([5, { a: Promise.resolve([]) }, null].map(async (it) => { try { for await (const _ of it.a ?? it); } catch (e) { return e.name } }))",
  ],
  util: [
    'require("util").parseArgs({ args: ["-v", "--top=3", "a"], options: { v: { type: "boolean" }, top: { type: "string" } }, allowPositionals: true, tokens: true })',
    '{ const u = require("util"); return [why(() => u.parseArgs({ args: ["--no"] })), u.parseEnv("A=1\\nB=\'x y\' # c"), u.styleText("red", "a", { validateStream: false }), kind(() => u.styleText("no", "a")), u.getSystemErrorName(-2), u.diff("ab", "ac").join(), u.toUSVString("\\ud800"), u.inspect.colors.red] }',
    '{ const u = require("util"), deep = { a: { b: { c: { d: 1 } } } }, old = u.inspect.defaultOptions.depth; u.inspect.defaultOptions.depth = null; const all = [u.inspect(deep), u.format(deep)]; u.inspect.defaultOptions = { depth: old }; return [{ ...u.inspect.defaultOptions }, all, u.inspect(deep), u.formatWithOptions({ depth: 0 }, "%O", deep, deep)] }',
    '{ const m = new (require("util").MIMEType)("Text/HTML; charset=utf-8"); m.params.set("a", "b c"); return [m.essence, m.params.get("charset"), String(m)] }',
    '{ const { types } = require("util"); return [Object.keys(types).sort().join(), types.isProxy(new Proxy({}, {})), types.isProxy({}), types.isKeyObject(require("crypto").createSecretKey("a", "utf8"))] }',
  ],
  "events and buffer": [
    '{ const E = require("events"), e = new (class extends E {})({ captureRejections: true }), seen = []; e.on("error", (x) => seen.push(x)).once("a", async (n) => { throw n }).on("a", () => null); seen.push(e.emit("a", 1), e.emit("b")); await new Promise((r) => setTimeout(r)); e[E.captureRejectionSymbol] = (...all) => seen.push(all); e.on("b", async () => { throw 2 }).emit("b", 3); await new Promise((r) => setTimeout(r)); return [seen, E.EventEmitter === E, new E().constructor === E, E.defaultMaxListeners] }',
    '{ const E = require("events"), was = E.captureRejections; E.captureRejections = true; const e = new E(); E.captureRejections = false; e.on("a", async () => { throw 1 }).emit("a"); return [was, await E.once(e, "error")] }',
    '{ const s = new (require("stream").Readable)({ captureRejections: true, read() {} }); s.on("data", async () => { throw new Error("x") }).push("a"); return [(await require("events").once(s, "error"))[0].message, s.destroyed] }',
    '{ const E = require("events"), e = new E(), seen = []; e.on(E.errorMonitor, (error) => seen.push(error.message)); return [why(() => e.emit("error", new Error("x"))), seen, E.getEventListeners(e, E.errorMonitor).length] }',
    '{ const E = require("events"), e = new E(), all = E.on(e, "a", { close: ["end"] }); e.emit("a", 1, 2); setTimeout(() => (e.emit("a", 3), e.emit("end"))); return [await Array.fromAsync(all), e.eventNames()] }',
    '{ const E = require("events"), e = new E(), stop = new AbortController(), all = [E.once(e, "a", { signal: stop.signal }), Array.fromAsync(E.on(e, "a")), E.once(e, "error")]; stop.abort(); e.emit("error", new TypeError("x")); return (await Promise.allSettled(all)).map((r) => r.reason?.name) }',
    '{ const b = require("buffer"); return [b.Blob === Blob, b.File === File, b.isUtf8(Buffer.from("é")), b.isUtf8(Buffer.of(200)), b.isAscii(Buffer.from("é")), Buffer.copyBytesFrom(Uint16Array.of(1, 2), 1)] }',
  ],
  console: [
    '{ const lines = [], c = new (require("console").Console)({ stdout: { write: (text) => lines.push(text) }, ignoreErrors: false }); c.group("g"); c.log("%d\\nb", 1); c.groupEnd(); c.count(); c.error({ a: 1 }); return lines }',
  ],
  diagnostics_channel: [
    '{ const dc = require("diagnostics_channel"), c = dc.channel("a"), seen = [c.hasSubscribers], on = (...all) => seen.push(all); dc.subscribe("a", on); c.publish(1); return [seen, c.hasSubscribers, c.unsubscribe(on), dc.hasSubscribers("a")] }',
    '{ const t = require("diagnostics_channel").tracingChannel("t"), seen = [], all = Object.fromEntries(["start", "end", "asyncStart", "asyncEnd", "error"].map((e) => [e, (c) => seen.push([e, c.result])])); t.subscribe(all); t.traceSync(() => 1); await t.tracePromise(async () => 2); why(() => t.traceSync(() => { throw 3 })); return [seen, t.unsubscribe(all)] }',
  ],
  perf_hooks: [
    '{ performance.mark("a", { startTime: 2 }); performance.mark("b", { startTime: 7 }); const m = performance.measure("m", "a", "b"); const names = performance.getEntriesByType("mark").map((e) => e.name); performance.clearMarks(); return [m.duration, m.entryType, names, why(() => performance.measure("n", "a"))] }',
  ],
};

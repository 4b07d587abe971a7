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
    "await Promise.all([5, { a: Promise.resolve([]) }, null].map(async (it) => { try { for await (const _ of it.a ?? it); } catch (e) { return e.name } }))",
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

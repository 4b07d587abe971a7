/** Expressions whose printed value must be Node's, as in cases.ts. */
export const BUILTIN_CASES: Record<string, string[]> = {
  "what packages probe": [
    '["1.2.3.4", "::1", "1.2.3", 7].map((text) => [require("net").isIP(text), require("net").isIPv4(text), require("net").isIPv6(text)])',
    '[require("tty").isatty(99), require("worker_threads").threadId >= 0, require("cluster").isPrimary, require("os").EOL]',
    '[require("constants").O_RDONLY, require("constants").ENOENT, require("os").constants.signals.SIGINT, require("dns").NOTFOUND]',
    '[require("timers").setTimeout === setTimeout, await require("timers").promises.setTimeout(1, "late")]',
    '{ const p = require("punycode"); return [p.toASCII("mañana.com"), p.toUnicode("xn--maana-pta.com"), p.ucs2.decode("a😀"), why(() => p.decode("é-"))] }',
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

/**
 * A child process, since isolated-vm needs a Node flag. It reads a JSON list of scripts, and writes what each prints
 * through esg's console in a real isolate, and through Node's own.
 */
import { Console } from "node:console";
import { readFileSync } from "node:fs";
import { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { inspect } from "node:util";
import ivm from "isolated-vm";
import { CONSOLE_METHODS } from "../../../../src/executor/guest/console/methods.ts";

const KERNEL = `
  const output = [], seen = { states: [], failures: [] }, proxies = new WeakMap(), contents = new WeakMap();
  let state, clock = 0;
  const printer = esgConsole.createConsole({
    write: (text) => void output.push(text),
    writeLater() { const at = output.push("unfilled") - 1; return (text) => { output[at] = text } },
    now: () => clock,
    stack: () => "Error\\n    at load (step:2:3)",
    getState: () => state,
    setState(next) { seen.states.push(next ?? null); state = next },
    failAssertion: (message) => void seen.failures.push(message),
    proxyDetails: (value) => proxies.get(value),
    weakEntries: (value) => contents.get(value),
    iteratorEntries: (value) => contents.get(value),
  });
  globalThis.result = () => JSON.stringify({ output: output.join(""), ...seen });
  ({ printer, tick(ms) { clock += ms }, proxy: (p, t, h) => proxies.set(p, [t, h]), holds: (o, c) => contents.set(o, c) })`;

const STEP_REALM = `
  const kernel = $0, NativeProxy = Proxy;
  globalThis.console = {};
  for (const name of ${JSON.stringify(CONSOLE_METHODS)}) console[name] = (...args) => kernel.printer.call(name, args);
  globalThis.Proxy = function (t, h) { const p = new NativeProxy(t, h); kernel.proxy(p, t, h); return p };
  Proxy.revocable = (t, h) => { const r = NativeProxy.revocable(t, h); kernel.proxy(r.proxy, t, h); return r };
  globalThis.holding = (object, contents) => (kernel.holds(object, contents), object);
  globalThis.tick = kernel.tick;
  globalThis.printer = kernel.printer;`;

/** Stacks name the files of their engine, so errors are given a fixed one. */
const wrap = (source) => `(async () => {
  const stacked = (error) => Object.defineProperty(error, "stack", {
    value: String(error) + "\\n    at load (step:2:3)\\n    at step:5:1", writable: true, configurable: true });
  const handled = (promise) => (promise.catch(() => {}), promise);
  ${source}
})()`;

const isolate = new ivm.Isolate({ memoryLimit: 256 });
const bundle = isolate.compileScriptSync(readFileSync(new URL(import.meta.resolve("#dist/guest-console.js")), "utf8"));

async function inIsolate(source) {
  const kernel = isolate.createContextSync();
  const step = isolate.createContextSync();
  bundle.runSync(kernel);
  step.evalClosureSync(STEP_REALM, [kernel.evalSync(KERNEL, { reference: true }).derefInto()]);
  const thrown = await step.eval(wrap(source), { promise: true }).then(() => undefined, String);
  const result = { ...JSON.parse(kernel.evalSync("result()")), thrown };
  kernel.release();
  step.release();
  return result;
}

async function inNode(source) {
  let output = "";
  const stream = new Writable({
    decodeStrings: false,
    write(chunk, _, done) {
      output += chunk;
      done();
    },
  });
  const printer = { inspectLater: (value, done) => done(inspect(value)) };
  await new Function("console", "holding", "printer", `return ${wrap(source)}`)(new Console(stream), (o) => o, printer);
  return output;
}

const results = [];
for (const { source, compare } of JSON.parse(await text(process.stdin))) {
  results.push({ ...(await inIsolate(source)), node: compare ? await inNode(source).catch(String) : undefined });
}
process.stdout.write(JSON.stringify(results));

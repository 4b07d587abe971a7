/** What the step's realm may ask of the kernel. */

import { ask, stepError } from "../bridge.ts";
import { isBuiltin } from "../heap/builtins.ts";
import { reveal } from "../heap/closures.ts";
import { codeTable } from "../heap/code-table.ts";
import { writeLog } from "../heap/write-log.ts";
import type { KernelApi } from "../realm-api.ts";
import { formatStack, isCalledByModule, scrubError } from "./errors.ts";
import { current } from "./execution.ts";
import { fallbackTraps, globalTraps, hot, moduleTraps, needShared } from "./global-object.ts";
import {
  callSync,
  detach,
  findExportGetter,
  imported,
  readPatch,
  requireModule,
  resolveModule,
  startImport,
  textOfPatch,
  unloadModule,
} from "./modules.ts";
import { assign, declare, guardConstants, hoist, load, remove, reserve, store, update } from "./names.ts";
import { notes } from "./notes.ts";
import { peek } from "./preview.ts";
import { callConsole, formatValues, inspect, inspectDefaults, isProxy, write } from "./printing.ts";
import { noteUnseenReads } from "./unseen-reads.ts";

const RANDOM_BYTES = 1 << 24;
/** The origin of a function that a module makes from text. With no id, it imports from the program's folder. */
const MADE_BY_MODULE = { id: "", name: "generated code" };

export const hooks: KernelApi = {
  names: { load, assign, store, update, declare, hoist, remove, reserve, needShared, hot },
  globalTraps,
  moduleTraps,
  fallbackTraps,
  notes,
  writes: writeLog,
  reveal,
  sourceOf: (fn, text) =>
    codeTable.find(fn, text)?.code.text ??
    textOfPatch(fn) ??
    (isBuiltin(fn) ? `function ${peek(fn, "name")}() { [native code] }` : text),
  compileFunction(source) {
    const module = isCalledByModule() ? MADE_BY_MODULE : undefined;
    if (!module) noteUnseenReads("variables");
    const unit = ask({ type: "compile-expression", source: `(${source})`, module });
    if ("error" in unit) throw stepError("SyntaxError", unit.error);
    if (unit.hidesAssignments) guardConstants();
    return codeTable.evaluate(unit);
  },
  formatStack,
  scrub(error) {
    // Every `catch` block begins with this, and none may run after `process.exit`.
    if (current.exitCode !== undefined) throw current.failure?.error;
    scrubError(error);
  },
  thrown(value, offset) {
    current.thrown = { value, offset };
  },
  done() {
    current.isPastEnd = true;
  },
  setResult(value) {
    current.result = value;
  },
  require: requireModule,
  resolve: resolveModule,
  unload: unloadModule,
  detach,
  readPatch,
  startImport,
  imported,
  findExportGetter,
  now: () => current.clock.read(),
  stopwatch: () => current.stopwatch.read(),
  randomHex(stream, count) {
    if (!Number.isInteger(count) || count < 0 || count > RANDOM_BYTES)
      throw stepError("RangeError", `Ask for at most ${RANDOM_BYTES} random bytes at a time`);
    return ask({ type: "random", stream, count });
  },
  console: callConsole,
  inspect,
  isProxy,
  format: formatValues,
  inspectDefaults,
  write,
  timers: {
    add: (handle, run, delayMs, repeats) => current.timers.add(handle, run, delayMs, repeats),
    clear: (handle) => current.timers.clear(handle),
    keepAlive: (handle, keep) => current.timers.keepAlive(handle, keep),
    idOf: (handle) => current.timers.idOf(handle),
  },
  useWebAssembly: (bytes) => ask({ type: "wasm", bytes }),
  fail(error) {
    current.failure ??= { error };
  },
  exit(code, ends) {
    callSync("exit", JSON.stringify({ code, ends }));
    if (!ends) return;
    current.exitCode = code;
    current.failure = { error: stepError("Error", `The program ended with process.exit(${code})`, "exit") };
    throw current.failure.error;
  },
  call(kind, payload, resolve) {
    current.checkRunning();
    const clocks = { clock: current.clock.news, stopwatch: current.stopwatch.news };
    const id = ask({ type: "call", call: { kind, payload }, awaited: true, clocks }) as number;
    current.calls.set(id, resolve);
    current.clock.markReported();
    current.stopwatch.markReported();
    return id;
  },
  cancel(id) {
    if (current.calls.delete(id)) ask({ type: "cancel", id });
  },
  callSync,
  compute(service, payload) {
    const result = ask({ type: "compute", service, payload });
    if ("error" in result) throw stepError("TypeError", result.error);
    return result.answer;
  },
};

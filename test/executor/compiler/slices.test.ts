import { readdirSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import type { FunctionCode } from "../../../src/executor/code.ts";
import { Compiler } from "../../../src/executor/compiler/compiler.ts";
import { cutFunctions } from "../../../src/executor/compiler/cut.ts";
import { parseScript } from "../../../src/executor/compiler/parse.ts";
import { distPath } from "../../../src/platform/dist.ts";
import { errorsIn, printedByNode, printedIn, programOf, runAfterRestart } from "../../support/modules-workspace.ts";
import { makeProject } from "../../support/project.ts";

const AWKWARD = `
let n = 0, call = function () { return this === undefined }, named, __proto__ = 1, Made;
const tag = (strings) => strings;
function* numbers(start = n) { for (;;) yield n++ + start }
const counter = () => { let own = 0; return { up: () => [++own, ++n], nested() { return () => () => own + n } } };
class Base { kind = n; static size = 1; *[Symbol.iterator]() { yield n } }
class Box extends(Base) {
  #value = n++; static #made = 0; [Symbol.toStringTag] = "Box"; static { n += 0 }
  #twice() { return this.#value * 2 + n }
  get value() { return this.#twice() + Box.#made++ }
  set value(given) { this.#value = given }
  reader() { return () => this.#value }
  maker() { const box = this; return class { #inner = n; sum() { return this.#inner + box.#value } } }
  [Symbol.iterator]() { return super[Symbol.iterator]() }
}
module.exports = {
  numbers, counter, Box, box: new Box(), reader: new Box().reader(), Inner: new Box().maker(),
  async later() { return await n },
  short: () => ({ n, __proto__ }),
  take(from) { ({ n = 5, named = () => {} } = from); [__proto__] = [2]; return [n, named.name] },
  rename: () => (named = function () {}, Made ??= class {}, [named.name, Made.name, delete n, typeof n]),
  callee: () => (call = call.bind(), [call(), call?.(), typeof new (Made ?? Base)()]),
  strings: () => tag\`a\${n}b\`,
  Labelled: function () { this.n = n },
  hide(n) { "use strict"; return () => n++ },
};`;

const installed = (name: string): string => readFileSync(createRequire(import.meta.url).resolve(name), "utf8");
const library = (name: string): string => readFileSync(distPath(`library/${name}.js`), "utf8");

/** The function alone, without what may differ: spaces, parentheses and the numbers of the compiler's variables. */
function essenceOf(script: string): string {
  return script
    .slice(script.indexOf("return["), script.lastIndexOf("\n//#"))
    .replace(/,(?:\$esg_v=>|\(function\(\$esg_v\))\{[^{}]*\}\)?(?=\]\}\)\]?$)/, "")
    .replace(/\]\}\)\]?$/, "")
    .replace(/\$esg\.moduleSelf\(this\)/g, "this")
    .replace(/\$esg_(?:[a-z]\d+|class)\b/g, "$$esg_")
    .replace(/[\s()]/g, "");
}

test.each([
  ["awkward code", () => AWKWARD],
  ["papaparse", () => installed("papaparse")],
  ["dayjs", () => installed("dayjs")],
  ["node:url", () => library("url")],
  ["node:events", () => library("events")],
  ["fetch", () => library("fetch")],
])("each function of %s is cut as it would be compiled", (name, read) => {
  const compiler = new Compiler();
  const { unit, sliced } = compiler.module(read(), { id: name, name });
  // The last is the module's own function.
  const codes = unit.codes.slice(0, -1).filter(({ opaque }) => !opaque);
  expect(codes.length).toBeGreaterThan(20);
  for (const { start, end, ...fields } of codes) {
    const code: FunctionCode = { ...fields, text: unit.source.slice(start, end) };
    const compiled = compiler.restored(code);
    const cut = cutFunctions(sliced, [code.id], "test");
    const script = cut.apart[0]?.[1] ?? cut.script;
    parseScript(script);
    expect(essenceOf(script)).toBe(essenceOf(compiled.script));
    const inner = JSON.parse(cut.inner[0]?.[2] ?? "[]").map(({ id, start, end }) => [id, code.text.slice(start, end)]);
    expect(inner.toReversed()).toEqual(
      compiled.codes.map(({ id, start, end }) => [id, compiled.source.slice(start, end)]),
    );
  }
});

afterEach(() => vi.unstubAllEnvs());

test("a module's functions are restored without being compiled, and by compiling them if its text is lost", async () => {
  const cache = makeProject();
  vi.stubEnv("XDG_CACHE_HOME", cache);
  const root = makeProject({ "awkward.cjs": AWKWARD });
  const steps = (count: number): string =>
    programOf([
      'import m from "./awkward.cjs"; const strings = m.strings()',
      `const made = m.counter(), deep = made.nested()(); console.log(made.up(), ${count}, m.take({}), m.short(), m.rename())`,
      `m.box.value = ${count}; console.log(m.box.value, [...new m.Box()], m.reader(), new m.Inner().sum(), m.callee())`,
      "console.log(deep(), String(deep), m.numbers().next(), await m.later(), m.strings() === strings, new m.Labelled())",
    ]);
  const compiledUnits = (): number => readdirSync(join(cache, "esg/units")).length;
  const check = async (count: number): Promise<number> => {
    const report = await runAfterRestart(root, steps(count), { allow: { read: ["."] } });
    expect(errorsIn(report)).toEqual([]);
    expect(printedIn(report)).toBe(await printedByNode(root, steps(count)));
    return compiledUnits();
  };

  const first = await check(1);
  expect(await check(2)).toBe(first);
  rmSync(join(cache, "esg/slices"), { recursive: true });
  expect(await check(3)).toBeGreaterThan(first);
});

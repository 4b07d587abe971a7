import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { SCRIPTS, VALUES } from "./cases.ts";

const likeNode = [
  ...VALUES.map((value) => ({
    name: value,
    source: `const v = (${value}); console.log(v); console.log({ in: [v] }); console.log("%O|%o", v, v);
      try { console.log("%s", v) } catch (error) { console.log(error.name) }`,
  })),
  ...SCRIPTS.map((source) => ({ name: source, source })),
].map((row) => ({ ...row, compare: true }));

const ownCases = [
  {
    name: "timers read the given clock",
    source: `console.time("t"); for (const ms of [1.2344, 1500, 60_000, 3_600_000]) { tick(ms); console.timeLog("t", [1]) }
      console.timeEnd("t")`,
    output:
      "t: 1.234ms [ 1 ]\nt: 1.501s [ 1 ]\nt: 1:01.501 (m:ss.mmm) [ 1 ]\nt: 1:01:01.501 (h:mm:ss.mmm) [ 1 ]\nt: 1:01:01.501 (h:mm:ss.mmm)\n",
  },
  {
    name: "a wrong label is a warning",
    source: `console.timeEnd("a"); console.countReset("b"); console.time(); console.time()`,
    output:
      "Warning: No such label 'a' for console.timeEnd()\nWarning: Count for 'b' does not exist\nWarning: Label 'default' already exists for console.time()\n",
  },
  {
    name: "state is set only when it changes, and ends empty",
    source: `console.log(1); console.groupEnd(); console.group(); console.log(2); console.groupEnd()`,
    states: ['{"depth":1,"counts":[],"timers":[]}', null],
  },
  {
    name: "trace shows the step's frames",
    source: `console.trace("at %d", 1); console.trace()`,
    output: "Trace: at 1\n    at load (step:2:3)\nTrace\n    at load (step:2:3)\n",
  },
  {
    name: "a false assertion is reported",
    source: `console.assert(1); console.assert(false, "%d rows", 3)`,
    failures: ["Assertion failed: 3 rows"],
  },
  {
    name: "a table's columns must be an array",
    source: `console.table([], "a")`,
    thrown: 'TypeError: The "properties" argument must be an instance of Array.',
  },
  {
    name: "replaced built-ins do no harm",
    source: `const v = { a: [1, { b: "x" }], m: new Map([[1, 2]]), p: Promise.resolve(1) };
      Array.prototype.push = Array.prototype.join = Array.prototype.map = Array.prototype[Symbol.iterator] = null;
      JSON.stringify = Object.keys = String.prototype.replace = Function.prototype.call = Promise.prototype.then = null;
      Object.prototype.then = () => {};
      console.log(v); console.log("%j", [1]); console.count(); console.table([{ a: 1 }], ["a"])`,
    output:
      "{ a: [ 1, { b: 'x' } ], m: Map(1) { 1 => 2 }, p: Promise { 1 } }\n[1]\ndefault: 1\n" +
      "┌─────────┬───┐\n│ (index) │ a │\n├─────────┼───┤\n│ 0       │ 1 │\n└─────────┴───┘\n",
  },
  {
    name: "what cannot be seen is said to be unknown, and is not used up",
    source: `const keys = new Map([["a", 1]]).keys();
      console.log(keys); console.log([...keys], printer.inspect(Promise.resolve(1)), printer.format(["%d!", 2]))`,
    output: "[Map Iterator] { <items unknown> }\n[ 'a' ] Promise { <state unknown> } 2!\n",
  },
  {
    name: "an inspector that throws inside a promise still fills its place",
    source: `console.log(Promise.resolve({ [Symbol.for("nodejs.util.inspect.custom")]() { throw 1 } }))`,
    output: "Promise { <Inspection threw> }\n",
  },
  {
    name: "a custom inspector is handed nothing that leads to the kernel",
    source: `console.log({ [Symbol.for("nodejs.util.inspect.custom")]: (_, options, inspect) =>
      [options, options.stylize, inspect].map((o) => Object.getPrototypeOf(o) === null
        && Reflect.ownKeys(o).every((key) => key === "stylize" || Object(o[key]) !== o[key])) })`,
    output: "[ true, true, true ]\n",
  },
  {
    name: "a very deep value ends without a stack overflow",
    source: `let l = null; for (let i = 0; i < 1e5; i++) l = { l };
      console.log(printer.inspect(l, { depth: null, compact: true, breakLength: Infinity }).includes("Inspection interrupted"))`,
    output: "true\n",
  },
];

const results = new Map();

beforeAll(() => {
  const cases = [...likeNode, ...ownCases];
  const printed = execFileSync(process.execPath, ["--no-node-snapshot", join(import.meta.dirname, "print.ts")], {
    // From a snapshot, Node does not count newer classes such as Float16Array among the built-ins.
    env: { ...process.env, NODE_OPTIONS: "" },
    input: JSON.stringify(cases),
    maxBuffer: 2 ** 26,
  });
  for (const [index, result] of JSON.parse(printed.toString()).entries()) results.set(cases[index].name, result);
});

test.each(likeNode)("as Node: $name", ({ name }) => {
  const { output, thrown, node } = results.get(name);
  expect(thrown).toBeUndefined();
  expect(output).toBe(node);
});

test.each(ownCases)("$name", ({ name, source: _, ...expected }) => {
  expect(results.get(name)).toMatchObject(expected);
});

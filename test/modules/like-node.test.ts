import { expect, test } from "vitest";
import { errorsIn, printedByNode, printedIn, programOf, ranIn, runAfterRestart } from "../support/modules-workspace.ts";
import { makeProject } from "../support/project.ts";

const options = { allow: { read: ["."] } };
const REQUIRE = 'import { createRequire } from "node:module"; const load = createRequire(import.meta.url);';

test.each([
  [
    "a CommonJS module's default is all of its exports",
    {
      "c.cjs": 'Object.defineProperty(exports, "__esModule", { value: true }); exports.default = 1; exports.n = 2',
      "m.mjs": 'import c, * as all from "./c.cjs"; export const seen = [c.default, all.n, all.default === c]',
    },
    'import c, { n } from "./c.cjs"; import { seen } from "./m.mjs"',
    'console.log(c.default, n, seen, (await import("./c.cjs")).default === c)',
  ],
  [
    "a package has a build for each form",
    {
      "node_modules/p/package.json": { exports: { import: "./a.mjs", require: "./a.cjs" } },
      "node_modules/p/a.mjs": 'export default "import"',
      "node_modules/p/a.cjs": 'module.exports = "require"',
      "whole.mjs": 'const f = () => 1; export { f as "module.exports" }',
    },
    `import p from "p"; ${REQUIRE}`,
    `console.log(p, load("p"), load("./whole.mjs")(), load.resolve("p"), import.meta.resolve("p"))
    try { load("q") } catch (error) { console.log(error.code) }
    await import("q").catch((error) => console.log(error.code))`,
  ],
  [
    "modules await at their top level",
    {
      "slow.mjs": `console.log("slow"); export let n = (await new Promise((r) => setTimeout(r, 2, [1]))).length
        outer: for await (const a of [await await 2, 3]) for await (const b of [1]) { n += a * b; continue outer }
        export const up = () => n++; console.log("slow done")`,
      "quick.mjs": 'console.log("quick")',
      "both.mjs": 'import { n } from "./slow.mjs"; import "./quick.mjs"; console.log(n); export * from "./slow.mjs"',
      "bad.mjs": 'await 0; throw new Error("no")',
    },
    `import * as both from "./both.mjs"; import { n } from "./slow.mjs"; ${REQUIRE}`,
    `both.up(); console.log(n, both, both === await import("./both.mjs"))
    await import("./bad.mjs").catch((error) => console.log(error.message))`,
  ],
  [
    "a cycle can call a hoisted function",
    {
      "a.mjs": 'import { early } from "./b.mjs"; export function f() { return 1 }; export const seen = early',
      "b.mjs": 'import { f } from "./a.mjs"; export const early = f()',
    },
    'import { seen } from "./a.mjs"',
    "console.log(seen)",
  ],
  [
    "exports that are passed on stay live, and the nearest wins",
    {
      "a.mjs": 'export * from "./b.mjs"; export * from "./d.cjs"; export const own = "a"',
      "b.mjs": 'export * from "./c.mjs"',
      "c.mjs": 'export let n = 0; export const own = "c", bump = () => n++; export default 1',
      "d.cjs": "exports.plain = 4",
    },
    'import * as a from "./a.mjs"; import { n, bump } from "./a.mjs"; bump()',
    "bump(); console.log(n, a.n, a.own, a.plain, a.default)",
  ],
  [
    "each file knows where it is",
    {
      "lib/c.cjs":
        "module.exports = () => [__dirname, __filename, require.main === module, require.resolve('./m.mjs')]",
      "lib/m.mjs":
        "const __dirname = import.meta.dirname; export default () => [__dirname, import.meta.url, import.meta.main]",
      "node_modules/p/package.json": { type: "module", exports: "./a.js" },
      "node_modules/p/a.js": `import c from "./c.cjs"; import j from "./j.json" with { type: "json" }
        export { here } from "./in/b.js"; export const all = () => import("./l.js").then((l) => [c, j, l.n])`,
      "node_modules/p/in/b.js": `${REQUIRE} export const here = () => [import.meta.filename, load("../j.json")]`,
      "node_modules/p/c.cjs": "module.exports = 1",
      "node_modules/p/j.json": "2",
      "node_modules/p/l.js": "export const n = 3",
    },
    'import c from "./lib/c.cjs"; import m from "./lib/m.mjs"; import { all, here } from "p"',
    'console.log(c(), m(), here(), await all(), (await import(new URL("lib/m.mjs", import.meta.url))).default === m)',
  ],
  [
    "a module that is deleted from the cache loads again",
    { "c.cjs": 'console.log("loaded")' },
    `${REQUIRE} load("./c.cjs")`,
    'load("./c.cjs"); delete load.cache[load.resolve("./c.cjs")]; load("./c.cjs")',
  ],
  [
    "what packages use of url, path and message channels",
    {},
    `import url from "node:url"; import path from "node:path"; const { port1, port2 } = new MessageChannel()
    class Sorted extends URLSearchParams { *entries() { for (const name of this.keys()) yield [name] } }`,
    `const parsed = url.parse("http://u:p@a.test:8/b?c=1#d", true)
    console.log(parsed, url.format(parsed), url.format(new URL("http://a.test/#x"), { fragment: false }), url.resolve("/a/b", "c"))
    console.log([...new Sorted("a=1").entries()], path.win32.join("a", "b"), navigator.userAgent, process.platform)
    port1.postMessage({ n: 1 }); console.log(await new Promise((resolve) => port2.once("message", resolve))); port2.close()`,
  ],
])("as in Node, also after a restart: %s", async (_name, tree, first, later) => {
  const root = makeProject(tree);
  expect(errorsIn(await runAfterRestart(root, programOf([first]), options))).toEqual([]);
  const report = await runAfterRestart(root, programOf([first, later]), options);
  const expected = await printedByNode(root, programOf([first, later]));
  expect([errorsIn(report), printedIn(report), ranIn(report)]).toEqual([[], expected, ["s2"]]);
});

test("a module may hold JSX, and types beside a top-level await", async () => {
  const root = makeProject({
    "node_modules/react/package.json": {},
    "node_modules/react/jsx-runtime.js": "exports.jsx = (tag, { children }) => `<${tag}>${children}`",
    "page.tsx": "const n: number = await 1\nexport const page = <b>{n}</b>\nexport const fail = () => {\n  null.x }",
    "slow.mjs": "await 1",
  });
  const steps = ['import { page, fail } from "./page.js"; console.log(page)', 'require("./slow.mjs")', 'require("q")'];
  const report = await runAfterRestart(root, programOf([...steps, "const row = <b>1</b>"]), options);
  expect(report.steps.pop().error.message).toContain("move it to a .jsx or .tsx module");
  expect([printedIn(report), report.steps.map(({ error }) => error?.code)]).toEqual([
    "<b>1\n",
    [undefined, "ERR_REQUIRE_ASYNC_MODULE", "module-not-found"],
  ]);
});

import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { LAZY_GLOBALS } from "../../src/core/globals.ts";
import { hashOf } from "../../src/core/hash.ts";
import type { Modules } from "../../src/modules/modules.ts";
import { evaluate, loading, makeProject, modulesOf, resolving, type Tree, writeTree } from "../support/project.ts";

function installed(name: string, manifest: object, files: Tree): Tree {
  const entries = Object.entries({ "package.json": { name, version: "1.0.0", ...manifest }, ...files });
  return Object.fromEntries(entries.map(([path, content]) => [`node_modules/${name}/${path}`, content]));
}

let cache: string;
beforeEach(() => {
  cache = makeProject();
  vi.stubEnv("XDG_CACHE_HOME", cache);
});
afterEach(() => vi.unstubAllEnvs());

describe("loading", () => {
  test.each<[string, Tree, string, unknown]>([
    ["CommonJS", { "a.js": "module.exports = 1" }, 'require("./a")', 1],
    ["an ES module", { "a.js": "export const n = 2" }, 'require("./a.js").n', 2],
    ["TypeScript by its .js name", { "a.ts": "export enum Side { L, R }" }, 'require("./a.js").Side.R', 1],
    ["JSON with a BOM", { "a.json": '\uFEFF{"__proto__": 1}' }, 'Object.keys(require("./a.json"))', ["__proto__"]],
    ["a shebang and CRLF", { "a.cjs": "#!/bin/x\r\nexports.n = 3 // end" }, 'require("./a.cjs").n', 3],
    [
      "a folder",
      { "lib/index.js": 'module.exports = require("../b")', "b.js": "exports.n = 4" },
      'require("./lib").n',
      4,
    ],
    ["an ES module is strict", { "a.js": "export function f() { return this }" }, '(0, require("./a").f)()', undefined],
    [
      "a cycle",
      {
        "a.js": 'import { g } from "./b.js"; export const n = 6, f = () => g()',
        "b.js": 'import { n } from "./a.js"; export const g = () => n',
      },
      'require("./a").f()',
      6,
    ],
    [
      "imports of package.json",
      { "package.json": { imports: { "#b": "./b.js" } }, "b.js": "exports.n = 7" },
      'require("#b").n',
      7,
    ],
    [
      "a scoped package",
      installed("@s/p", { main: "lib" }, { "lib/index.js": "exports.n = 8" }),
      'require("@s/p").n',
      8,
    ],
    [
      "Node's condition, and not the browser's",
      installed("p", { exports: { browser: "./b.js", node: "./n.js" } }, { "n.js": 'module.exports = "n"' }),
      'require("p")',
      "n",
    ],
    [
      "main, and not the browser field",
      installed("p", { browser: { "./n.js": "./b.js" }, main: "n.js" }, { "n.js": "module.exports = 9", "b.js": "" }),
      'require("p")',
      9,
    ],
    [
      "npm: specifiers",
      installed("@s/p", { version: "1.12.0" }, { "index.js": "exports.n = 1", "a.js": "exports.n = 2" }),
      '["", "@1", "@^1.2.0/a.js", "@~1.12", "@latest"].map((end) => require("npm:@s/p" + end).n)',
      [1, 1, 2, 1, 1],
    ],
    [
      "a nested version",
      {
        ...installed(
          "p",
          {},
          { "index.js": 'module.exports = require("q")', ...installed("q", {}, { "index.js": "module.exports = 2" }) },
        ),
        ...installed("q", {}, { "index.js": "module.exports = 1" }),
      },
      '[require("q"), require("p")]',
      [1, 2],
    ],
    [
      "pnpm's layout",
      {
        "node_modules/.pnpm/p@1/node_modules/p/package.json": {},
        "node_modules/.pnpm/p@1/node_modules/p/index.js": 'module.exports = require("q")',
        "node_modules/.pnpm/q@1/node_modules/q/package.json": {},
        "node_modules/.pnpm/q@1/node_modules/q/index.js": "module.exports = 10",
        "node_modules/.pnpm/p@1/node_modules/q": { link: "../../q@1/node_modules/q" },
        "node_modules/p": { link: ".pnpm/p@1/node_modules/p" },
      },
      'require("p")',
      10,
    ],
    [
      "a package that require should give the default of",
      installed(
        "p",
        { exports: { import: "./a.mjs", require: "./a.cjs" } },
        { "a.mjs": "export default () => 11", "a.cjs": "module.exports = () => 11" },
      ),
      'require("p")()',
      11,
    ],
    [
      "a cycle among a package's files, in Node's order",
      installed(
        "p",
        { type: "module", main: "z.js" },
        {
          "z.js": 'export { seen } from "./b.js"',
          "b.js": 'import { base } from "./a.js"; export const seen = base.n',
          "a.js": 'import { seen } from "./b.js"; export const base = { n: 13, later: () => seen }',
        },
      ),
      'require("p").seen',
      13,
    ],
    [
      "names that collide in a bundle",
      installed(
        "p",
        { type: "module", exports: "./a.js" },
        {
          "a.js":
            'import { Row as B } from "./b.js"; class Row { static make() { return new Row() } } export const names = [Row.name, B.name]',
          "b.js": "export function Row() {}",
        },
      ),
      'require("p").names',
      ["Row", "Row"],
    ],
    [
      "a good entry point beside a broken one",
      installed(
        "p",
        { type: "module", exports: { ".": "./a.js", "./b": "./b.js" } },
        { "a.js": "export const n = 12", "b.js": "export <" },
      ),
      'require("p").n',
      12,
    ],
    [
      "an optional dependency",
      installed("p", {}, { "index.js": 'try { require("q") } catch (e) { exports.code = e.code }' }),
      'require("p").code',
      "module-not-found",
    ],
  ])("%s", async (_name, tree, expression, expected) => {
    expect(await evaluate(modulesOf(makeProject(tree), ["."]), expression)).toEqual(expected);
  });

  test("a local module keeps its line numbers", async () => {
    const source = [
      'import { text } from "./b.js";',
      "interface Row {",
      "  n: number;",
      "}",
      "export const table = `a",
      "${text}b`;",
      "// A comment",
      "export function fail(row?: Row) {",
      "  if (row) return (",
      "    row.n);",
      "",
      "  throw new Error(table);",
      "}",
    ];
    const modules = modulesOf(makeProject({ "a.ts": source.join("\r\n"), "b.js": 'export const text = "-"' }), ["."]);
    expect(await evaluate(modules, 'require("./a").fail({ n: 1 })')).toBe(1);
    const error = await evaluate(modules, 'require("./a").fail()').catch((thrown) => thrown);
    expect(error.message).toBe("a\n-b");
    expect(error.stack).toMatch(/fail.*:12:9\)/);
  });

  test("every lazy global's module is in the library", async () => {
    const modules = modulesOf(makeProject());
    for (const [specifier] of Object.values(LAZY_GLOBALS))
      expect(await modules.isAvailable(specifier), specifier).toBe(true);
  });

  test.each([
    ["path", true],
    ["node:assert/strict", true],
    ["p", true],
    ["q", false],
    ["child_process", false],
  ])("isAvailable(%s)", async (specifier, expected) => {
    expect(await modulesOf(makeProject(installed("p", {}, { "index.js": "" }))).isAvailable(specifier)).toBe(expected);
  });
});

describe("one instance", () => {
  const files = {
    "a.js": 'export { bump } from "./inner/state.js"',
    "b.js": 'export { count } from "./inner/state.js"',
    "inner/state.js": "export let count = 0; export function bump() { count++ }",
  };
  test.each([
    ["listed entry points", { exports: { ".": "./a.js", "./b.js": "./b.js" } }],
    ["a pattern of entry points", { exports: { ".": "./a.js", "./*": "./*" } }],
    ["no list of entry points", { main: "a.js" }],
  ])("%s share their inner files", async (_name, manifest) => {
    const modules = modulesOf(makeProject(installed("p", { type: "module", ...manifest }, files)));
    expect(await evaluate(modules, '(require("p").bump(), require("p/b.js").count)')).toBe(1);
  });

  test.each([false, true])("so do the files of a large package, with sideEffects %s", async (sideEffects) => {
    const parts = Array.from({ length: 150 }, (_, at) => `parts/${at}.js`);
    const large = {
      ...files,
      ...Object.fromEntries(parts.map((path, at) => [path, `export default ${at}`])),
      "all.js": 'export * from "./inner/state.js"',
      "outside.js": 'export { count } from "./inner/state.js"',
      "a.js": `export { bump } from "./all.js"; export { count } from "./b.js"
        ${parts.map((path, at) => `export { default as p${at} } from "./${path}"`).join("\n")}`,
    };
    const modules = modulesOf(makeProject(installed("p", { type: "module", main: "a.js", sideEffects }, large)));
    const counts = ["b", "all", "outside", "inner/state"].map((name) => `require("p/${name}.js").count`);
    const seen = `[${counts}, require("p/parts/7.js").default, Object.keys(require("p")).length]`;
    const bumps = 'require("p/inner/state.js").bump(), require("p").bump()';
    expect(await evaluate(modules, `(${bumps}, ${seen})`)).toEqual([2, 2, 2, 2, 7, 152]);
  });

  test("a package is one module, although its namespaces and outside imports are moved up", async () => {
    const tree = installed(
      "p",
      { type: "module", exports: "./a.js" },
      {
        "a.js":
          'import "node:path"; import * as all from "./all.js"; import * as b from "./b.js"; export default [all, b]',
        "all.js": 'export { first } from "./first.js"',
        "b.js": 'import { first } from "./first.js"; export const second = first + 1',
        "first.js": "export const first = 41",
      },
    );
    expect(await modulesOf(makeProject(tree)).answer(loading("node_modules/p/a.js"))).toContain("first = 41");
  });

  test.each([
    ["is joined if its files only declare", "() => base.n", true],
    ["stays apart if its order matters", "((n) => () => n)(base.n)", false],
  ])("a cycle that two entry points share %s", async (_name, seen, isJoined) => {
    const tree = installed(
      "p",
      { type: "module", exports: { ".": "./a.js", "./b": "./b.js" } },
      {
        "a.js": 'export { seen } from "./between.js"',
        "between.js": 'export { seen } from "./outer.js"',
        "b.js": 'export { base } from "./inner.js"',
        "outer.js": `import { base } from "./inner.js"; export const seen = ${seen}`,
        "inner.js": 'import { seen } from "./outer.js"; export const base = { n: 13, later: () => seen }',
      },
    );
    const modules = modulesOf(makeProject(tree));
    expect(await evaluate(modules, '[require("p").seen(), require("p/b").base.later()()]')).toEqual([13, 13]);
    expect((await modules.answer(loading("node_modules/p/a.js"))).includes("esg-chunk-")).toBe(isJoined);
  });

  test("a file reached through a link is the same module", async () => {
    const modules = modulesOf(makeProject({ "a.js": "", "b.js": { link: "a.js" } }), ["."]);
    expect(await evaluate(modules, 'require("./a.js") === require("./b.js")')).toBe(true);
  });
});

test.each<[string, Tree, string, RegExp]>([
  ["node:nothing", {}, "module-unavailable", /not available in the sandbox\. Available: node:assert.*node:path/],
  ["left-pad/lib", {}, "module-not-found", /npm install left-pad$/],
  ["./nothing.js", {}, "module-not-found", /Cannot find the module "\.\/nothing\.js"/],
  ["https://example.com/a.js", {}, "module-unavailable", /Name an installed package/],
  [
    "p/c",
    installed("p", { exports: { ".": "./a.js", "./b": "./b.js" } }, {}),
    "module-not-found",
    /It lists: p, p\/b\./,
  ],
  ["p", installed("p", { main: "a.node" }, { "a.node": "" }), "module-unavailable", /Native code can run in a tool/],
  ["p", { "node_modules/p/package.json": "{" }, "module-unavailable", /package\.json" is not valid JSON/],
  ["./a.csv", { "a.csv": "x" }, "module-unavailable", /Read it with node:fs/],
  ["./a.json", { "a.json": '{\n"a" 1}' }, "module-unavailable", /not valid JSON \(line 2 column 5\)/],
  ["./a.ts", { "a.ts": "\nexport const = 1" }, "module-unavailable", /a\.ts:2:14/],
  ["./a.mjs", { "a.mjs": "export const = 1" }, "module-unavailable", /a\.mjs:1:14/],
  ["./a.mjs", { "a.mjs": "await using a = null" }, "module-unavailable", /Move it into an async function/],
  ["npm:p@2", installed("p", {}, { "index.js": "" }), "module-not-found", /1\.0\.0 is installed.*npm install p@2$/],
])("importing %s fails with a next step", async (specifier, tree, code, message) => {
  const attempt = evaluate(modulesOf(makeProject(tree), ["."]), `require("${specifier}")`);
  await expect(attempt).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

describe("fingerprints", () => {
  const bundled = installed(
    "p",
    { type: "module", exports: "./a.js" },
    { "a.js": 'export * from "./b.js"', "b.js": "export const n = 1" },
  );
  const entry = loading("node_modules/p/a.js");

  test.each<[string, Tree, ReturnType<typeof loading>, (root: string) => void]>([
    ["an edit", { "a.js": "exports.n = 1" }, loading("./a.js"), (root) => writeTree(root, { "a.js": "exports.n = 2" })],
    ["an install", {}, resolving("p"), (root) => writeTree(root, bundled)],
    ["a removal", bundled, resolving("p"), (root) => rmSync(join(root, "node_modules/p"), { recursive: true })],
    ["a nearer file", { "a.ts": "" }, resolving("./a"), (root) => writeTree(root, { "a.js": "" })],
    [
      "an upgrade that keeps an inner file's size and date",
      bundled,
      entry,
      (root) => {
        writeTree(root, { "node_modules/p/b.js": "export const n = 2" });
        utimesSync(join(root, "node_modules/p/b.js"), 1, 1);
      },
    ],
  ])("%s shows after a refresh", async (_name, tree, call, change) => {
    const root = makeProject(tree);
    for (const path of Object.keys(tree)) utimesSync(join(root, path), 1, 1);
    const modules = modulesOf(root, ["."]);
    const before = await modules.fingerprint(call);
    change(root);
    expect(await modules.fingerprint(call)).toBe(before);
    modules.refresh();
    expect(await modules.fingerprint(call)).not.toBe(before);
  });

  test("a copy elsewhere gives the same answers, with no absolute path", async () => {
    const first = makeProject({ ...bundled, "a.ts": "export const here = import.meta.url" });
    const second = makeProject({ node_modules: { link: join(first, "node_modules") } });
    cpSync(join(first, "a.ts"), join(second, "a.ts"));
    for (const call of [resolving("p"), entry, resolving("./a"), loading("./a.ts"), resolving("./b")]) {
      const answer = await modulesOf(first, ["."]).answer(call);
      expect(await modulesOf(second, ["."]).answer(call)).toBe(answer);
      expect(answer).not.toContain("esg-modules-");
    }
  });

  test("paths() has the local files, the packages, and what was missing", async () => {
    const root = makeProject({ ...bundled, "a.js": "" });
    const modules = modulesOf(root, ["."]);
    for (const call of [loading("./a.js"), entry, resolving("q")]) await modules.fingerprint(call);
    const expected = ["a.js", "node_modules/p/package.json", "node_modules/q/package.json"];
    expect(modules.paths()).toEqual(expected.map((path) => join(root, path)));
  });

  test("esbuild is loaded only when the cache is cold", () => {
    const script = `
      import { createRequire } from "node:module";
      import { Modules } from ${JSON.stringify(new URL("../../src/modules/modules.ts", import.meta.url))};
      await new Modules({ root: ${JSON.stringify(makeProject(bundled))}, canRead: () => false }).fingerprint(${JSON.stringify(entry)});
      console.log(Object.keys(createRequire(process.cwd() + "/").cache).some((path) => path.endsWith("esbuild/lib/main.js")));`;
    const loadsEsbuild = () =>
      execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" });
    expect([loadsEsbuild(), loadsEsbuild()]).toEqual(["true\n", "false\n"]);
  });

  test("a damaged or unwritable cache changes nothing", async () => {
    const root = makeProject(bundled);
    const answer = await modulesOf(root).answer(entry);
    const [name] = readdirSync(join(cache, "esg/modules"));
    const file = join(cache, "esg/modules", name);
    writeFileSync(file, "{");
    expect(await modulesOf(root).answer(entry)).toBe(answer);
    vi.stubEnv("XDG_CACHE_HOME", file);
    expect(await modulesOf(root).answer(entry)).toBe(answer);
  });
});

describe("kept fingerprints", () => {
  const tree = {
    ...installed("p", { type: "module" }, { "index.js": 'export * from "./b.js"', "b.js": "export let n", "c.ts": "" }),
    ...installed("q", {}, { "index.js": "" }),
    "own.js": "",
  };
  const from = "node_modules/p/index.js";
  const calls = [loading(from), ...["q", "r", "./c", "../../own.js"].map((specifier) => resolving(specifier, from))];
  const fingerprintsOf = (modules: Modules) => Promise.all(calls.map((call) => modules.fingerprint(call)));
  const answered = (modules: Modules) => Promise.all(calls.map((call) => modules.answer(call).then(hashOf)));

  /** A project whose files are old enough to be trusted, and whose fingerprints a first process has kept. */
  async function settledProject(): Promise<string> {
    const root = makeProject(tree);
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000 });
    const modules = modulesOf(root, ["."]);
    await fingerprintsOf(modules);
    modules.keepFingerprints();
    return root;
  }
  afterEach(() => vi.useRealTimers());

  test("an unchanged package is not bundled or read again, and is still watched", async () => {
    const root = await settledProject();
    rmSync(join(cache, "esg/modules"), { recursive: true });
    const modules = modulesOf(root, ["."]);
    const fingerprints = await fingerprintsOf(modules);
    expect(readdirSync(join(cache, "esg"))).toEqual(["answers"]);
    expect(modules.paths()).toContain(join(root, "node_modules/r/package.json"));
    expect(fingerprints).toEqual(await answered(modules));
  });

  test.each<[string, Tree]>([
    ["an inner file", { "node_modules/p/b.js": "export let m" }],
    ["a dependency's manifest", { "node_modules/q/package.json": { main: "b.js" }, "node_modules/q/b.js": "" }],
    ["a nearer dependency", installed("p/node_modules/q", {}, { "index.js": "" })],
    ["a dependency that was missing", installed("r", {}, { "index.js": "" })],
    ["a nearer file", { "node_modules/p/c.js": "" }],
  ])("a change shows: %s", async (_name, change) => {
    const root = await settledProject();
    const open = modulesOf(root, ["."]);
    const before = await fingerprintsOf(open);
    writeTree(root, change);
    open.refresh();
    for (const modules of [modulesOf(root, ["."]), open]) {
      expect(await fingerprintsOf(modules)).not.toEqual(before);
      expect(await fingerprintsOf(modules)).toEqual(await answered(modules));
    }
  });

  test.each<[string, Tree]>([
    ["an inner manifest", { "node_modules/p/lib/a/package.json": { type: "module", main: "two.js" } }],
    ["a nearer file in a folder that held no module", { "node_modules/p/lib/a.js": "export default 'two'" }],
  ])("a package is joined again after a change to %s", async (_name, change) => {
    const files = {
      "index.js": 'export { default } from "./lib/a"',
      "lib/a/package.json": '{ "type": "module", "main": "one.js" }',
      "lib/a/one.js": "export default 'one'",
      "lib/a/two.js": "export default 'two'",
    };
    const root = makeProject(installed("p", { type: "module", exports: "./index.js" }, files));
    expect(await modulesOf(root).answer(loading(from))).not.toContain("two");
    writeTree(root, change);
    expect(await modulesOf(root).answer(loading(from))).toContain("two");
  });

  test("an answer that is read after a change has its own fingerprint", async () => {
    const root = await settledProject();
    const call = loading("node_modules/q/index.js");
    const first = modulesOf(root);
    const kept = await first.fingerprint(call);
    first.keepFingerprints();
    const modules = modulesOf(root);
    expect(await modules.fingerprint(call)).toBe(kept);
    writeTree(root, { "node_modules/q/index.js": "exports.n = 1" });
    const answer = await modules.answer(call);
    expect([answer.includes("exports.n"), await modules.fingerprint(call)]).toEqual([true, hashOf(answer)]);
  });

  test("a grant that is taken back shows", async () => {
    const root = await settledProject();
    const [granted, refused] = [await fingerprintsOf(modulesOf(root, ["."])), await fingerprintsOf(modulesOf(root))];
    expect(refused).not.toEqual(granted);
    expect(refused).toEqual(await answered(modulesOf(root)));
  });

  test("none is kept for a file that has only just changed", async () => {
    const modules = modulesOf(makeProject(tree), ["."]);
    await fingerprintsOf(modules);
    modules.keepFingerprints();
    expect(readdirSync(join(cache, "esg"))).not.toContain("answers");
  });
});

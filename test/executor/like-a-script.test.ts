import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { makeProject } from "../support/project.ts";
import { numbered, printedIn, programOf, ranIn } from "../support/workspace.ts";

const PACKAGE = `
exports.builtIns = () => [new Map([[1, 2]]).size, typeof Symbol.iterator, typeof process.nextTick, Buffer.from("a").length, Object.keys({ a: 1 })];
exports.look = () => [typeof window, typeof globalThis.window, "window" in global, Object.keys(globalThis).includes("window"),
  typeof (function () { return this })().window, (function () { return typeof this.window })(), Function("return typeof window")()];
exports.setting = () => typeof setting === "undefined" ? "none" : setting;
exports.store = (value) => { globalThis.setting = value };
exports.forget = () => (function () { return [delete this.setting, delete this?.other] })();
exports.now = () => Date.now();
exports.generated = () => new Function("return new Map().size")();
exports.evaluated = () => { eval("1"); return [typeof window, new Map().size] };
exports.misuse = () => { try { Object.missing() } catch (error) { return error.message } };
`;
const USE = `import pkg from "pkg"`;
const NAP = "const nap = () => new Promise((done) => setTimeout(done, 30))";
const attempt = (code) => `try { ${code} } catch (error) { console.log(error.name, error.message) }`;

const CASES = {
  "built-ins' names": [
    `function process() {}; class Map {}; const Symbol = "ACME"; var Buffer; let Object = 1`,
    `${USE}; console.log(pkg.builtIns(), pkg.generated(), pkg.evaluated(), pkg.misuse(), Buffer, Symbol)`,
    `console.log(new Headers({ a: "1" }).get("a"), typeof globalThis.process.nextTick, typeof globalThis.Buffer)`,
  ],
  "a var": [`${USE}; var window = {}`, "console.log(pkg.look(), pkg.evaluated())"],
  "a function": [`${USE}; function window() {}; console.log(pkg.look())`],
  "a function put on globalThis": [
    `${USE}; function window() {}`,
    "globalThis.window = window",
    "console.log(pkg.look())",
  ],
  "a global that is assigned to": [
    `${USE}; globalThis.setting = 1`,
    "setting++; console.log(pkg.setting())",
    "console.log(pkg.setting())",
    "delete globalThis.setting; console.log(pkg.setting())",
  ],
  "a global that is deleted through `this`": [
    `${USE}; globalThis.setting = 1; globalThis.other = 2`,
    "console.log(setting, other, pkg.forget(), typeof setting)",
    "console.log(pkg.setting(), typeof setting, typeof other)",
  ],
  "a package's global": [`${USE}; pkg.store(1)`, "console.log(setting, globalThis.setting)"],
  "a package's global of a variable's name": [
    `${USE}; var setting = "mine"`,
    "pkg.store(1)",
    "console.log(setting, pkg.setting())",
  ],
  "a built-in that is replaced": [
    `${USE}; pkg.now(); Date.now(); Date = { now: () => 1 }; console.log(pkg.now())`,
    "console.log(pkg.now()); globalThis.Date = { now: () => 2 }; console.log(pkg.now())",
  ],
  "names above their declaration": [
    `${["x = 3", "x", "typeof x", "x++", "[x] = [1]", "new C()", "f()", "URL"].map(attempt).join("\n")}
    function f() { return x }; let x = 1; class C {}; const URL = 2; console.log(f(), URL)`,
  ],
  "printed promises whose rejection is handled": [
    "const a = Promise.reject(1); a.catch(() => {}); console.log(a)",
    "const b = new Promise((_, fail) => setTimeout(fail, 1, 2)); console.log(b); try { await b } catch {}; console.log(b)",
    "const c = Promise.reject(3); console.log(a, c); await Promise.allSettled([c])",
  ],
  "long buffers": [
    "console.log(Buffer.alloc(60), Buffer.alloc(51), Buffer.alloc(50), Buffer.alloc(0), { b: Object.assign(Buffer.from('a'), { n: 1 }) })",
  ],
  "timers that are refreshed": [
    `${NAP}; let n = 0; const t = setTimeout((by) => { n += by }, 1, 2); await nap(); t.refresh(); await nap(); console.log(n)`,
    "t.refresh(); await nap(); console.log(n); clearTimeout(t); t.refresh(); await nap(); console.log(n, t.unref().hasRef())",
    "let k = 0; const again = setTimeout(() => ++k < 2 && again.refresh(), 1); await nap(); await nap(); console.log(k)",
  ],
};

async function openBeside(script) {
  const root = makeProject({
    "node_modules/pkg/package.json": '{ "name": "pkg", "version": "1.0.0" }',
    "node_modules/pkg/index.js": PACKAGE,
    "main.mjs": script,
  });
  const workspace = await Workspace.open({ root });
  onTestFinished(() => workspace.close());
  return {
    workspace,
    node: () => execFileSync(process.execPath, ["main.mjs"], { cwd: root, encoding: "utf8", stdio: "pipe" }),
  };
}

test.each(Object.entries(CASES))("as in Node: %s", async (_, steps) => {
  const { workspace, node } = await openBeside(steps.join(";\n"));
  const expected = node();
  // The second time, the last step runs alone, on what the others stored.
  for (const edit of ["", "\n0"]) {
    await workspace.load(programOf(numbered(steps.with(-1, steps.at(-1) + edit))));
    const report = await workspace.run();
    expect(report.steps.flatMap(({ error }) => error ?? [])).toEqual([]);
    expect(printedIn(report)).toBe(expected);
  }
});

test.each(["this.x", "this?.x", "(this)['x']"])("a plain function can delete the global %s", async (target) => {
  await using workspace = await Workspace.open();
  await workspace.exec("globalThis.x = 1");
  expect((await workspace.exec(`[x, (function () { return delete ${target} })()].join()`)).value).toBe("'1,true'");
  expect((await workspace.exec("typeof x")).value).toBe("'undefined'");
});

test("a step that uses a package depends on the globals that it sees, and on no declaration", async () => {
  const { workspace } = await openBeside("");
  const run = async (first) => {
    await workspace.load(programOf({ first, use: `${USE}; console.log(pkg.setting())` }));
    const report = await workspace.run();
    return [ranIn(report).join(), printedIn(report)];
  };
  expect(await run("var setting = 1")).toEqual(["first,use", "none\n"]);
  expect(await run("var setting = 2")).toEqual(["first", "none\n"]);
  expect(await run("globalThis.setting = 3")).toEqual(["first,use", "3\n"]);
  expect(await run("setting = 4")).toEqual(["first,use", "4\n"]);
});

test.each([
  "console.log(Promise.reject(new RangeError('lost')))",
  "console.log([new Promise((_, fail) => setTimeout(fail, 1, new RangeError('lost')))])",
])("printing a promise does not handle its rejection: %s", async (source) => {
  const { workspace, node } = await openBeside(source);
  expect(node).toThrow(/RangeError: lost/);
  expect((await workspace.exec(source)).error).toMatchObject({ name: "RangeError", message: "lost" });
});

test("above its declaration, a name is an earlier step's for as long as there is one", async () => {
  const { workspace } = await openBeside("");
  const run = async (first) => {
    await workspace.load(programOf({ first, use: "const rows = rows.filter(Boolean); rows" }));
    const { value, error } = (await workspace.run()).steps[1];
    return value ?? error.message;
  };
  expect(await run("const rows = [0, 1]")).toBe("[ 1 ]");
  expect(await run("0")).toBe("Cannot access 'rows' before initialization");
  expect(await run("var rows = [2]")).toBe("[ 2 ]");
});

import { join } from "node:path";
import { expect, test } from "vitest";
import { evaluate, loading, makeProject, modulesOf, resolving, type Tree } from "../support/project.ts";

const PRIVATE = { "../private/key.json": '"hunter2"', "../private/key.js": 'export default "hunter2"' };
const manifest = (fields: object = {}) => ({ "node_modules/p/package.json": { name: "p", ...fields } });

test.each<[string, Tree, string, string[]]>([
  ["code beside the program", { "tools.js": 'exports.key = "hunter2"' }, "./tools.js", []],
  ["JSON beside the program", { "key.json": '"hunter2"' }, "./key.json", []],
  ["a file outside the grant", {}, "../private/key.json", ["."]],
  ["a link out of the grant", { "a.json": { link: "../private/key.json" } }, "./a.json", ["."]],
  ["a linked folder", { lib: { link: "../private" } }, "./lib/key.js", ["."]],
  ["a granted module's import", { "a.js": 'export * from "../private/key.js"' }, "./a.js", ["."]],
  [
    "a package's require",
    { ...manifest(), "node_modules/p/index.js": 'require("../../../private/key.json")' },
    "p",
    [],
  ],
  [
    "a package's import",
    { ...manifest(), "node_modules/p/index.js": 'export { default } from "../../../private/key.js"' },
    "p",
    [],
  ],
  ["a package's main", manifest({ main: "../../../private/key.js" }), "p", []],
  [
    "a package's imports",
    { ...manifest({ imports: { "#a": "./../../../private/key.js" } }), "node_modules/p/index.js": 'require("#a")' },
    "p",
    [],
  ],
  ["a package's exports", manifest({ exports: "./../../../private/key.js" }), "p", []],
  ["a path through a package", manifest(), "p/../../../private/key.json", []],
  [
    "a link in a package",
    {
      ...manifest(),
      "node_modules/p/index.js": 'export * from "./a.js"',
      "node_modules/p/a.js": { link: "../../../private/key.js" },
    },
    "p",
    [],
  ],
  ["a linked package", { "../private/package.json": {}, "node_modules/p": { link: "../../private" } }, "p/key.js", []],
  ["a link called node_modules", { "../private/package.json": {}, node_modules: { link: ".." } }, "private/key.js", []],
  [
    "a tool's data in node_modules",
    { "node_modules/.cache/package.json": {}, "node_modules/.cache/key.json": '"hunter2"' },
    "./node_modules/.cache/key.json",
    [],
  ],
  [
    "another project's packages",
    { "../private/node_modules/p/package.json": '"hunter2"' },
    "../private/node_modules/p/package.json",
    [],
  ],
])("%s is refused", async (_name, tree, specifier, granted) => {
  const modules = modulesOf(makeProject({ ...PRIVATE, ...tree }), granted);
  const error = await evaluate(modules, `require("${specifier}")`).catch((thrown) => thrown);
  expect(error.code).toMatch(/^(not-granted|module-not-found)$/);
  expect(error.message).not.toContain("hunter2");
});

test("a refusal names the flag, and following it is enough", async () => {
  const root = makeProject({ "lib/a.js": "exports.n = 1" });
  await expect(evaluate(modulesOf(root), 'require("./lib/a")')).rejects.toMatchObject({
    code: "not-granted",
    message: expect.stringContaining("--allow-read ./lib "),
  });
  expect(await evaluate(modulesOf(root, ["lib"]), 'require("./lib/a").n')).toBe(1);
});

test("a refusal does not tell whether the file exists", async () => {
  for (const call of [resolving("../private/key.json"), resolving("../private/key"), loading("../private/key.json")]) {
    const answer = await modulesOf(makeProject(PRIVATE)).answer(call);
    expect(await modulesOf(makeProject()).answer(call)).toBe(answer);
  }
});

test("a load is checked even if no resolve gave its id", async () => {
  const root = makeProject(PRIVATE);
  for (const id of ["../private/key.json", join(root, "../private/key.js")]) {
    expect(JSON.parse(await modulesOf(root, ["."]).answer(loading(id))).error.code).toBe("not-granted");
  }
});

test("a tsconfig.json is not read", async () => {
  const root = makeProject({
    "tsconfig.json": { extends: "../private/key.js" },
    "a.ts": "export const n: number = 1",
    ...PRIVATE,
  });
  expect(await evaluate(modulesOf(root, ["."]), 'require("./a").n')).toBe(1);
});

test("what was cached under a grant is refused without it", async () => {
  const root = makeProject({ "a.ts": "export const n = 1" });
  expect(await evaluate(modulesOf(root, ["."]), 'require("./a").n')).toBe(1);
  expect(JSON.parse(await modulesOf(root).answer(loading("./a.ts"))).error.code).toBe("not-granted");
});

test.each(["{", "null", '{"specifier":1}', '{"specifier":"./a\\u0000"}', `{"specifier":"${"a/".repeat(9000)}"}`])(
  "a malformed call is answered with an error (%#)",
  async (payload) => {
    expect(JSON.parse(await modulesOf(makeProject()).answer({ kind: "module-resolve", payload }))).toHaveProperty(
      "error.code",
    );
  },
);

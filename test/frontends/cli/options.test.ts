import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder, programOf, ranIn } from "../../support/cli.ts";

const reader = 'const text = require("node:fs").readFileSync("data/a.txt", "utf8")';

test.each([
  { args: ["run", "nope.js"], says: "There is no file nope.js" },
  { args: ["run", "data"], says: "data is not a file" },
  { args: ["run"], says: 'Start with "esg run FILE"' },
  { args: ["run", "twice.js", "--json"], says: '"a"' },
  { args: ["replay", "lod", "--file", "steps.js"], says: 'There is no step "lod". Did you mean "load"?' },
  { args: ["run", "steps.js", "--timeout", "5s"], says: "whole number" },
  { args: ["run", "steps.js", "--allow-read", ""], says: "cannot be empty" },
  { args: ["run", "steps.js", "--tools", "broken.mjs"], says: "failed to load: one two" },
  { args: ["stauts"], says: "Did you mean status?" },
])("esg $args gets one line and status 2", async ({ args, says }) => {
  const { code, stdout, stderr } = await makeFolder({
    "steps.js": programOf({ load: "1" }),
    "twice.js": "// %% a\n// %% a\n",
    "broken.mjs": 'throw new Error("one\\ntwo")',
    "data/a.txt": "",
  }).esg(...args);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  expect(stderr).toMatch(/^esg: .+\n$/);
  expect(stderr).toContain(says);
});

test("grants are remembered for the user, do not travel with the folder, and end with the next run of the file", async () => {
  const { json, start, root } = makeFolder({ "steps.js": reader, "data/a.txt": "a" });
  await json("run", "steps.js", "--allow-read", "data");
  expect((await json("replay", "step_1")).ok).toBe(true);

  cpSync(root, join(root, "../copy"), { recursive: true });
  expect((await start(["run"], { cwd: "../copy" }).ended).code).toBe(2);
  const copied = await start(["replay", "step_1", "--file", "steps.js"], { cwd: "../copy" }).ended;
  expect(copied).toMatchObject({ code: 1, stdout: expect.stringContaining("--allow-read data") });

  await json("run", "steps.js");
  expect((await json("replay", "step_1")).ok).toBe(false);
});

test("a grant is a path from the current folder, and a refusal says which", async () => {
  const { esg } = makeFolder({ "sub/steps.js": reader, "sub/data/a.txt": "a" });
  expect((await esg("run", "sub/steps.js")).stdout).toContain("--allow-read sub/data");
  expect((await esg("run", "sub/steps.js", "--allow-read", "sub/data")).code).toBe(0);
});

test("a folder cannot choose the store through a link", async () => {
  const { esg, root } = makeFolder({ "steps.js": "1", "../else/keep": "", ".esg": { link: "../else" } });
  expect(await esg("run", "steps.js")).toMatchObject({ code: 2, stderr: expect.stringContaining("is a link") });
  expect(readdirSync(join(root, "../else"))).toEqual(["keep"]);
});

test("each file has its own workspace, also in a store that ESG_STORE names", async () => {
  const { start, root } = makeFolder({ "a/steps.js": "const n = 1", "b/steps.js": "const n = 1" });
  const run = async (file: string) =>
    ranIn(JSON.parse((await start(["run", file, "--json"], { env: { ESG_STORE: "all.db" } }).ended).stdout));
  expect([await run("a/steps.js"), await run("b/steps.js"), await run("a/steps.js")]).toEqual([
    ["step_1"],
    ["step_1"],
    [],
  ]);
  expect(existsSync(join(root, "a/.esg"))).toBe(false);
});

test("--name picks another workspace without loading the last file over its program", async () => {
  const { json } = makeFolder({ "a.js": "const who = 'a'", "b.js": "const who = 'b'" });
  await json("run", "a.js", "--name", "agent");
  await json("run", "b.js");
  expect((await json("show", "who", "--name", "agent")).value).toBe("'a'");
  expect((await json("show", "who")).value).toBe("'b'");
});

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { programLikeness } from "../../../src/program/likeness.ts";
import { Program } from "../../../src/program/program.ts";
import { listWorkspaces } from "../../../src/store/open.ts";
import { judgeRename } from "../../../src/workspace/history/renaming.ts";
import { makeFolder, programOf } from "../../support/cli.ts";
import { NET, startService } from "../../support/cli-service.ts";

const STEPS = { load: "const rows = [1, 2]\nconst rate = 3", pay: "await tools.pay({ to: 'ann', rows })" };

test.each([
  ["steps merged", { all: `${STEPS.load}\n${STEPS.pay}` }, true],
  ["every step edited a little", { load: "const rows = [1, 2, 4], rate = 3", pay: `${STEPS.pay} // due` }, true],
  ["a step added", { ...STEPS, mail: "await tools.mail()" }, true],
  ["the same ids with other code", { load: "const x = read()", pay: "console.log(x)" }, false],
  ["one line shared", { a: "const rate = 3", b: "console.log(rate)" }, false],
])("a program is mostly the same with %s: %j", (_, steps, expected) => {
  const [a, b] = [STEPS, steps].map((each) => Program.empty.load(programOf(each)).steps);
  expect(programLikeness(a, b) > 0.5).toBe(expected);
});

test.each([
  ["a file that has gone", ["gone 0.7"], false, "renamed 0"],
  ["a copy", ["there 1"], false, "new"],
  ["a copy, beside an older draft that has gone", ["gone 0.8", "there 1"], false, "new"],
  ["a renamed copy", ["there 1", "gone 1"], false, "renamed 1"],
  ["one that fits better", ["gone 0.6", "gone 0.9"], false, "renamed 1"],
  ["two that fit equally", ["gone 0.85", "gone 0.9"], false, "unclear"],
  ["a name that another program has taken", ["replaced 1"], false, "unclear"],
  ["a file moved over another program", ["gone 1"], true, "unclear"],
])("%s", (_, rows, isUsed, expected) => {
  const candidates = rows.map((row, name) => {
    const [file, likeness] = row.split(" ");
    return { workspace: { name }, file, likeness: Number(likeness) };
  });
  const { kind, from } = judgeRename(candidates, isUsed);
  expect(from ? `${kind} ${from.name}` : kind).toBe(expected);
});

async function paying() {
  const service = await startService();
  const program = programOf({ pay: `const receipt = ${service.post("x")}`, show: "console.log(receipt)" });
  const folder = makeFolder({ "a.js": program });
  const at = (path: string) => join(folder.root, path);
  await folder.esg("run", "a.js", ...NET);
  const names = () => listWorkspaces(at(".esg/store.db"));
  return { ...folder, service, program, at, names, move: (from: string, to: string) => renameSync(at(from), at(to)) };
}

test("a renamed file keeps its calls and grants, there and back and into a folder", async () => {
  const { esg, service, move, write, program, names, at } = await paying();
  move("a.js", "b.js");
  const looked = await esg("status", "--file", "b.js");
  expect(looked).toMatchObject({
    stdout: expect.stringContaining("Up to date"),
    stderr: expect.stringContaining("b.js was a.js"),
  });
  expect(await names()).toEqual(["a.js"]);

  write({ "b.js": `${program}// %% more\n${service.post("y")}\n` });
  expect(await esg("replay", "more", "--file", "b.js")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("b.js was a.js, and takes over its results, calls and remembered options.\n"),
  });
  expect(await names()).toEqual(["b.js"]);
  move("b.js", "a.js");
  expect((await esg("run", "a.js", ...NET)).code).toBe(0);
  mkdirSync(at("jobs"));
  move("a.js", "jobs/c.js");
  expect(await esg("run", "jobs/c.js", ...NET)).toMatchObject({
    stdout: expect.stringContaining("receipt 1"),
    stderr: expect.stringContaining("jobs/c.js was a.js, and takes over its results and calls.\n"),
  });
  expect(service.bodies).toEqual(["x", "y"]);
});

test("a file that moves to another folder doubles no append", async () => {
  const { esg, write, read, root } = makeFolder({ "log.txt": "", "jobs/keep": "" });
  const program = programOf({ log: `require("fs").appendFileSync(${JSON.stringify(join(root, "log.txt"))}, "x")` });
  const run = (file: string) => esg("run", file, "--allow-read", ".", "--allow-write", ".");
  write({ "a.js": program });
  await run("a.js");
  rmSync(join(root, "a.js"));
  write({ "jobs/a.js": `${program}// edited\n` });
  expect([(await run("jobs/a.js")).code, read("log.txt")]).toEqual([0, "x"]);
});

test("a copy is a new program, and of two that have gone the user says which", async () => {
  const { esg, service, move, at, names } = await paying();
  cpSync(at("a.js"), at("b.js"));
  expect((await esg("run", "b.js", ...NET)).stdout).toContain("receipt 2");
  move("b.js", "c.js");
  rmSync(at("a.js"));
  expect(await esg("run", "c.js", ...NET)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/as a\.js and b\.js had.*"esg track c\.js --was FILE"/),
  });
  expect((await esg("track", "c.js", "--was", "typo.js")).stderr).toContain("Nothing is stored for typo.js");
  await esg("track", "c.js", "--was", "b.js");
  expect((await esg("run")).stdout).toContain("receipt 2");
  expect([service.bodies, await names()]).toEqual([
    ["x", "x"],
    ["a.js", "c.js"],
  ]);
});

test.each([
  [["--was", "a.js"], ["x"], ["b.js", expect.stringMatching(/^b\.js until /)]],
  [["--new"], ["x", "x"], ["a.js", "b.js"]],
])("a file moved over another program waits for esg track %j", async (answer, bodies, left) => {
  const { esg, service, move, write, names } = await paying();
  write({ "b.js": "1 + 1" });
  await esg("run", "b.js");
  move("a.js", "b.js");
  expect((await esg("run", "b.js", ...NET)).code).toBe(2);
  await esg("track", "b.js", ...answer);
  expect((await esg("run", "b.js", ...NET)).code).toBe(0);
  expect([service.bodies, await names()]).toEqual([bodies, left]);
});

test("a later draft that is moved over the original is not taken for an edit", async () => {
  const { esg, service, move, write, program } = await paying();
  write({ "draft.js": `${program}// %% more\n${service.post("y")}\n` });
  await esg("run", "draft.js", ...NET);
  move("draft.js", "a.js");
  expect((await esg("run", "a.js", ...NET)).stderr).toContain('"esg track a.js --was draft.js"');
  expect(service.bodies).toEqual(["x", "x", "y"]);
});

test("a workspace that a file still uses by --name is not taken from it", async () => {
  const { esg, move, at, names } = await paying();
  move("a.js", "b.js");
  await esg("run", "b.js", "--name", "a.js", ...NET);
  cpSync(at("b.js"), at("c.js"));
  await esg("run", "c.js", ...NET);
  expect(await names()).toEqual(["a.js", "c.js"]);
});

test("an edit does not read what is remembered of the user's other programs", async () => {
  const { esg, write, state } = makeFolder({ "a.js": programOf({ a: "const a = 1", b: "const b = 2" }) });
  await esg("run", "a.js");
  // Opening a pipe that nobody writes to never ends.
  execFileSync("mkfifo", [join(state, "esg/files/other.json")]);
  write({ "a.js": programOf({ a: "const a = 1", b: "const b = 3" }) });
  expect(await esg("run", "a.js")).toMatchObject({ code: 0 });
});

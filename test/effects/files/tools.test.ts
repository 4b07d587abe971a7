/** The files that a tool's arguments name. */
import fs from "node:fs";
import { expect, test } from "vitest";
import { project, ranIn, stepOf } from "./support.ts";

async function withTools(files = {}, options = {}) {
  const calls = [];
  const logged = (tool, work) => (args) => {
    calls.push(`${tool} ${p.read(args.file ?? args)}`);
    work?.(args.file ?? args);
  };
  const tools = {
    upload: logged("upload"),
    format: logged("format", (name) => p.put(name, `<${p.read(name)}>`)),
    render: logged("render", (name) => {
      fs.mkdirSync(p.path("out"), { recursive: true });
      p.put(name, "pdf");
    }),
    look: { effect: "read", run: () => p.disk() },
  };
  const p = await project(files, { tools, ...options });
  return { p, calls };
}

test("a tool sees the step's own writes, and other content makes another call", async () => {
  const { p, calls } = await withTools({ r: "old" });
  for (const code of ['"v1"', '"v" + 1', '"v2"'])
    await p.run({ a: `write("r", ${code}); await tools.upload({ file: "r" })`, b: 'write("r", "last")' });
  expect([calls, p.disk()]).toEqual([["upload v1", "upload v2"], { r: "last" }]);
});

test("a change to a named file runs the step again", async () => {
  const { p, calls } = await withTools();
  for (const text of [undefined, "1", "1", "2"]) {
    if (text) p.put("r", text);
    await p.run({ a: 'await tools.upload("r")' });
  }
  expect(calls).toEqual(["upload undefined", "upload 1", "upload 2"]);
});

test("a step that fails after the call leaves the disk as it was, and gets the tool's work from the record", async () => {
  const { p, calls } = await withTools({ r: "old" });
  const a = 'write("r", "draft"); await tools.format("r"); await tools.render("out/r.pdf")';
  await p.run({ a: `${a}; typo` });
  expect([p.read("r"), p.read("out/r.pdf")]).toEqual(["old", undefined]);
  await p.workspace.gc();
  expect(stepOf(await p.run({ a, b: 'read("r") + read("out/r.pdf")' }), "b").value).toBe("'<draft>pdf'");
  expect([calls.length, p.disk()]).toEqual([2, { r: "<draft>", out: "/", "out/r.pdf": "pdf" }]);
});

test.each([
  { name: "with a write grant", allow: { read: ["."], write: ["."] } },
  { name: "with only a read grant", allow: { read: ["."] } },
])("what a tool writes or changes in place never makes its call look new, $name", async ({ allow }) => {
  const { p, calls } = await withTools({ r: "text", day: "mon" }, { allow });
  const a = 'read("day"); await tools.format("r"); await tools.render("out/r.pdf"); await tools.upload("out/r.pdf")';
  await p.run({ a });
  await p.restart();
  expect(ranIn(await p.run({ a }))).toEqual([]);
  await p.run({ a: `${a}; 1` });
  p.put("day", "tue");
  await p.run({ a: `${a}; 1` });
  await p.run({});
  expect((await p.run({ b: a })).ok).toBe(true);
  expect(calls).toEqual(["format text", "render undefined", "upload pdf"]);
  expect([p.read("r"), p.read("out/r.pdf")]).toEqual(["<text>", "pdf"]);
});

test("a hand edit of a tool's output stays, and does not repeat the call", async () => {
  const { p, calls } = await withTools();
  const a = 'await tools.render("r.pdf")';
  await p.run({ a });
  p.put("r.pdf", "mine");
  await p.run({ a });
  await p.run({ a: `${a}; 1` });
  expect([calls.length, p.read("r.pdf")]).toEqual([1, "mine"]);
});

test("a tool that names no file sees those of the steps before it", async () => {
  const { p } = await withTools();
  const [a, c] = ['write("out", "1")', 'write("out", "2")'];
  await p.run({ a, c });
  expect(stepOf(await p.run({ a, b: "(await tools.look()).out", c }), "b").value).toBe("'1'");
  expect(p.disk()).toEqual({ out: "2" });
});

test("a fork holds a call whose file is not on disk as the fork has it", async () => {
  const { p, calls } = await withTools({ r: "old", same: "same" });
  await p.run({});
  const fork = await p.workspace.fork();
  expect((await fork.exec('await tools.upload("same")')).status).toBe("ok");
  expect((await fork.exec('write("r", "new"); await tools.upload("r")')).status).toBe("failed");
  expect([calls, p.read("r")]).toEqual([["upload same"], "old"]);
});

test.each([
  { name: "adding", grants: [{}, { read: ["."] }] },
  { name: "dropping", grants: [{ read: ["."] }, {}] },
])("$name a grant does not repeat a call on the same file", async ({ grants: [first, second] }) => {
  const { p, calls } = await withTools({ r: "1" }, { allow: first });
  await p.run({ a: 'await tools.upload("r")' });
  await p.restart({ allow: second });
  await p.run({ a: 'await tools.upload("r"); 1' });
  expect([ranIn(await p.run({ a: 'await tools.upload("r"); 1' })), calls]).toEqual([[], ["upload 1"]]);
});

test("tools that run together each get their file, and their changes are all kept", async () => {
  const { p, calls } = await withTools({ x: "x" });
  const a = 'write("y", "y"); write("z", "z"); await Promise.all([..."xyz"].map((name) => tools.format(name)))';
  await p.run({ a });
  await p.run({ a: `${a}; 1` });
  expect([calls.length, p.disk()]).toEqual([3, { x: "<x>", y: "<y>", z: "<z>" }]);
});

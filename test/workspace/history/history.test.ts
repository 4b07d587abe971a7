import { applyPatch } from "diff";
import { expect, test } from "vitest";
import { Workspace } from "../../../src/workspace/workspace.ts";
import { makeFolder, programOf, ranIn } from "../../support/cli.ts";

test("undo goes back one change at a time, and runs nothing again", async () => {
  await using workspace = await Workspace.open();
  await workspace.load(programOf({ a: "const n = 1", b: "const m = n + Math.random()" }));
  await workspace.run();
  const first = await workspace.get("m");
  await workspace.set("a", "const n = 2");
  await workspace.run();
  await workspace.remove("b");

  expect(await workspace.undo()).toEqual({ restored: 2, previous: 3, steps: [{ id: "b", change: "added" }] });
  expect(ranIn(await workspace.run())).toEqual([]);
  expect(await workspace.undo()).toMatchObject({ restored: 1, steps: [{ id: "a", change: "edited" }] });
  expect(ranIn(await workspace.run())).toEqual([]);
  expect(await workspace.get("m")).toBe(first);
  await expect(workspace.undo()).rejects.toMatchObject({ code: "nothing-to-undo" });

  await workspace.checkout(3);
  expect(workspace.source()).toBe(programOf({ a: "const n = 2" }));
  expect((await workspace.undo()).restored).toBe(5);
  expect((await workspace.log({ limit: 7 })).map(({ summary }) => summary).slice(-4)).toEqual([
    "undo, back to revision 2",
    "removed b",
    "edited a",
    "added a, b",
  ]);
  await expect(workspace.checkout(99)).rejects.toThrow('There is no revision 99. "esg log" lists revisions 1 to 7.');
  await expect(workspace.checkout(1.5)).rejects.toMatchObject({ code: "bad-revision" });
});

test("a step that comes back does not pay again, even after gc", async () => {
  const paid: number[] = [];
  await using workspace = await Workspace.open({ tools: { charge: { effect: "once", run: (n) => paid.push(n) } } });
  await workspace.exec("const receipt = await tools.charge(5)");
  await workspace.undo();
  await workspace.exec("const other = 1");
  await workspace.gc();
  await workspace.checkout(1);
  expect((await workspace.run()).ok).toBe(true);
  expect(paid).toEqual([5]);
});

test.each([3, 5_000])("the diff of %i changed lines is a patch that applies", async (lines) => {
  await using workspace = await Workspace.open();
  const text = (word: string) => `// %% a\n${Array.from({ length: lines }, (_, at) => word + at).join("\n")}`;
  await workspace.load(text("x"));
  await workspace.load(text("y"));
  const { patch, ...rest } = await workspace.diff();
  expect(rest).toEqual({ from: 1, to: 2, steps: [{ id: "a", change: "edited" }] });
  expect(applyPatch(text("x"), patch)).toBe(text("y"));
});

test("the commands rewrite the file, and keep an edit that was never run", async () => {
  const saved = (n: number) => `\uFEFF// %% a\r\nconst n = ${n}\r\n`;
  const { esg, json, write, read } = makeFolder({ "p.js": saved(1) });
  await esg("run", "p.js");
  write({ "p.js": saved(2) });
  const { stdout } = await esg("checkout", "1");
  expect(stdout).toBe(
    'p.js is back at revision 1: edited a.\nWhat it held is kept: "esg checkout 2" brings it back.\n',
  );
  expect(read("p.js")).toBe(saved(1));
  expect(await json("undo")).toMatchObject({ restored: 2 });
  expect(read("p.js")).toBe(saved(2));
  expect((await esg("diff", "1")).stdout).toContain("-const n = 1\n+const n = 2\n");
  expect((await esg("log", "-n", "1")).stdout).toMatch(/^4 {2}[\d-]+ [\d:]+ {2}undo, back to revision 2\n$/);
  expect(await esg("checkout", "9")).toMatchObject({ code: 2, stderr: expect.stringContaining("no revision 9") });
});

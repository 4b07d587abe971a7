import { randomUUID } from "node:crypto";
import { copyFileSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ranIn } from "../../support/cli.ts";
import { startService } from "../../support/jupyter-service.ts";
import { notebookOf, startKernel } from "./client.ts";

/** A notebook that has paid and appended once. Unless `isSaved`, its file does not hold the cells yet. */
async function startPaid({ isSaved = true } = {}) {
  const { paid, files, flags, close } = await startService();
  onTestFinished(close);
  const kernel = await startKernel({ files: { ...files, "n.ipynb": notebookOf({}) }, flags });
  const { root, read } = kernel.folder;
  const [pay, log] = [randomUUID(), randomUUID()];
  const cells = {
    [pay]: "const receipt = await tools.pay(5); receipt",
    [log]: `require("fs").appendFileSync(${JSON.stringify(join(root, "out/log.txt"))}, receipt + "\\n")`,
  };
  if (isSaved) kernel.save(cells);
  await kernel.runAll(cells);
  return {
    kernel,
    cells,
    paid,
    flags,
    pay,
    path: (name) => join(root, name),
    move(to) {
      mkdirSync(join(root, to, ".."), { recursive: true });
      renameSync(join(root, "n.ipynb"), join(root, to));
    },
    async expectNoRepeat(next, again = cells) {
      const answers = Object.values(await next.runAll(again));
      expect(answers).toMatchObject([
        { value: "'receipt 1'", stderr: "" },
        { reply: { status: "ok" }, stderr: "" },
      ]);
      expect([paid, read("out/log.txt")]).toEqual([["5"], "receipt 1\n"]);
    },
  };
}

test("a restart repeats nothing, also cell by cell, and esg run shares the workspace", async () => {
  const { kernel, cells, flags, expectNoRepeat } = await startPaid();
  const second = await kernel.restart();
  for (const [id, code] of Object.entries(cells))
    expect((await second.run(id, code)).note ?? "").not.toMatch(/Updated/);
  await expectNoRepeat(second);
  const third = await second.restart("n.ipynb", async () => {
    expect(ranIn(await kernel.folder.json("run", "n.ipynb", ...flags))).toEqual([]);
  });
  await expectNoRepeat(third);
});

test("a notebook that is named at its first save keeps its workspace, and its order is read", async () => {
  const { kernel, cells, pay, move, expectNoRepeat } = await startPaid({ isSaved: false });
  move("named.ipynb");
  kernel.save({ first: "const first = 1", ...cells }, "named.ipynb");
  await kernel.run("first", "const first = 1");
  expect((await kernel.run(pay, cells[pay])).value).toBe("'receipt 1'");
  expect((await kernel.run("list", "%steps")).note).toMatch(/^ +1 +fresh +first/);
  await expectNoRepeat(await kernel.restart("named.ipynb"));
});

test.each([
  ["renamed before it is saved", "other.ipynb", false],
  ["moved to another folder", "deep/er/other.ipynb", true],
])("a notebook that is %s, while no kernel runs, repeats nothing", async (_, to, isSaved) => {
  const { kernel, cells, move, expectNoRepeat } = await startPaid({ isSaved });
  const next = await kernel.restart(to, () => move(to));
  await expectNoRepeat(next);
  await expectNoRepeat(next, Object.fromEntries(Object.entries(cells).map(([id, code]) => [id, `${code} // edited`])));
});

test("a notebook that is moved under a running kernel frees its name for a new one", async () => {
  const { kernel, paid, move, expectNoRepeat } = await startPaid();
  move("sub/moved.ipynb");
  kernel.save({});
  const newcomer = await kernel.another();
  await expectNoRepeat(kernel);
  await expectNoRepeat(await kernel.restart("sub/moved.ipynb"));
  expect((await newcomer.run(randomUUID(), "await tools.pay(5)")).value).toBe("'receipt 2'");
  expect(paid).toEqual(["5", "5"]);
});

test("a new notebook under the old name does not take the renamed one's workspace", async () => {
  const { kernel, move, expectNoRepeat } = await startPaid();
  const newcomer = await kernel.restart("n.ipynb", () => {
    move("renamed.ipynb");
    kernel.save({});
  });
  expect((await newcomer.run(randomUUID(), "typeof receipt")).value).toBe("'undefined'");
  await expectNoRepeat(await kernel.another("renamed.ipynb"));
});

test("a notebook is known by its cells in a new file, and by its code under new ids", async () => {
  const { kernel, cells, path, expectNoRepeat } = await startPaid();
  copyFileSync(path("n.ipynb"), path("new.ipynb"));
  rmSync(path("n.ipynb"));
  await expectNoRepeat(kernel);
  const renumbered = { ...Object.values(cells) };
  const next = await kernel.restart("new.ipynb", () => kernel.save(renumbered, "new.ipynb"));
  await next.run("0", renumbered[0]);
  await expectNoRepeat(next, renumbered);
});

test("a second kernel on a notebook is refused until the first has ended, and a copy starts anew", async () => {
  const { kernel, cells, pay, path, expectNoRepeat } = await startPaid();
  const second = await kernel.another();
  expect((await second.run(pay, cells[pay])).reply.evalue).toContain("in use by another kernel");
  await kernel.ask("shutdown_request", {}, {}, "control");
  await expectNoRepeat(second);
  copyFileSync(path("n.ipynb"), path("copy.ipynb"));
  expect((await (await kernel.another("copy.ipynb")).run(pay, "typeof receipt")).value).toBe("'undefined'");
  await expectNoRepeat(second);
});

test("a kernel that has lost its file says so, and goes on", async () => {
  const { kernel, cells, pay, path } = await startPaid();
  rmSync(path("n.ipynb"));
  expect(await kernel.run(pay, cells[pay])).toMatchObject({
    value: "'receipt 1'",
    stderr: expect.stringContaining("cannot find this notebook's file"),
  });
});

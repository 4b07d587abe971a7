import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Workspace } from "../../../src/index.ts";
import { makeFolder } from "../../support/cli.ts";
import { folder } from "../../support/effects.ts";

test("nothing of a deleted workspace stays in the file or its log, while another is open", async () => {
  const root = folder();
  const store = join(root, "store.db");
  const stored = () =>
    readdirSync(root)
      .filter((name) => /db(-wal)?$/.test(name))
      .map((name) => readFileSync(join(root, name), "latin1"))
      .join();
  let paid = 0;
  const open = (name) => Workspace.open({ store, name, tools: { pay: () => ++paid } });
  await using bob = await open("bob");
  await bob.exec('const receipt = await tools.pay("card-1111")');
  const ada = await open("ada-lovelace");
  await ada.exec('const note = "card-4242 ".repeat(5000); await tools.pay("card-4242")', { id: "pay" });
  await ada.remove("pay");
  await ada.gc();

  const options = { store, name: "ada-lovelace", waitMs: 0 };
  await expect(Workspace.delete(options)).rejects.toMatchObject({ code: "workspace-busy" });
  await expect(Workspace.delete({ store })).rejects.toMatchObject({ code: "bad-option" });
  await ada.close();
  expect(stored()).toContain("card-4242");
  expect([await Workspace.delete(options), await Workspace.delete(options)]).toEqual([true, false]);
  expect(/card-4242|ada-lovelace/.test(stored())).toBe(false);
  expect([(await bob.exec("receipt")).value, (await bob.calls()).length, paid]).toEqual(["1", 1, 2]);
});

test("esg delete needs to be meant, and leaves the files", async () => {
  const { esg, json, read } = makeFolder({ "a.js": 'require("node:fs").writeFileSync("out.txt", "kept")' });
  await esg("run", "a.js", "--allow-write", "out.txt");
  expect(await esg("delete")).toMatchObject({ code: 2, stderr: expect.stringMatching(/record of calls.*--yes/) });
  expect((await esg("delete", "--name", "b.js", "--yes")).stderr).toContain('it has "a.js"');
  expect(await json("delete", "--yes")).toMatchObject({ name: "a.js", deleted: true });
  expect((await esg("delete")).stderr).toContain("It has none");
  expect([read("out.txt"), read("a.js")]).toEqual(["kept", expect.stringContaining("writeFileSync")]);
});

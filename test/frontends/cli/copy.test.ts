import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder, programOf, ranIn } from "../../support/cli.ts";

const program = programOf({ a: "const a = Math.random()", b: "a * 2" });

test("a copy keeps its results, through another store and back to a file", async () => {
  const { esg, json, read } = makeFolder({ "steps.js": program });
  const first = await json("run", "steps.js");
  expect(await json("copy", "--to-store", "other.db", "--to-name", "w")).toMatchObject({ name: "w" });
  await json("copy", "--store", "other.db", "--name", "w", "--to-file", "back.js");
  const again = await json("run", "back.js");
  expect([read("back.js"), ranIn(again), again.steps[1].value]).toEqual([program, [], first.steps[1].value]);
  expect((await esg("copy", "--to-store", "other.db", "--to-name", "w")).stderr).toContain("not empty");
});

test("a copy that is refused leaves everything as it was", async () => {
  const { esg, read, root } = makeFolder({ "steps.js": program, "taken.js": "mine" });
  await esg("run", "steps.js");
  for (const [args, words] of [
    [[], "Say where"],
    [["--to-name", "steps.js"], "itself"],
    [["--to-file", "taken.js"], "already exists"],
    [["--to-file", "new.js", "--to-store", ":memory:"], "lost at once"],
    [["--name", "step.js", "--to-name", "x"], 'it has "steps.js"'],
    [["--store", "none.db", "--to-name", "x"], "It has none"],
  ]) {
    expect(await esg("copy", ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
  }
  expect(read("taken.js")).toBe("mine");
  expect(["new.js", "none.db"].filter((path) => existsSync(join(root, path)))).toEqual([]);
});

import { expect, test } from "vitest";
import { makeFolder, programOf, ranIn } from "../../support/cli.ts";

const steps = {
  load: "const rows = [{ amount: 5 }, { amount: 7 }]",
  tax: "for (const row of rows) row.amount *= 2",
  total: "const total = rows[0].amount + rows[1].amount",
};

async function afterRun(program: Record<string, string> = steps) {
  const folder = makeFolder({ "steps.js": programOf(program) });
  expect((await folder.json("run", "steps.js")).ok).toBe(true);
  return folder;
}

test("status and graph say what an edit made stale, and run nothing", async () => {
  const { esg, json, write } = await afterRun();
  write({ "steps.js": programOf({ ...steps, tax: "for (const row of rows) row.amount *= 3" }) });
  const { stdout } = await esg("status");
  expect(stdout).toMatch(
    /^load +fresh\ntax +stale +edited\ntotal +maybe .*\n1 step will run, and 1 more may\.\n\nConfinement: .*\n$/,
  );
  expect((await esg("graph")).stdout).toContain("tax (stale)\n  ← load: rows");
  expect(ranIn(await json("run"))).toEqual(["tax", "total"]);
  expect((await esg("graph", "--format", "mermaid")).stdout).toContain('s2 -.->|"rows (mutated)"| s3');
  expect((await json("graph")).edges).toContainEqual({ from: "tax", to: "total", names: ["rows"], kind: "mutation" });
});

test("status names an opaque value and what rebuilding it costs", async () => {
  const { esg } = await afterRun({ make: "const ids = (function* () { yield 1; yield 2 })(); ids.next()" });
  expect((await esg("status")).stdout).toMatch(/Up to date\.\n[\s\S]*\n {2}ids \(.*generator.*\): make, .* m?s\n/i);
});

test("show lists variables and evaluates, leaving no trace", async () => {
  const { esg, json } = await afterRun();
  expect((await esg("show")).stdout).toMatch(/const rows = .*\/\/ from load; changed by tax\nconst total = 24 /);
  expect((await esg("show", "rows.pop()", "--at", "load")).stdout).toBe("{ amount: 7 }\n");
  expect(await json("show", "rows.length")).toEqual({ value: "2", stdout: "" });
  expect(await esg("show", "nothing")).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/^Ref/) });
});

test("verify passes on current results, and not on stale ones", async () => {
  const { esg, write } = await afterRun();
  expect(await esg("verify")).toMatchObject({ code: 0, stdout: expect.stringContaining("Verified: 3 same.") });
  write({ "steps.js": programOf({ ...steps, total: "const total = 0" }) });
  expect(await esg("verify")).toMatchObject({ code: 1, stdout: expect.stringMatching(/total +stale/) });
});

test("gc drops old results and keeps the current ones", async () => {
  const { json, write } = await afterRun();
  write({ "steps.js": programOf({ ...steps, load: "const rows = [{ amount: 1 }, { amount: 2 }]" }) });
  await json("run");
  expect((await json("gc")).results).toBeGreaterThan(0);
  expect(ranIn(await json("run"))).toEqual([]);
});

test("describe lists tools and variables, and invalidate makes a resource's readers stale", async () => {
  const { esg, json } = makeFolder({
    "tools.mjs": 'export const tools = { stock: { run: () => 3, effect: "read", resource: "shop" } }',
    "steps.js": programOf({ a: "const left = await tools.stock()", b: "const k = 1" }),
  });
  await json("run", "steps.js", "--tools", "tools.mjs");
  expect((await esg("describe")).stdout).toMatch(/stock\([\s\S]*const left = 3/);
  expect((await esg("invalidate", "shpo")).stdout).toBe("No up-to-date step read shpo.\n");
  expect(await json("invalidate", "shop")).toEqual({ resources: ["shop"], stale: ["a"] });
  expect(ranIn(await json("run"))).toEqual(["a"]);
});

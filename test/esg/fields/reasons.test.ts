import { expect, test } from "vitest";
import { formatGraph } from "../../../src/esg/graph-formats.ts";
import { countingTools } from "../../support/effects.ts";
import { open, printedIn, ranIn, stepOf } from "../../support/workspace.ts";

const PROGRAM = {
  settings: "const config = { rate: 2, label: 'a', deep: { limit: 5 } }",
  load: "const rows = [{ price: 1, note: 'x' }, { price: 2, note: 'y' }]",
  tidy: "for (const row of rows) row.note += '!'",
  scale: "const scale = (n) => n * config.rate",
  total: "const total = rows.reduce((sum, row) => sum + scale(row.price), 0)",
  limit: "console.log(JSON.stringify(config.deep))",
  dump: "console.log(JSON.stringify(config), total)",
};
const edited = (id, from, to) => ({ ...PROGRAM, [id]: PROGRAM[id].replace(from, to) });
const reasonsIn = (report) => Object.fromEntries(ranIn(report).map((id) => [id, stepOf(report, id).reason]));

test("a reason names the field and the step that changed it, after a restart too", async () => {
  const session = await open();
  await session.run(PROGRAM);
  await session.restart();
  expect(reasonsIn(await session.run(edited("settings", "'a'", "'b'")))).toEqual({
    settings: "edited",
    dump: "config changed in settings",
  });
  expect(reasonsIn(await session.run(edited("settings", "5", "6")))).toMatchObject({
    limit: "config.deep changed in settings",
  });
  expect(stepOf(await session.run(edited("settings", "2", "3")), "total").reason).toBe(
    "config.rate changed in settings",
  );
  expect((await session.workspace.why("total")).step.causes.map(({ reason }) => reason)).toEqual([
    "config.rate changed in settings",
    "edited",
  ]);
  await session.run(PROGRAM);
  expect(stepOf(await session.run(edited("load", "2", "3")), "total").reason).toBe("rows[1].price changed in load");
  await session.run(PROGRAM);
  const report = await session.run(edited("tidy", "note += '!'", "price++"));
  expect(stepOf(report, "total").reason).toBe("rows[0].price changed in tidy");
});

test("why, the graph and the report list the fields that a step depends on", async () => {
  const { workspace, run } = await open();
  await run(PROGRAM);
  const { reads } = (await workspace.why("total")).step;
  expect(Object.fromEntries(reads.map(({ name, fields }) => [name, fields]))).toEqual({
    rows: ["rows[*].price"],
    scale: undefined,
    config: ["config.rate"],
  });
  const { edges } = await workspace.graph();
  expect(formatGraph({ steps: ["total", "limit", "dump"].map((id) => ({ id })), edges }).split("\n")).toEqual([
    "total",
    "  ← settings: config.rate",
    "  ← load: rows[*].price",
    "  ← tidy: rows (mutated)",
    "  ← scale: scale",
    "limit",
    "  ← settings: config.deep",
    "dump",
    "  ← settings: config",
    "  ← total: total",
  ]);
  expect(await workspace.report()).toContain("<code>config.rate</code>");
});

test("a step that was spared stays so, makes no call again, and passes verification", async () => {
  const { tools, calls } = countingTools();
  const session = await open({ tools });
  const program = (label) => ({
    settings: `const config = { rate: 2, label: '${label}', deep: {} }`,
    use: "const kept = { deep: config.deep, at: Date.now(), got: await tools.write(config.rate) }",
    show: "console.log(kept.deep === config.deep, config.label)",
  });
  await session.run(program("a"));
  const report = await session.run(program("b"));
  expect([ranIn(report), printedIn(report)]).toEqual([["settings", "show"], "true b\n"]);
  await session.workspace.gc();
  await session.restart();
  expect((await session.workspace.status()).upToDate).toBe(true);
  expect(ranIn(await session.run(program("c")))).toEqual(["settings", "show"]);
  expect(calls).toEqual(["write(2)"]);
  expect((await session.workspace.verify()).steps.map(({ verdict }) => verdict)).toEqual(["same", "same", "same"]);
});

test("a step is spared after a failure above it, and runs if the version that it saw was collected", async () => {
  const session = await open();
  const { run } = session;
  const program = (label) => ({ settings: `const config = { rate: 2, label: ${label} }`, use: "config.rate" });
  await run(program("1"));
  await run(program("oops"));
  expect(ranIn(await run(program("2")))).toEqual(["settings"]);
  await run(program("oops"));
  await session.workspace.gc();
  await session.restart();
  expect(ranIn(await run(program("3")))).toEqual(["settings", "use"]);
});

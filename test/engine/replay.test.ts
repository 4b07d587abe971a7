import { describe, expect, test } from "vitest";
import { open, printedIn, ranIn, stepOf } from "../support/workspace.ts";

const shop = {
  load: "const rows = [{ v: 1 }, { v: 9 }]",
  rate: "const rate = 2",
  high: "const high = rows.filter((row) => row.v > 5)",
  bump: "high[0].v += 1",
  total: "const total = rows.reduce((sum, row) => sum + row.v, 0)",
  print: "console.log(total * rate)",
};
const { bump: _, ...withoutBump } = shop;
const { rate, ...withoutRate } = shop;

describe.each([{ restart: false }, { restart: true }])("with restart: $restart", ({ restart }) => {
  test.each([
    { name: "nothing", next: shop, ran: [], printed: "22\n" },
    { name: "a leaf", next: { ...shop, print: "console.log(total)" }, ran: ["print"], printed: "11\n" },
    { name: "a comment", next: { ...shop, load: `${shop.load} // two` }, ran: ["load"], printed: "22\n" },
    {
      name: "a mutation through an alias",
      next: { ...shop, bump: "high[0].v += 2" },
      ran: ["bump", "total", "print"],
      printed: "24\n",
    },
    {
      name: "a mutation, to an equal total",
      next: { ...shop, bump: "rows[0].v += 1" },
      ran: ["bump", "total"],
      printed: "22\n",
    },
    { name: "a mutation, by removing it", next: withoutBump, ran: ["total", "print"], printed: "20\n" },
    { name: "the order", next: { rate, ...withoutRate }, ran: [], printed: "22\n" },
  ])("changing $name runs $ran, and undoing that runs nothing", async ({ next, ran, printed }) => {
    const session = await open();
    await session.run(shop);
    if (restart) await session.restart();
    const report = await session.run(next);
    expect([ranIn(report), printedIn(report)]).toEqual([ran, printed]);
    const undone = await session.run(shop);
    expect([ranIn(undone), printedIn(undone)]).toEqual([[], "22\n"]);
  });
});

test("says why each step ran", async () => {
  const session = await open();
  await session.run(shop);
  const { steps } = await session.run({ ...shop, bump: "high[0].v += 2", more: "1" });
  expect(steps.map(({ reason }) => reason)).toEqual([
    "reused",
    "reused",
    "reused",
    "edited",
    "rows[1].v changed in bump",
    "total changed in total",
    "new",
  ]);
});

test("a step that makes the same value as a later one does not disturb it", async () => {
  const session = await open();
  const steps = { make: "var xs = []", use: "xs.push(1)" };
  await session.run(steps);
  expect(ranIn(await session.run({ early: "var xs = [] // too", ...steps }))).toEqual(["early"]);
});

test("a failed step leaves no trace, blocks what needs its names, and is tried again", async () => {
  const session = await open();
  const steps = {
    a: "const o = { n: 1 }, alias = [o]",
    f: "const late = () => x",
    b: "alias[0].n = 2; const x = 1; null.y",
    c: "x",
    d: "late()",
    e: "o.n",
    g: "const x = 5",
    h: "late()",
  };
  const report = await session.run(steps);
  expect(report.steps.map(({ status, value }) => value ?? status)).toEqual([
    "ok",
    "ok",
    "failed",
    "blocked",
    "blocked",
    "1",
    "ok",
    "5",
  ]);
  expect(stepOf(report, "d").reason).toBe("blocked by b");
  expect(ranIn(await session.run())).toEqual(["b"]);
});

test("an opaque value is named, and rebuilt with the same random numbers and clock", async () => {
  const session = await open();
  const steps = {
    slow: "const k = 1",
    make: "const g = (function* () { const r = Math.random(), t = Date.now(); for (;;) yield r + ' ' + t })()",
    one: "const first = g.next().value",
  };
  await session.run(steps);
  expect((await session.workspace.status()).opaque).toEqual([
    { name: "g", what: "a generator", steps: ["make", "one"], rebuildMs: expect.any(Number) },
  ]);
  await session.restart();
  const report = await session.run({ ...steps, two: "g.next().value === first" });
  expect([ranIn(report), stepOf(report, "two").value]).toEqual([["make", "one", "two"], "true"]);
  expect(stepOf(report, "make").reason).toBe("rebuilt for two, as its state holds a generator");
});

test("a rebuild repeats the order in which timers and calls came", async () => {
  const tools = { wait: { effect: "pure", run: (ms) => new Promise((done) => setTimeout(done, ms, ms)) } };
  const session = await open({ tools });
  const race =
    "const order = []; await Promise.all([tools.wait(60), tools.wait(1), new Promise((r) => setTimeout(r, 30, 'timer')), tools.wait(29)].map((p) => p.then((v) => order.push(v)))); const it = [order.join()].values(); order.join()";
  const { value } = stepOf(await session.run({ race }), "race");
  await session.restart();
  expect(stepOf(await session.run({ race, again: "it.next().value" }), "again").value).toBe(value);
  expect((await session.workspace.verify()).ok).toBe(true);
});

test("replay runs a step for real, and only the descendants whose inputs change", async () => {
  const session = await open();
  await session.run({ a: "const base = 1", b: "const r = Math.random(), fixed = base", c: "r", d: "fixed" });
  await session.restart();
  const report = await session.workspace.replay("b");
  expect(ranIn(report)).toEqual(["b", "c"]);
  expect(stepOf(await session.run(), "c")).toMatchObject({ ran: false, value: stepOf(report, "c").value });
});

test("the time zone is an input", async ({ onTestFinished }) => {
  const { TZ } = process.env;
  onTestFinished(() => void (TZ === undefined ? delete process.env.TZ : Object.assign(process.env, { TZ })));
  process.env.TZ = "UTC";
  const session = await open();
  expect(stepOf(await session.run({ a: "new Date(0).getHours()" }), "a").value).toBe("0");
  process.env.TZ = "Asia/Tokyo";
  await session.restart();
  expect(stepOf(await session.run(), "a")).toMatchObject({ value: "9", reason: expect.stringContaining("time zone") });
});

test("two steps that use a package do not depend on each other", async () => {
  const session = await open();
  const steps = {
    a: 'const path = require("node:path"); path.extname("a.b")',
    b: 'import { basename } from "node:path"; basename("/x") + new URL("http://a.test").host',
  };
  await session.run(steps);
  expect((await session.workspace.graph()).edges).toEqual([]);
  expect(ranIn(await session.run({ b: steps.b }))).toEqual([]);
});

test("the time saved is a step's own, without that of restoring and storing values", async () => {
  const session = await open();
  const rows = "const rows = Array.from({ length: 200_000 }, (_, id) => ({ id }))";
  await session.run({ rows });
  await session.restart();
  const steps = { rows, count: "rows.length", nap: "await new Promise((resolve) => setTimeout(resolve, 50))" };
  const took = stepOf(await session.run(steps), "count").durationMs;
  const [, count, nap] = (await session.run()).steps;
  expect(count.savedMs).toBeLessThan(took / 2);
  expect(nap.savedMs).toBeGreaterThanOrEqual(49);
});

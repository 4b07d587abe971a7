/** The clock, random values and reads: new where a step runs anew, and old only where a recorded call needs them. */
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { bank, codesIn, open, ranIn, stepOf } from "../support/effects.ts";

const TICK = "await new Promise((resolve) => setTimeout(resolve, 3))";
const POLLS = `const times = [];
  for (let at = 0; at < 9; at++) { times.push(Date.now(), Date.now()); await tools.look(at); if (at % 3) ${TICK} }`;
const STAMP = "{ at: Date.now(), id: crypto.randomUUID() }";

test("an edited step reads the clock and draws anew, and keeps the seed of Math.random until a replay", async () => {
  const session = await open();
  const a = "const drawn = [Math.random(), crypto.randomUUID(), Date.now()]";
  const draw = async (steps) => (await session.run(steps)) && session.workspace.get("drawn");
  const first = await draw({ a });
  await session.restart();
  expect(await draw()).toEqual(first);
  const kept = (drawn) => drawn.map((value, at) => value === first[at]);
  expect(kept(await draw({ a: `${a} // edited` }))).toEqual([true, false, false]);
  expect(kept(await draw({ a }))).toEqual([true, false, false]);
  await session.workspace.replay("a");
  expect(kept(await draw())).toEqual([false, false, false]);
  const replayed = await draw();
  await session.run(undefined, { runId: "next" });
  expect((await draw()).filter((value) => replayed.includes(value))).toEqual([]);
});

test.each([
  ["a comment", { a: `await tools.pay(${STAMP})` }, { a: `await tools.pay(${STAMP}) // edited` }],
  [
    "a reading and a draw above",
    { a: `await tools.pay(${STAMP})` },
    { a: `Date.now(); crypto.randomUUID(); await tools.pay(${STAMP})` },
  ],
  [
    "a reading removed above",
    { a: `Date.now(); ${TICK}; await tools.pay(${STAMP})` },
    { a: `await tools.pay(${STAMP})` },
  ],
  [
    "a reading between two that are sent",
    { a: `const from = Date.now(); ${TICK}; await tools.pay([from, Date.now()])` },
    { a: `const from = Date.now(); ${TICK}; Date.now(); await tools.pay([from, Date.now()])` },
  ],
  [
    "a comment, with readings between other calls",
    { a: `${POLLS}; await tools.pay([times, Date.now()])` },
    { a: `${POLLS}; await tools.pay([times, Date.now()]) // edited` },
  ],
  [
    "a split",
    { a: `const at = Date.now(); ${TICK}; await tools.pay([at, ${STAMP}])` },
    { x: "const at = Date.now()", y: `await tools.pay([at, ${STAMP}])` },
  ],
  [
    "a merge",
    { x: `const first = ${STAMP}`, y: `await tools.pay([first, ${STAMP}])` },
    { a: `const first = ${STAMP}; await tools.pay([first, ${STAMP}])` },
  ],
  [
    "a move to another step",
    { a: "await tools.pay(Math.random().toString(36).slice(2))", b: "1" },
    { a: "2", b: "1; await tools.pay(Math.random().toString(36).slice(2))" },
  ],
  [
    "an edit, with a code that does not look random",
    { a: "await tools.pay(require('crypto').randomInt(1e4))" },
    { a: "await tools.pay(require('crypto').randomInt(1e4));" },
  ],
  [
    "an edit, with a measured time",
    { a: `const t = performance.now(); ${TICK}; await tools.pay(performance.now() - t)` },
    {
      a: "const t = performance.now(); await new Promise((resolve) => setTimeout(resolve, 90)); await tools.pay(performance.now() - t)",
    },
  ],
  [
    "a reading added to each turn of a loop",
    { a: `for (const n of [1, 2, 3]) { await tools.pay([n, ${STAMP}]); ${TICK} }` },
    { a: `for (const n of [1, 2, 3]) { Date.now(); await tools.pay([n, ${STAMP}]); ${TICK} }` },
  ],
  [
    "the first item dropped",
    { a: `for (const n of [1, 2]) { await tools.pay([n, ${STAMP}]); ${TICK} }` },
    { a: `for (const n of [2]) await tools.pay([n, ${STAMP}])` },
  ],
])("a stamped call is not made again after %s", async (_name, before, after) => {
  const session = await bank({}, undefined, { tools: { look: { effect: "read", run: (at) => at } } });
  await session.run(before);
  const paid = [...session.paid];
  await session.restart();
  expect(codesIn(await session.run(after))).toEqual([]);
  expect(session.paid).toEqual(paid);
  expect(ranIn(await session.run())).toEqual([]);
  expect((await session.workspace.verify()).ok).toBe(true);
});

test("old values reach no further than the last call that needs them, nor into unrelated steps", async () => {
  const session = await bank();
  const pay = (n) => `await tools.pay([${n}, ${STAMP}])`;
  await session.run({ other: "const before = Date.now()", a: `${pay(1)}; ${pay(2)}` });
  await sleep(5);
  const since = Date.now();
  await session.run({ other: "const before = +new Date()", a: `${pay(1)}; const after = Date.now(); ${pay(3)}` });
  for (const name of ["before", "after"]) expect(await session.workspace.get(name)).toBeGreaterThanOrEqual(since);
  expect(session.paid.map(([n]) => n)).toEqual([1, 2, 3]);
  expect(session.paid[2][1].at).toBeGreaterThanOrEqual(since);
  expect(new Set(session.paid.map(([, { id }]) => id)).size).toBe(3);
});

test.each([
  [
    "that was drawn ahead of a kept call",
    (to) => ({
      a: `const mails = ["a", "${to}"].map((to) => [to, crypto.randomUUID()]); for (const mail of mails) await tools.pay(mail)`,
    }),
  ],
  [
    "from a step that is reused",
    (to) => ({ t: "const token = crypto.randomUUID()", a: `await tools.pay(["${to}", token])` }),
  ],
])("a token %s does not go to someone else", async (_name, steps) => {
  const session = await bank();
  await session.run(steps("b"));
  expect(codesIn(await session.run(steps("z")))).toEqual(["maybe-repeat"]);
  expect(session.paid.map(([to]) => to)).not.toContain("z");
});

test("no run goes back past a call that it has made", async () => {
  const session = await bank();
  await session.run({ a: `const stamp = ${STAMP}`, b: "await tools.pay(['old', stamp])" });
  const report = await session.run({
    a: `const stamp = ${STAMP};`,
    first: "await tools.pay('new')",
    b: "await tools.pay(['old', stamp])",
  });
  expect([codesIn(report), session.paid.length]).toEqual([["maybe-repeat"], 2]);
});

test("a replay repeats a stamped action with new values, and leaves a once call and its values alone", async () => {
  for (const [effect, count] of [
    ["action", 2],
    ["once", 1],
  ]) {
    const session = await bank({ effect });
    await session.run({ a: `await tools.pay(${STAMP})` });
    expect((await session.workspace.replay("a")).ok).toBe(true);
    expect(await session.run({ a: `await tools.pay(${STAMP});` })).toMatchObject({
      warnings: [],
      steps: [{ value: `'receipt ${count}'` }],
    });
    expect(new Set(session.paid.map(({ id }) => id)).size).toBe(count);
  }
});

test("output is shown once although the step goes back, and a file is appended to once", async () => {
  const session = await bank({}, undefined, { allow: { read: ["."], write: ["."] } });
  const steps = (note) => ({
    a: `console.log("start"); const stamp = ${STAMP}; require("fs").appendFileSync("log", "x") ${note}`,
    b: "console.log('paying'); await tools.pay(stamp); require('fs').readFileSync('log', 'utf8')",
  });
  await session.run(steps(""));
  const events = [];
  const report = await session.run(steps("// edited"), { onEvent: (event) => events.push(event) });
  expect(events.flatMap(({ text }) => text ?? []).join("")).toBe("start\npaying\n");
  expect([stepOf(report, "b").value, session.paid.length]).toEqual(["'x'", 1]);
  expect(events.at(-1)).toMatchObject({ type: "step-end", id: "b" });
});

test("a step that runs only because the environment changed keeps its values and its errors", async ({
  onTestFinished,
}) => {
  let attempts = 0;
  const session = await open({ tools: { flaky: () => Promise.reject(new Error(`no ${++attempts}`)) } });
  const first = await session.run({ a: `console.log(${STAMP}, performance.now(), await tools.flaky().catch(String))` });
  vi.stubEnv("TZ", "Pacific/Chatham");
  onTestFinished(() => void vi.unstubAllEnvs());
  await session.restart();
  expect((await session.run()).steps).toMatchObject([{ ran: true, stdout: first.steps[0].stdout }]);
});

describe("a step that catches up with its record", () => {
  const nap = (ms) => `await new Promise((resolve) => setTimeout(resolve, ${ms}))`;

  test("does not sleep, but serves the wait before a real call", async () => {
    const times = [];
    const session = await open({ tools: { page: { effect: "read", run: () => times.push(Date.now()) } } });
    await session.run({ a: "await tools.page(1)" });
    const began = Date.now();
    // Were the first wait served, the test would time out.
    await session.restart({ limits: { timeoutMs: 10 * 60_000 } });
    expect(
      (await session.run({ a: `${nap(5 * 60_000)}; await tools.page(1); ${nap(200)}; await tools.page(2)` })).ok,
    ).toBe(true);
    expect(times[1] - began).toBeGreaterThanOrEqual(199);
  });

  test("sleeps if it measures the time", async () => {
    const session = await open({ tools: { page: { effect: "read", run: () => 1 } } });
    const a = `const t = Date.now(); ${nap(100)}; const waited = Date.now() - t >= 99; await tools.page(); waited`;
    await session.run({ a });
    expect(stepOf(await session.run({ a: `${a};` }), "a").value).toBe("true");
  });
});

describe("reads", () => {
  const tool = (run, more) => ({ effect: "read", resource: "rates", run, ...more });

  test("a change to a tool renews its answers, but not one that an action was computed from", async () => {
    const session = await bank({}, undefined, { tools: { rate: tool(() => 1) } });
    const steps = {
      used: "const used = await tools.rate('a')",
      free: "await tools.rate('b')",
      half: "const due = used / 2",
      pay: "await tools.pay(due)",
    };
    await session.run(steps);
    await session.restart({ tools: { pay: (amount) => session.paid.push(amount), rate: tool(() => 2) } });
    const report = await session.run();
    expect([ranIn(report), stepOf(report, "free").value, session.paid]).toEqual([["free"], "2", [0.5]]);
  });

  test("a step that is added above takes no read away from a payment", async () => {
    let balance = 100;
    const session = await bank(
      {},
      (amount) => {
        balance -= amount;
      },
      { tools: { balance: tool(() => balance) } },
    );
    const pay = "await tools.pay((await tools.balance()) / 10)";
    await session.run({ pay });
    await session.run({ look: "await tools.balance()", pay });
    await session.run({ look: "await tools.balance()", pay: `${pay} // edited` });
    expect(session.paid).toEqual([10]);
  });

  test("after a timeout a step goes on from the record", async () => {
    let reads = 0;
    const session = await open({ tools: { page: tool(() => ++reads) }, limits: { timeoutMs: 1_000 } });
    expect(
      codesIn(await session.run({ a: "await tools.page(); await new Promise((resolve) => setTimeout(resolve, 9e6))" })),
    ).toEqual(["timeout"]);
    expect(stepOf(await session.run({ a: "await tools.page()" }), "a").value).toBe("1");
  });

  test("the order of keys counts for a pure call", async () => {
    const session = await open({ tools: { keys: { effect: "pure", run: Object.keys } } });
    await session.run({ a: "await tools.keys({ a: 1, b: 2 })" });
    expect(stepOf(await session.run({ a: "await tools.keys({ b: 2, a: 1 })" }), "a").value).toBe("[ 'b', 'a' ]");
  });
});

test("undoing an edit brings back a random value, but not a time", async () => {
  const session = await open();
  const steps = (n) => ({ n: `const n = ${n}`, id: "[n, crypto.randomUUID()]", time: "[n, Date.now()]" });
  const first = await session.run(steps(1));
  await session.run(steps(2));
  const undone = await session.run(steps(1));
  expect([ranIn(undone), stepOf(undone, "id").value]).toEqual([["time"], stepOf(first, "id").value]);
});

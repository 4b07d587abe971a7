/** Calls that fail, are lost or are cut short, and stores that fail around them. */
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { MemoryStore } from "../../../src/store/memory.ts";
import { Batch } from "../../../src/store/store.ts";
import { Workspace } from "../../../src/workspace/workspace.ts";
import { bank, codesIn, countingTools, open, ranIn, stepOf } from "../../support/effects.ts";

const lost = () => Object.assign(new Error("lost"), { code: "ECONNRESET" });
/** Throws for the first `times` calls that `when` accepts. */
function failing(times, when = () => true, error = () => new Error("declined")) {
  return (args) => {
    if (when(args) && times-- > 0) throw error();
  };
}
const RETRY = "let r; for (let i = 0; i < 3 && !r; i++) try { r = await tools.pay(1) } catch {}; r";

test("a later step may try again what an earlier one caught, and an edit of that one pays nothing", async () => {
  const session = await bank({}, failing(1));
  const steps = { a: "await tools.pay(1).catch(() => 'caught')", b: "await tools.pay(1)" };
  await session.run(steps);
  expect(ranIn(await session.run())).toEqual([]);
  const report = await session.run({ ...steps, a: `${steps.a} // edited` });
  expect([report.steps.map(({ value }) => value), session.paid]).toEqual([["'caught'", "'receipt 1'"], [1]]);
});

test("a second attempt that is written out is not taken for a second call", async () => {
  const session = await bank({}, failing(1));
  const a = "try { await tools.pay(1) } catch {}; await tools.pay(1)";
  await session.run({ a });
  expect([codesIn(await session.run({ a: `${a} // edited` })), session.paid]).toEqual([["maybe-repeat"], [1]]);
});

test("a fallback is remembered although its step then fails on a slip", async () => {
  const session = await bank(
    {},
    failing(1, (way) => way === "card"),
  );
  const a = "try { await tools.pay('card') } catch { await tools.pay('bank') }";
  for (const source of [`${a}; typo`, `${a}; typo`, a]) await session.run({ a: source });
  await session.run({ first: "1", moved: `{ ${a} }` });
  expect(session.paid).toEqual(["bank"]);
});

test("a loop that collects its failures and throws tries them again", async () => {
  const session = await bank(
    {},
    failing(1, (n) => n === 1),
  );
  const a =
    "let failed = 0; for (const n of [1, 2]) await tools.pay(n).catch(() => failed++); if (failed) throw new Error('some failed')";
  await session.run({ a });
  expect([(await session.run()).ok, session.paid]).toEqual([true, [2, 1]]);
});

test("a call that a loop skipped can be sent by itself", async () => {
  const { workspace, paid } = await bank(
    {},
    failing(1, (n) => n === 1),
  );
  await workspace.exec("for (const n of [1, 2]) await tools.pay(n).catch(() => {})", { id: "loop" });
  expect((await workspace.exec("await tools.pay(1)")).status).toBe("ok");
  await workspace.set("loop", "for (const n of [1, 2]) await tools.pay(n).catch(console.log)");
  expect([(await workspace.run()).ok, paid]).toEqual([true, [2, 1]]);
});

test("a retry after a race with a timer waits for the first call, and is not made", async () => {
  const session = await bank({}, () => sleep(300));
  const a = `const pay = () => Promise.race([tools.pay(1), new Promise((_, reject) => setTimeout(reject, 20))]);
    await pay().catch(pay)`;
  expect(codesIn(await session.run({ a }))).toEqual(["maybe-repeat"]);
  expect([stepOf(await session.run(), "a").value, session.paid, await session.waiting()]).toEqual([
    "'receipt 1'",
    [1],
    [],
  ]);
});

test("an idempotent call stays unknown through a refusal, and keeps its key", async () => {
  const keys = [];
  const errors = [lost(), new Error("busy")];
  const session = await bank({ effect: "once", idempotent: true }, (_, { idempotencyKey }) => {
    if (keys.push(idempotencyKey) <= 2) throw errors.shift();
  });
  await session.run({ a: "await tools.pay(1).catch(() => tools.pay(1))" });
  expect(await session.workspace.calls()).toMatchObject([{ state: "unknown" }]);
  await session.restart();
  expect((await session.run({ b: "await tools.pay(1)" })).ok).toBe(true);
  expect(keys).toEqual([keys[0], keys[0], keys[0]]);
});

test.each([
  { name: "says that it was not done", check: () => ({ done: false }), codes: [], paid: [1] },
  { name: "throws", check: () => Promise.reject(new Error("down")), codes: ["outcome-unknown"], paid: [] },
  { name: "gives nothing", check: () => {}, codes: ["outcome-unknown"], paid: [] },
  { name: "never answers", check: () => new Promise(() => {}), codes: ["outcome-unknown"], paid: [] },
])("after a lost reply, a check that $name", async ({ check, codes, paid }) => {
  const session = await bank({ check }, failing(1, undefined, lost), { limits: { timeoutMs: 3_000 } });
  expect([codesIn(await session.run({ a: RETRY })), session.paid]).toEqual([codes, paid]);
});

test("a step that caught a lost reply runs again once the call is settled", async () => {
  const session = await bank({}, failing(1, undefined, lost));
  await session.run({ a: "await tools.pay(1).catch(() => 'lost')" });
  expect(ranIn(await session.run())).toEqual([]);
  await session.workspace.settle((await session.workspace.calls())[0].id, { done: false });
  expect(stepOf(await session.run(), "a").value).toBe("'receipt 1'");
});

test("a write is aborted at the time limit, and a late answer settles it", async () => {
  const gate = Promise.withResolvers();
  const signals = [];
  const session = await bank({}, (_, { signal }) => signals.push(signal) && gate.promise, {
    limits: { timeoutMs: 1_500 },
  });
  const report = await session.run({ a: "await tools.pay(1)" });
  expect([codesIn(report), signals[0].aborted, report.warnings]).toEqual([
    ["timeout"],
    true,
    [expect.stringContaining("unknown")],
  ]);
  gate.resolve();
  await vi.waitUntil(async () => (await session.workspace.calls())[0].state === "done");
  expect(await session.run()).toMatchObject({ warnings: [], steps: [{ value: "'receipt 1'" }] });
  expect(signals).toHaveLength(1);
});

test("a step that is started again within a run makes no call a second time", async () => {
  const { tools, taken } = countingTools();
  let attempts = 0;
  const session = await open({ tools: { ...tools, flaky: () => Promise.reject(new Error(`no ${++attempts}`)) } });
  const steps = {
    maker: "const cursor = (function* () { yield 1 })()",
    a: "await tools.read(); await tools.flaky().catch(() => {}); const late = tools.write(1); await tools.once(Date.now()); cursor.next().value",
  };
  await session.run(steps);
  // After a restart, the generator has to be rebuilt in the middle of the step.
  await session.restart();
  [attempts] = [0, taken()];
  const report = await session.workspace.replay("a", { force: true });
  expect([ranIn(report), attempts, taken()]).toEqual([
    ["maker", "a"],
    1,
    ["read()", "write(1)", expect.stringMatching(/^once/)],
  ]);
  expect(stepOf(report, "a").calls.filter(({ how }) => how === "made")).toHaveLength(4);
});

describe("a write that failed", () => {
  async function flaky() {
    const { tools, calls, taken } = countingTools();
    const state = { broken: true, keys: [] };
    const run = async (_, { idempotencyKey }) => {
      await sleep(20);
      calls.push("flaky");
      state.keys.push(idempotencyKey);
      if (state.broken) throw new Error("down");
    };
    return {
      session: await open({ tools: { ...tools, flaky: { effect: "write", resource: "db", run } } }),
      state,
      taken,
    };
  }

  test("makes what follows stale only when it succeeds", async () => {
    const { session, state, taken } = await flaky();
    const run = (note) =>
      session.run({
        a: `await tools.flaky().catch(() => {}) // ${note}`,
        b: "await tools.read()",
        c: "await tools.write(1)",
      });
    for (const note of [1, 1, 2]) await run(note);
    expect(taken()).toEqual(["flaky", "read()", "write(1)", "flaky"]);
    state.broken = false;
    for (const note of [3, 4]) await run(note);
    expect(taken()).toEqual(["flaky", "read()", "write(1)"]);
    expect(new Set(state.keys).size).toBe(1);
    await session.workspace.replay("a");
    expect(new Set(state.keys).size).toBe(2);
  });

  test("does not repeat the writes made beside it", async () => {
    const { session, state, taken } = await flaky();
    await session.run({ a: "await Promise.all([tools.flaky(), tools.write(1)])" });
    state.broken = false;
    await session.run();
    expect(ranIn(await session.run())).toEqual([]);
    expect(taken()).toEqual(["write(1)", "flaky", "flaky"]);
  });
});

describe("on a store that fails", () => {
  const PROGRAM = "// %% a\nawait tools.pay([Date.now(), crypto.randomUUID()])\n";

  async function setUp() {
    const events = [];
    const store = new MemoryStore();
    const commit = store.commit.bind(store);
    const faults = { survives: Infinity };
    store.close = async () => {};
    store.commit = async (batch) => {
      if (faults.survives-- <= 0) throw new Error("dead");
      await commit(batch);
      if (batch.durable) events.push("durable");
    };
    const start = async () => {
      const workspace = await Workspace.openOn(store, {
        tools: { pay: { effect: "once", run: () => events.push("paid") } },
      });
      onTestFinished(() => workspace.close());
      await workspace.load(PROGRAM);
      return workspace;
    };
    return { events, faults, store, start, payments: () => events.filter((event) => event === "paid").length };
  }

  test("a call is durable before it is made", async () => {
    const { events, start } = await setUp();
    await (await start()).run();
    expect(events).toEqual(["durable", "paid", "durable"]);
  });

  test("a call that cannot be stored is not made, and is free to be made", async () => {
    const { faults, start, payments } = await setUp();
    const workspace = await start();
    faults.survives = 0;
    await expect(workspace.run()).rejects.toThrow("dead");
    expect(payments()).toBe(0);
    faults.survives = Infinity;
    expect([(await workspace.run()).ok, payments()]).toEqual([true, 1]);
  });

  test("a store that dies after any number of commits never lets a call be repeated", async () => {
    const codes = [];
    for (let survived = 0, hasDied = true; hasDied; survived++) {
      const { faults, start, payments } = await setUp();
      const first = await start();
      faults.survives = survived;
      hasDied = await first.run().then(
        () => false,
        () => true,
      );
      faults.survives = Infinity;
      codes.push(...codesIn(await (await start()).run()));
      expect(payments()).toBe(1);
    }
    expect(codes).toEqual(["once-refused"]);
  });

  test("a call whose answer is lost from the store is held, not made again", async () => {
    const { store, start, payments } = await setUp();
    const workspace = await start();
    await workspace.run();
    const removals = new Batch();
    for (const hash of (await store.listBlobs()).keys()) removals.deleteBlob(hash);
    await store.commit(removals);
    expect((await workspace.verify()).steps).toMatchObject([
      { verdict: "different", detail: expect.stringContaining("missing") },
    ]);
    await workspace.load(`${PROGRAM}// edited`);
    expect([codesIn(await workspace.run()), payments()]).toEqual([["once-refused"], 1]);
  });

  test("steps without effects store nothing of their own in the ledger", async () => {
    const { store, start } = await setUp();
    const workspace = await start();
    await workspace.load("// %% a\nconst n = 1\n// %% b\nn + 1\n");
    await workspace.run();
    expect((await store.collections()).filter((name) => /^(?:call|effects)/.test(name))).toEqual([]);
  });
});

test("a keyed call that a timeout left under way is not answered in a later step", async () => {
  const session = await bank({ key: String }, () => new Promise(() => {}), { limits: { timeoutMs: 1_000 } });
  const report = await session.run({ a: "await tools.pay(1)", b: "await tools.pay(1)" });
  expect(codesIn(report)).toEqual(["timeout", "after-failure"]);
  expect(codesIn(await session.run())[0]).toBe("once-refused");
});

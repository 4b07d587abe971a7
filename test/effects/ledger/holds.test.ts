/** Holds and decisions, as the sequences that people and models go through. */
import { expect, test, vi } from "vitest";
import { bank, codesIn, ranIn, stepOf } from "../../support/effects.ts";

const ONCE = { effect: "once" };
const KEYED = { key: ({ order }) => order };
const LARGE = { approval: (amount) => amount > 50 };

test("step code can neither catch a hold nor act after it", async () => {
  const session = await bank(LARGE);
  const a =
    "console.log('before'); try { await tools.pay(60) } catch { await tools.pay(1) } finally { await tools.pay(2) }; const r = 1";
  const report = await session.run({ a, b: "r", c: "await tools.pay(3)" });
  expect(report.steps).toMatchObject([
    {
      status: "failed",
      stdout: "before\n",
      error: { code: "needs-approval" },
      calls: [{ how: "held", target: "pay" }],
    },
    { status: "blocked" },
    { error: { code: "after-failure", message: expect.stringContaining("stopped at a") } },
  ]);
  expect(session.paid).toEqual([]);
  const [first, second] = await session.waiting();
  await expect(session.workspace.approve(second.id)).rejects.toMatchObject({ code: "not-waiting" });
  await session.restart();
  expect(await session.workspace.approve(first.id.slice(0, 8).toUpperCase())).toMatchObject({
    approved: true,
    inProgram: true,
  });
  expect((await session.run()).ok).toBe(true);
  expect([session.paid, await session.waiting()]).toEqual([[60, 2, 3], []]);
});

test("an approval covers exactly its arguments, and a hold goes when its call does", async () => {
  const session = await bank(LARGE);
  await session.run({ a: "await tools.pay(60)" });
  await session.run({ a: "typo; await tools.pay(60)" });
  await session.workspace.approve((await session.waiting())[0].id);
  expect(codesIn(await session.run({ a: "await tools.pay(600)" }))).toEqual(["needs-approval"]);
  await session.run({ a: "await tools.pay(700)" });
  expect((await session.waiting()).map(({ description }) => description)).toEqual(["tools.pay(700)"]);
  await session.run({ a: "await tools.pay(60)" });
  expect([session.paid, await session.waiting()]).toEqual([[60], []]);
});

test("a held exec waits while other code is sent, and keeps its time and id", async () => {
  const { workspace, paid, waiting } = await bank({ approval: true });
  const code = "await tools.pay({ at: Date.now(), id: crypto.randomUUID() })";
  const { calls } = await workspace.exec(code);
  await workspace.exec("const other = 1");
  expect(await waiting()).toMatchObject([{ id: calls[0].id, inProgram: false }]);
  await workspace.approve(calls[0].id);
  expect((await workspace.exec(code)).calls).toMatchObject([{ id: calls[0].id, how: "made" }]);
  expect(calls[0].description).toContain(paid[0].id);
});

test("a denial can be caught, and taken back", async () => {
  const session = await bank({ approval: true });
  const a = "await tools.pay(1).catch((error) => `${error.code}: ${error.message}`)";
  await session.run({ a });
  const [{ id }] = await session.waiting();
  expect((await session.workspace.deny(id, "too much")).state).toBe("denied");
  expect(stepOf(await session.run(), "a").value).toBe("'denied: tools.pay(1) was denied: too much'");
  expect(ranIn(await session.run())).toEqual([]);
  await session.workspace.approve(id);
  expect(stepOf(await session.run(), "a").value).toBe("'receipt 1'");
});

test("calls that are issued together are made together, or not at all", async () => {
  const approve = vi.fn(({ args }) => (args === 60 ? true : undefined));
  const session = await bank(LARGE, undefined, { approve });
  const a = "await Promise.all([5, 60, 70].map((n) => tools.pay(n)))";
  expect([codesIn(await session.run({ a })), session.paid]).toEqual([["needs-approval"], []]);
  expect(approve.mock.calls.map(([call]) => call)).toMatchObject([
    { args: 60, stepId: "a", code: "needs-approval" },
    { args: 70 },
  ]);
  await session.run({ a }, { approve: () => true });
  expect(session.paid).toEqual([5, 60, 70]);
});

test("a new once call among the old ones is not taken for one of them", async () => {
  const session = await bank(ONCE);
  for (const list of ["[1, 2]", "[3, 2, 1]"])
    await session.run({ a: `await Promise.all(${list}.map((n) => tools.pay(n)))` });
  expect(session.paid).toEqual([1, 2, 3]);
});

test("approving one once call lets the rest go, and a later rewording is held again", async () => {
  const session = await bank(ONCE);
  const paying = (list) => ({ a: `for (const n of [${list}]) await tools.pay(n)` });
  await session.run(paying("1, 2"));
  await session.run(paying("3, 4"));
  await session.workspace.approve((await session.waiting())[0].id);
  expect((await session.run()).ok).toBe(true);
  expect(codesIn(await session.run(paying("3, 5")))).toEqual(["once-refused"]);
  expect(session.paid).toEqual([1, 2, 3, 4]);
});

test("a held call that counts as made is given the earlier call's result", async () => {
  const session = await bank();
  await session.run({ a: "await tools.pay({ n: 1, token: 'old' })" });
  const report = await session.run({ a: "await tools.pay({ n: 1, token: 'new' })" });
  expect(stepOf(report, "a").error).toMatchObject({
    code: "maybe-repeat",
    message: expect.stringContaining("'receipt 1'"),
  });
  await session.workspace.settle((await session.waiting())[0].id, { done: true });
  expect(await session.run()).toMatchObject({ warnings: [], steps: [{ value: "'receipt 1'" }] });
  expect(session.paid).toHaveLength(1);
});

test("a key is paid once, in one batch, in any step, and not with other arguments", async () => {
  const session = await bank(KEYED);
  const pay = (order, amount = 5) => `tools.pay({ order: ${order}, amount: ${amount} })`;
  const report = await session.run({ a: `await Promise.all([${pay(1)}, ${pay(1)}])`, b: `await ${pay(1)}` });
  expect(report.steps.map(({ value }) => value)).toEqual(["[ 'receipt 1', 'receipt 1' ]", "'receipt 1'"]);
  expect(ranIn(await session.run())).toEqual([]);
  expect(codesIn(await session.run({ a: `await Promise.all([${pay(2)}, ${pay(2, 6)}])` }))).toEqual(["once-refused"]);
  expect(codesIn(await session.run({ a: `await ${pay(1, 6)}` }, { runId: "next" }))).toEqual(["once-refused"]);
  expect(session.paid).toHaveLength(1);
});

test("a replay of a call that needs approval is made by the run after the approval", async () => {
  const keys = [];
  const session = await bank({ approval: true }, (_, { idempotencyKey }) => keys.push(idempotencyKey));
  await session.run({ a: "await tools.pay(1)" }, { approve: () => true });
  expect(codesIn(await session.workspace.replay("a"))).toEqual(["needs-approval"]);
  await session.workspace.approve((await session.waiting())[0].id);
  expect(stepOf(await session.run(), "a").value).toBe("'receipt 2'");
  await session.run({ a: "await tools.pay(1) // edited" });
  expect(new Set(keys).size).toBe(2);
  expect(await session.workspace.calls()).toMatchObject([
    { state: "done", inProgram: false },
    { state: "done", inProgram: true },
  ]);
});

test("an action that is not repeated after an earlier change is reported once", async () => {
  const session = await bank();
  await session.run({ a: "await tools.pay(1)", b: "await tools.pay(2)", c: "await tools.pay(3)" });
  const report = await session.run({
    a: "await tools.pay(1); await tools.pay(9)",
    b: "await tools.pay(2)",
    c: "await tools.pay(3) // edited",
  });
  expect(report.warnings).toEqual([expect.stringMatching(/tools.pay\(2\) in b was not repeated.*Replaying/)]);
  expect(report.steps.flatMap(({ calls = [] }) => calls.map(({ how, outdated }) => [how, !!outdated]))).toEqual([
    ["recorded", false],
    ["made", false],
    ["recorded", true],
  ]);
  expect((await session.run()).warnings).toEqual([]);
});

test("looking at a held program makes no call, asks nobody and stores no hold", async () => {
  const approve = vi.fn();
  const session = await bank({ approval: true }, undefined, { approve });
  await session.workspace.load("// %% a\nconst r = await tools.pay(1)\n");
  expect((await session.workspace.show("await tools.pay(2)")).error.code).toBe("after-failure");
  expect([session.paid, approve.mock.calls, await session.workspace.calls()]).toEqual([[], [], []]);
});

test("an interrupt while a person thinks leaves the call held", async () => {
  const controller = new AbortController();
  const answer = Promise.withResolvers();
  const session = await bank({ approval: true });
  const approve = () => controller.abort() ?? answer.promise;
  expect(codesIn(await session.run({ a: "await tools.pay(1)" }, { approve, signal: controller.signal }))).toEqual([
    "interrupted",
  ]);
  answer.resolve(true);
  expect(codesIn(await session.run())).toEqual(["needs-approval"]);
  expect(session.paid).toEqual([]);
});

test("decisions about the wrong call are refused, and change nothing", async () => {
  const session = await bank();
  const { workspace } = session;
  await session.run({ a: "await tools.pay(1)" });
  const before = await workspace.calls();
  const [{ id }] = before;
  for (const wrong of ["", "zz", undefined])
    await expect(workspace.approve(wrong)).rejects.toMatchObject({ code: "unknown-call" });
  for (const decide of [
    () => workspace.approve(id),
    () => workspace.deny(id),
    () => workspace.settle(id, { done: false }),
  ])
    await expect(decide()).rejects.toMatchObject({ code: "not-waiting" });
  await expect(workspace.settle(id, {})).rejects.toMatchObject({ code: "bad-option" });
  await expect(workspace.run({ runId: "" })).rejects.toMatchObject({ code: "bad-option" });
  expect(await workspace.calls()).toEqual(before);
});

test("whoever decides later can see the whole of a long call", async () => {
  const session = await bank({ approval: true });
  await session.run({ a: "await tools.pay({ note: 'x'.repeat(500), to: 'the end' })" });
  await session.restart();
  expect(await session.waiting()).toMatchObject([{ details: expect.stringMatching(/x{500}.*the end/) }]);
});

test("a held step is rolled back, and costs the sandbox none of its other values", async () => {
  const session = await bank({ approval: true });
  const steps = {
    made: "const cursor = (function* () { yield 1 })()",
    list: "const rows = [1]",
    pay: "rows.push(2); await tools.pay(1)",
    next: "cursor.next().value",
  };
  const starts = [];
  const report = await session.run(steps, { onEvent: ({ type, id }) => type === "step-start" && starts.push(id) });
  expect([starts, stepOf(report, "next").value]).toEqual([Object.keys(steps), "1"]);
  expect((await session.run({ ...steps, pay: "rows.length" })).steps[2].value).toBe("1");
});

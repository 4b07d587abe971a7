import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { fenced, MENDED, once, outcomes, SHOP, setUp } from "../../support/fix.ts";
import { makeProject } from "../../support/project.ts";

async function withTool(steps, replies) {
  const sent = [];
  const tools = { send: { effect: "once", run: (amount) => sent.push(amount) } };
  return { sent, ...(await setUp(steps, replies, { tools })) };
}

test("a call made before the fault is not made again, and needs no approval", async () => {
  const charge = "await tools.send(5)";
  const steps = { ...SHOP, total: `${charge}\n${SHOP.total}` };
  const { sent, fix } = await withTool(steps, [
    fenced(`${charge}\nconst total = nope`),
    fenced(`${charge}\n${MENDED}`),
  ]);
  expect(outcomes(await fix())).toEqual(["model rejected", "model kept"]);
  expect(sent).toEqual([5]);
});

test("a new write waits for approval, and is then made once", async () => {
  const steps = { ...SHOP, bill: "await tools.send(total)" };
  const { workspace, sent, snapshot, fix } = await withTool(steps, Array(3).fill(fenced(MENDED)));
  const before = await snapshot();
  for (const approve of [undefined, () => false]) {
    expect(await fix({ approve })).toMatchObject({ ok: false, stuck: [{ code: "approval" }] });
    expect(await snapshot()).toEqual(before);
  }
  expect(sent).toEqual([]);

  const approve = vi.fn(() => true);
  expect((await fix({ approve })).ok).toBe(true);
  expect(approve.mock.calls).toEqual([[{ stepId: "bill", description: expect.stringContaining("send") }]]);
  await workspace.run();
  expect(sent).toEqual([12]);
});

test("a patch that is seen to be wrong makes no write, even with approval", async () => {
  const steps = { ...SHOP, bill: "await tools.send(total)" };
  const { sent, fix } = await withTool(steps, [fenced("const total = 1\nconst rows = null")]);
  expect(outcomes(await fix({ ...once, approve: () => true }))).toEqual(["model rejected"]);
  expect(sent).toEqual([]);
});

test("a patch cannot pass by catching the refusal", async () => {
  const { sent, fix } = await withTool(SHOP, [fenced(`await Promise.allSettled([tools.send(1)])\n${MENDED}`)]);
  expect(await fix()).toMatchObject({ ok: false, stuck: [{ code: "approval" }] });
  expect(sent).toEqual([]);
});

async function withApproval(steps, replies) {
  const sent = [];
  const tools = { send: { effect: "once", approval: (amount) => amount > 10, run: (amount) => sent.push(amount) } };
  return { sent, ...(await setUp(steps, replies, { tools })) };
}

test("a held step is left alone, whatever trials may do, and a failure below it is still mended", async () => {
  const { sent, server, fix } = await withApproval({ bill: "await tools.send(60)", ...SHOP }, [fenced(MENDED)]);
  const result = await fix({ approve: () => true });
  expect(result).toMatchObject({ ok: false, stuck: [{ stepId: "bill", code: "held" }] });
  expect([outcomes(result), server.requests.length, sent]).toEqual([["model kept"], 1, []]);
});

test("a patch is kept where a step that it unblocks needs approval, which then waits", async () => {
  const steps = { ...SHOP, bill: "await tools.send(total)" };
  const { workspace, sent, fix } = await withApproval(steps, [fenced(MENDED)]);
  expect([outcomes(await fix({ approve: () => true })), sent]).toEqual([["model kept"], []]);
  await workspace.approve((await workspace.calls())[0].id);
  expect([(await workspace.run()).ok, sent]).toEqual([true, [12]]);
});

test("a patch whose own step comes to a held call has no verdict, and no other is asked for", async () => {
  const { sent, fix } = await withApproval(SHOP, [fenced(`${MENDED}\nawait tools.send(total)`)]);
  const result = await fix({ approve: () => true });
  expect([outcomes(result), result.stuck[0].code, sent]).toEqual([["model error"], "held", []]);
});

test("a patch that rewords a payment is rejected, and the model tries again", async () => {
  const paying = (amount, code) => `await tools.send(${amount})\n${code}`;
  const replies = [fenced(paying(6, MENDED)), fenced(paying(5, MENDED))];
  const { sent, fix } = await withApproval({ ...SHOP, total: paying(5, SHOP.total) }, replies);
  expect([outcomes(await fix({ approve: () => true })), sent]).toEqual([["model rejected", "model kept"], [5]]);
});

test("naming a step that waits below a failure mends that failure", async () => {
  const { sent, fix } = await withApproval({ ...SHOP, bill: "await tools.send(5)" }, [fenced(MENDED)]);
  expect([(await fix({ step: "bill", approve: () => true })).ok, sent]).toEqual([true, [5]]);
});

test("only a kept patch writes files", async () => {
  const root = makeProject({ "keep.txt": "" });
  const save = (text) => `require("node:fs").appendFileSync("out.txt", "${text}")`;
  const good = fenced(`${save("good")}\n${MENDED}`);
  const bad = fenced(`${save("bad")}\n${MENDED}\nconst rows = null`);
  const { fix } = await setUp(SHOP, [bad, good, good], { root, allow: { read: [root], write: [root] } });
  expect(outcomes(await fix({ dryRun: true }))).toEqual(["model rejected", "model proven"]);
  expect(existsSync(join(root, "out.txt"))).toBe(false);
  await fix();
  expect(readFileSync(join(root, "out.txt"), "utf8")).toBe("good");
});

test("a failure that has passed by itself gets no patch", async () => {
  let calls = 0;
  const flaky = { effect: "read", run: () => (calls++ === 0 ? Promise.reject(new Error("busy")) : 1) };
  const { fix } = await setUp({ ask: "const n = await tools.flaky()" }, [], { tools: { flaky } });
  expect(await fix()).toMatchObject({ ok: true, attempts: [], diff: "" });
});

test("an approval that comes after the repair was stopped makes no call", async () => {
  const { workspace, sent, fix } = await withTool({ ...SHOP, bill: "await tools.send(total)" }, [fenced(MENDED)]);
  const controller = new AbortController();
  const answer = Promise.withResolvers();
  const approve = () => {
    controller.abort();
    return answer.promise;
  };
  expect((await fix({ approve, signal: controller.signal })).stuck).toMatchObject([{ code: "interrupted" }]);
  answer.resolve(true);
  await workspace.run();
  expect(sent).toEqual([]);
});

test("a program that has been granted nothing is told so, and no model is asked", async () => {
  const { server, fix } = await setUp({ load: 'const text = require("node:fs").readFileSync("data.csv", "utf8")' });
  expect((await fix()).stuck).toMatchObject([{ code: "grant" }]);
  expect(server.requests).toEqual([]);
});

test("the wait for approval does not count against the step's time limit", async () => {
  const sent = [];
  const options = { tools: { send: (amount) => sent.push(amount) }, limits: { timeoutMs: 2000 } };
  const { fix } = await setUp({ ...SHOP, bill: "await tools.send(total)" }, [fenced(MENDED)], options);
  expect((await fix({ approve: () => sleep(2500, true) })).ok).toBe(true);
  expect(sent).toEqual([12]);
});

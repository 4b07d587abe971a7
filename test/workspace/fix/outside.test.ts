import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { makeProject } from "../../modules/project.ts";
import { fenced, MENDED, once, outcomes, SHOP, setUp } from "./support.ts";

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

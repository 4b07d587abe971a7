import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { openBackend } from "../../src/cluster/queue.ts";
import { Workspace } from "../../src/index.ts";
import { startModelServer } from "../support/model-server.ts";
import { eventually, makeCluster } from "./support/cluster.ts";
import { type Postgres, startPostgres } from "./support/postgres.ts";

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

const program = "await tools.mail(0); for (const order of [1, 2]) await tools.refund(order).catch(() => {})";

async function heldAt(job) {
  await job.result();
  const { state, waiting } = await job.status();
  expect(state).toBe("held");
  return waiting[0].id;
}

test("a held job frees its worker, goes on after each decision, and repeats nothing when it is delivered again", async () => {
  const { client, world, store, startWorker } = await makeCluster(postgres);
  const first = await startWorker();
  const job = await client.submit({ type: "run", name: "w", program });
  const id = await heldAt(job);
  expect(await (await client.submit({ type: "run", name: "other", program: "1" })).result()).toMatchObject({
    ok: true,
  });
  expect(first.states()).toContain("held");
  await first.kill();
  await startWorker();

  expect(await job.resume()).toBe(true);
  expect(await heldAt(job)).toBe(id);
  await expect(client.approve("w", "nothing")).rejects.toMatchObject({ code: "unknown-call" });
  const approval = await client.submit({ type: "approve", name: "w", calls: "all" });
  expect(await approval.result()).toMatchObject({ calls: [{ id }], resumed: [job.id] });
  const second = await heldAt(job);

  const { queue } = await openBackend({ store });
  onTestFinished(() => queue.close());
  await client.deny("w", second, "Too late");
  expect((await job.result()).ok).toBe(true);
  await (await queue.getJob(`job-${job.id}`)).retry("completed");
  expect([(await job.result()).ok, await job.resume()]).toEqual([true, false]);
  expect((await client.calls("w")).map(({ state }) => state)).toEqual(["done", "done", "denied"]);
  expect(world.log()).toEqual(["mail(0)", "refund(1)"]);
});

test("a held job that was cancelled, or whose program was replaced, does not go on", async () => {
  const { client, world, startWorker } = await makeCluster(postgres);
  await startWorker();
  const cancelled = await client.submit({ type: "run", name: "a", program: "await tools.refund(1)" });
  const id = await heldAt(cancelled);
  expect(await cancelled.cancel()).toBe(true);
  await expect(cancelled.result()).rejects.toMatchObject({ code: "job-cancelled" });
  expect((await client.approve("a", id)).resumed).toEqual([]);

  const old = await client.submit({ type: "run", name: "b", program: "await tools.refund(2)", force: true });
  await heldAt(old);
  const newer = await client.submit({ type: "run", name: "b", program: "await tools.refund(2); 1" });
  expect((await client.approve("b", await heldAt(newer))).resumed).toEqual([newer.id]);
  await newer.result();
  expect(world.log()).toEqual(["refund(2)"]);
});

test("an agent's job goes on after a decision that was made outside the queue", async () => {
  const code = "await tools.mail(0); await tools.refund(1)";
  const model = await startModelServer([{ toolCalls: [{ name: "execute_code", arguments: { code } }] }, "Refunded."]);
  onTestFinished(() => model.close());
  const { client, world, store, startWorker } = await makeCluster(postgres);
  await startWorker({ env: model.env });
  const job = await client.submit({ type: "agent", name: "w", task: "Refund", model: "scripted" });
  const id = await heldAt(job);
  {
    await using workspace = await Workspace.open({ store, name: "w" });
    await workspace.approve(id);
  }
  await job.resume();
  expect(await job.result()).toMatchObject({ status: "done", text: "Refunded." });
  expect([world.log(), model.requests.length]).toEqual([["mail(0)", "refund(1)"], 2]);
});

test("an action that a kill cut short is held until it is settled", async () => {
  const { client, world, startWorker } = await makeCluster(postgres);
  const worker = await startWorker();
  const sent = world.hold("mail(1)");
  const job = await client.submit({ type: "run", name: "w", program: "await tools.mail(1)", again: true });
  await sent;
  await worker.kill();
  await startWorker();
  await client.settle("w", await heldAt(job), { done: true, result: 5 });
  expect([(await job.result()).steps[0].value, world.log()]).toEqual(["5", ["mail(1)"]]);
});

test("esg submit shows what waits and how to decide, and has --run-id and --refresh", async () => {
  const steps = "await tools.look(1); await tools.refund(1)\n// %% tell\nawait tools.look(2)\n";
  const files = { "steps.js": steps, "daily.js": "await tools.mail(1); await tools.look(3)" };
  const { world, store, folder, startWorker } = await makeCluster(postgres, files);
  await startWorker();
  const submit = (...args) => folder.start(["submit", ...args], { env: { ESG_STORE: store } }).ended;
  const held = await submit("run", "steps.js", "--name", "w");
  expect(held.code).toBe(3);
  const command = /esg submit (approve .*)/.exec(held.stdout)[1];
  expect((await submit("calls", "--name", "w")).stdout).toContain(command);
  expect(await submit(...command.split(" "))).toMatchObject({ code: 0, stdout: expect.stringContaining("Approved") });
  await eventually(() => expect(world.log().toSorted()).toEqual(["look(1)", "look(2)", "refund(1)"]));

  world.calls.length = 0;
  for (const flags of ["mon", "mon", "tue", "tue --refresh"]) {
    expect((await submit("run", "daily.js", "--run-id", ...flags.split(" "))).code).toBe(0);
  }
  expect(world.log().join(" ")).toBe("mail(1) look(3) mail(1) look(3) look(3)");
});

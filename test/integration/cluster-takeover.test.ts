import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { openBackend } from "../../src/cluster/queue.ts";
import { programOf, ranIn } from "../support/cli.ts";
import { fenced, startModelServer } from "../support/model-server.ts";
import { eventually, makeCluster } from "./support/cluster.ts";
import { type Postgres, startPostgres } from "./support/postgres.ts";

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

/** Runs the jobs `before`, then kills the worker while `request` waits for the call `at`, and lets another finish it. */
async function killAt(at, request, { before = [], env = {} } = {}) {
  const cluster = await makeCluster(postgres);
  const { client, world, startWorker } = cluster;
  const worker = await startWorker({ env });
  for (const earlier of before) await (await client.submit({ name: "w", ...earlier })).result();
  world.calls.length = 0;
  const held = world.hold(at);
  const job = await client.submit({ name: "w", ...request });
  await held;
  await worker.kill();
  await startWorker({ env });
  return { ...cluster, job, result: await job.result(), calls: world.log().join(" ") };
}

async function scripted(replies) {
  const server = await startModelServer(replies);
  onTestFinished(() => server.close());
  return server;
}

const program = programOf({
  pay: "const paid = await tools.charge(1)",
  sync: "const seen = await tools.look(1); await tools.put(1); await tools.look(2); await tools.put(2); const stamp = Math.random()",
  tell: "stamp; await tools.look(3)",
});
const mails = "await tools.mail(1); await tools.look(1); await tools.mail(2)";
const run = { type: "run", program };

test.each([
  {
    name: "a run goes on from its last finished step",
    request: run,
    at: "look(2)",
    ran: ["sync", "tell"],
    calls: "charge(1) look(1) put(1) look(2) look(2) put(2) look(3)",
  },
  {
    name: "a replay that is cut in its step makes only the calls that it had not finished",
    before: [run],
    request: { type: "replay", step: "sync" },
    at: "look(2)",
    ran: ["sync", "tell"],
    calls: "look(1) put(1) look(2) look(2) put(2)",
  },
  {
    name: "a replay that is cut below its step does not run the step again",
    before: [run],
    request: { type: "replay", step: "sync", program: program.replace("look(3)", "look(4)") },
    at: "look(4)",
    ran: ["tell"],
    calls: "look(1) put(1) look(2) put(2) look(4) look(4)",
  },
  {
    name: "a replay repeats each action one time",
    before: [{ type: "run", program: mails }],
    request: { type: "replay", step: "step_1", again: true },
    at: "look(1)",
    ran: ["step_1"],
    calls: "mail(1) look(1) look(1) mail(2)",
  },
  {
    name: "a run with a new id makes each action one time",
    before: [{ type: "run", program: mails, runId: "monday" }],
    request: { type: "run", runId: "tuesday", refresh: true },
    at: "look(1)",
    ran: ["step_1"],
    calls: "mail(1) look(1) look(1) mail(2)",
  },
  {
    name: "a forced replay repeats each once call one time",
    before: [{ type: "run", program: "await tools.charge(1); await tools.look(1); await tools.charge(2)" }],
    request: { type: "replay", step: "step_1", force: true },
    at: "look(1)",
    ran: ["step_1"],
    calls: "charge(1) look(1) look(1) charge(2)",
  },
])("$name", async ({ before, request, at, ran, calls }) => {
  const outcome = await killAt(at, request, { before });
  expect([outcome.result.ok, ranIn(outcome.result), outcome.calls]).toEqual([true, ran, calls]);
  expect(await Array.fromAsync(outcome.job.follow())).toContainEqual(expect.objectContaining({ resumed: true }));
});

test("a once call that the kill cut short is held, and not made again even with force", async () => {
  const { result, calls } = await killAt("charge(1)", { type: "run", program: "await tools.charge(1)", force: true });
  expect([calls, result.steps[0].error.code]).toEqual(["charge(1)", "once-refused"]);
  expect(result.steps[0].error.message).toContain("is unknown");
});

test("a write that the kill cut short is made again with the same idempotency key", async () => {
  const { result, world } = await killAt("put(1)", { type: "run", program: "await tools.put(1)" });
  expect([result.ok, world.log()]).toEqual([true, ["put(1)", "put(1)"]]);
  expect(world.calls[1].idempotencyKey).toBe(world.calls[0].idempotencyKey);
});

const code = (source) => ({ toolCalls: [{ name: "execute_code", arguments: { code: source } }] });

test("an agent goes on in mid-tool, and asks the model nothing twice", async () => {
  const model = await scripted([
    code("const a = await tools.charge(1)"),
    code("await tools.charge(2); await tools.look(1)"),
    "Paid.",
  ]);
  const request = { type: "agent", task: "Pay", model: "scripted", program: "// %% given\nconst given = 1\n" };
  const { result, calls, client } = await killAt("look(1)", request, { env: model.env });
  expect(result).toMatchObject({ status: "done", text: "Paid.", turnCount: 3 });
  expect([calls, model.requests.length]).toEqual(["charge(1) charge(2) look(1) look(1)", 3]);
  expect((await (await client.submit({ type: "run", name: "w" })).result()).steps).toHaveLength(3);
});

const twoFaults = programOf({ a: "const a = JSON.parse('{')", b: "const b = JSON.parse('[')" });

test("a fix keeps its patches and replies, and reports the whole job", async () => {
  const model = await scripted([fenced("const a = 1"), fenced("await tools.charge(1); const b = await tools.look(1)")]);
  const request = { type: "fix", program: twoFaults, model: "scripted", yes: true };
  const { result, calls } = await killAt("look(1)", request, { env: model.env });
  expect([result.ok, calls, model.requests.length]).toEqual([true, "charge(1) look(1) look(1)", 2]);
  expect(result.attempts.map(({ stepId, outcome }) => `${stepId} ${outcome}`)).toEqual(["a kept", "b kept"]);
  expect(result.usage.inputTokens).toBe(200);
  expect(result.diff).toMatch(/\+const a = 1.*\+await tools.charge/s);
});

test.each([
  { request: { type: "replay", step: "sync", program }, replies: [] },
  { request: { type: "fix", program: "JSON.parse('{')", model: "scripted" }, replies: () => "No idea." },
  { request: { type: "agent", task: "Pay", model: "scripted" }, replies: [code("await tools.put(1)"), "Done."] },
])("a finished $request.type job that is delivered again does nothing", async ({ request, replies }) => {
  const model = await scripted(replies);
  const { client, world, store, startWorker } = await makeCluster(postgres);
  await startWorker({ env: model.env });
  const job = await client.submit({ name: "w", ...request });
  const result = await job.result();
  const work = world.calls.length + model.requests.length;
  expect(work).toBeGreaterThan(0);

  const { queue } = await openBackend({ store });
  onTestFinished(() => queue.close());
  await (await queue.getJob(`job-${job.id}`)).retry("completed");
  expect(await job.result()).toEqual(result);
  expect(world.calls.length + model.requests.length).toBe(work);
});

test.each([
  {
    name: "call a tool that writes",
    source: "await tools.look(1); await tools.put(1)",
    calls: "look(1) look(1) put(1)",
  },
  {
    name: "write a file",
    source: 'await tools.look(1); require("node:fs").writeFileSync("out/x", "x")',
    calls: "look(1) look(1)",
  },
])("a paused worker that wakes does not $name", async ({ source, calls }) => {
  const { client, world, folder, startWorker } = await makeCluster(postgres, { "out/.keep": "" });
  const sleeper = await startWorker({ args: ["--allow-write", "out"] });
  const held = world.hold("look(1)");
  const job = await client.submit({ type: "run", name: "w", program: source });
  await held;
  sleeper.signal("SIGSTOP");
  // The successor may not write there, so a file could only be the sleeper's.
  const successor = await startWorker();
  const result = await job.result();
  await successor.kill();
  world.release();
  sleeper.signal("SIGCONT");
  await eventually(() => expect(sleeper.states()).toEqual(["started", "put-back"]));
  expect([world.log().join(" "), existsSync(join(folder.root, "out/x"))]).toEqual([calls, false]);
  expect(await job.result()).toEqual(result);
  expect(await (await client.submit({ type: "run", name: "next", program: "1" })).result()).toMatchObject({ ok: true });
});

test("a once call in flight survives an outage that is longer than the lease", async () => {
  const { client, world, startWorker } = await makeCluster(postgres);
  await Promise.all([startWorker({ lease: 3_000 }), startWorker({ lease: 3_000 })]);
  const held = world.hold("charge(1)");
  const job = await client.submit({ name: "w", ...run });
  await held;
  await postgres.restart({ crash: true, whileDown: () => new Promise((done) => setTimeout(done, 4_000)) });
  await new Promise((done) => setTimeout(done, 4_000));
  world.release();
  expect(await job.result()).toMatchObject({ ok: true, warnings: [] });
  expect(world.log().join(" ")).toBe("charge(1) look(1) put(1) look(2) put(2) look(3)");
});

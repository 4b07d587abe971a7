import { trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { JobClient, startWorker } from "../../src/cluster/index.ts";
import { openBackend } from "../../src/cluster/queue.ts";
import { Workspace } from "../../src/index.ts";
import { inSpan } from "../../src/platform/spans.ts";
import { programOf, ranIn } from "../support/cli.ts";
import { fenced, startModelServer } from "../support/model-server.ts";
import { eventually, makeCluster } from "./support/cluster.ts";
import { type Postgres, sql, startPostgres } from "./support/postgres.ts";

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

const program = programOf({ load: "const n = await tools.look(2)", show: "console.log(n * 21)" });

test("a job is followed from its start, and the next one reuses its results", async () => {
  const { client, world, store, startWorker } = await makeCluster(postgres);
  const job = await client.submit({ type: "run", name: "w", program });
  expect(await job.status()).toEqual({ id: job.id, type: "run", name: "w", state: "waiting" });
  await startWorker();
  const events = await Array.fromAsync(job.follow());
  expect(events.map(({ type, id }) => `${type} ${id ?? ""}`.trim())).toEqual([
    "job-start",
    "step-start load",
    "step-end load",
    "step-start show",
    "output show",
    "step-end show",
  ]);
  expect((await job.result()).steps[1].stdout).toBe("42\n");
  expect(await Array.fromAsync(client.job(job.id).follow())).toEqual(events);

  const edited = await client.submit({ type: "run", name: "w", program: program.replace("21", "3") });
  expect(ranIn(await edited.result())).toEqual(["show"]);
  const replayed = await client.submit({ type: "replay", name: "w", step: "load" });
  expect(ranIn(await replayed.result())).toEqual(["load"]);
  expect(world.log()).toEqual(["look(2)", "look(2)"]);
  await eventually(async () => expect(await sql(store, "SELECT FROM esg.tickets")).toEqual([]));
  expect(await sql(store, "SELECT FROM esg.documents WHERE collection = 'jobs'")).toHaveLength(1);
});

test("the jobs of one workspace run in order, and hold up no other workspace", async () => {
  const { client, world, startWorker } = await makeCluster(postgres);
  await Promise.all([1, 2].map(() => startWorker({ args: ["--concurrency", "3"] })));
  const first = world.hold("put(0)");
  const jobs = [];
  for (let i = 0; i < 8; i++)
    jobs.push(await client.submit({ type: "run", name: "w", program: `await tools.put(${i})` }));
  await first;
  expect(await (await client.submit({ type: "run", name: "other", program: "1" })).result()).toMatchObject({
    ok: true,
  });
  world.release();
  await Promise.all(jobs.map((job) => job.result()));
  expect(world.calls.map(({ args }) => args)).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
});

test("a job waits for a person who has its workspace open", async () => {
  const { client, store, startWorker } = await makeCluster(postgres);
  const worker = await startWorker();
  const workspace = await Workspace.open({ store, name: "w" });
  await workspace.load("const n = 5");
  const job = await client.submit({ type: "run", name: "w" });
  await eventually(() => expect(worker.states()).toContain("put-back"));
  await workspace.close();
  expect((await job.result()).steps[0].writes).toEqual([{ name: "n", preview: "5" }]);
});

test("a running job and a waiting one are cancelled, and finished steps are kept", async () => {
  const { client, world, startWorker } = await makeCluster(postgres);
  await startWorker({ args: ["--concurrency", "2"] });
  const held = world.hold("look(2)");
  const running = await client.submit({ type: "run", name: "w", program: `await tools.charge(1)\n${program}` });
  const waiting = await client.submit({ type: "run", name: "w", program: "await tools.put(1)" });
  await held;
  expect([await waiting.cancel(), await running.cancel()]).toEqual([true, true]);
  for (const job of [running, waiting]) await expect(job.result()).rejects.toMatchObject({ code: "job-cancelled" });
  const { state, result } = await running.status();
  expect([state, result.steps[1].error.code]).toEqual(["cancelled", "interrupted"]);
  expect(await running.cancel()).toBe(false);

  expect(ranIn(await (await client.submit({ type: "run", name: "w" })).result())).toEqual(["load", "show"]);
  expect(world.log()).toEqual(["charge(1)", "look(2)", "look(2)"]);
});

test("a submission that is repeated adds nothing", async () => {
  const { client, world, startWorker } = await makeCluster(postgres);
  await startWorker();
  await (await client.submit({ type: "run", name: "w", program })).result();
  for (let i = 0; i < 2; i++)
    await (await client.submit({ step: "load", name: "w", type: "replay" }, { id: "7" })).result();
  await expect(client.submit({ type: "run", name: "w" }, { id: "7" })).rejects.toMatchObject({ code: "job-exists" });
  expect(await (await client.submit({ type: "run", name: "w" })).result()).toMatchObject({ ok: true });
  expect(world.log()).toEqual(["look(2)", "look(2)"]);
});

test("what cannot be done fails with its code, and changes nothing", async () => {
  const { client, startWorker } = await makeCluster(postgres);
  await startWorker();
  const submit = async (request) => (await client.submit({ type: "run", name: "w", ...request })).result();
  await expect(submit({})).rejects.toMatchObject({ code: "no-program" });
  await submit({ program: "1" });
  await expect(submit({ program: "// %% a\n// %% a\n" })).rejects.toThrow(/"a"/);
  await expect(submit({ type: "replay", step: "lod", program })).rejects.toMatchObject({ code: "unknown-step" });
  expect((await submit({})).steps).toMatchObject([{ value: "1", ran: false }]);
  expect(await submit({ program: "null.x" })).toMatchObject({ ok: false });
  await expect(client.job("none").result()).rejects.toMatchObject({ code: "unknown-job" });
});

test("grants are the worker's, even for a job that is put straight into the queue", async () => {
  const { client, store, startWorker } = await makeCluster(postgres, { "open/a.txt": "a", "shut/b.txt": "b" });
  await startWorker({ args: ["--allow-read", "open"] });
  const read = (path) => `require("node:fs").readFileSync("${path}", "utf8")`;
  const request = { type: "run", name: "w", program: programOf({ a: read("open/a.txt"), b: read("shut/b.txt") }) };
  const { steps } = await (await client.submit(request)).result();
  expect(steps).toMatchObject([{ value: "'a'" }, { status: "failed", error: { code: "not-granted" } }]);

  const { queue } = await openBackend({ store });
  onTestFinished(() => queue.close());
  const widened = JSON.stringify({ ...request, allow: { read: ["shut"] } });
  await queue.add("run", { request: widened, nonce: "n", trace: {} }, { jobId: "job-wide" });
  await expect(client.job("wide").result()).rejects.toMatchObject({
    code: "bad-job",
    message: expect.stringContaining("cannot set allow"),
  });
});

test("any text survives the queue", async () => {
  const { client, startWorker } = await makeCluster(postgres);
  await startWorker();
  const name = "a\0'; --\ud800 é";
  const job = await client.submit({ type: "run", name, program: '\ufeff// %% a\r\nconsole.log("\0", "\\ud800")\r\n' });
  expect((await job.result()).steps[0].stdout).toMatch(/^\0 .\n$/);
  expect((await job.status()).name).toBe(name);
});

test("SIGTERM finishes the running job, and takes no other", async () => {
  const { client, world, startWorker } = await makeCluster(postgres);
  const worker = await startWorker();
  const held = world.hold("look(2)");
  const running = await client.submit({ type: "run", name: "a", program });
  const next = await client.submit({ type: "run", name: "b", program });
  await held;
  worker.signal("SIGTERM");
  await eventually(() => expect(worker.seen.stderr).toContain("Finishing"));
  world.release();
  expect((await worker.ended).code).toBe(0);
  expect(await running.status()).toMatchObject({ state: "done", result: { ok: true } });
  expect((await next.status()).state).toBe("waiting");
});

test("workers and clients that start together set a new database up, and keep to their queues", async () => {
  const store = `${await postgres.createDatabase()}?options=-c%20statement_timeout%3D60000`;
  const queues = ["a", "b"];
  const [clients, workers] = await Promise.all([
    Promise.all(queues.map((queue) => JobClient.connect({ store, queue }))),
    Promise.all(queues.map((queue) => startWorker({ store, queue, tools: { which: () => queue } }))),
  ]);
  onTestFinished(() => Promise.all([...clients, ...workers].map((each) => each.close())));
  for (const [index, client] of clients.entries()) {
    const job = await client.submit({ type: "run", name: queues[index], program: "await tools.which()" });
    expect((await job.result()).steps[0].value).toBe(`'${queues[index]}'`);
  }
});

test("a job's spans are children of the span that submitted it", async () => {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => trace.disable());
  const store = await postgres.createDatabase();
  await using _worker = await startWorker({ store });
  await using client = await JobClient.connect({ store });
  const job = await inSpan("request", {}, () => client.submit({ type: "run", name: "w", program: "1" }));
  await job.result();
  const spans = exporter.getFinishedSpans();
  const parentOf = ({ parentSpanContext }) =>
    spans.find((span) => span.spanContext().spanId === parentSpanContext?.spanId);
  expect(Object.fromEntries(spans.map((span) => [span.name, parentOf(span)?.name]))).toEqual({
    request: undefined,
    "esg.job": "request",
    "esg.run": "esg.job",
    "esg.step": "esg.run",
  });
});

test("esg submit has a program mended, and a task done", async () => {
  await using model = await startModelServer([fenced("const a = 1"), "Nothing to add."]);
  const { folder, store, startWorker } = await makeCluster(postgres, { "steps.js": "const a = JSON.parse('{')\n" });
  await startWorker({ env: model.env, args: ["--model", "scripted"] });
  const esg = (...args) => folder.esg("submit", ...args, "--name", "w", "--store", store);
  expect(await esg("fix", "--file", "steps.js", "--no-model")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("not mended"),
  });
  expect(await esg("fix", "--max-cost", "0.5")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("+const a = 1"),
  });
  expect(await esg("agent", "Check it", "--max-turns", "2")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Nothing to add."),
  });
  expect(model.requests.map(({ body }) => body.model)).toEqual(["scripted", "scripted"]);
});

test("closing a client, or a signal, ends the waiting and not the job", async () => {
  const { client, store } = await makeCluster(postgres);
  const { id } = await client.submit({ type: "run", name: "w", program });
  await expect(client.job(id).result({ signal: AbortSignal.timeout(50) })).rejects.toMatchObject({
    name: "TimeoutError",
  });
  const other = await JobClient.connect({ store });
  const waiting = expect(other.job(id).result()).rejects.toMatchObject({ code: "closed" });
  await other.close();
  await waiting;
  expect((await client.job(id).status()).state).toBe("waiting");
});

test("esg submit sends, follows and cancels, and esg copy brings a failure to a laptop", async () => {
  const broken = `${program}// %% use\nn.x.y\n`;
  const { folder, store, world, startWorker } = await makeCluster(postgres, { "steps.js": broken });
  const esg = (...args) => folder.esg("submit", ...args, "--store", store);
  const { stdout: id } = await esg("run", "steps.js", "--detach");
  expect((await esg("cancel", id.trim())).stdout).toContain("told to stop");
  expect(await folder.json("submit", "status", id.trim(), "--store", store)).toMatchObject({ state: "cancelled" });

  await startWorker();
  const shown = await esg("run", "steps.js", "--name", "w", "--id", "first");
  expect(shown).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Started on .*42.*TypeError.*2 ran, 1 failed/s),
  });
  expect(ranIn(JSON.parse((await esg("follow", "first", "--json")).stdout))).toEqual(["load", "show", "use"]);
  expect(await esg("replay", "lod", "--name", "w")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"load"'),
  });

  const copied = await folder.esg("copy", "--store", store, "--name", "w", "--to-file", "debug.js");
  expect([copied.code, folder.read("debug.js")]).toEqual([0, broken]);
  folder.write({ "debug.js": broken.replace("n.x.y", "n + 1") });
  const report = await folder.json("run", "debug.js", "--tools", "tools.mjs");
  expect([report.ok, ranIn(report), world.log()]).toEqual([true, ["use"], ["look(2)"]]);

  const back = await folder.esg("copy", "--to-store", store, "--to-name", "mended");
  expect(back.stdout).toContain("esg:***@");
  expect(ranIn(JSON.parse((await esg("run", "--name", "mended", "--json")).stdout))).toEqual([]);
});

test.each([["worker"], ["submit", "run", "--name", "w"]])(
  "esg %s keeps a wrong password to itself",
  async (...args) => {
    const { folder, store } = await makeCluster(postgres);
    const { code, stdout, stderr } = await folder.esg(...args, "--store", store.replace(postgres.password, "hunter2"));
    expect([code, stderr]).toEqual([2, expect.stringContaining("refused access")]);
    expect(stdout + stderr).not.toContain("hunter2");
  },
);

import { afterAll, beforeAll, expect, test } from "vitest";
import { Workspace } from "../../src/index.ts";
import { programOf, ranIn } from "../support/cli.ts";
import { eventually, makeCluster, resultsOf } from "./support/cluster.ts";
import { type Postgres, startPostgres } from "./support/postgres.ts";

const WORKSPACES = Number(process.env.ESG_TEST_WORKSPACES ?? 60);
const CONCURRENCY = 2;

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

const programFor = (n) =>
  programOf({
    load: `const rows = Array.from({ length: 50 }, (_, i) => ({ amount: i * ${n} }))`,
    pay: `const receipt = await tools.charge(${n})`,
    wait: `rows[0].amount = await tools.look(${n})`,
    total: "const total = rows.reduce((sum, row) => sum + row.amount, receipt); console.log(total)",
    mail: `await tools.charge("total " + total)`,
  });

async function runClean(n) {
  await using workspace = await Workspace.open({ tools: { charge: (x) => x, look: (x) => x } });
  await workspace.load(programFor(n));
  return resultsOf(await workspace.run());
}

// A worker is struck while its jobs are between their two `once` calls. One that is struck inside such a call leaves
// the outcome unknown, which no clean run does; cluster-takeover.test.ts has that case. The database falls at any moment.
test(`${WORKSPACES} workspaces on three workers outlast a kill, a pause and a crash of the database`, {
  timeout: 1_800_000,
}, async ({ annotate }) => {
  const { client, world, startWorker } = await makeCluster(postgres);
  const options = { lease: 5_000, args: ["--concurrency", String(CONCURRENCY)] };
  const workers = await Promise.all([1, 2, 3].map(() => startWorker(options)));
  const [killed, paused] = workers;
  const numbers = Array.from({ length: WORKSPACES }, (_, i) => i + 1);
  const started = performance.now();
  const submitting = Promise.all(
    numbers.map((n) => client.submit({ type: "run", name: `w${n}`, program: programFor(n) })),
  );

  const reach = (share) =>
    expect.poll(() => world.calls.length, { timeout: 600_000, interval: 10 }).toBeGreaterThan(3 * WORKSPACES * share);
  const strike = async (worker, signal) => {
    const held = () => world.held.filter(({ pid }) => pid === worker.pid);
    world.holds = ({ name, pid }) => name === "look" && pid === worker.pid;
    await eventually(() => expect(held()).toHaveLength(CONCURRENCY));
    worker.signal(signal);
    world.holds = () => false;
    return held().map(({ args }) => args);
  };
  await reach(0.1);
  const takenOver = await strike(killed, "SIGKILL");
  await reach(0.25);
  takenOver.push(...(await strike(paused, "SIGSTOP")));
  const jobs = await submitting;
  await reach(0.5);
  await postgres.restart({ crash: true, whileDown: () => new Promise((done) => setTimeout(done, 1_000)) });
  await Promise.all(takenOver.map((n) => jobs[n - 1].result()));
  world.release();
  paused.signal("SIGCONT");
  await eventually(() => expect(paused.states().filter((state) => state === "put-back")).toHaveLength(CONCURRENCY));

  const reports = [];
  for (const job of jobs) reports.push(await job.result());
  const seconds = (performance.now() - started) / 1000;
  const charges = world.log().filter((call) => call.startsWith("charge"));
  expect([charges.length, new Set(charges).size]).toEqual([2 * WORKSPACES, 2 * WORKSPACES]);
  for (const n of takenOver) expect(ranIn(reports[n - 1])).toEqual(["wait", "total", "mail"]);
  for (const n of numbers) expect(resultsOf(reports[n - 1])).toEqual(await runClean(n));

  const resumed = workers.flatMap((worker) => worker.states()).filter((state) => state === "resumed");
  await annotate(
    `${reports.length} jobs in ${seconds.toFixed(1)} s, ${resumed.length} resumed, ${charges.length} once calls`,
  );
  for (const worker of workers.slice(1)) {
    worker.signal("SIGTERM");
    expect((await worker.ended).code).toBe(0);
  }
});

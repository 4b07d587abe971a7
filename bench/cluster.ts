/** What the queue and PostgreSQL cost. Every answer is checked, and a wrong one throws. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Workspace } from "esg";
import { JobClient } from "esg/cluster";
import { startPostgres } from "../test/integration/support/postgres.ts";
import { atMost, ESG, median, ms, node, QUICK, ROUNDS, type Row, scratch, timed, times } from "./measure.ts";

const JOBS = QUICK ? 50 : 100;
const STEPS = 200;
const STEPS_PER_JOB = 5;

/** Its last step's value is `first + steps - 1`. */
const chain = (first: number, steps: number): string =>
  Array.from({ length: steps }, (_, i) => `// %% s${i}\nconst v${i} = ${i ? `v${i - 1} + 1` : first}; v${i}\n`).join(
    "",
  );

/** Starts a PostgreSQL of its own on loopback. Each job opens a new workspace. */
export async function cluster(): Promise<Row[]> {
  await using cleanup = new AsyncDisposableStack();
  const postgres = cleanup.adopt(await startPostgres(), (server) => server.stop());
  const samples: Record<"one" | "two" | "sqlite" | "postgres" | "node", number[]> = {
    one: [],
    two: [],
    sqlite: [],
    postgres: [],
    node: [],
  };
  // In turns, so that a busy moment does not fall on one side only.
  for (let round = 0; round < Math.min(ROUNDS, QUICK ? 1 : 3); round++) {
    for (let i = 0; i < 5; i++) samples.node.push((await timed(() => node(["-e", "0"])))[0]);
    samples.sqlite.push(await timeStep(join(scratch(), "store.db"), STEPS));
    samples.postgres.push(await timeStep(postgres.url, STEPS));
    samples.one.push(await countJobs(await postgres.createDatabase(), 1, JOBS));
    samples.two.push(await countJobs(await postgres.createDatabase(), 2, JOBS));
  }
  const [one, two, sqlite, server, start] = Object.values(samples).map(median) as [
    number,
    number,
    number,
    number,
    number,
  ];
  return [
    {
      work: `A worker's job of ${STEPS_PER_JOB} tiny steps, against starting Node`,
      figures: `${one.toFixed(1)} a second with one worker, ${two.toFixed(1)} with two; \`node -e 0\` ${ms(start)}`,
      ...atMost(1000 / one / start, 0.5),
      wrong: [],
    },
    {
      work: "A tiny step on PostgreSQL",
      figures: `${ms(server)}, on SQLite ${ms(sqlite)}`,
      result: `${times(server / sqlite)} the time`,
      target: "",
      wrong: [],
    },
  ];
}

async function timeStep(store: string, steps: number): Promise<number> {
  await using workspace = await Workspace.open({ store, name: randomUUID() });
  await workspace.load("// %% start\nconst started = true\n");
  await workspace.run();
  await workspace.load(chain(1, steps));
  const started = performance.now();
  const report = await workspace.run();
  const time = performance.now() - started;
  assert.deepEqual([report.steps.filter(({ ran }) => ran).length, report.steps.at(-1)?.value], [steps, String(steps)]);
  return time / steps;
}

/** From the first submission until the last job is done. */
async function countJobs(store: string, workers: number, jobs: number): Promise<number> {
  await using cleanup = new AsyncDisposableStack();
  const client = cleanup.use(await JobClient.connect({ store }));
  const submit = (n: number) => client.submit({ type: "run", name: `w${n}`, program: chain(n, STEPS_PER_JOB) });
  // The workers' own lines tell of the end at once, where a client would learn of it only at its next look.
  const finished = Promise.withResolvers<void>();
  let left = jobs;
  for (let i = 0; i < workers; i++) {
    const child = spawn(process.execPath, [ESG, "worker", "--json"], {
      env: { ...process.env, ESG_STORE: store },
    });
    const ended = once(child, "close");
    cleanup.defer(async () => void (child.kill() && (await ended)));
    createInterface(child.stdout).on("line", (line) => {
      if (/^(done|failed)$/.test(JSON.parse(line).state) && --left === 0) finished.resolve();
    });
    assert.match(String(await once(child.stderr, "data")), /^Ready/);
    ended.then(() => finished.reject(new Error("A worker ended early.")));
  }
  const started = performance.now();
  const submitted = [];
  for (let n = 0; n < jobs; n++) submitted.push(await submit(n));
  await finished.promise;
  const seconds = (performance.now() - started) / 1000;
  for (const [n, job] of submitted.entries()) {
    assert.equal((await job.result()).steps.at(-1)?.value, String(n + STEPS_PER_JOB - 1));
  }
  return jobs / seconds;
}

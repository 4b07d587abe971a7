/** What the queue and PostgreSQL cost. Every answer is checked, and a wrong one throws. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { JobClient } from "../src/cluster/index.ts";
import { Workspace } from "../src/index.ts";
import { startPostgres } from "../test/integration/support/postgres.ts";

export interface ClusterOptions {
  /** Each figure is the median of this many rounds. */
  rounds?: number;
  /** In one round. Each runs `STEPS_PER_JOB` tiny steps in a new workspace, and so starts a sandbox. */
  jobs?: number;
  /** In the program whose steps are timed. */
  steps?: number;
}

export interface ClusterFigures extends Required<ClusterOptions> {
  stepsPerJob: number;
  /** Each worker is a process that takes one job at a time. */
  jobsPerSecond: { oneWorker: number; twoWorkers: number };
  /** For a tiny step that runs, with the sandbox already started. */
  stepMs: { sqlite: number; postgres: number };
}

const STEPS_PER_JOB = 5;
const EXECUTABLE = join(import.meta.dirname, "../dist/esg.js");

/** Its last step's value is `first + steps - 1`. */
const chain = (first: number, steps: number): string =>
  Array.from({ length: steps }, (_, i) => `// %% s${i}\nconst v${i} = ${i ? `v${i - 1} + 1` : first}; v${i}\n`).join(
    "",
  );

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

/** Starts a PostgreSQL of its own on loopback, which "npm run test:integration" installs. */
export async function measureCluster({
  rounds = 3,
  jobs = 60,
  steps = 200,
}: ClusterOptions = {}): Promise<ClusterFigures> {
  await using cleanup = new AsyncDisposableStack();
  const folder = cleanup.use(mkdtempDisposableSync(join(tmpdir(), "esg-bench-")));
  const postgres = cleanup.adopt(await startPostgres(), (server) => server.stop());
  const samples: Record<"one" | "two" | "sqlite" | "postgres", number[]> = {
    one: [],
    two: [],
    sqlite: [],
    postgres: [],
  };
  // In turns, so that a busy moment does not fall on one side only.
  for (let round = 0; round < rounds; round++) {
    samples.sqlite.push(await timeStep(join(folder.path, "store.db"), steps));
    samples.postgres.push(await timeStep(postgres.url, steps));
    samples.one.push(await countJobs(await postgres.createDatabase(), 1, jobs));
    samples.two.push(await countJobs(await postgres.createDatabase(), 2, jobs));
  }
  return {
    rounds,
    jobs,
    steps,
    stepsPerJob: STEPS_PER_JOB,
    jobsPerSecond: { oneWorker: median(samples.one), twoWorkers: median(samples.two) },
    stepMs: { sqlite: median(samples.sqlite), postgres: median(samples.postgres) },
  };
}

async function timeStep(store: string, steps: number): Promise<number> {
  await using workspace = await Workspace.open({ store, name: randomUUID() });
  await workspace.load("// %% start\nconst started = true\n");
  await workspace.run();
  await workspace.load(chain(1, steps));
  const started = performance.now();
  const report = await workspace.run();
  const ms = performance.now() - started;
  assert.deepEqual([report.steps.filter(({ ran }) => ran).length, report.steps.at(-1)?.value], [steps, String(steps)]);
  return ms / steps;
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
    const child = spawn(process.execPath, [EXECUTABLE, "worker", "--json"], {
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

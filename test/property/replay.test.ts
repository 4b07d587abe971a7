import { expect, test, vi } from "vitest";
import { checkReplay } from "./driver.ts";

const runs = Number(process.env.ESG_PROPERTY_RUNS ?? 60);
const seed = Number(process.env.ESG_PROPERTY_SEED ?? 1);

test(`${runs} random programs equal a clean run after every edit and restart, and spare the steps that it cannot affect`, {
  timeout: 120_000 + runs * 3_000,
}, async () => {
  // Every object is then compared too, and a run fails if the log of writes missed a change.
  vi.stubEnv("ESG_CHECK_WRITES", "1");
  const half = Math.ceil(runs / 2);
  const one = await checkReplay({ runs: half, seed, jobs: 1 });
  const several = await checkReplay({ runs: half, seed: -seed, jobs: 3 });
  if (process.env.ESG_PROPERTY_RUNS) console.table({ "one job": one, "several jobs": several });
  for (const kind of Object.keys(one)) expect(one[kind] + several[kind], kind).toBeGreaterThan(0);
});

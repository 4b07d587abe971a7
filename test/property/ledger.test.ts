import { expect, test } from "vitest";
import { checkRewrites } from "./ledger/driver.ts";

const programs = Number(process.env.ESG_PROPERTY_RUNS ?? 5);
const seed = Number(process.env.ESG_PROPERTY_SEED ?? 1);

test(`${programs} paying programs pay nothing twice, and all in the end, however they are rewritten`, {
  timeout: 120_000 + programs * 30_000,
}, async () => {
  const totals = await checkRewrites({ programs, seed, killOdds: 0.06 });
  if (process.env.ESG_PROPERTY_RUNS) console.log(totals);
  for (const kind of ["rewrites", "kills", "killsInCalls", "payments", "declined", "holds", "forks", "reopened"])
    expect(totals[kind], kind).toBeGreaterThan(0);
});

test("a program whose stamped calls were settled comes to an end", async () => {
  // In this one, the first recorded call of the right shape has values that no longer fit.
  expect((await checkRewrites({ programs: 1, seed: 1369, killOdds: 0.06 })).holds).toBeGreaterThan(0);
}, 240_000);

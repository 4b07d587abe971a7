import { expect, onTestFinished, test } from "vitest";
import { checkReplay } from "../property/driver.ts";
import { startPostgres } from "./support/postgres.ts";

const runs = Number(process.env.ESG_PROPERTY_RUNS ?? 60);
const seed = Number(process.env.ESG_PROPERTY_SEED ?? 1);

test(`${runs} random programs on PostgreSQL equal a clean run after every edit and restart`, {
  timeout: 120_000 + runs * 5_000,
}, async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const totals = await checkReplay({ runs, seed, store: postgres.url });
  for (const [kind, count] of Object.entries(totals)) expect(count, kind).toBeGreaterThan(0);
});

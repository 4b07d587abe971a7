import { expect, test } from "vitest";
import { checkReplay } from "./driver.ts";

const runs = Number(process.env.ESG_PROPERTY_RUNS ?? 60);
const seed = Number(process.env.ESG_PROPERTY_SEED ?? 1);

test(`${runs} random programs equal a clean run after every edit and restart`, {
  timeout: 120_000 + runs * 2_000,
}, async () => {
  const totals = await checkReplay({ runs, seed });
  if (process.env.ESG_PROPERTY_RUNS) console.log(totals);
  for (const [kind, count] of Object.entries(totals)) expect(count, kind).toBeGreaterThan(0);
});

import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder } from "../support/cli.ts";
import { exec, startOpenAI } from "../support/providers.ts";

const script = join(import.meta.dirname, "../../examples/refunds/agent.ts");
const PAID_ONCE = "The bank paid: 25 for A-1, 40 for A-2, 900 for A-3\n";

test("with no key, the refund agent gets past a lost reply and an approval, and pays each order once", async () => {
  const { code, stdout, stderr } = await makeFolder().start([], { script }).ended;
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^Held \(needs-approval\): .*A-3.*\ndone: /);
  expect(stdout.match(/^ {2}done {2}tools\.refund/gm)).toHaveLength(3);
  expect(stdout).toContain(PAID_ONCE);
});

test("so it does for a model that retries in a loop", async () => {
  const retrying =
    "for (const each of await tools.returns()) for (let n = 0; n < 3; n++) try { await tools.refund(each); break } catch {}";
  const server = await startOpenAI([exec("refund", retrying), "Refunded."]);
  const { stdout, stderr } = await makeFolder().start([], { script, env: { ...server.env, ESG_MODEL: "gpt-6-sol" } })
    .ended;
  expect(stdout, stderr).toContain("done: Refunded.");
  expect(stdout).toContain(PAID_ONCE);
  expect(server.faults).toEqual([]);
});

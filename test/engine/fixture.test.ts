/** Every release must open the stores in fixtures/. Add one when the format changes, and never rewrite one. */
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { folder } from "../support/effects.ts";
import { open, printedIn } from "../support/workspace.ts";

test("a stored workspace opens with its program, history, seeds and journal", async ({ onTestFinished }) => {
  // Like a new release, another time zone makes every step run again.
  vi.stubEnv("TZ", "Pacific/Chatham");
  onTestFinished(() => void vi.unstubAllEnvs());
  const root = folder();
  const store = join(root, "store.db");
  copyFileSync(join(import.meta.dirname, "fixtures/workspace-1.db"), store);
  const run = vi.fn();
  const { workspace } = await open({
    root,
    store,
    tools: { charge: { effect: "once", run }, rate: { effect: "read", run } },
  });

  expect(workspace.steps().map(({ id }) => id)).toEqual(["load", "counter", "pay", "print"]);
  expect(workspace.source()).toContain("// Prose is kept.");
  expect((await workspace.log()).map(({ summary }) => summary)).toEqual([
    "edited print",
    "added print",
    "added load, counter, pay",
  ]);
  const report = await workspace.run();
  expect([printedIn(report), report.warnings]).toEqual(["1 3 paid 277548d2-a03f-47c7-a16e-c3ebf5326542\n", []]);
  await workspace.undo();
  expect(printedIn(await workspace.run())).toBe("1\n");
  expect(run).not.toHaveBeenCalled();
});

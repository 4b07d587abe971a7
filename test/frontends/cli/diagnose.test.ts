import { expect, test } from "vitest";
import { makeFolder, programOf } from "../../support/cli.ts";

const steps = {
  raw: "const raw = [{ id: 1, price: 5, 'a\\u001b[2J': 1 }]",
  load: "const rows = raw.map(({ price, ...rest }) => ({ ...rest, cost: price }))",
  total: "const total = rows.map((row) => row.price.toFixed(2))",
  show: "console.log(total)",
};

test("esg diagnose explains the failure of the last run, in a new process", async () => {
  const folder = makeFolder({ "steps.js": programOf(steps) });
  await folder.esg("run", "steps.js");
  const { code, stdout } = await folder.esg("diagnose");
  expect(code).toBe(1);
  expect(stdout).toContain("total fails (missing-property)\nrow.price is undefined");
  expect(stdout).toContain("steps.js:6:");
  expect(stdout).toContain("1. load made rows, and dropped price");
  expect(stdout).toContain("Blocked\n  show");
  expect(stdout).not.toContain("\u001b");
  expect(await folder.json("diagnose", "show")).toMatchObject({ stepId: "total", blockedSteps: ["show"] });
  expect((await folder.esg("diagnose", "totl")).code).toBe(2);

  folder.write({ "steps.js": programOf({ ...steps, load: "const rows = raw" }) });
  expect(await folder.esg("diagnose")).toMatchObject({ code: 0, stdout: expect.stringContaining("No step fails") });
});

import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  errorsIn,
  makeProjectWithPackages,
  printedByNode,
  printedIn,
  ranIn,
  runAfterRestart,
} from "../support/modules-workspace.ts";

const example = (name: string) => readFileSync(join(import.meta.dirname, "../../examples/pipeline", name), "utf8");

test("the pipeline gives Node's output, and replays only what changed", { timeout: 180_000 }, async () => {
  const root = makeProjectWithPackages({ "orders.csv": example("orders.csv") });
  const ranFor = async (program: string) => {
    const report = await runAfterRestart(root, program, { allow: { read: [root], write: [root] } });
    expect(errorsIn(report)).toEqual([]);
    const twin = makeProjectWithPackages({ "orders.csv": readFileSync(join(root, "orders.csv"), "utf8") });
    expect(printedIn(report)).toBe(await printedByNode(twin, program));
    expect(readFileSync(join(root, "report.md"), "utf8")).toBe(readFileSync(join(twin, "report.md"), "utf8"));
    return ranIn(report);
  };
  const program = example("pipeline.js");
  const edited = program.replace("toFixed(2)", "toFixed(0)");

  expect(await ranFor(program)).toContain("report");
  expect(await ranFor(program)).toEqual([]);
  expect(await ranFor(edited)).toEqual(["report"]);
  appendFileSync(join(root, "orders.csv"), "1041,02/04/2024,East,Lamp,1,24\n");
  expect(await ranFor(edited)).toEqual(["load", "validate", "dates", "group", "report"]);
});

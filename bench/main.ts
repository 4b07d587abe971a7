/** Prints a Markdown table of esg beside its peers. Arguments choose among the benchmarks. */
import { cpus, totalmem } from "node:os";
import { cluster } from "./cluster.ts";
import { compute } from "./compute.ts";
import { edits, firstRun } from "./data-program.ts";
import { QUICK, type Row } from "./measure.ts";
import { openApi } from "./openapi.ts";
import { idleRun, leafEdit, readRows, tinySteps } from "./overhead.ts";
import { packages } from "./packages.ts";
import { fullHeap, scale } from "./scale.ts";
import { storeSize } from "./store-size.ts";
import { clockReadings, oneRow } from "./touch.ts";
import { newWorkspace, openWorkspaces } from "./workspaces.ts";

const BENCHMARKS: Record<string, () => Promise<Row[]>> = {
  edits,
  first: firstRun,
  compute,
  tiny: tinySteps,
  rows: readRows,
  leaf: leafEdit,
  idle: idleRun,
  start: newWorkspace,
  open: openWorkspaces,
  row: oneRow,
  clock: clockReadings,
  store: storeSize,
  heap: fullHeap,
  packages,
  scale,
  openapi: openApi,
  cluster,
};

/** These take minutes each, so the quick form runs them only when they are named. */
const SLOW = ["edits", "scale"];

const named = process.argv.slice(2).filter((argument) => argument !== "--quick");
const chosen = named.length > 0 ? named : Object.keys(BENCHMARKS).filter((name) => !(QUICK && SLOW.includes(name)));
const unknown = chosen.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". They are: ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}

console.log(
  `Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB\n`,
);
console.log("| Work | Measured | Result | Target | Met |\n| --- | --- | --- | --- | --- |");
for (const name of chosen) {
  for (const { work, figures, result, target, met, wrong } of await (BENCHMARKS[name] as () => Promise<Row[]>)()) {
    const verdict =
      wrong.length > 0 ? `WRONG ANSWER from ${wrong.join(", ")}` : met === undefined ? "" : met ? "yes" : "no";
    console.log(`| ${work} | ${figures} | ${result} | ${target} | ${verdict} |`);
    if (wrong.some((system) => system.startsWith("esg"))) process.exitCode = 1;
  }
}

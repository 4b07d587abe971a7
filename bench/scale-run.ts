/** Runs one program of a given size in a process of its own, and prints its time, peak memory and answer. Linux only. */
import { join } from "node:path";
import { runInThisContext } from "node:vm";
import { programOf, scratch, timed } from "./measure.ts";
import { peakMegabytes } from "./memory.ts";

const [shape, given, system] = process.argv.slice(2) as [keyof typeof PROGRAMS, string, string];
const size = Number(given);
const repeat = (make: (at: number) => string): string[] => Array.from({ length: size }, (_, at) => make(at));
const PROGRAMS = {
  steps: () => ["const v0 = 0", ...repeat((at) => `const v${at + 1} = v${at} + 1`), `v${size}`],
  pushes: () => ["const xs = []", ...repeat((at) => `xs.push({ at: ${at} })`), "xs.length"],
  rows: () => [
    `const rows = Array.from({ length: ${size} }, (_, id) => ({ id, name: "n" + id, region: id % 30, amount: id % 100, paid: id % 2 === 0 }))`,
    "rows[5].amount = 1000",
    "rows.filter((row) => row.amount >= 0).length",
  ],
};

const steps = PROGRAMS[shape]();
if (system === "node") {
  const [time, answer] = await timed(() => runInThisContext(steps.join(";\n")));
  console.log(JSON.stringify({ time, answer, megabytes: peakMegabytes() }));
} else {
  const { Workspace } = await import("esg");
  await using workspace = await Workspace.open({ store: join(scratch(), "store.db") });
  await workspace.exec("0");
  const [time, report] = await timed(() => workspace.load(programOf(steps)).then(() => workspace.run()));
  console.log(JSON.stringify({ time, answer: report.steps.at(-1)?.value, megabytes: peakMegabytes() }));
}

/** A 30-step review of a shop's data. Each step marks one literal with another value, and so has an edit that changes its result. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type RunReport, Workspace } from "esg";
import { atMost, ESG, median, ms, node, QUICK, ROUNDS, type Row, scratch, timed, times } from "./measure.ts";

const EDIT = /("[^"]*"|[\d.]+) \/\* or (.+?) \*\//;
const STEPS = readFileSync(join(import.meta.dirname, "fixtures/shop.js"), "utf8").split(/^(?=\/\/ %% )/m);

function makeData(): string {
  const root = scratch();
  let seed = 7;
  const below = (limit: number): number => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * limit);
  };
  const word = (): string =>
    Array.from({ length: 3 + below(2) }, () => "bdklmnrst"[below(9)] + ("aeiou"[below(5)] as string)).join("");
  const table = (name: string, head: string, count: number, row: (at: number) => unknown[]): void =>
    writeFileSync(join(root, name), [head, ...Array.from({ length: count }, (_, at) => row(at).join())].join("\n"));
  table("orders.csv", "id,customer,product,day,quantity,discount", 60_000, (at) => [
    at,
    `u${below(5000)}`,
    `p${below(400)}`,
    below(180),
    1 + below(12),
    below(4) ? "" : "0.1",
  ]);
  table("customers.csv", "id,name,age,region", 5_000, (at) => [
    `u${at}`,
    ` ${word().toUpperCase()} ${word()}`,
    16 + below(60),
    `r${below(8)}`,
  ]);
  table("products.csv", "id,category,price,stock", 400, (at) => [
    `p${at}`,
    `c${below(20)}`,
    3 + below(9000) / 100,
    150 + below(150),
  ]);
  table("visits.csv", "id,page,seconds,bought", 60_000, (at) => [
    at,
    "ab"[below(2)],
    below(600),
    below(9) ? "no" : "yes",
  ]);
  return root;
}

/** Plain Node's output, and how long it spent in each step. */
async function runPlain(root: string, steps: string[]): Promise<{ time: number; output: string; laps: number[] }> {
  const lap = "\n;$laps.push(performance.now());\n";
  writeFileSync(
    join(root, "plain.mjs"),
    `const $laps = [];${lap}${steps.join(lap)}${lap}console.log(JSON.stringify($laps));`,
  );
  const [time, stdout] = await timed(() => node(["plain.mjs"], root));
  const end = stdout.lastIndexOf("[");
  const marks: number[] = JSON.parse(stdout.slice(end));
  return { time, output: stdout.slice(0, end), laps: marks.slice(1).map((mark, at) => mark - (marks[at] as number)) };
}

async function runCommand(root: string, steps: string[]): Promise<[number, RunReport]> {
  writeFileSync(join(root, "shop.js"), steps.join(""));
  const [time, stdout] = await timed(() => node([ESG, "run", "shop.js", "--allow-read", ".", "--json"], root));
  return [time, JSON.parse(stdout)];
}

const outputOf = ({ steps }: RunReport): string => steps.map(({ stdout }) => stdout).join("");

export async function firstRun(): Promise<Row[]> {
  const [plain, esg, wrong]: [number[], number[], string[]] = [[], [], []];
  for (let round = 0; round < (QUICK ? 1 : ROUNDS); round++) {
    const root = makeData();
    const { time, output } = await runPlain(root, STEPS);
    const [own, report] = await runCommand(root, STEPS);
    plain.push(time);
    esg.push(own);
    if (outputOf(report) !== output) wrong[0] = "esg";
  }
  const ratio = median(esg) / median(plain);
  const figures = `esg ${ms(median(esg))}, Node ${ms(median(plain))}`;
  return [
    {
      work: "Data program, first `esg run`",
      figures,
      ...atMost(ratio, 0.75),
      wrong,
    },
  ];
}

/** One round only: it is already the sum of thirty runs of each system. */
export async function edits(): Promise<Row[]> {
  const root = makeData();
  const steps = [...STEPS];
  await using workspace = await Workspace.open({ root, store: join(scratch(), "store.db"), allow: { read: ["."] } });
  await workspace.load(steps.join(""));
  await workspace.run();
  await runCommand(root, steps);
  const total = { plain: 0, needed: 0, open: 0, command: 0 };
  const wrong = { open: [] as string[], command: [] as string[] };
  for (const [at, step] of STEPS.entries()) {
    steps[at] = step.replace(EDIT, "$2");
    const { time, output, laps } = await runPlain(root, steps);
    const [open, report] = await timed(() => workspace.load(steps.join("")).then(() => workspace.run()));
    const [command, fromCommand] = await runCommand(root, steps);
    total.plain += time;
    total.open += open;
    total.command += command;
    for (const [index, { ran, reason }] of report.steps.entries())
      if (ran && !reason.startsWith("rebuilt")) total.needed += laps[index] as number;
    if (outputOf(report) !== output) wrong.open[0] = "esg";
    if (outputOf(fromCommand) !== output) wrong.command[0] = "esg";
  }
  const { plain, needed, open, command } = total;
  return [
    {
      work: "Data program, 30 edits, workspace open",
      figures: `esg ${ms(open)}, Node ${ms(plain)}`,
      result: `${times(plain / open)} faster`,
      target: "10×",
      met: plain / open >= 10,
      wrong: wrong.open,
    },
    {
      work: "The same, against the steps that had to run",
      figures: `those steps in Node ${ms(needed)}`,
      result: `${times(open / needed)} the time`,
      target: "at most 1.25×",
      met: open / needed <= 1.25,
      wrong: wrong.open,
    },
    {
      work: "The same, a new `esg run` for each edit",
      figures: `esg ${ms(command)}`,
      result: `${times(plain / command)} faster`,
      target: "3×",
      met: plain / command >= 3,
      wrong: wrong.command,
    },
  ];
}

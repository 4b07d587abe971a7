/** What an edit costs in small scripts that use a package, against Node running the whole script. */
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type RunReport, Workspace } from "esg";
import {
  atMost,
  compare,
  ESG,
  median,
  ms,
  node,
  programOf,
  QUICK,
  ROUNDS,
  type Row,
  scratch,
  timed,
} from "./measure.ts";

/** Each edit gives the second step another `N`. The quick form takes the first five. */
const SCRIPTS: Record<string, [first: string, second: string]> = {
  lodash: [
    'import _ from "lodash"\nconst byCity = _.groupBy(JSON.parse(fs.readFileSync("sales.json", "utf8")), "city")',
    'console.log(_.mapValues(byCity, (sales) => _.orderBy(sales, "amount", "desc").slice(0, N).map(({ id }) => id)))',
  ],
  papaparse: [
    'import Papa from "papaparse"\nconst { data } = Papa.parse(fs.readFileSync("sales.csv", "utf8"), { header: true })',
    "console.log(data.length, Papa.unparse(data.slice(0, N)))",
  ],
  marked: [
    'import { marked } from "marked"\nconst title = marked.parse("# Sales *by city*")',
    'console.log(title, marked.parse("- **one** more\\n".repeat(N)))',
  ],
  dayjs: [
    'import dayjs from "dayjs"\nimport utc from "dayjs/plugin/utc.js"\ndayjs.extend(utc)\nconst day = dayjs.utc("2024-01-31")',
    'console.log(day.add(N, "month").format("D MMMM YYYY"))',
  ],
  "d3-array": [
    'import * as d3 from "d3-array"\nconst sales = JSON.parse(fs.readFileSync("sales.json", "utf8"))',
    "console.log(d3.rollup(sales, (some) => d3.quantile(some, 1 / N, (sale) => sale.amount), (sale) => sale.city))",
  ],
  "csv-parse": [
    'import { parse } from "csv-parse/sync"\nconst sales = parse(fs.readFileSync("sales.csv"), { columns: true, cast: true })',
    'console.log(sales.slice(0, N), parse("a,b\\n".repeat(N)).length)',
  ],
  "simple-statistics": [
    'import * as ss from "simple-statistics"\nconst amounts = JSON.parse(fs.readFileSync("sales.json", "utf8")).map((sale) => sale.amount)',
    "console.log(ss.median(amounts), ss.ckmeans(amounts, N).map((cluster) => cluster.length))",
  ],
  "date-fns": [
    'import { addWeeks, format, parseISO } from "date-fns"\nconst start = parseISO("2024-01-31")',
    'console.log(format(addWeeks(start, N), "EEEE, d MMMM y"))',
  ],
  zod: [
    'import { z } from "zod"\nconst Sale = z.object({ id: z.number(), city: z.string(), amount: z.number().min(5) })\nconst sales = JSON.parse(fs.readFileSync("sales.json", "utf8"))',
    "console.log(sales.slice(0, 50 * N).filter((sale) => Sale.safeParse(sale).success).length)",
  ],
  cheerio: [
    'import * as cheerio from "cheerio"\nconst $ = cheerio.load("<ul>" + "<li><b>item</b>".repeat(200))',
    'console.log($("li").slice(0, N).find("b").text())',
  ],
  mathjs: [
    'import * as math from "mathjs"\nconst inverse = math.inv([[4, 1], [2, 3]])',
    'console.log(math.multiply(inverse, [N, 1]), math.evaluate(N + " mile to km").toString())',
  ],
};

const LARGE = QUICK ? "date-fns" : "mathjs";
/** Some large packages patch a built-in, as vega-lite does with this one. */
const PATCHING = `import * as large from "${LARGE}";\nSet.prototype.toJSON = function () { return Object.keys(large) };`;

function makeFolder(): string {
  const root = scratch();
  const cities = ["Lima", "Oslo", "Pune", "Graz"];
  const sales = Array.from({ length: 1000 }, (_, id) => ({ id, city: cities[id % 4], amount: (id * 37) % 101 }));
  writeFileSync(join(root, "sales.json"), JSON.stringify(sales));
  writeFileSync(join(root, "sales.csv"), ["id,city,amount", ...sales.map((sale) => Object.values(sale))].join("\n"));
  writeFileSync(join(root, "patching.mjs"), PATCHING);
  symlinkSync(join(import.meta.dirname, "../node_modules"), join(root, "node_modules"), "junction");
  return root;
}

const scriptOf = ([first, second]: string[], round: number): string =>
  programOf([`import fs from "node:fs"\n${first}`, `const N = ${round + 3}\n${second}`]);
const printedIn = ({ steps }: RunReport): string => steps.map(({ stdout, error }) => error?.message ?? stdout).join("");

function runInNewProcess(root: string, program: string): Promise<[ms: number, printed: string]> {
  writeFileSync(join(root, "script.mjs"), program);
  return timed(async () =>
    printedIn(JSON.parse(await node([ESG, "run", "script.mjs", "--json", "--allow-read", "."], root))),
  );
}

async function timeEdits(
  steps: string[],
): Promise<{ time: Record<"node" | "esg" | "esg open", number>; wrong: string[] }> {
  const root = makeFolder();
  await using workspace = await Workspace.open({ root, allow: { read: ["."] } });
  const runOpen = (round: number): Promise<[number, string]> =>
    timed(async () => {
      await workspace.load(scriptOf(steps, round));
      return printedIn(await workspace.run());
    });
  await runInNewProcess(root, scriptOf(steps, -1));
  await runOpen(-1);
  let printed = "";
  const runNode = async (round: number): Promise<[number, string]> => {
    writeFileSync(join(root, "whole.mjs"), scriptOf(steps, round));
    const result = await timed(() => node(["whole.mjs"], root));
    printed = result[1];
    return result;
  };
  const systems = {
    node: runNode,
    esg: (round: number) => runInNewProcess(root, scriptOf(steps, round)),
    "esg open": runOpen,
  };
  return await compare(systems, () => printed);
}

async function editRows(): Promise<Row[]> {
  const results: ({ name: string } & Awaited<ReturnType<typeof timeEdits>>)[] = [];
  for (const [name, steps] of Object.entries(SCRIPTS).slice(0, QUICK ? 5 : undefined))
    results.push({ name, ...(await timeEdits(steps)) });
  const rows = [
    ["esg", "in a new process", 2],
    ["esg open", "in an open workspace", 0.25],
  ] as const;
  return rows.map(([system, where, limit]) => ({
    work: `The median edit of ${results.length} scripts that use a package, ${where}, against Node's whole run`,
    figures: results.map(({ name, time }) => `${name} ${ms(time[system])} / ${ms(time.node)}`).join("; "),
    ...atMost(median(results.map(({ time }) => time[system] / time.node)), limit),
    wrong: results.flatMap(({ name, wrong }) => (wrong.includes(system) ? `${system} with ${name}` : [])),
  }));
}

async function besideLargeRow(): Promise<Row> {
  const editor = async (first: string): Promise<(round: number) => Promise<[number, string]>> => {
    const root = makeFolder();
    const edit = (round: number): Promise<[number, string]> =>
      runInNewProcess(
        root,
        programOf([first, `import { sum } from "simple-statistics"\nconsole.log(sum([1, ${round}]))`]),
      );
    await edit(-1);
    return edit;
  };
  const systems = { "esg beside": await editor('import "./patching.mjs"'), "esg alone": await editor("") };
  const { time, wrong } = await compare(systems, (round) => `${round + 1}\n`, ROUNDS * 2);
  return {
    work: `Editing a step that uses simple-statistics, in a new process, while another step imports ${LARGE} and patches a built-in`,
    figures: `${ms(time["esg beside"])}; without that step ${ms(time["esg alone"])}`,
    ...atMost(time["esg beside"] / time["esg alone"], 1.2),
    wrong,
  };
}

export async function packages(): Promise<Row[]> {
  return [...(await editRows()), await besideLargeRow()];
}

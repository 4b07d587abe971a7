/** What esg itself costs for each step and each run. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { Runtime } from "@observablehq/runtime";
import { Workspace } from "esg";
import { compare, ESG, ms, node, programOf, ROUNDS, type Row, scratch, timed, times } from "./measure.ts";

type State = { total: number; rows: { amount: number; region: number }[] };

/** The sandbox is started first, as LangGraph is imported and its graph compiled first. */
async function runSteps(steps: string[], store?: string): Promise<[number, unknown]> {
  await using workspace = await Workspace.open({ store });
  await workspace.exec("0");
  await workspace.load(programOf(steps));
  return await timed(async () => (await workspace.run()).steps.at(-1)?.value);
}

async function runGraph(nodes: ((state: State) => Partial<State>)[]): Promise<[number, unknown]> {
  const builder = new StateGraph(Annotation.Root({ total: Annotation<number>, rows: Annotation<State["rows"]> }));
  const graph = builder
    .addSequence(nodes.map((run, at) => [`s${at}`, run]))
    .addEdge(START, "s0")
    .compile({ checkpointer: new MemorySaver() });
  return timed(
    async () => (await graph.invoke({ total: 0 }, { configurable: { thread_id: "1" }, recursionLimit: 1000 })).total,
  );
}

const chain = (count: number): string[] =>
  Array.from({ length: count }, (_, at) => `const v${at} = ${at === 0 ? 0 : `v${at - 1}`} + 1; v${at}`);

export async function tinySteps(): Promise<Row[]> {
  const { time, wrong } = await compare(
    {
      esg: () => runSteps(chain(200)),
      "esg on SQLite": () => runSteps(chain(200), join(scratch(), "store.db")),
      LangGraph: () =>
        runGraph(
          chain(200).map(() => ({ total }) => ({ total: total + 1 })),
        ),
    },
    () => 200,
    ROUNDS * 2,
  );
  const figures = `esg ${ms(time.esg)} in memory and ${ms(time["esg on SQLite"])} on SQLite, LangGraph ${ms(time.LangGraph)}`;
  return [
    {
      work: "200 tiny steps",
      figures,
      result: `${times(time.LangGraph / time.esg)} faster in memory`,
      target: "2×",
      met: 2 * time.esg <= time.LangGraph,
      wrong,
    },
  ];
}

export async function readRows(): Promise<Row[]> {
  const make = (): State["rows"] =>
    Array.from({ length: 100_000 }, (_, id) => ({
      id,
      name: `n${id}`,
      region: id % 30,
      amount: id % 100,
      paid: id % 2 === 0,
    }));
  const sum = (rows: State["rows"], region: number): number =>
    rows.reduce((total, row) => total + (row.region === region ? row.amount : 0), 0);
  const regions = Array.from({ length: 30 }, (_, region) => region);
  const { time, wrong } = await compare(
    {
      esg: () =>
        runSteps([
          `const rows = (${make})(), sum = ${sum}; let total = 0`,
          ...regions.map((region) => `total += sum(rows, ${region})`),
        ]),
      LangGraph: () =>
        runGraph([
          () => ({ rows: make() }),
          ...regions.map((region) => ({ rows, total }: State) => ({ total: total + sum(rows, region) })),
        ]),
    },
    () => 4_950_000,
  );
  const ratio = time.LangGraph / time.esg;
  return [
    {
      work: "30 steps that read 100,000 rows",
      figures: `esg ${ms(time.esg)}, LangGraph ${ms(time.LangGraph)}`,
      result: `${times(ratio)} faster`,
      target: "15×",
      met: ratio >= 15,
      wrong,
    },
  ];
}

export async function leafEdit(): Promise<Row[]> {
  await using stack = new AsyncDisposableStack();
  const editor = async (count: number): Promise<(round: number) => Promise<[number, unknown]>> => {
    const workspace = stack.use(await Workspace.open());
    const leaf = count >> 1;
    await workspace.load(
      programOf([
        "const root = 1",
        ...Array.from({ length: count - 1 }, (_, at) => `const v${at + 1} = root + ${at + 1}`),
      ]),
    );
    await workspace.run();
    return (round) =>
      timed(async () => {
        await workspace.set(`s${leaf}`, `const v${leaf} = root - ${round}; v${leaf}`);
        return (await workspace.run()).steps[leaf]?.value;
      });
  };
  const runtime = new Runtime();
  const module = runtime.module();
  module.variable(true).define("root", [], () => 1);
  const cells = Array.from({ length: 999 }, (_, at) =>
    module.variable(true).define(`v${at}`, ["root"], (root: number) => root + at),
  );
  await module.value("v998");
  const Observable = (round: number): Promise<[number, unknown]> =>
    timed(() => {
      cells[500].define("v500", ["root"], (root: number) => root - round);
      return module.value("v500");
    });
  const { time, wrong } = await compare(
    { esg: await editor(1000), small: await editor(10), Observable },
    (round) => 1 - round,
    ROUNDS * 20,
  );
  const figures = `esg ${ms(time.esg)}, on 10 steps ${ms(time.small)}, Observable ${ms(time.Observable)}`;
  const result = `${times(time.esg / time.small)} the 10-step time, ${times(time.esg / time.Observable)} Observable's`;
  return [
    {
      work: "Editing one leaf of 1,000 steps",
      figures,
      result,
      target: "at most 5× the 10-step time",
      met: time.esg <= 5 * time.small,
      wrong,
    },
  ];
}

export async function idleRun(): Promise<Row[]> {
  const root = scratch();
  writeFileSync(join(root, "steps.js"), programOf(chain(100)));
  const run = async (): Promise<boolean> => {
    const { steps } = JSON.parse(await node([ESG, "run", "steps.js", "--json"], root));
    return steps.at(-1).value === "100" && steps.every(({ ran }: { ran: boolean }) => !ran);
  };
  await run();
  const { time, wrong } = await compare(
    { esg: () => timed(run), Node: () => timed(async () => (await node(["-e", "0"])) === "") },
    () => true,
    ROUNDS * 4,
  );
  const ratio = time.esg / time.Node;
  return [
    {
      work: "`esg run` with nothing to do, 100 steps",
      figures: `esg ${ms(time.esg)}, \`node -e 0\` ${ms(time.Node)}`,
      result: `${times(ratio)} the time`,
      target: "at most 2.5×",
      met: ratio <= 2.5,
      wrong,
    },
  ];
}

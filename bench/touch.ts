/** Whether a step costs what it touches, and not what it could reach. esg is its own peer here, at two sizes. */
import { Workspace } from "esg";
import { atMost, compare, ms, ROUNDS, type Row, type Trial, timed } from "./measure.ts";

interface RowWork {
  work: string;
  limit: number;
  act: (workspace: Workspace, round: number) => Promise<unknown>;
  expected: (round: number) => unknown;
}

const ROW_WORKS: RowWork[] = [
  {
    work: "Reading one row",
    limit: 2,
    act: async (workspace, round) => (await workspace.exec(`rows[${round}].id`)).value,
    expected: (round) => round,
  },
  {
    work: "Editing the step that changes one row",
    limit: 3,
    async act(workspace, round) {
      await workspace.set("change", `rows[7].amount += ${round}`);
      return (await workspace.run()).steps.at(-1)?.value;
    },
    expected: (round) => 7 + round,
  },
  {
    work: "Failing after changing one row",
    limit: 3,
    // The message shows that the change of the round before was rolled back.
    act: async (workspace, round) =>
      (await workspace.exec(`rows[7].amount += ${round}; throw new Error(rows[7].amount)`)).error?.message,
    expected: (round) => 7 + round,
  },
];

export async function oneRow(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const { work, limit, act, expected } of ROW_WORKS) {
    await using stack = new AsyncDisposableStack();
    const withRows = async (count: number): Promise<Trial> => {
      const workspace = stack.use(await Workspace.open());
      await workspace.exec(
        `const rows = Array.from({ length: ${count} }, (_, id) => ({ id, name: "n" + id, amount: id % 100 }))`,
      );
      return (round) => timed(() => act(workspace, round));
    };
    const systems = { "esg on many": await withRows(1e6), "esg on few": await withRows(1e3) };
    const { time, wrong } = await compare(systems, expected, ROUNDS * 5);
    rows.push({
      work: `${work} of 1,000,000, against 1,000`,
      figures: `${ms(time["esg on many"])}, against ${ms(time["esg on few"])}`,
      ...atMost(time["esg on many"] / time["esg on few"], limit),
      wrong,
    });
  }
  return rows;
}

export async function clockReadings(): Promise<Row[]> {
  const calls = 8000;
  const loop = async (before: string): Promise<[number, unknown]> => {
    await using workspace = await Workspace.open({ tools: { one: { effect: "read", run: () => 1 } } });
    await workspace.exec("0");
    const source = `let sum = 0; for (let i = 0; i < ${calls}; i++) { ${before} sum += await tools.one(i) } sum`;
    return await timed(async () => (await workspace.exec(source)).value);
  };
  const { time, wrong } = await compare(
    { "esg with readings": () => loop("Date.now();"), esg: () => loop("") },
    () => calls,
  );
  return [
    {
      work: "8,000 calls with a clock reading before each, against none",
      figures: `${ms(time["esg with readings"])}, against ${ms(time.esg)}`,
      ...atMost(time["esg with readings"] / time.esg, 1.3),
      wrong,
    },
  ];
}

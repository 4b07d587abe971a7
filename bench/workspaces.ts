/** What one more workspace costs a host that is already running, beside Node and Vercel's `run`. */
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Workspace } from "esg";
import { atMost, compare, ms, node, ROUNDS, type Row, type Trial, timed, times } from "./measure.ts";

/** The pause lets each system prepare for the next request, as it would in a server. */
const afterPause =
  (trial: Trial): Trial =>
  (round) =>
    setTimeout(100).then(() => trial(round));

export async function newWorkspace(): Promise<Row[]> {
  const { run } = await import("run");
  const { time, wrong } = await compare(
    {
      esg: afterPause(async (round) => {
        await using stack = new AsyncDisposableStack();
        return await timed(async () => (await stack.use(await Workspace.open()).exec(`${round} + 1`)).value);
      }),
      Node: afterPause((round) => timed(async () => Number(await node(["-p", `${round} + 1`])))),
      run: afterPause((round) => timed(async () => (await run({ source: `return ${round} + 1` })).value)),
    },
    (round) => round + 1,
    ROUNDS * 3,
  );
  const { result, ...verdict } = atMost(time.esg / time.Node, 0.5, "Node's time");
  return [
    {
      work: "A new workspace's first result, in a running host",
      figures: `esg ${ms(time.esg)}, starting Node ${ms(time.Node)}, Vercel's \`run\` ${ms(time.run)}`,
      result: `${result}, ${times(time.esg / time.run)} \`run\`'s`,
      ...verdict,
      wrong,
    },
  ];
}

export async function openWorkspaces(): Promise<Row[]> {
  const wrong: string[] = [];
  const each = async (system: string, count: number): Promise<number> => {
    const { megabytes, right } = JSON.parse(await node([join(import.meta.dirname, "open-run.ts"), system, `${count}`]));
    if (right !== count) wrong.push(system);
    return megabytes;
  };
  const [esg, run] = [await each("esg", 200), await each("run", 20)];
  return [
    {
      work: "Memory of 200 open, idle workspaces",
      figures: `esg ${esg.toFixed(1)} MB each, a waiting sandbox of Vercel's \`run\` ${run.toFixed(1)} MB`,
      result: `${times(esg / run)} \`run\`'s`,
      target: "under 5 MB each",
      met: esg < 5,
      wrong,
    },
  ];
}

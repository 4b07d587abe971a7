/** Whether the cost grows faster than the program does. Memory is the sum of the peaks of the host and its sandboxes. */
import { join } from "node:path";
import { atMost, median, ms, node, ROUNDS, type Row, times } from "./measure.ts";

async function measure(
  shape: string,
  size: number,
  system: string,
): Promise<{ time: number; megabytes: number; wrong: string[] }> {
  const runs: { time: number; megabytes: number; answer: unknown }[] = [];
  while (runs.length < Math.min(ROUNDS, 3))
    runs.push(JSON.parse(await node([join(import.meta.dirname, "scale-run.ts"), shape, String(size), system])));
  const wrong = runs.every(({ answer }) => Number(answer) === size) ? [] : [system];
  return {
    time: median(runs.map(({ time }) => time)),
    megabytes: Math.round(median(runs.map(({ megabytes }) => megabytes))),
    wrong,
  };
}

export async function scale(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [shape, size] of [
    ["steps", 5_000],
    ["pushes", 10_000],
    ["rows", 1_000_000],
  ] as const) {
    const [small, large] = [await measure(shape, size / 10, "esg"), await measure(shape, size, "esg")];
    const [time, memory] = [large.time / small.time, large.megabytes / small.megabytes];
    rows.push({
      work: `${size.toLocaleString("en-US")} ${shape}, against a tenth of them`,
      figures: `${ms(large.time)} and ${large.megabytes} MB, against ${ms(small.time)} and ${small.megabytes} MB`,
      result: `${times(time)} the time, ${times(memory)} the memory`,
      target: "at most 12×",
      met: time <= 12 && memory <= 12,
      wrong: [...small.wrong, ...large.wrong],
    });
    if (shape !== "rows") continue;
    const plain = await measure(shape, size, "node");
    const ratio = large.megabytes / plain.megabytes;
    rows.push({
      work: "Peak memory on those rows",
      figures: `Node ${plain.megabytes} MB`,
      result: `${times(ratio)} Node's`,
      target: "at most 4×",
      met: ratio <= 4,
      wrong: plain.wrong,
    });
  }
  return rows;
}

export async function fullHeap(): Promise<Row[]> {
  const limit = 128;
  const { time, megabytes, code } = JSON.parse(await node([join(import.meta.dirname, "heap-run.ts"), String(limit)]));
  return [
    {
      work: `A loop that fills a heap of ${limit} MB with arrays`,
      figures: `\`${code}\` after ${ms(time)}; the sandbox grew by ${Math.round(megabytes)} MB`,
      ...atMost(megabytes / limit, 2, "the limit"),
      wrong: code === "memory" ? [] : ["esg"],
    },
  ];
}

/** What every benchmark shares: timing, medians, scratch folders and the shape of a result. */
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export interface Row {
  work: string;
  /** The measurements that the ratio comes from. */
  figures: string;
  result: string;
  target: string;
  met?: boolean;
  /** The systems whose answer was not the right one. */
  wrong: string[];
}

export const ESG: string = join(import.meta.dirname, "../dist/esg.js");
/** The quick form takes fewer rounds, and leaves out the slowest work. */
export const QUICK: boolean = process.argv.includes("--quick");
export const ROUNDS: number = Number(process.env.ESG_BENCH_ROUNDS ?? (QUICK ? 3 : 5));

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] as number;
export const ms = (value: number): string =>
  value >= 2000 ? `${(value / 1000).toFixed(1)} s` : `${Number(value.toPrecision(3))} ms`;
export const times = (ratio: number): string => `${Number(ratio.toPrecision(3))}×`;
export const programOf = (steps: string[]): string => steps.map((source, at) => `// %% s${at}\n${source}\n`).join("");

/** The part of a row that says whether a cost stays within `limit` times its peer's. */
export function atMost(ratio: number, limit: number, cost = "the time"): Pick<Row, "result" | "target" | "met"> {
  return { result: `${times(ratio)} ${cost}`, target: `at most ${limit}×`, met: ratio <= limit };
}

export async function timed<T>(work: () => T | Promise<T>): Promise<[ms: number, answer: T]> {
  const began = performance.now();
  const answer = await work();
  return [performance.now() - began, answer];
}

export type Trial = (round: number) => Promise<[ms: number, answer: unknown]>;

/** Takes the systems in turn in each round, so that a slow moment of the machine falls on all of them. */
export async function compare<Name extends string>(
  systems: Record<Name, Trial>,
  expected: (round: number) => unknown,
  rounds: number = ROUNDS,
): Promise<{ time: Record<Name, number>; wrong: string[] }> {
  const samples = new Map<string, number[]>();
  const wrong = new Set<string>();
  for (let round = 0; round < rounds; round++) {
    for (const [name, trial] of Object.entries<Trial>(systems)) {
      const [time, answer] = await trial(round);
      samples.set(name, [...(samples.get(name) ?? []), time]);
      if (String(answer) !== String(expected(round))) wrong.add(name);
    }
  }
  const time = Object.fromEntries([...samples].map(([name, values]) => [name, median(values)]));
  return { time: time as Record<Name, number>, wrong: [...wrong] };
}

const scratchRoot = mkdtempSync(join(tmpdir(), "esg-bench-"));
process.on("exit", () => rmSync(scratchRoot, { recursive: true, force: true }));
export const scratch = (): string => mkdtempSync(join(scratchRoot, "work-"));

export async function node(args: string[], cwd?: string): Promise<string> {
  // Extra certificates slow every start of Node, which would flatter a ratio.
  const env = { ...process.env, XDG_STATE_HOME: scratchRoot, NODE_EXTRA_CA_CERTS: undefined };
  return (await promisify(execFile)(process.execPath, args, { cwd, env, maxBuffer: 2 ** 28 })).stdout;
}

/** Counting, cutting and joining what executions took from the clocks and from `crypto`. */
import { randomBytes } from "node:crypto";
import type { ClockReadings, Clocks, Draws, RandomUse, Readings } from "../../core/calls.ts";

/** How far an execution has come in each stream. */
export interface StreamCounts {
  readonly clock: number;
  readonly stopwatch: number;
  readonly draws: number;
}

export const STREAMS = ["clock", "stopwatch", "draws"] as const;
export const STREAM_START: StreamCounts = { clock: 0, stopwatch: 0, draws: 0 };
const STREAM_END: StreamCounts = { clock: Infinity, stopwatch: Infinity, draws: Infinity };

export const mapCounts = (count: (stream: keyof StreamCounts) => number): StreamCounts => ({
  clock: count("clock"),
  stopwatch: count("stopwatch"),
  draws: count("draws"),
});

/** How many readings come before the run at `at`. A running step's list grows at its end, and is counted at each action. */
const counted = new WeakMap<ClockReadings, { at: number; count: number }>();

function countOf(runs: ClockReadings): number {
  if (runs.length === 0) return 0;
  const known = counted.get(runs) ?? { at: 0, count: 0 };
  for (; known.at < runs.length - 2; known.at += 2) known.count += runs[known.at + 1] as number;
  counted.set(runs, known);
  return known.count + (runs.at(-1) as number);
}

export function countsOf({ clock, stopwatch, draws }: Readings): StreamCounts {
  return { clock: countOf(clock), stopwatch: countOf(stopwatch), draws: draws.reduce((sum, draw) => sum + draw[2], 0) };
}

export const hasReadings = ({ seed, clock, stopwatch, draws }: Partial<Readings>): boolean =>
  seed !== undefined || Boolean(clock?.length || stopwatch?.length || draws?.length);

export function readingsOf({ seed, clock = [], stopwatch = [], draws = [] }: Partial<Readings>): Readings {
  return { seed, clock, stopwatch, draws };
}

export const newSeed = (): string => randomBytes(32).toString("hex");

/**
 * These readings, then new values without end. `seedOf` is used if they have no seed. Most steps take no random value,
 * so the seeds are made only when they are first asked for.
 */
export function offerOf(readings: Readings, seedOf: () => string): Required<Readings> {
  let seed: string | undefined;
  let draws: Draws | undefined;
  return {
    clock: readings.clock,
    stopwatch: readings.stopwatch,
    get seed(): string {
      seed ??= readings.seed ?? seedOf();
      return seed;
    },
    get draws(): Draws {
      draws ??= [...readings.draws, [newSeed(), 0, Number.MAX_SAFE_INTEGER]];
      return draws;
    },
  };
}

/** What an execution has taken, given what it was offered. */
export function readingsUsed(offered: Readings, { usedSeed, drawn, clock, stopwatch }: Clocks & RandomUse): Readings {
  return {
    seed: usedSeed ? offered.seed : undefined,
    clock,
    stopwatch,
    draws: drawn > 0 ? sliceDraws(offered.draws, 0, drawn) : [],
  };
}

export function sliceReadings(readings: Readings, from: StreamCounts, to: StreamCounts = STREAM_END): Readings {
  return {
    seed: readings.seed,
    clock: sliceClock(readings.clock, from.clock, to.clock),
    stopwatch: sliceClock(readings.stopwatch, from.stopwatch, to.stopwatch),
    draws: sliceDraws(readings.draws, from.draws, to.draws),
  };
}

/** Neighbours that continue each other become one, so that the same readings always have the same form. */
export function joinReadings(parts: readonly Readings[]): Readings {
  const draws: [string, number, number][] = [];
  for (const [seed, offset, count] of parts.flatMap((part) => part.draws)) {
    const last = draws.at(-1);
    if (last?.[0] === seed && last[1] + last[2] === offset) last[2] += count;
    else draws.push([seed, offset, count]);
  }
  return {
    seed: parts.findLast(({ seed }) => seed !== undefined)?.seed,
    clock: joinClocks(parts.map(({ clock }) => clock)),
    stopwatch: joinClocks(parts.map(({ stopwatch }) => stopwatch)),
    draws,
  };
}

/** Whether an execution that was offered `offered` could have taken `taken`. */
export function agrees(taken: Readings, offered: Readings): boolean {
  if (taken.seed !== undefined && offered.seed !== undefined && taken.seed !== offered.seed) return false;
  const [a, b] = [countsOf(taken), countsOf(offered)];
  const shared = mapCounts((stream) => Math.min(a[stream], b[stream]));
  const textOf = (readings: Readings): string =>
    JSON.stringify({ ...sliceReadings(readings, STREAM_START, shared), seed: undefined });
  return textOf(taken) === textOf(offered);
}

export function runsBackwards({ clock, stopwatch }: Readings): boolean {
  return [clock, stopwatch].some((runs) => runs.some((time, at) => at % 2 === 0 && time < (runs[at - 2] ?? 0)));
}

function sliceClock(runs: ClockReadings, from: number, to: number): number[] {
  const slice: number[] = [];
  // From the end, since an action takes only the readings since the last one.
  let [at, start] = [runs.length, countOf(runs)];
  for (; at > 0 && start > from; at -= 2) start -= runs[at - 1] as number;
  for (; at < runs.length && start < to; start += runs[at + 1] as number, at += 2) {
    const times = Math.min(to, start + (runs[at + 1] as number)) - Math.max(from, start);
    if (times > 0) slice.push(runs[at] as number, times);
  }
  return slice;
}

function sliceDraws(draws: Draws, from: number, to: number): Draws {
  let start = 0;
  return draws.flatMap(([seed, offset, count]): Draws => {
    const skipped = Math.max(0, from - start);
    const kept = Math.min(count, to - start) - skipped;
    start += count;
    return kept > 0 ? [[seed, offset + skipped, kept]] : [];
  });
}

function joinClocks(clocks: readonly ClockReadings[]): number[] {
  const joined: number[] = [];
  for (const runs of clocks) {
    for (let at = 0; at < runs.length; at += 2) {
      const [time, times] = [runs[at] as number, runs[at + 1] as number];
      if (joined.at(-2) === time) joined.push((joined.pop() as number) + times);
      else joined.push(time, times);
    }
  }
  return joined;
}

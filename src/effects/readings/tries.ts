/**
 * Guesses which old clock and random values to give to which steps, so that a rewritten program makes an old call again.
 * A wrong guess costs only time: it is kept only if the call then matches. Guarded by test/effects/readings.test.ts.
 */
import { NO_READINGS, type Readings } from "../../core/calls.ts";
import type { PastReadings, StepReadings } from "./history.ts";
import {
  agrees,
  countsOf,
  hasReadings,
  joinReadings,
  mapCounts,
  newSeed,
  runsBackwards,
  STREAM_START,
  STREAMS,
  type StreamCounts,
  sliceReadings,
} from "./streams.ts";

/** What to give each step, by key. */
export type ReadingsPlan = ReadonlyMap<string, Readings>;

export interface PresentReadings {
  /** The steps above that have taken any values, in order. */
  above: readonly StepReadings[];
  /** The step that is about to make the call, with what it has taken so far. */
  own: StepReadings;
  /** Where that step stood at its last call that matched. */
  anchor: StreamCounts;
  /** The steps whose results it used. */
  related: ReadonlySet<string>;
  /** The steps whose values must stay, as a call made in this run may hold them. */
  frozen: ReadonlySet<string>;
}

/** Where readings may have been added or removed: at the end, or before the first, second or third distinct value. */
const GAPS = [undefined, 0, 1, 2];
const UUID_BYTES = 16;

/** Likeliest first, and those that change fewest steps. `isAlike` says that the calls have the same shape, which is worth more tries. */
export function listTries(past: PastReadings, present: PresentReadings, isAlike: boolean): ReadingsPlan[] {
  const { own, anchor, related, frozen } = present;
  const oldOwn = past.steps.at(-1)?.readings ?? NO_READINGS;
  const oldByStep = new Map(past.steps.map(({ step, readings }) => [step, readings]));
  const textOf = ({ readings }: StepReadings): string => JSON.stringify(joinReadings([readings]));
  const [oldTexts, presentTexts] = [new Set(past.steps.map(textOf)), new Set(present.above.map(textOf))];
  const changed = present.above.filter((step) => !frozen.has(step.step) && !oldTexts.has(textOf(step)));
  const changedAndRelated = changed.filter(({ step }) => related.has(step));
  const unrelated = new Set(present.above.flatMap(({ step }) => (related.has(step) ? [] : step)));
  const unused = past.steps.filter((old) => !presentTexts.has(textOf(old)) && !unrelated.has(old.step));

  const byStep = (steps: readonly StepReadings[], gap: number | undefined): StepReadings[] => [
    ...steps.flatMap((step) => deal([oldByStep.get(step.step) ?? NO_READINGS], [step], gap)),
    ...deal([oldOwn], [own], gap),
  ];
  const inOrder = (gap: number | undefined): StepReadings[] =>
    deal(
      unused.map(({ readings }) => readings),
      [...changedAndRelated, own].filter(({ readings }) => hasReadings(readings)),
      gap,
    );
  const guesses = (isAlike ? GAPS : [undefined]).flatMap((gap) => [
    byStep([], gap),
    byStep(changedAndRelated, gap),
    inOrder(gap),
    ...(isAlike ? [byStep(changed, gap)] : []),
  ]);
  if (STREAMS.some((stream) => anchor[stream] > 0)) guesses.unshift([resume(own, anchor, oldOwn)]);

  const taken = new Map([...present.above, own].map(({ step, readings }) => [step, readings]));
  const tries = new Map<string, ReadingsPlan>();
  // A stopwatch measures real time unless nothing else makes the call match.
  for (const keepsStopwatch of [false, true]) {
    for (const guess of guesses) {
      const plan = guess
        .map(({ step, readings }): [string, Readings] => {
          const joined = step === own.step ? joinReadings([readings, { ...past.rest, seed: undefined }]) : readings;
          return [step, keepsStopwatch ? joined : { ...joined, stopwatch: [] }];
        })
        .filter(([step, readings]) => !frozen.has(step) && !agrees(taken.get(step) as Readings, readings));
      if (plan.length > 0 && !plan.some(([, readings]) => runsBackwards(readings)))
        tries.set(JSON.stringify(plan), new Map(plan));
    }
  }
  return [...tries.values()];
}

/** Keeps what led to the last call that matched, and goes on with what came just before the old call. */
function resume({ step, readings }: StepReadings, anchor: StreamCounts, old: Readings): StepReadings {
  const [have, had] = [countsOf(readings), countsOf(old)];
  const since = mapCounts((stream) => have[stream] - anchor[stream]);
  const from = mapCounts((stream) => Math.max(0, had[stream] - since[stream]));
  const rest = align(sliceReadings(old, from), since, 0);
  return { step, readings: joinReadings([sliceReadings(readings, STREAM_START, anchor), rest]) };
}

/** Hands out old values in order, to each step as many as it now takes. That follows a step that was split or merged. */
function deal(olds: readonly Readings[], steps: readonly StepReadings[], gap: number | undefined): StepReadings[] {
  const wanted = countsOf(joinReadings(steps.map(({ readings }) => readings)));
  const all = gap === undefined ? joinReadings(olds) : align(joinReadings(olds), wanted, gap);
  const seeds = olds.flatMap(({ seed }) => seed ?? []);
  let from = STREAM_START;
  return steps.map(({ step, readings }, at) => {
    const counts = countsOf(readings);
    const to = mapCounts((stream) => from[stream] + counts[stream]);
    const share = sliceReadings(all, from, at === steps.length - 1 ? undefined : to);
    from = to;
    return { step, readings: { ...share, seed: readings.seed && (seeds.shift() ?? readings.seed) } };
  });
}

/** Adds or removes values at the gap, until each stream is as long as is wanted. An added reading repeats the next one. */
function align(old: Readings, wanted: StreamCounts, gap: number): Readings {
  const counts = countsOf(old);
  const firstRuns = { ...old, clock: old.clock.slice(0, 2 * gap), stopwatch: old.stopwatch.slice(0, 2 * gap) };
  const before = { ...countsOf(firstRuns), draws: gap * UUID_BYTES };
  const at = mapCounts((stream) => Math.min(before[stream], counts[stream], wanted[stream]));
  const after = sliceReadings(
    old,
    mapCounts((stream) => at[stream] + Math.max(0, counts[stream] - wanted[stream])),
  );
  const added = mapCounts((stream) => (counts[stream] > 0 ? Math.max(0, wanted[stream] - counts[stream]) : 0));
  const repeat = (stream: "clock" | "stopwatch"): number[] =>
    added[stream] > 0 ? [after[stream][0] ?? (old[stream].at(-2) as number), added[stream]] : [];
  const filler: Readings = {
    clock: repeat("clock"),
    stopwatch: repeat("stopwatch"),
    draws: added.draws > 0 ? [[newSeed(), 0, added.draws]] : [],
  };
  return joinReadings([sliceReadings(old, STREAM_START, at), filler, after]);
}

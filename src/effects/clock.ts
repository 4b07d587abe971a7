import type { ClockReadings } from "../model/calls.ts";

export function countReadings(clock: ClockReadings): number {
  let count = 0;
  for (let i = 1; i < clock.length; i += 2) count += clock[i] as number;
  return count;
}

export function firstReadings(clock: ClockReadings, count: number): number[] {
  const first: number[] = [];
  for (let i = 0, left = count; i < clock.length && left > 0; i += 2) {
    const times = Math.min(clock[i + 1] as number, left);
    // Equal neighbours are joined, so that the same readings always have the same form.
    if (first.at(-2) === clock[i]) first.push((first.pop() as number) + times);
    else first.push(clock[i] as number, times);
    left -= times;
  }
  return first;
}

export function beginsWith(clock: ClockReadings, start: ClockReadings): boolean {
  const count = countReadings(start);
  return firstReadings(clock, count).join() === firstReadings(start, count).join();
}

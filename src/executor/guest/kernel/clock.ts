import type { ClockNews, ClockReadings } from "../../../core/calls.ts";

/** Gives out the recorded readings, then real ones, and keeps all that it gave. It never runs backwards. */
export class Clock {
  readonly readings: number[] = [];
  /** Whether it has given out the real time. */
  isLive = false;
  readonly #recorded: ClockReadings;
  readonly #isStopwatch: boolean;
  #at = 0;
  #given = 0;
  #lag = 0;
  #reported = true;

  /** A stopwatch goes on from its last recorded reading, since a jump to the present would count as elapsed time. */
  constructor(recorded: ClockReadings, isStopwatch: boolean) {
    this.#recorded = recorded;
    this.#isStopwatch = isStopwatch;
  }

  read(): number {
    const { readings } = this;
    const last = readings.length - 2;
    let time = this.#recorded[this.#at];
    if (time === undefined) {
      time = Math.max(Date.now() - this.#lag, readings[last] ?? 0);
      this.isLive = true;
    } else {
      if (++this.#given === this.#recorded[this.#at + 1]) [this.#at, this.#given] = [this.#at + 2, 0];
      if (this.#isStopwatch) this.#lag = Date.now() - time;
    }
    if (last >= 0 && readings[last] === time) (readings[last + 1] as number)++;
    else readings.push(time, 1);
    this.#reported = false;
    return time;
  }

  /** All the readings, if there are any that the host has not been told of. */
  takeNews(): ClockNews | undefined {
    if (this.#reported) return undefined;
    this.#reported = true;
    return { at: 0, runs: this.readings };
  }
}

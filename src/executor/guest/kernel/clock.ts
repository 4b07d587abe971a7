import type { ClockNews, ClockReadings } from "../../../core/calls.ts";
import { ask } from "../bridge.ts";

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
  /** Where the readings first differ from those that the host has. */
  #newsAt: number | undefined;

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
      if (!this.isLive) ask({ type: "clock" });
      time = Math.max(Date.now() - this.#lag, readings[last] ?? 0);
      this.isLive = true;
    } else {
      if (++this.#given === this.#recorded[this.#at + 1]) [this.#at, this.#given] = [this.#at + 2, 0];
      if (this.#isStopwatch) this.#lag = Date.now() - time;
    }
    if (last >= 0 && readings[last] === time) (readings[last + 1] as number)++;
    else readings.push(time, 1);
    this.#newsAt ??= readings.length - 2;
    return time;
  }

  /** The readings that the host has not been told of. Telling it twice does no harm. */
  get news(): ClockNews | undefined {
    return this.#newsAt === undefined ? undefined : { at: this.#newsAt, runs: this.readings.slice(this.#newsAt) };
  }

  /** Called only once the host has the news, since a stack overflow can stop a call on its way there. */
  markReported(): void {
    this.#newsAt = undefined;
  }
}

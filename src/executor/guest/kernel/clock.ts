import type { ClockReadings } from "../../../model/calls.ts";

/** Gives out the recorded readings, then real ones, and keeps all that it gave. */
export class Clock {
  readonly readings: number[] = [];
  readonly #recorded: ClockReadings;
  #at = 0;
  #given = 0;
  #reported = true;

  constructor(recorded: ClockReadings) {
    this.#recorded = recorded;
  }

  read(): number {
    let time = this.#recorded[this.#at];
    if (time === undefined) time = Date.now();
    else if (++this.#given === this.#recorded[this.#at + 1]) [this.#at, this.#given] = [this.#at + 2, 0];
    const { readings } = this;
    const last = readings.length - 2;
    if (last >= 0 && readings[last] === time) (readings[last + 1] as number)++;
    else readings.push(time, 1);
    this.#reported = false;
    return time;
  }

  /** All the readings, if there are any that the host has not been told of. */
  takeNews(): ClockReadings | undefined {
    if (this.#reported) return undefined;
    this.#reported = true;
    return this.readings;
  }
}

/**
 * Which clock and random values each step is given in one run.
 *
 * Steps take new values. When one comes to a new action that resembles a recorded one, the walk goes back and tries the
 * values that went into the recorded one, and keeps them only if the call then matches.
 *
 * Invariant: while values are being tried, no action is made; and the values of a step at or above an action that this
 * run has made never change. Guarded by test/effects/readings.test.ts and test/property/ledger.test.ts.
 */
import type { Readings } from "../../core/calls.ts";
import type { StepReadings } from "./history.ts";
import type { ReadingsPlan } from "./tries.ts";

export interface OfferedReadings {
  readonly readings: Readings;
  /** They come from an earlier run, and may reach beyond the last call that they make match. */
  readonly isOld?: boolean;
}

interface Search {
  readonly step: string;
  /** How many of the step's actions matched before the search. One more ends it. */
  readonly matched: number;
  readonly left: ReadingsPlan[];
  /** What the steps that a try may change are given otherwise. */
  readonly originals: readonly StepReadings[];
}

export class ReadingsSearch {
  readonly offers = new Map<string, OfferedReadings>();
  readonly frozen = new Set<string>();
  /** Whether old values have been kept for any call. */
  hasKeptOld = false;
  readonly #searched = new Set<string>();
  #search: Search | undefined;

  get isTrying(): boolean {
    return this.#search !== undefined;
  }

  isTryingFor(step: string): boolean {
    return this.#search?.step === step;
  }

  /** True the first time that a step asks at this point of its calls, so that every run ends. */
  claimSearch(step: string, issued: number, matched: number): boolean {
    const { size } = this.#searched;
    return this.#searched.add(`${issued} ${matched} ${step}`).size > size;
  }

  begin(search: Search): void {
    this.#search = search;
    this.tryNext();
  }

  /** After the last try, the steps have their own values again. */
  tryNext(): void {
    const { left, originals } = this.#search as Search;
    const plan = left.shift();
    for (const { step, readings } of originals) {
      const old = plan?.get(step);
      this.offers.set(step, old ? { readings: old, isOld: true } : { readings });
    }
    if (!plan) this.#search = undefined;
  }

  noteMatches(step: string, matched: number): void {
    if (this.#search?.step !== step || matched <= this.#search.matched) return;
    this.#search = undefined;
    this.hasKeptOld = true;
  }
}

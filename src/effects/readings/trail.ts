/** The clock and random values that the steps of one pass have taken, and those of the step that is running. */
import { randomUUID } from "node:crypto";
import { type Clocks, NO_READINGS, type RandomUse, type Readings } from "../../core/calls.ts";
import { hashOf } from "../../core/hash.ts";
import type { CallRecord } from "../call-record.ts";
import type { AncestorFinder } from "../types.ts";
import type { ReadingsHistory, ReadingsMark, StepReadings } from "./history.ts";
import type { ReadingsSearch } from "./search.ts";
import {
  countsOf,
  hasReadings,
  joinReadings,
  offerOf,
  readingsUsed,
  STREAM_START,
  STREAMS,
  type StreamCounts,
  sliceReadings,
} from "./streams.ts";
import { listTries, type ReadingsPlan } from "./tries.ts";

export class ReadingsTrail {
  readonly steps: StepReadings[] = [];
  readonly history: ReadingsHistory;
  readonly search: ReadingsSearch;
  /** Whether any step has taken random values, and whether any has `crypto` values from an earlier run. */
  hasRandom = false;
  hasOldDraws = false;
  #frozen = 0;
  #stored = 0;
  #lastId: string | undefined;

  constructor(history: ReadingsHistory, search: ReadingsSearch) {
    this.history = history;
    this.search = search;
  }

  add(step: string, readings: Readings, isNew: boolean): void {
    if (!hasReadings(readings)) return;
    this.steps.push({ step, readings });
    this.hasRandom ||= readings.seed !== undefined || readings.draws.length > 0;
    this.hasOldDraws ||= !isNew && readings.draws.length > 0;
  }

  /** Fixes the values of `step` and of all above it for the rest of the run. */
  freeze(step: string): void {
    for (const above of this.steps.slice(this.#frozen)) this.search.frozen.add(above.step);
    this.#frozen = this.steps.length;
    this.search.frozen.add(step);
  }

  /** Stores the values so far, and returns the id of the last step's. */
  store(): string | undefined {
    for (const step of this.steps.slice(this.#stored)) {
      const piece = { ...step, above: this.#lastId };
      this.#lastId = hashOf(JSON.stringify(piece));
      this.history.add([this.#lastId, 0], piece);
    }
    this.#stored = this.steps.length;
    return this.#lastId;
  }
}

/** A recorded call that a new one may be, but for its clock and random values. */
export interface SimilarCall {
  record: CallRecord;
  /** They have the same shape, and not only the same target. */
  isAlike: boolean;
}

export class LiveReadings {
  readonly offered: Required<Readings>;
  readonly #trail: ReadingsTrail;
  readonly #step: string;
  #id: string | undefined;
  /** How much of the offer is old, and has yet to prove that it is needed. */
  readonly #onTrial: StreamCounts;
  #anchor = STREAM_START;
  #stored = STREAM_START;
  #pieces = 0;
  #issued = 0;
  #matched = 0;
  #turnsBack: { lookalikes?: readonly SimilarCall[] } | undefined;

  constructor(trail: ReadingsTrail, step: string, seedOf: () => string, kept: Readings | undefined) {
    this.#trail = trail;
    this.#step = step;
    const { readings = kept ?? NO_READINGS, isOld } = trail.search.offers.get(step) ?? {};
    this.offered = offerOf(readings, seedOf);
    this.#onTrial = isOld && trail.search.isTryingFor(step) ? countsOf(readings) : STREAM_START;
  }

  taken(used: Clocks & RandomUse): Readings {
    return readingsUsed(this.offered, used);
  }

  /** What the rules for holds need to know of the random values that a call made now may hold. */
  describeRandom({ usedSeed, drawn }: RandomUse): { hasRandom: boolean; oldDraws?: "reused" | "tried" } {
    const { hasRandom, hasOldDraws, search } = this.#trail;
    const isTried = search.hasKeptOld && (hasRandom || drawn > 0);
    return {
      hasRandom: hasRandom || usedSeed || drawn > 0,
      oldDraws: isTried ? "tried" : hasOldDraws ? "reused" : undefined,
    };
  }

  /** Notes the actions that the step has just issued, of which `matched` are on record. */
  noteActions(used: Clocks & RandomUse, issued: number, matched: number): void {
    this.#issued += issued;
    this.#matched += matched;
    if (matched > 0) this.#anchor = countsOf(this.taken(used));
    this.#trail.search.noteMatches(this.#step, this.#matched);
  }

  /** Called before anything outside is changed or held. Returns whether the step must stop and go back instead. */
  stopsBefore(used: Clocks & RandomUse, lookalikes: readonly SimilarCall[]): boolean {
    const { search, steps } = this.#trail;
    const mayChange = !search.frozen.has(this.#step) && (steps.length > 0 || hasReadings(this.taken(used)));
    if (search.isTrying) this.#turnsBack = {};
    else if (lookalikes.length > 0 && mayChange && search.claimSearch(this.#step, this.#issued, this.#matched))
      this.#turnsBack = { lookalikes };
    else if (this.#hasOverreached(used)) this.#turnsBack = {};
    return this.#turnsBack !== undefined;
  }

  /** Called when the execution has ended. If the walk must begin again, it sets what the steps are then given. */
  async goesBack(used: Clocks & RandomUse, findAncestors: AncestorFinder): Promise<boolean> {
    const { search, history, steps: above } = this.#trail;
    if (search.isTrying) {
      if (!this.#turnsBack && !search.isTryingFor(this.#step)) return false;
      search.tryNext();
      return true;
    }
    const hasOverreached = this.#hasOverreached(used);
    if (!this.#turnsBack && !hasOverreached) return false;
    const own = { step: this.#step, readings: this.taken(used) };
    const needed = hasOverreached ? sliceReadings(own.readings, STREAM_START, this.#anchor) : own.readings;
    search.offers.set(this.#step, { readings: needed });
    const lookalikes = this.#turnsBack?.lookalikes;
    if (!lookalikes) return true;
    const present = { above, own, anchor: this.#anchor, related: findAncestors(), frozen: search.frozen };
    const left: ReadingsPlan[] = [];
    for (const { record, isAlike } of lookalikes)
      left.push(...listTries(await history.find(record.readings as ReadingsMark), present, isAlike));
    const originals = [...above, { step: this.#step, readings: needed }];
    search.begin({ step: this.#step, matched: this.#matched, left, originals });
    return true;
  }

  /** Stores all that a call made now may hold. Undefined if the program has taken no values so far. */
  store(used: Clocks & RandomUse): ReadingsMark | undefined {
    const readings = this.taken(used);
    if (this.#trail.steps.length === 0 && !hasReadings(readings)) return undefined;
    this.#id ??= randomUUID();
    const mark: ReadingsMark = [this.#id, this.#pieces++];
    const piece = { step: this.#step, readings: sliceReadings(readings, this.#stored), above: this.#trail.store() };
    this.#trail.history.add(mark, piece);
    this.#stored = countsOf(readings);
    return mark;
  }

  /** If the step runs again in this run, it is given the same values, which a call may already hold. */
  remember(used: Clocks & RandomUse): void {
    const { search } = this.#trail;
    const readings = this.taken(used);
    const offer = search.offers.get(this.#step);
    if (!hasReadings(readings)) return;
    // A try that was cut short has not used up its offer, so the offer is added to and not replaced.
    const given = offer?.readings ?? NO_READINGS;
    search.offers.set(this.#step, {
      ...offer,
      readings: joinReadings([given, sliceReadings(readings, countsOf(given))]),
    });
  }

  /** Whether old values were taken after the last call that they made match. */
  #hasOverreached(used: Clocks & RandomUse): boolean {
    if (this.#onTrial === STREAM_START) return false;
    const counts = countsOf(this.taken(used));
    return STREAMS.some((stream) => Math.min(counts[stream], this.#onTrial[stream]) > this.#anchor[stream]);
  }
}

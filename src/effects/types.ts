/** How the engine meets the outside world. The engine decides what runs; effects decide what each call is answered. */
import type { Call, ClockReadings } from "../model/calls.ts";
import type { Step } from "../model/step.ts";
import type { Batch } from "../store/store.ts";
import type { FileRequest } from "./files/request.ts";

/** Everything from outside that one execution saw. It is stored as JSON inside the execution's record. */
export interface Tape {
  /** The key of the step that it belongs to. Absent where any step would be given the same answers (files, modules). */
  readonly step?: string;
  /** The replay of the step that it follows, if any. A later replay supersedes it. */
  readonly take?: string;
  /** Present if the execution drew random numbers. */
  readonly seed?: string;
  /** Present if the execution read the clock. */
  readonly clock?: ClockReadings;
  readonly calls: readonly TapeCall[];
}

export interface TapeCall {
  readonly kind: string;
  /** The hash of the blob that holds the answer. */
  readonly answer: string;
  /** From call to answer on the step's virtual clock, in microseconds. Replaying it reproduces the order of events. */
  readonly latency: number;
  /** The hash of the payload, by which a rebuild sees that the step asks the same again. */
  readonly asked: string;
  readonly basis: Basis;
}

/** What must still hold for a call to be given the same answer. */
export type Basis =
  /** The table still answers this entry of the step's journal. */
  | { type: "journal"; entry: string }
  /** The operation gives the same result. Data to write is named by the hash of its blob. */
  | { type: "file"; request: FileRequest; result: string }
  | { type: "module"; payload: string; fingerprint: string }
  | { type: "tool-names" }
  /** The call is still refused before it reaches the journal. `payload` is the hash of a blob. */
  | { type: "refused"; payload: string }
  | { type: "limit"; limit: number }
  | { type: "once-refused"; entry: string; state?: string }
  | { type: "always" }
  | { type: "never"; why: string };

/** Resolves and bundles what steps import. */
export interface ModuleSource {
  answer(call: Call): Promise<string>;
  /** Changes whenever the answer would. */
  fingerprint(call: Call): Promise<string>;
  /** The files and folders that its answers have depended on. */
  paths(): string[];
}

export interface PassOptions {
  /** A trial writes no file, and asks `approve` before a `write` or `once` call that the journal cannot answer. */
  trial?: { approve?: (call: { stepId: string; description: string }) => boolean | Promise<boolean> };
  /** Allows a `once` call to be repeated by a replay, or made again with other arguments. */
  force?: boolean;
  /** Passes with the same value are deliveries of one job: what a replay, retry or `force` did in one, the next does not repeat. */
  job?: string;
}

/**
 * - `anew`: its code or inputs changed.
 * - `retry`: it failed, and is run again unchanged; its reads are refreshed.
 * - `replay`: the user asked for it to run again for real.
 */
export type Occasion = "anew" | "retry" | "replay";

/** One walk down the program. Each step, in order, is given to `reuse` or `start`, or to neither if it has no tape. */
export interface Pass {
  /** Why `tape` cannot stand for this step at this point ("data.csv changed"), or undefined if it can. Changes nothing. */
  findObjection(step: Step, tape: Tape): Promise<string | undefined>;
  /** Moves past a step whose stored result is reused. A failed step's outside writes happened; its file writes did not. */
  reuse(step: Step, tape: Tape, outcome: "ok" | "failed"): Promise<void>;
  /** Moves past a step that is blocked, or that failed without a tape. */
  skip(step: Step): void;
  start(step: Step, occasion: Occasion): Promise<LiveEffects>;
  /** Ends a walk that reached the last step: settles the files on disk and returns the warnings. */
  finish(): Promise<string[]>;
}

/** The outside world as one execution sees it. */
export interface StepEffects {
  /** 32 secret bytes in hex, from which all its random numbers come. */
  readonly seed: string;
  /** Readings to give out before the real clock is read. */
  readonly clock: ClockReadings;
  /**
   * Calls are started one at a time, in the order that the step made them. `clock` holds all its readings so far,
   * which must be stored before an outside write, as its arguments may hold them.
   * Rejects only where esg itself cannot go on, as when the store fails.
   */
  call(call: Call, clock: ClockReadings): Promise<StartedCall>;
}

export type StartedCall =
  /** Known already. `latency` is the recorded one, and 0 for a kind that is not awaited. */
  | { answer: string; latency: number }
  /** Being made. The engine tells `delivered` the latency that it assigned. `cancel` aborts the call, which still answers. */
  | { pending: Promise<string>; delivered(latency: number): void; cancel(): void };

export interface LiveEffects extends StepEffects {
  /**
   * Aborts calls that are still in flight, adds what is not stored yet to `batch`, and returns the tape, or undefined if
   * the execution saw nothing from outside. After "abandoned" the pass stands where it stood before `start`.
   */
  end(
    outcome: "ok" | "failed" | "abandoned",
    used: { seed: boolean; clock: ClockReadings },
    batch: Batch,
  ): Promise<Tape | undefined>;
  /** Called once the batch is committed: a successful step's files now reach the disk. */
  committed(): Promise<void>;
}

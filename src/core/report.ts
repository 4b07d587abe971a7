import type { StepCall } from "./ledger.ts";

export interface RunReport {
  ok: boolean;
  /** Every step, in program order. */
  steps: StepReport[];
  warnings: string[];
  /** The status that the program last gave to `process.exit` or `process.exitCode`. */
  exitCode?: number;
}

/** Starts the `reason` of a step that did not run because an earlier one called `process.exit(0)`. Its status is "ok". */
export const ENDED_IN = "the program ended in ";

export type StepStatus = "ok" | "failed" | "blocked";

export interface StepReport {
  id: string;
  status: StepStatus;
  /** Its code was executed in this call, for any reason, rebuilding state included. */
  ran: boolean;
  /** Such as "edited", "rows changed in load", "reused" or "blocked by parse". */
  reason: string;
  /** The stored output where the step was reused. */
  stdout: string;
  /** The last expression, as Node's REPL would show it. */
  value?: string;
  writes: { name: string; preview: string }[];
  error?: StepError;
  /** The status that the step gave to `process.exit` or `process.exitCode`. */
  exitCode?: number;
  /** The tool calls and requests of a step that ran, in order. */
  calls?: StepCall[];
  /** The time spent on the step in this call. */
  durationMs: number;
  /** The part of `durationMs` that came before its turn, while steps above were running. Absent if none did. */
  aheadMs?: number;
  /** What a reused step took when it last ran; otherwise 0. */
  savedMs: number;
  /** From `exec` only, and only if there are any: what `run` would give as its warnings. */
  warnings?: string[];
}

export interface StepError {
  name: string;
  message: string;
  stack: string;
  /** From 1, in the step's own source. */
  line?: number;
  column?: number;
  /** The error's `code`, or esg's own: "timeout", "memory", "interrupted", "crashed". */
  code?: string;
  /** Previews of the two sides of a failed assertion. */
  actual?: string;
  expected?: string;
  /** The error's `cause`, and so on down, to at most five. */
  cause?: ErrorCause;
}

/** A cause that is not an error has no `name`, and its preview as `message`. */
export interface ErrorCause {
  name?: string;
  message: string;
  code?: string;
  cause?: ErrorCause;
}

export type RunEvent =
  | { type: "step-start"; id: string; reason: string }
  | { type: "output"; id: string; text: string }
  | { type: "step-end"; id: string; report: StepReport };

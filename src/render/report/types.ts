import type { StepCall } from "../../core/ledger.ts";
import type { NameRead, StepState, StepTrace } from "../../core/trace.ts";
import type { GraphEdge } from "../../esg/graph.ts";
import type { Diagnosis } from "../../feedback/types.ts";
import type { TriedPatch } from "../../patch/attempt.ts";

export interface ReportOptions {
  /** The page's heading. The default is the workspace's name. */
  title?: string;
  /** The name of the file that holds the program's text. With it, lines are numbered as in that file, not by step. */
  file?: string;
}

/** All that the page shows. */
export interface ReportData {
  title: string;
  file?: string;
  steps: readonly ReportStep[];
  edges: readonly GraphEdge[];
}

/** The engine counts a held step as failed. To a reader it is not broken, but waits. */
export type ShownState = StepState | "waiting";

export interface ReportStep extends Omit<StepTrace, "state"> {
  state: ShownState;
  /** The number of its first line. */
  firstLine: number;
  reads: readonly NameRead[];
  /** The top-level names that it gives a value, or would if it succeeded. */
  defines: readonly string[];
  /** Set where its last run failed, and this step, itself or one that it depends on, has become stale since. */
  failedBefore?: { id: string; reason: string };
  /** The tool calls and requests of its last run. */
  outsideCalls: readonly ReportCall[];
  diagnosis?: Diagnosis;
  patches: readonly TriedPatch[];
  /** Its code or place is as a patch left it. */
  isPatched: boolean;
}

export interface ReportCall extends StepCall {
  /** What has been said of a held call since its step stopped there. */
  decision?: "approved" | "denied" | "settled";
}

/** Each state has a sign as well as a colour. */
export const STATES: Record<ShownState, { label: string; sign: string }> = {
  fresh: { label: "up to date", sign: "✓" },
  failed: { label: "failed", sign: "✕" },
  waiting: { label: "waiting", sign: "‖" },
  blocked: { label: "blocked", sign: "⊘" },
  stale: { label: "stale", sign: "↻" },
  maybe: { label: "may run", sign: "?" },
};

export const PATCHED_SIGN = "✎";

import type { GraphEdge } from "../esg/graph.ts";
import type { Diagnosis } from "../feedback/types.ts";
import type { Origin, StepState, StepTrace } from "../model/trace.ts";
import type { PatchAttempt } from "../workspace/fix/types.ts";

export interface ReportOptions {
  /** The page's heading. The default is the workspace's name. */
  title?: string;
}

/** All that the page shows. */
export interface ReportData {
  title: string;
  steps: readonly ReportStep[];
  edges: readonly GraphEdge[];
}

export interface ReportStep extends StepTrace {
  reads: readonly Origin[];
  diagnosis?: Diagnosis;
  patches: readonly PatchAttempt[];
}

/** Each state has a sign as well as a colour. */
export const STATES: Record<StepState, { label: string; sign: string }> = {
  fresh: { label: "up to date", sign: "✓" },
  failed: { label: "failed", sign: "✕" },
  blocked: { label: "blocked", sign: "⊘" },
  stale: { label: "stale", sign: "↻" },
  maybe: { label: "may run", sign: "?" },
};

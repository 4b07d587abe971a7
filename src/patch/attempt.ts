/** What is known of a patch that was tried, as repair stores it and reports show it. */
import type { Usage } from "../llm/usage.ts";

export interface PatchAttempt {
  /** The step that failed. */
  stepId: string;
  by: "rule" | "model";
  /** "proven" passed its trial but was not kept, as in a dry run. "error" has no verdict: a request or trial broke off. */
  outcome: "kept" | "proven" | "rejected" | "error";
  /** What the patch does. Absent if the reply held none. */
  description?: string;
  /** Why it was not kept. It quotes none of the program's data. */
  reason?: string;
  /** The error that the trial met. */
  detail?: string;
  /** Unified, of the program's text. Empty if the reply held no patch. */
  diff: string;
  /** When it began, in milliseconds since the epoch. */
  time: number;
  /** The request and the trial together. */
  durationMs: number;
  model?: string;
  /** Why the model stopped writing: "stop", "length" and so on. */
  stopReason?: string;
  usage: Usage;
}

/**
 * What became of a kept patch. "edited" means that the code has since been changed to something else than the patched
 * or the original version.
 */
export type PatchFate = "in-force" | "undone" | "edited";

/** An attempt, seen from the current program. Its steps have their current ids. */
export interface TriedPatch extends PatchAttempt {
  /** What has become of a kept patch. */
  fate?: PatchFate;
  /** The steps that a kept patch changed. */
  changed: string[];
}

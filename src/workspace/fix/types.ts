/** The options and results of `Workspace.fix`. */

import type { RunEvent, RunReport } from "../../core/report.ts";
import type { LanguageModel, ModelRetry } from "../../llm/model.ts";
import type { ModelPrice } from "../../llm/prices.ts";
import type { Effort } from "../../llm/settings.ts";
import type { Usage } from "../../llm/usage.ts";
import type { ModelFunction } from "../../patch/ask.ts";
import type { PatchAttempt } from "../../patch/attempt.ts";
import type { Prompt } from "../../patch/prompt.ts";

export interface FixBounds {
  /** Requests to the model for one failure. */
  attempts: number;
  /** For all requests and trials together. */
  timeMs: number;
  /** No request is sent once this is spent. Without `tokens`, replies with no price count at $10 a million tokens. */
  costUsd: number;
  /** No request is sent once this many are used, input and output together. */
  tokens?: number;
  /** For one prompt, estimated. */
  promptTokens: number;
}

export interface FixOptions {
  /** A model's name, a model, a function, or false to use the rules alone. The default is ESG_MODEL, else esg's own choice. */
  model?: string | LanguageModel | ModelFunction | false;
  /** Mends only what keeps this step from being ok. */
  step?: string;
  /** Proves patches, and keeps none. */
  dryRun?: boolean;
  /** Gives the prompt for the first failure as `prompt`, and tries nothing. */
  showPrompt?: boolean;
  effort?: Effort;
  /** The model's price, in place of the listed one. */
  price?: ModelPrice;
  bounds?: Partial<FixBounds>;
  /** With false, the prompt holds no sample of a value and no error message. */
  samples?: boolean;
  /**
   * Asked before a trial makes a call that changes something outside, and that the ledger cannot answer.
   * The default is to refuse. It never stands in for the decision on a held call.
   */
  approve?: (call: { stepId: string; description: string }) => boolean | Promise<boolean>;
  signal?: AbortSignal;
  onEvent?: (event: FixEvent) => void;
}

export type FixEvent =
  | { type: "failure"; stepId: string; issue: string }
  | { type: "request"; stepId: string; model: string }
  /** The request failed, and is sent again after `waitMs`. */
  | ({ type: "retry"; stepId: string; model: string } & ModelRetry)
  | { type: "trial"; stepId: string }
  | { type: "attempt"; attempt: PatchAttempt }
  /** From a run of the program itself, before the first patch or after a kept one. */
  | RunEvent;

/** Why a failure was left. */
export type StuckCode =
  | "no-rule"
  | "no-api-key"
  | "error"
  | "attempts"
  | "repeated"
  | "prompt-size"
  | "approval"
  | "held"
  | "grant"
  | "time"
  | "cost"
  | "tokens"
  | "interrupted";

export interface Stuck {
  stepId: string;
  code: StuckCode;
  message: string;
}

export interface FixReport {
  /** Every step, or the one that was named, is ok. In a dry run: would be. */
  ok: boolean;
  attempts: PatchAttempt[];
  stuck: Stuck[];
  /** All the kept patches as one unified diff, and the program with them. In a dry run, the proven ones. */
  diff: string;
  source: string;
  /** The results of `source`. */
  report: RunReport;
  usage: Usage;
  /** With `showPrompt`, if a step fails. */
  prompt?: Prompt;
}

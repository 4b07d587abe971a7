/** Turns what was found out about a failure into a diagnosis. It parses nothing and runs nothing. */

import type { StepError } from "../core/report.ts";
import type { ExecutionStateGraph } from "../esg/graph.ts";
import { oneLine } from "./classify.ts";
import type { Diagnosis, FailureKind, InvolvedValue, Missing, SourcePosition, Suspect } from "./types.ts";

const MAX_SUSPECTS = 8;
const MAX_VALUES = 6;
const MAX_AVAILABLE = 12;

/** These stops come from a person's decision, or the lack of one, so no other step is suspected. */
const DECISIONS: Partial<Record<FailureKind, string>> = {
  held: "waits at a call, and is not at fault",
  denied: "does not catch the denial of its call",
};

export interface StepFailure {
  stepId: string;
  error: StepError;
  kind: FailureKind;
  /** Innermost first. */
  frames: SourcePosition[];
}

/** `lacksAwait` marks a step in which a promise was taken for its result. */
export type SuspectCandidate = Suspect & { lacksAwait?: true };

export interface Findings {
  /** Replaces the kind of failure, if the observed values give a more exact one than the error did. */
  kind?: FailureKind;
  /** Replaces the error's own message in the headline. */
  summary?: string;
  values?: InvolvedValue[];
  assertion?: Diagnosis["assertion"];
  missing?: Missing;
  /** Suspects that rank above the step that threw. */
  leads?: Suspect[];
  /** Suspects that rank below the step that threw. */
  others?: Suspect[];
}

export function conclude(
  failure: StepFailure,
  findings: Findings,
  graph: ExecutionStateGraph,
  blockedSteps: string[],
): Diagnosis {
  const { stepId, error, frames } = failure;
  const { kind = failure.kind, values = [], leads = [], others = [], missing } = findings;
  const [place] = frames;
  const { actual, expected } = error;
  const assertion =
    findings.assertion ?? (actual !== undefined && expected !== undefined ? { actual, expected } : undefined);
  const order = graph.steps;
  const isKnown = order.includes(stepId);
  const ancestors = isKnown ? graph.getAncestors(stepId) : [];

  const own: Suspect = { stepId, reason: "is the step that failed" };
  const ranked = [
    ...leads,
    ...frames
      .filter((frame) => frame.stepId !== stepId)
      .map((frame) => ({
        stepId: frame.stepId,
        reason: frame === place ? "defines the function that threw" : "defines a function that was running",
      })),
    own,
    ...others,
    ...ancestors.toReversed().map((id) => ({ stepId: id, reason: `feeds ${stepId}` })),
  ];
  const decision = DECISIONS[kind];
  const suspects = [
    ...Map.groupBy(decision ? [{ stepId, reason: decision }] : ranked, (suspect) => suspect.stepId).values(),
  ]
    .map(([first = own]) => ({ stepId: first.stepId, reason: first.reason }))
    .filter((suspect, at) => at < MAX_SUSPECTS || suspect.stepId === stepId);

  const [first = own] = suspects;
  const stated =
    (error.name === "Error" && error.code) || decision || kind === "assertion" || kind === "timeout"
      ? error.message
      : `${error.name}: ${error.message}`;
  const summary = oneLine(findings.summary ?? (assertion && kind === "assertion" ? compare(assertion) : stated), 300);
  const blame = first.stepId === stepId ? "" : ` Step ${first.stepId} ${first.reason}.`;
  const dependents = new Set([...(isKnown ? graph.getDescendants(stepId) : []), ...blockedSteps]);
  const used = new Set([...ancestors, ...frames.map((frame) => frame.stepId)]);
  return {
    stepId,
    kind,
    issue: oneLine(`${summary}${/[.?!…]$/.test(summary) ? "" : "."}${blame}`, 500),
    error,
    ...(place && { place }),
    values: values.slice(0, MAX_VALUES),
    ...(assertion && { assertion }),
    ...(missing && { missing: { ...missing, available: missing.available.slice(0, MAX_AVAILABLE) } }),
    suspects,
    slice: [...order.filter((id) => id !== stepId && used.has(id)), stepId],
    blockedSteps,
    affectedSteps: [stepId, ...order.filter((id) => dependents.has(id))],
  };
}

function compare({ actual, expected }: { actual: string; expected: string }): string {
  return `An assertion failed: expected ${oneLine(expected, 120)}, got ${oneLine(actual, 120)}`;
}

export function listOf(names: readonly string[], limit = 6): string {
  return names.length > limit
    ? `${names.slice(0, limit).join(", ")} and ${names.length - limit} more`
    : names.join(", ");
}

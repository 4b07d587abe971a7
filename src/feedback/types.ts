/** A diagnosis is plain JSON data. Only the fields named `sample`, and `assertion`, `error` and `issue`, can quote the program's data. */

import type { StepError } from "../core/report.ts";
import type { ProbePoint } from "../engine/probe.ts";
import type { Trace } from "../esg/trace.ts";

export type FailureKind =
  | "syntax"
  | "unknown-name"
  | "missing-property"
  | "not-callable"
  | "missing-await"
  | "const-assignment"
  | "missing-module"
  | "assertion"
  | "timeout"
  | "memory"
  | "refused-grant"
  | "tool-error"
  | "denied"
  /** The step is not broken: a call of its waits for a decision. */
  | "held"
  | "other";

export interface Diagnosis {
  /** The step that failed. */
  stepId: string;
  kind: FailureKind;
  /** What is wrong, in one line. */
  issue: string;
  error: StepError;
  /** Where the error was thrown. This is in an earlier step if that step defines the function that threw. */
  place?: SourcePosition;
  values: InvolvedValue[];
  /** Previews of the two sides of a failed assertion. */
  assertion?: { actual: string; expected: string };
  /** The name, property or module that was not found. */
  missing?: Missing;
  /** The steps that may be at fault, likeliest first. The failed step is always among them. */
  suspects: Suspect[];
  /** The backward slice: the steps whose results the failed step used, directly or not, then itself. In program order. */
  slice: string[];
  /** The steps that cannot run until this one is mended. */
  blockedSteps: string[];
  /** The failed step, then the steps that depend on it. */
  affectedSteps: string[];
}

export interface SourcePosition {
  stepId: string;
  /** From 1, in the step's own source. */
  line: number;
  column: number;
  /** The text of that line. */
  code: string;
}

export interface InvolvedValue {
  /** The code that gave the value, such as `rows` or `row.price`. */
  expression: string;
  /** Its type and keys, and none of its data: `Array(3) of { id: number, cost: number }`. */
  shape: string;
  /** A short excerpt of its data. */
  sample?: string;
  /** Where a top-level name holds it, such as `rows[2]`. */
  path?: string;
  /** The step that made it. */
  madeBy?: string;
  /** The steps that changed it in place afterwards, in program order. */
  changedBy: string[];
}

export interface Missing {
  what: "name" | "property" | "module";
  name: string;
  /** The names or keys that are there instead, nearest in spelling first. */
  available: string[];
  /** For a property: the code that gave the object that lacks it. */
  owner?: string;
  /** For a property: where it is read. */
  readAt?: SourcePosition;
  /** For a property: whether other objects of the same collection have it. */
  partial?: boolean;
}

export interface Suspect {
  stepId: string;
  /** A clause with the step as its subject: "made rows". */
  reason: string;
}

/** Evaluates step code and rolls it back. Gives the value of its last expression, or undefined if that failed. */
export type Probe = (source: string, where: ProbePoint) => Promise<unknown>;

/** What diagnosis and the repair rules may know of a program. Nothing here changes it. */
export interface ProgramView extends Pick<Trace, "steps" | "graph" | "readsOf" | "variables"> {
  readonly probe: Probe;
  /** Whether step code could import this package or built-in. */
  isAvailable(specifier: string): Promise<boolean>;
}

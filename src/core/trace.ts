/** What the stored results say about a program. Nothing is run to learn it. */
import type { StepReport } from "./report.ts";

/** "stale" and "failed" steps will run. A "maybe" step runs only if a step before it gives another result. */
export type StepState = "fresh" | "stale" | "maybe" | "failed" | "blocked";

export interface Status {
  /** A run would execute nothing. */
  upToDate: boolean;
  steps: { id: string; state: StepState; reason: string }[];
  /** Values that cannot be restored from the store. Using one in a new process runs `steps` again. */
  opaque: { name: string; what: string; steps: string[]; rebuildMs: number }[];
}

/** Where the value of a name comes from. */
export interface Origin {
  name: string;
  /** The step that last bound the name. Absent if none did. */
  madeBy?: string;
  /** The steps that have since changed, in place, anything that the value reached at the time, in program order. */
  changedBy: string[];
}

/** A name that a step read. */
export interface NameRead extends Origin {
  /** Such as "config.rate" or "rows[*].price". Absent if the step depends on the whole value. */
  fields?: string[];
}

export interface Variable extends Origin {
  kind: "const" | "let" | "var";
  preview: string;
  /** The failed step that keeps later steps from using it. */
  blockedBy?: string;
}

/** Why a step was last executed. */
export interface Cause {
  reason: string;
  /** The step whose change made it run, and the name through which. */
  step?: string;
  name?: string;
  /** The field of that name, such as "config.rate", if the step depends on single fields of it. */
  field?: string;
  /** In milliseconds since the epoch. */
  time: number;
}

export interface StepTrace {
  id: string;
  source: string;
  state: StepState;
  reason: string;
  /** If it failed, and a file or a module that it read is no longer the same: such as "data.csv changed". */
  outdated?: string;
  /** Its result, or its last one if it is stale. `savedMs` is how long that took. Absent if it never ran. */
  report?: StepReport;
  /** The top-level names that it declared or assigned. */
  binds: string[];
  /** The names through which it changed a value in place. */
  mutates: string[];
  /** The kinds of call that it made: "tool", "fetch", "fs", "module-resolve" and so on. */
  calls: string[];
  cause?: Cause;
}

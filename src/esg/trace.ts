import type { Origin, Status, StepTrace, Variable } from "../model/trace.ts";
import type { ExecutionStateGraph } from "./graph.ts";

export interface Trace {
  readonly steps: readonly StepTrace[];
  /** Observed edges, and static ones for steps that have no current result. Stale steps are marked. */
  readonly graph: ExecutionStateGraph;
  readonly status: Status;
  /** The names that the step really read, also inside the functions that it called. Built-ins are left out, absent names are not. */
  readsOf(id: string): Origin[];
  /** The names in force just after step `at`, or at the end. */
  variables(at?: string): Variable[];
}

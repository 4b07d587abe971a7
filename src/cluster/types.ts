/** What comes back from a job. */
import type { AwaitedCall } from "../agent/tools/holds.ts";
import type { AgentEvent, AgentResult } from "../agent/types.ts";
import type { LedgerCall } from "../core/ledger.ts";
import type { RunEvent, RunReport } from "../core/report.ts";
import type { FixEvent, FixReport } from "../workspace/fix/types.ts";
import type { JobRequest } from "./requests.ts";

export interface QueueOptions {
  /** A postgres:// URL. The database holds the queue and the workspaces. */
  store: string;
  /** Workers take jobs from one queue. Give those with other tools or grants another. The default is "default". */
  queue?: string;
}

export interface LedgerReport {
  /** The whole ledger, or after a decision the calls that it was about. */
  calls: LedgerCall[];
  /** The ids of the held jobs that the decision has put back in the queue. */
  resumed: string[];
}

export interface JobResults {
  run: RunReport;
  replay: RunReport;
  fix: FixReport;
  agent: AgentResult;
  calls: LedgerReport;
  approve: LedgerReport;
  deny: LedgerReport;
  settle: LedgerReport;
}

export type JobResult = JobResults[keyof JobResults];

/**
 * A job whose steps failed is "done", and its result says so. "failed" means that esg could not do what was asked.
 * One that is "held" has stopped at a call, and goes on after a person's decision.
 */
export type JobState = "waiting" | "running" | "held" | "done" | "failed" | "cancelled";

export interface JobStatus<Result = JobResult> {
  id: string;
  type: JobRequest["type"];
  /** The workspace. */
  name: string;
  state: JobState;
  /** Also that of a job which is held, or was cancelled while it ran. */
  result?: Result;
  /** The calls at which a held job waits. */
  waiting?: AwaitedCall[];
  error?: { code: string; message: string };
}

export type JobEvent =
  /** A worker has begun. It is `resumed` if another began before, or this one did and lost the database or was held. */
  | { type: "job-start"; worker: string; resumed: boolean }
  | RunEvent
  | FixEvent
  | { type: "agent"; event: AgentEvent }
  /** The job has had too many events, and later ones are left out. */
  | { type: "events-cut" };

/** How a job ended, unless it failed. */
export interface JobOutcome {
  cancelled: boolean;
  result?: JobResult;
  hold?: JobHold;
}

export interface JobHold {
  waiting: AwaitedCall[];
  /** The hash of the program as the job left it. */
  program: string;
}

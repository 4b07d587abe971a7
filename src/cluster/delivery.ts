/**
 * One delivery of a job, on a workspace that this worker holds.
 *
 * Invariant: however often a job is delivered, and wherever each delivery stops, no finished call is made again.
 * Guarded by test/integration/cluster-takeover.test.ts.
 */
import { EsgError } from "../core/errors.ts";
import { isHold } from "../core/ledger.ts";
import type { RunEvent, RunReport } from "../core/report.ts";
import type { WorkspaceOptions } from "../engine/types.ts";
import type { Store } from "../store/store.ts";
import { Workspace } from "../workspace/workspace.ts";
import { consultLedger, findJobHold, mayGoOn } from "./holds.ts";
import type { Receipt } from "./receipt.ts";
import { isLedgerRequest, type JobRequest, type ReplayRequest, type RunRequest } from "./requests.ts";
import type { JobEvent, JobOutcome, JobResult } from "./types.ts";

export interface Delivery {
  workspace: WorkspaceOptions;
  store: Store;
  receipt: Receipt;
  /** The same for every delivery of one job. */
  nonce: string;
  /** The worker's default. */
  model: string | undefined;
  /** Aborts when the job is cancelled. */
  signal: AbortSignal;
  onEvent(event: JobEvent): void;
  /** The work is done, so its last events can be written while its outcome is stored. */
  onPerformed(): void;
}

export async function deliver(request: JobRequest, delivery: Delivery): Promise<JobOutcome> {
  const { receipt, signal } = delivery;
  const workspace = await Workspace.openOn(delivery.store, delivery.workspace);
  try {
    const earlier = receipt.progress.outcome;
    if (earlier?.hold) {
      if (!(await mayGoOn(workspace, earlier.hold))) return earlier;
      await receipt.note({ outcome: undefined });
    }
    if (!receipt.progress.begun) await begin(workspace, request, receipt);
    const result = await perform(workspace, request, delivery);
    delivery.onPerformed();
    const outcome = {
      cancelled: signal.aborted,
      result,
      hold: signal.aborted ? undefined : findJobHold(workspace, result),
    };
    await receipt.note({ outcome });
    return outcome;
  } finally {
    await workspace.close();
  }
}

async function begin(workspace: Workspace, request: JobRequest, receipt: Receipt): Promise<void> {
  if (isLedgerRequest(request)) return receipt.note({ begun: true });
  const program =
    request.program === undefined ? workspace.internal.program : workspace.internal.program.load(request.program);
  if (request.type !== "agent" && request.program === undefined && program.text === "") {
    throw new EsgError(
      "no-program",
      `The workspace ${JSON.stringify(request.name)} has no program. Check its name, or send a program with the job.`,
    );
  }
  // A job that names no such step is refused before it has changed anything.
  if ("step" in request && request.step !== undefined) program.step(request.step);
  if (program === workspace.internal.program) return receipt.note({ begun: true });
  await receipt.note({ begun: true }, (batch) => workspace.internal.setProgram(program, { type: "load" }, batch));
}

async function perform(workspace: Workspace, request: JobRequest, delivery: Delivery): Promise<JobResult> {
  if (isLedgerRequest(request)) return consultLedger(workspace, request, delivery.receipt);
  switch (request.type) {
    case "run":
    case "replay":
      return run(workspace, request, delivery);
    case "fix":
      return (await import("./fix-job.ts")).repair(workspace, request, delivery);
    case "agent":
      return (await import("./agent-job.ts")).converse(workspace, request, delivery);
  }
}

function run(workspace: Workspace, request: RunRequest | ReplayRequest, delivery: Delivery): Promise<RunReport> {
  const { receipt, signal, nonce } = delivery;
  const isOwed = request.type === "replay" && !receipt.progress.replayed;
  const replay = isOwed ? workspace.internal.program.step(request.step).id : undefined;
  const onEvent = (event: RunEvent): void => {
    // If this is lost, the step only runs once more, with every call answered from the record.
    if (event.type === "step-end" && event.id === replay && !signal.aborted && !isHold(event.report.error?.code)) {
      receipt.note({ replayed: true }).catch(() => {});
    }
    delivery.onEvent(event);
  };
  const { force, again, runId, refresh } = request;
  return workspace.internal.run({ signal, onEvent, force, again, runId, refresh, replay, job: nonce });
}

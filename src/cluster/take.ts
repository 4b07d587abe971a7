/** Decides whether a job that the queue has handed over is done now, later or never. */
import { hostname } from "node:os";
import { setInterval } from "node:timers/promises";
import { EsgError, messageOf } from "../core/errors.ts";
import { findTracing, inSpan } from "../platform/spans.ts";
import { openStore } from "../store/open.ts";
import { deliver } from "./delivery.ts";
import { EventLog } from "./event-log.ts";
import { type Backend, findHeldJob, publicIdOf, type QueuedJob, queueIdOf, requeue } from "./queue.ts";
import { Receipt } from "./receipt.ts";
import { checkRequest, type JobRequest } from "./requests.ts";
import type { JobOutcome } from "./types.ts";
import type { WorkerEvent, WorkerOptions } from "./worker.ts";

type Settings = WorkerOptions & { leaseMs: number };

export const RETRY_MS = 500;
const CANCEL_POLL_MS = 500;
/** These say nothing about the job. */
const PASSING = /^(workspace-busy|lease-lost|store-(unreachable|rolled-back|read-only|full))$/;

export async function take(job: QueuedJob, backend: Backend, options: Settings): Promise<string> {
  const { bullmq, tickets } = backend;
  const id = job.id as string;
  const putBack = async (delayMs: number): Promise<never> => {
    // If this fails the lock runs out, which comes to the same.
    await job.moveToDelayed(Date.now() + delayMs, job.token).catch(() => {});
    throw new bullmq.DelayedError();
  };
  let name = "";
  const tell = (state: Extract<WorkerEvent, { type: "job" }>["state"], message?: string): void =>
    options.onEvent?.({
      type: "job",
      id: publicIdOf(job.id),
      jobType: job.name,
      name,
      state,
      ...(message && { message }),
    });

  try {
    const request = readRequest(job);
    name = request.name;
    const [cancelled, ahead] = await Promise.all([tickets.isCancelled(id), tickets.countAhead(id)]);
    if (!cancelled && ahead > 0) await putBack(ahead * RETRY_MS);
    const outcome: JobOutcome = cancelled
      ? { cancelled }
      : await inJobSpan(job, name, () => work(job, request, backend, options, tell));
    // Only once the decision's outcome is stored, or a second delivery of it could meet a call that is held anew.
    if (outcome.result && "resumed" in outcome.result) {
      for (const held of outcome.result.resumed) await requeue(backend, queueIdOf(held));
    }
    tell(outcome.cancelled ? "cancelled" : outcome.hold ? "held" : "done");
    return JSON.stringify(outcome);
  } catch (error) {
    if (error instanceof bullmq.DelayedError) throw error;
    const message = messageOf(error).replaceAll("\0", "").toWellFormed();
    if (error instanceof EsgError && PASSING.test(error.code)) {
      tell("put-back", message);
      return putBack(RETRY_MS);
    }
    tell("failed", message);
    throw new bullmq.UnrecoverableError(`${error instanceof EsgError ? error.code : "job-failed"}: ${message}`);
  }
}

async function work(
  job: QueuedJob,
  request: JobRequest,
  backend: Backend,
  options: Settings,
  tell: (state: "started" | "resumed") => void,
): Promise<JobOutcome> {
  const { queue, tickets, connection } = backend;
  const { leaseMs, root, tools, allow, netEffects, secrets, limits, model } = options;
  const { name } = request;
  const { nonce } = job.data;
  const id = job.id as string;
  await using cleanup = new AsyncDisposableStack();
  const store = cleanup.adopt(await openStore(options.store, { name, waitMs: RETRY_MS, leaseMs }), (store) =>
    store.close(),
  );
  // A worker that was paused before it had the workspace may hold a job that others have since finished.
  const lost = await connection.retry(() =>
    queue.getBackend().extendLocks([id], [job.token as string], Math.ceil(leaseMs)),
  );
  if (lost.length > 0) throw new EsgError("lease-lost", "The job has gone to another worker.");
  // Asked on both sides, as the job may be held or put back in between.
  const isOver = async (other: string): Promise<boolean> =>
    !(await findHeldJob(backend, other)) && (await tickets.isOver(other)) && !(await findHeldJob(backend, other));
  const receipt = await Receipt.open(store, id, nonce, isOver);
  const { outcome } = receipt.progress;
  if (outcome && !outcome.hold) return outcome;

  const log = cleanup.adopt(new EventLog((row) => job.log(row)), (log) => log.end());
  const cancel = new AbortController();
  const over = cleanup.adopt(new AbortController(), (over) => over.abort());
  const watch = async (): Promise<void> => {
    for await (const _ of setInterval(CANCEL_POLL_MS, undefined, { signal: over.signal })) {
      if (await tickets.isCancelled(id).catch(() => false)) return cancel.abort();
    }
  };
  watch().catch(() => {});

  const resumed = receipt.wasBegun;
  tell(resumed ? "resumed" : "started");
  log.add({ type: "job-start", worker: `${hostname()}:${process.pid}`, resumed });
  const workspace = { store: options.store, name, root, tools, allow, netEffects, secrets, limits };
  return await deliver(request, {
    workspace,
    store,
    receipt,
    nonce,
    model,
    signal: cancel.signal,
    onEvent: (event) => log.add(event),
    onPerformed: () => void log.end(),
  });
}

function readRequest(job: QueuedJob): JobRequest {
  if (typeof job.data?.request !== "string" || typeof job.data.nonce !== "string") {
    throw new EsgError("bad-job", "The job was not added by esg. Submit it with esg submit, or with JobClient.");
  }
  return checkRequest(JSON.parse(job.data.request));
}

/** The span is a child of the one in which the job was submitted. */
function inJobSpan<T>(job: QueuedJob, name: string, work: () => Promise<T>): Promise<T> {
  const tracing = findTracing();
  if (!tracing) return work();
  const attributes = { "esg.job.id": publicIdOf(job.id), "esg.job.type": job.name, "esg.workspace": name };
  const parent = tracing.propagation.extract(tracing.ROOT_CONTEXT, job.data.trace);
  return tracing.context.with(parent, () => inSpan("esg.job", attributes, work));
}

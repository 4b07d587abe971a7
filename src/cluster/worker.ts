/** Takes jobs from the queue, and decides whether each is done now, later or never. `delivery.ts` does the work. */
import { hostname } from "node:os";
import { EsgError, messageOf } from "../model/errors.ts";
import { checkLease, DEFAULT_LEASE_MS, openStore } from "../store/open.ts";
import { findTracing, inSpan } from "../telemetry/spans.ts";
import { Session } from "../workspace/session.ts";
import type { WorkspaceOptions } from "../workspace/types.ts";
import { deliver } from "./delivery.ts";
import { EventLog } from "./event-log.ts";
import { type Backend, type JobData, openBackend, publicIdOf, type QueuedJob, whenReady } from "./queue.ts";
import { Receipt } from "./receipt.ts";
import { checkRequest, type JobRequest } from "./requests.ts";
import type { Outcome, QueueOptions } from "./types.ts";

export interface WorkerOptions extends QueueOptions, Pick<WorkspaceOptions, "root" | "tools" | "allow" | "limits"> {
  /** How many jobs at once, each with a sandbox process of its own. The default is 1. */
  concurrency?: number;
  /** How long this worker may be silent before its jobs and workspaces go to another. */
  leaseMs?: number;
  /** For `fix` and `agent` jobs that name none. */
  model?: string;
  onEvent?: (event: WorkerEvent) => void;
}

export type WorkerEvent =
  | {
      type: "job";
      id: string;
      jobType: JobRequest["type"];
      name: string;
      /** A job that is "put-back" will be delivered again. */
      state: "started" | "resumed" | "done" | "cancelled" | "failed" | "put-back";
      message?: string;
    }
  /** Trouble with the queue, which the worker rides out. */
  | { type: "warning"; message: string };

export interface Worker extends AsyncDisposable {
  /** Takes no more jobs, and waits for those that are running. */
  close(): Promise<void>;
}

const MAX_CONCURRENCY = 1_000;
const CANCEL_POLL_MS = 500;
const RETRY_MS = 500;
/** Past this, the job itself is taken to be what kills its workers. */
const MAX_TAKEOVERS = 10;
const KEPT = { age: 7 * 24 * 60 * 60 };
/** These say nothing about the job. */
const PASSING = /^(workspace-busy|lease-lost|store-(unreachable|rolled-back|read-only|full))$/;

export async function startWorker(options: WorkerOptions): Promise<Worker> {
  const { concurrency = 1, leaseMs = DEFAULT_LEASE_MS } = options;
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > MAX_CONCURRENCY) {
    throw new EsgError(
      "bad-option",
      `concurrency must be a whole number from 1 to ${MAX_CONCURRENCY}, not ${concurrency}.`,
    );
  }
  // A worker that is set up wrongly would otherwise fail every job in the queue.
  checkLease(leaseMs);
  const {
    store: _store,
    queue: _queue,
    concurrency: _n,
    leaseMs: _ms,
    model: _model,
    onEvent: _on,
    ...setUp
  } = options;
  await (await Session.open(setUp)).close();

  const backend = await openBackend(options);
  const { bullmq, queue, connection, tickets } = backend;
  let lastWarning = "";
  const warn = (error: unknown): void => {
    const message = messageOf(error);
    if (message !== lastWarning) options.onEvent?.({ type: "warning", message });
    lastWarning = message;
  };
  const settings = {
    connection: backend.settings,
    autorun: false,
    concurrency,
    lockDuration: Math.ceil(leaseMs),
    stalledInterval: Math.ceil(leaseMs / 3),
    maxStalledCount: MAX_TAKEOVERS,
    runRetryDelay: RETRY_MS,
    removeOnComplete: KEPT,
    removeOnFail: KEPT,
  };
  const processor = (job: QueuedJob): Promise<string> => take(job, backend, { ...options, leaseMs });
  const worker = await connection.retry(() => {
    const worker = new bullmq.Worker<
      JobData,
      string,
      JobRequest["type"],
      InstanceType<typeof bullmq.PostgresQueueBackend>,
      number,
      typeof backend.settings
    >(queue.name, processor, settings, bullmq.createPostgresBackend);
    return whenReady(worker.on("error", warn));
  });

  // Only a short cut: the next job would soon look again by itself.
  const callNext = async ({ id, finishedOn }: QueuedJob): Promise<void> => {
    lastWarning = "";
    const next = finishedOn && (await tickets.retire(id as string));
    if (next) await (await queue.getJob(next))?.promote();
  };
  const onOver = (job: QueuedJob | undefined): void => void (job && callNext(job).catch(() => {}));
  worker.on("completed", onOver).on("failed", onOver).run().catch(warn);

  const close = async (): Promise<void> => {
    await worker.close();
    await queue.close();
  };
  return { close, [Symbol.asyncDispose]: close };
}

async function take(job: QueuedJob, backend: Backend, options: WorkerOptions & { leaseMs: number }): Promise<string> {
  const { bullmq, tickets, connection } = backend;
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
      id: publicIdOf(job),
      jobType: job.name,
      name,
      state,
      ...(message && { message }),
    });

  const work = async (request: JobRequest): Promise<Outcome> => {
    const store = await openStore(options.store, { name, waitMs: RETRY_MS, leaseMs: options.leaseMs });
    const log = new EventLog((row) => job.log(row));
    const cancel = new AbortController();
    const look = async (): Promise<void> => {
      if (await tickets.isCancelled(id).catch(() => false)) cancel.abort();
      timer?.refresh();
    };
    let timer: NodeJS.Timeout | undefined = setTimeout(look, CANCEL_POLL_MS);
    try {
      // A worker that was paused before it had the workspace may hold a job that others have since finished.
      const lost = await connection.retry(() =>
        backend.queue.getBackend().extendLocks([id], [job.token as string], Math.ceil(options.leaseMs)),
      );
      if (lost.length > 0) throw new EsgError("lease-lost", "The job has gone to another worker.");
      const receipt = await Receipt.open(store, id, job.data.nonce, tickets.isOver);
      if (receipt.progress.outcome) return receipt.progress.outcome;
      const resumed = receipt.progress.begun === true;
      tell(resumed ? "resumed" : "started");
      log.add({ type: "job-start", worker: `${hostname()}:${process.pid}`, resumed });
      const { root, tools, allow, limits, model } = options;
      return await deliver(request, {
        workspace: { store: options.store, name, root, tools, allow, limits },
        store,
        receipt,
        nonce: job.data.nonce,
        model,
        signal: cancel.signal,
        onEvent: (event) => log.add(event),
      });
    } finally {
      clearTimeout(timer);
      timer = undefined;
      await Promise.all([log.end(), store.close()]);
    }
  };

  try {
    const request = readRequest(job);
    name = request.name;
    const [cancelled, ahead] = await Promise.all([tickets.isCancelled(id), tickets.countAhead(id)]);
    if (!cancelled && ahead > 0) await putBack(ahead * RETRY_MS);
    const outcome = cancelled ? { cancelled } : await inJobSpan(job, name, () => work(request));
    tell(outcome.cancelled ? "cancelled" : "done");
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
  const attributes = { "esg.job.id": publicIdOf(job), "esg.job.type": job.name, "esg.workspace": name };
  const parent = tracing.propagation.extract(tracing.ROOT_CONTEXT, job.data.trace);
  return tracing.context.with(parent, () => inSpan("esg.job", attributes, work));
}

/** A BullMQ worker. `take.ts` decides what becomes of each job, and `delivery.ts` does the work. */
import type * as BullMQ from "bullmq";
import { EsgError, messageOf } from "../core/errors.ts";
import type { WorkspaceOptions } from "../engine/types.ts";
import { expectSandboxes, readPoolLimits } from "../executor/host/pool-limits.ts";
import { checkLease, DEFAULT_LEASE_MS } from "../store/open.ts";
import { Workspace } from "../workspace/workspace.ts";
import { type JobData, openBackend, type QueuedJob, whenReady } from "./queue.ts";
import type { JobRequest } from "./requests.ts";
import { RETRY_MS, take } from "./take.ts";
import type { QueueOptions } from "./types.ts";

export interface WorkerOptions
  extends QueueOptions,
    Pick<WorkspaceOptions, "root" | "tools" | "allow" | "netEffects" | "secrets" | "limits" | "requireConfinement"> {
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
      state: "started" | "resumed" | "held" | "done" | "cancelled" | "failed" | "put-back";
      message?: string;
    }
  /** Trouble with the queue, which the worker rides out. */
  | { type: "warning"; message: string };

export interface Worker extends AsyncDisposable {
  /** Takes no more jobs, and waits for those that are running. */
  close(): Promise<void>;
}

const MAX_CONCURRENCY = 1_000;
/** Past this, the job itself is taken to be what kills its workers. */
const MAX_TAKEOVERS = 10;
const KEPT = { age: 7 * 24 * 60 * 60 };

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
  readPoolLimits();
  expectSandboxes(concurrency);
  const {
    store: _store,
    queue: _queue,
    concurrency: _n,
    leaseMs: _ms,
    model: _model,
    onEvent: _on,
    ...setUp
  } = options;
  await (await Workspace.open(setUp)).close();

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
      BullMQ.PostgresQueueBackend,
      number,
      BullMQ.PostgresPoolConfig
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

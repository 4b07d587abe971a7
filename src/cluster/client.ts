/** Submits jobs and asks after them. It polls, so that it needs no connection of its own to outlive a restart. */
import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { EsgError } from "../core/errors.ts";
import type { LedgerCall, Settlement } from "../core/ledger.ts";
import { findTracing } from "../platform/spans.ts";
import { type Backend, type JobData, openBackend, type QueuedJob, queueIdOf, requeue } from "./queue.ts";
import { checkLabel, checkRequest, type JobRequest, type LedgerRequest } from "./requests.ts";
import type { JobEvent, JobOutcome, JobResult, JobResults, JobStatus, LedgerReport, QueueOptions } from "./types.ts";

const MAX_POLL_MS = 500;
const LOG_PAGE = 100;

/** BullMQ takes a lost answer to "completed" for a failure. The next attempt finds the receipt, and does no work. */
const RETRIES = { attempts: 5, backoff: { type: "exponential", delay: 500 } };

export interface Job<Result = JobResult> {
  readonly id: string;
  status(): Promise<JobStatus<Result>>;
  /** Every event from the first, until the job is over or held. The signal ends the waiting, not the job. */
  follow(options?: { signal?: AbortSignal }): AsyncGenerator<JobEvent, void>;
  /** Waits until the job is done or held. Rejects with the job's error if it failed, and with "job-cancelled" if it was cancelled. */
  result(options?: { signal?: AbortSignal }): Promise<Result>;
  /** Asks for the job to stop; finished steps are kept. False if it was over already. */
  cancel(): Promise<boolean>;
  /** Has a held job go on after a decision that was not made through this queue. False if it is not held. */
  resume(): Promise<boolean>;
}

export class JobClient implements AsyncDisposable {
  readonly #backend: Backend;
  readonly #closed = new AbortController();

  static async connect(options: QueueOptions): Promise<JobClient> {
    return new JobClient(await openBackend(options));
  }

  private constructor(backend: Backend) {
    this.#backend = backend;
    setMaxListeners(0, this.#closed.signal);
  }

  /** With an `id` that was submitted before, nothing is added, so a submission can safely be repeated. */
  async submit<Request extends JobRequest>(
    request: Request,
    { id }: { id?: string } = {},
  ): Promise<Job<JobResults[Request["type"]]>> {
    const checked = checkRequest(request);
    const job = this.job<JobResults[Request["type"]]>(id ?? randomUUID());
    const jobId = queueIdOf(job.id);
    const data: JobData = { request: JSON.stringify(checked), nonce: randomUUID(), trace: {} };
    const tracing = findTracing();
    tracing?.propagation.inject(tracing.context.active(), data.trace);
    await this.#ask(({ tickets }) => tickets.issue(jobId, checked.name));
    await this.#ask(({ queue }) => queue.add(checked.type, data, { ...RETRIES, jobId }));
    if (id !== undefined && (await this.#fetch(id)).data.request !== data.request) {
      throw new EsgError(
        "job-exists",
        `The id "${id}" belongs to a job that asked for something else. Give another id.`,
      );
    }
    return job;
  }

  /** A job that was submitted before, by any process. */
  job<Result = JobResult>(id: string): Job<Result> {
    checkLabel("A job's id", id);
    return {
      id,
      status: () => this.#status(id) as Promise<JobStatus<Result>>,
      follow: ({ signal } = {}) => this.#follow(id, signal),
      result: ({ signal } = {}) => this.#result(id, signal) as Promise<Result>,
      cancel: () => this.#cancel(id),
      resume: () => this.#fetch(id).then(() => this.#ask((backend) => requeue(backend, queueIdOf(id)))),
    };
  }

  /** The ledger of the workspace `name`. Like the three decisions, this is a job, which waits for its turn. */
  async calls(name: string): Promise<LedgerCall[]> {
    return (await this.#consult({ type: "calls", name })).calls;
  }

  /** Once a decision resolves, the jobs that waited for it are in the queue again. */
  approve(name: string, id: string): Promise<LedgerReport> {
    return this.#consult({ type: "approve", name, calls: [id] });
  }

  deny(name: string, id: string, reason?: string): Promise<LedgerReport> {
    return this.#consult({ type: "deny", name, call: id, reason });
  }

  settle(name: string, id: string, settlement: Settlement): Promise<LedgerReport> {
    return this.#consult({ ...settlement, type: "settle", name, call: id });
  }

  /** Jobs go on. Calls that are waiting for one reject with "closed". */
  close(): Promise<void> {
    this.#closed.abort(new EsgError("closed", "The client is closed. Connect again."));
    return this.#backend.queue.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #consult(request: LedgerRequest): Promise<LedgerReport> {
    return (await this.submit(request)).result();
  }

  async #status(id: string): Promise<JobStatus> {
    const phase = await this.#phase(id);
    const job = await this.#fetch(id);
    const known = { id, type: job.name, name: (JSON.parse(job.data.request) as JobRequest).name };
    if (phase === "failed") {
      const [, code = "job-failed", message = job.failedReason] = /^([a-z-]+): (.*)$/s.exec(job.failedReason) ?? [];
      return { ...known, state: "failed", error: { code, message } };
    }
    if (phase !== "completed") return { ...known, state: phase };
    // A held job may have been put back since its phase was read.
    if (!job.returnvalue) return { ...known, state: "waiting" };
    const { cancelled, result, hold } = JSON.parse(job.returnvalue) as JobOutcome;
    if (hold) return { ...known, state: "held", result, waiting: hold.waiting };
    return { ...known, state: cancelled ? "cancelled" : "done", ...(result && { result }) };
  }

  /** Cheap, unlike the job itself, which holds a program. */
  async #phase(id: string): Promise<"waiting" | "running" | "cancelled" | "completed" | "failed"> {
    // In this order: a worker that takes the job after the second answer is sure to see the first.
    const cancelled = await this.#ask(({ tickets }) => tickets.isCancelled(queueIdOf(id)));
    const state = await this.#ask(({ queue }) => queue.getJobState(queueIdOf(id)));
    if (state === "unknown") throw this.#unknown(id);
    if (state === "completed" || state === "failed") return state;
    return state === "active" ? "running" : cancelled ? "cancelled" : "waiting";
  }

  /** Yields at each look, and once more when the job is over. */
  async *#poll(id: string, signal: AbortSignal | undefined): AsyncGenerator<void, void> {
    const stop = AbortSignal.any([this.#closed.signal, ...(signal ? [signal] : [])]);
    for (let pause = 10; ; pause = Math.min(pause * 1.5, MAX_POLL_MS)) {
      stop.throwIfAborted();
      const phase = await this.#phase(id);
      yield;
      if (phase !== "waiting" && phase !== "running") return;
      await sleep(pause, undefined, { signal: stop }).catch(() => {});
    }
  }

  async *#follow(id: string, signal: AbortSignal | undefined): AsyncGenerator<JobEvent, void> {
    let seen = 0;
    for await (const _ of this.#poll(id, signal)) {
      for (let more = true; more; ) {
        const { logs } = await this.#ask(({ queue }) => queue.getJobLogs(queueIdOf(id), seen, seen + LOG_PAGE - 1));
        seen += logs.length;
        more = logs.length === LOG_PAGE;
        for (const row of logs) yield* JSON.parse(row) as JobEvent[];
      }
    }
  }

  async #result(id: string, signal: AbortSignal | undefined): Promise<JobResult> {
    for await (const _ of this.#poll(id, signal));
    const { state, result, error } = await this.#status(id);
    if (error) throw new EsgError(error.code, error.message);
    if (state === "waiting" || state === "running") return this.#result(id, signal);
    if (state !== "cancelled" && result) return result;
    throw new EsgError(
      "job-cancelled",
      `The job ${id} was cancelled. Submit it again to go on from its last finished step.`,
    );
  }

  async #cancel(id: string): Promise<boolean> {
    const { state, name } = await this.#status(id);
    if (state !== "waiting" && state !== "running" && state !== "held") return false;
    const mark = (): Promise<void> => this.#ask(({ tickets }) => tickets.cancel(queueIdOf(id), name));
    await mark();
    // Only a job in the queue can end as cancelled. Until it is back there, its mark may be cleared away.
    if (await this.#ask((backend) => requeue(backend, queueIdOf(id)))) await mark();
    return true;
  }

  async #fetch(id: string): Promise<QueuedJob> {
    const job = await this.#ask(({ queue }) => queue.getJob(queueIdOf(id)));
    if (!job) throw this.#unknown(id);
    return job;
  }

  /** A closed queue never answers. */
  async #ask<T>(question: (backend: Backend) => Promise<T>): Promise<T> {
    const { signal } = this.#closed;
    signal.throwIfAborted();
    const { promise, reject } = Promise.withResolvers<never>();
    const onClose = (): void => reject(signal.reason);
    signal.addEventListener("abort", onClose);
    try {
      return await Promise.race([promise, this.#backend.connection.retry(() => question(this.#backend))]);
    } finally {
      signal.removeEventListener("abort", onClose);
    }
  }

  #unknown(id: string): EsgError {
    return new EsgError(
      "unknown-job",
      `There is no job "${id}" in the queue "${this.#backend.queue.name}". Check the id and the queue; a finished job is kept for 7 days.`,
    );
  }
}

export { type Job, JobClient } from "./client.ts";
export type { AgentRequest, FixRequest, JobRequest, LedgerRequest, ReplayRequest, RunRequest } from "./requests.ts";
export type { JobEvent, JobResult, JobState, JobStatus, LedgerReport, QueueOptions } from "./types.ts";
export { startWorker, type Worker, type WorkerEvent, type WorkerOptions } from "./worker.ts";

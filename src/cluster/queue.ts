/** BullMQ, set up on the store's database. */
import type * as BullMQ from "bullmq";
import type { PoolConfig } from "pg";
import { EsgError } from "../core/errors.ts";
import { parseLocation, redact } from "../store/location.ts";
import { connect, POOL_SETTINGS, type PostgresConnection } from "../store/postgres/connection.ts";
import { migrate } from "../store/postgres/schema.ts";
import { checkLabel, type JobRequest } from "./requests.ts";
import { Tickets } from "./tickets.ts";
import type { JobOutcome, QueueOptions } from "./types.ts";

/** Apart from any queue that the application itself keeps in this database. */
const SCHEMA = "esg_queue";
const START_PATIENCE_MS = 5_000;

/** Requests and outcomes travel as JSON text, because jsonb refuses NUL and lone surrogates, and reorders keys. */
export interface JobData {
  request: string;
  /** Tells this job from an older one with the same id, in all that the workspace remembers of it. */
  nonce: string;
  /** The submitter's span. */
  trace: Record<string, string>;
}

type Type = JobRequest["type"];
export type QueuedJob = BullMQ.Job<JobData, string, Type>;

export interface Backend {
  bullmq: typeof BullMQ;
  settings: BullMQ.PostgresPoolConfig;
  queue: BullMQ.Queue<
    JobData,
    string,
    Type,
    JobData,
    string,
    Type,
    BullMQ.PostgresQueueBackend,
    BullMQ.PostgresConnectionOptions
  >;
  /** Its `retry` carries a call to the queue through a restart, and keeps the password out of errors. */
  connection: PostgresConnection;
  tickets: Tickets;
}

export async function openBackend({ store, queue: name = "default" }: QueueOptions): Promise<Backend> {
  checkLabel("A queue's name", name);
  const place = parseLocation(store);
  if (place.kind !== "postgres") {
    throw new EsgError(
      "bad-store",
      `Jobs need a PostgreSQL store, and ${redact(store)} is not one. Give a postgres:// URL.`,
    );
  }
  const bullmq = await import("bullmq").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new EsgError("missing-package", 'Jobs need two more packages. Install them with "npm install bullmq pg".');
  });
  const connection = await connect(place.url);
  await connection.use(async (client) => {
    await migrate(client, connection.label);
    // Migrating asks for rights that a client of a finished set-up need not have.
    const version = await bullmq.assertSchemaCompatibility(client, SCHEMA).catch((error: unknown) => {
      if (error instanceof bullmq.SchemaMigrationRequiredError) return 0;
      throw error;
    });
    if (version < bullmq.LATEST_SCHEMA_VERSION) await bullmq.runMigrations(client, SCHEMA);
  }, START_PATIENCE_MS);

  const settings = { ...POOL_SETTINGS, ...withSearchPath(place.url), schema: SCHEMA, max: 4 };
  const queue = await connection.retry(async () => {
    const queue: Backend["queue"] = new bullmq.Queue(name, { connection: settings }, bullmq.createPostgresBackend);
    // These come from idle connections. A call that meets the fault reports it.
    queue.on("error", () => {});
    return whenReady(queue);
  });
  const isOver = async (id: string): Promise<boolean> =>
    /^(completed|failed|unknown)$/.test(await connection.retry(() => queue.getJobState(id)));
  return { bullmq, settings, queue, connection, tickets: new Tickets(connection, name, isOver) };
}

export async function findHeldJob({ queue, connection }: Backend, id: string): Promise<QueuedJob | undefined> {
  const job = await connection.retry(() => queue.getJob(id));
  return job?.returnvalue && (JSON.parse(job.returnvalue) as JobOutcome).hold ? job : undefined;
}

/** Puts a held job back in the queue, behind the other jobs of its workspace. False if it is not held. */
export async function requeue(backend: Backend, id: string): Promise<boolean> {
  const job = await findHeldJob(backend, id);
  if (!job) return false;
  await backend.tickets.issue(id, (JSON.parse(job.data.request) as JobRequest).name);
  await backend.connection
    .retry(() => job.retry("completed", { resetAttemptsMade: true }))
    .catch(async (error) => {
      // Someone else may have put it back meanwhile.
      if (await findHeldJob(backend, id)) throw error;
    });
  return true;
}

/** BullMQ remembers a first connection that failed for ever, so such an object is closed and made again. */
export async function whenReady<T extends { waitUntilReady(): Promise<unknown>; close(): Promise<void> }>(
  part: T,
): Promise<T> {
  try {
    await part.waitUntilReady();
    return part;
  } catch (error) {
    await part.close();
    throw error;
  }
}

/**
 * BullMQ sends its search path in the start-up parameter `options`, which PgBouncer refuses. pg prefers the URL's own
 * `options`, even if empty, so the URL always has one, and each new connection sets the path with a statement.
 */
function withSearchPath(url: string): Pick<PoolConfig, "connectionString" | "verify"> {
  const [address, query] = url.split(/\?(.*)/s);
  const parameters = new URLSearchParams(query);
  if (!parameters.has("options")) parameters.set("options", "");
  return {
    connectionString: `${address}?${parameters}`,
    verify: (client, done) => client.query(`SET search_path = ${SCHEMA}`, (error) => done(error ?? undefined)),
  };
}

/** BullMQ keeps its own numbering for ids that are integers. */
export const queueIdOf = (id: string): string => `job-${id}`;
export const publicIdOf = (id: string | undefined): string => String(id).replace(/^job-/, "");

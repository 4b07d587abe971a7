/**
 * The two things that BullMQ does not record of a job: its place among those of its workspace, and that it was cancelled.
 * Whether a job is over is always the queue's word, so a ticket that a crash left behind holds nothing up.
 */
import { hashOf } from "../core/hash.ts";
import type { PostgresConnection } from "../store/postgres/connection.ts";

export class Tickets {
  readonly isOver: (job: string) => Promise<boolean>;
  readonly #connection: PostgresConnection;
  readonly #queue: string;

  constructor(connection: PostgresConnection, queue: string, isOver: (job: string) => Promise<boolean>) {
    this.#connection = connection;
    this.#queue = queue;
    this.isOver = isOver;
  }

  async issue(job: string, workspace: string): Promise<void> {
    await this.#query(
      "INSERT INTO esg.tickets (queue, job, name_hash) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
      job,
      hashOf(workspace),
    );
  }

  async cancel(job: string, workspace: string): Promise<void> {
    await this.#query(
      `INSERT INTO esg.tickets (queue, job, name_hash, cancelled) VALUES ($1, $2, $3, true)
       ON CONFLICT (queue, job) DO UPDATE SET cancelled = true`,
      job,
      hashOf(workspace),
    );
  }

  async isCancelled(job: string): Promise<boolean> {
    return (
      (await this.#query("SELECT job FROM esg.tickets WHERE queue = $1 AND job = $2 AND cancelled", job)).length > 0
    );
  }

  /** About how many jobs of the workspace must end before this one begins. Zero is exact. */
  async countAhead(job: string): Promise<number> {
    const ahead = await this.#query(
      `SELECT other.job FROM esg.tickets own JOIN esg.tickets other USING (queue, name_hash)
       WHERE queue = $1 AND own.job = $2 AND other.serial < own.serial ORDER BY other.serial LIMIT 100`,
      job,
    );
    for (const [index, other] of ahead.entries()) {
      if (!(await this.isOver(other))) return ahead.length - index;
      await this.retire(other);
    }
    return ahead.length === 0 ? 0 : this.countAhead(job);
  }

  /** For a job that is over. Gives the workspace's next one. */
  async retire(job: string): Promise<string | undefined> {
    const [next] = await this.#query(
      `WITH gone AS (DELETE FROM esg.tickets WHERE queue = $1 AND job = $2 RETURNING name_hash)
       SELECT job FROM esg.tickets JOIN gone USING (name_hash) WHERE queue = $1 AND job <> $2 ORDER BY serial LIMIT 1`,
      job,
    );
    return next;
  }

  async #query(sql: string, ...parameters: string[]): Promise<string[]> {
    return (await this.#connection.query<{ job: string }>(sql, [this.#queue, ...parameters])).map((row) => row.job);
  }
}

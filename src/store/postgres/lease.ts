import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { hashOf } from "../../core/hash.ts";
import { escapeName } from "../encoding.ts";
import { busy } from "../errors.ts";
import { type PostgresConnection, RECONNECT_MS } from "./connection.ts";

const POLL_MS = 100;

/**
 * The lease was last renewed before the server restarted, and that was recently. The server may have spent more than a
 * term recovering, and does not say when it was done. So the new term begins when another process first asks.
 */
const AWAITS_NEW_TERM = `workspaces.expires <> '-infinity'
  AND workspaces.expires - workspaces.term < pg_postmaster_start_time()
  AND clock_timestamp() < pg_postmaster_start_time() + workspaces.term + interval '${RECONNECT_MS} milliseconds'`;

/**
 * The right to write one workspace. Only the server's clock is read.
 *
 * Expiry lets another process take over, which raises the fence. It is the fence that stops the old holder,
 * so one that was slow but was not replaced carries on. Nobody could renew while the server was down,
 * so every lease starts afresh when the server is back.
 */
export interface Lease {
  readonly workspace: string;
  readonly fence: string;
  /** The workspace did not exist before. */
  readonly isFirst: boolean;
  readonly ms: number;
  /** As a PostgreSQL interval. */
  readonly duration: string;
  /** Whether a renewal has found another holder. */
  readonly lost: boolean;
  release(): Promise<void>;
}

export async function takeLease(
  connection: PostgresConnection,
  name: string,
  waitMs: number,
  leaseMs: number,
): Promise<Lease> {
  const escaped = escapeName(name);
  const duration = `${Math.ceil(leaseMs)} milliseconds`;
  // Names this attempt, so that it can be repeated when its answer is lost.
  const holder = randomUUID();
  const deadline = performance.now() + waitMs;
  for (;;) {
    const [taken] = await connection.query<{ id: string; fence: string }>(
      `INSERT INTO esg.workspaces (name_hash, name, holder, term, expires)
       VALUES ($1, $2, $3, $4::interval, clock_timestamp() + $4::interval)
       ON CONFLICT (name_hash) DO UPDATE
         SET holder = $3, fence = workspaces.fence + 1, commits = 0, term = $4::interval,
           expires = clock_timestamp() + $4::interval
         WHERE (workspaces.expires < clock_timestamp() AND NOT (${AWAITS_NEW_TERM})) OR workspaces.holder = $3
       RETURNING id, fence`,
      [hashOf(escaped), escaped, holder, duration],
    );
    if (taken) return keepLease(connection, taken.id, taken.fence, duration, leaseMs);
    await connection.query(
      `UPDATE esg.workspaces SET expires = clock_timestamp() + term WHERE name_hash = $1 AND ${AWAITS_NEW_TERM}`,
      [hashOf(escaped)],
    );
    if (performance.now() >= deadline) {
      throw busy(
        connection.label,
        name,
        "Wait for the other esg to finish. If it was killed, its lease will soon run out.",
      );
    }
    await sleep(POLL_MS);
  }
}

function keepLease(
  connection: PostgresConnection,
  workspace: string,
  fence: string,
  duration: string,
  ms: number,
): Lease {
  const everyMs = ms / 3;
  let lost = false;
  let renewing = false;
  const timer = setInterval(async () => {
    if (renewing) return;
    renewing = true;
    // A renewal that fails is tried again at the next tick; a commit reports a server that stays away.
    const rows = await connection
      .query(
        "UPDATE esg.workspaces SET expires = clock_timestamp() + $3::interval WHERE id = $1 AND fence = $2 RETURNING id",
        [workspace, fence, duration],
        0,
      )
      .catch(() => undefined);
    renewing = false;
    lost = rows?.length === 0;
    if (lost) clearInterval(timer);
  }, everyMs).unref();

  return {
    workspace,
    fence,
    isFirst: Number(fence) === 1,
    ms,
    duration,
    get lost(): boolean {
      return lost;
    },
    async release(): Promise<void> {
      clearInterval(timer);
      // Raising the fence voids a renewal or commit still on its way. With the server away, the lease just runs out.
      await connection
        .query(
          "UPDATE esg.workspaces SET expires = '-infinity', fence = fence + 1 WHERE id = $1 AND fence = $2",
          [workspace, fence],
          everyMs,
        )
        .catch(() => {});
    },
  };
}

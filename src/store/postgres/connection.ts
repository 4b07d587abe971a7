import { setTimeout as sleep } from "node:timers/promises";
import type { Pool, PoolClient } from "pg";
import { EsgError, messageOf } from "../../core/errors.ts";
import { damaged } from "../errors.ts";
import { redact } from "../location.ts";

/** How long an open workspace waits for the server to come back. */
export const RECONNECT_MS = 60_000;

/** A lost connection, a server that is stopping, starting or has no slot free, and a transaction that lost a race. */
const PASSING_STATES = /^(08(?!P01)|57P0[1-35]|53300|40001|40P01)/;
const PASSING_SYSTEM_CODES = /^(ECONN|EPIPE|ETIMEDOUT|EHOST|ENET|ENOENT|ENOTFOUND|EAI_AGAIN)/;
/** pg gives these no code. */
const PASSING_MESSAGES = /connection terminated|timeout|not queryable/i;

export const POOL_SETTINGS = {
  fallback_application_name: "esg",
  keepAlive: true,
  keepAliveInitialDelayMillis: 10_000,
  connectionTimeoutMillis: 10_000,
  query_timeout: 120_000,
};

/** By URL. An idle pool closes its connections and lets the process end, so none is ever removed. */
const connections = new Map<string, PostgresConnection>();

export async function connect(url: string): Promise<PostgresConnection> {
  const { default: pg } = await import("pg").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new EsgError(
      "missing-package",
      'A PostgreSQL store needs the "pg" package. Install it with "npm install pg".',
    );
  });
  let connection = connections.get(url);
  if (connection === undefined) {
    const pool = new pg.Pool({ ...POOL_SETTINGS, connectionString: url, allowExitOnIdle: true });
    // A broken connection also emits its error, which would end the process. The query that meets it reports it.
    pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
    connection = new PostgresConnection(pool, redact(url));
    connections.set(url, connection);
  }
  return connection;
}

/** Runs work that is safe to repeat until the server answers. */
export class PostgresConnection {
  /** The URL without its password. */
  readonly label: string;
  readonly #pool: Pool;

  constructor(pool: Pool, label: string) {
    this.#pool = pool;
    this.label = label;
  }

  query<Row>(sql: string, parameters: unknown[], patienceMs?: number): Promise<Row[]> {
    return this.use(async (client) => (await client.query(sql, parameters)).rows as Row[], patienceMs);
  }

  use<T>(work: (client: PoolClient) => Promise<T>, patienceMs?: number): Promise<T> {
    let connected = false;
    const attempt = async (): Promise<T> => {
      connected = false;
      const client = await this.#pool.connect();
      connected = true;
      try {
        const result = await work(client);
        client.release();
        return result;
      } catch (error) {
        // Closing the connection also ends any transaction that the work left open.
        client.release(true);
        throw error;
      }
    };
    // After a restart the pool may hand out a dead connection, which says nothing about the server.
    return this.retry(attempt, patienceMs, (attempts) => connected && attempts < this.#pool.options.max);
  }

  /** Also for work that reaches the same server through a pool of its own. */
  async retry<T>(
    work: () => Promise<T>,
    patienceMs = RECONNECT_MS,
    isExcused?: (attempts: number) => boolean,
  ): Promise<T> {
    let deadline: number | undefined;
    for (let attempt = 0; ; attempt++) {
      try {
        return await work();
      } catch (error) {
        deadline ??= performance.now() + patienceMs;
        const mayRetry = performance.now() < deadline || isExcused?.(attempt);
        if (!isPassing(error) || !mayRetry) throw explain(error, this.label);
        await sleep(Math.min(10 * 2 ** attempt, 500) * (0.5 + Math.random()));
      }
    }
  }
}

function codeOf(error: unknown): string {
  return String((error as { code?: unknown }).code ?? "");
}

function isPassing(error: unknown): boolean {
  const code = codeOf(error);
  return code === ""
    ? PASSING_MESSAGES.test(messageOf(error))
    : PASSING_STATES.test(code) || PASSING_SYSTEM_CODES.test(code);
}

/** The cause is left off, because a driver's error may carry the whole URL. */
function explain(error: unknown, store: string): EsgError {
  if (error instanceof EsgError) return error;
  const code = codeOf(error);
  const detail = messageOf(error) || code;
  if (isPassing(error)) {
    return new EsgError(
      "store-unreachable",
      `The store ${store} does not answer (${detail}). Check that PostgreSQL is running at that address.`,
    );
  }
  if (code.startsWith("28") || code === "42501" || detail.startsWith("SASL")) {
    return new EsgError(
      "store-denied",
      `The store ${store} refused access: ${detail}. Check the user, the password and the user's privileges.`,
    );
  }
  switch (code) {
    case "ERR_INVALID_URL":
      return new EsgError(
        "bad-store",
        `${store} is not a valid URL. Write postgres://USER:PASSWORD@HOST:PORT/DATABASE.`,
      );
    case "3D000":
      return new EsgError("bad-store", `The store ${store} cannot be opened: ${detail}. Create it with "createdb".`);
    case "53100":
      return new EsgError(
        "store-full",
        `There is no room left for the store ${store}. Free some space, then try again.`,
      );
    case "25006":
      return new EsgError("store-read-only", `The store ${store} is read-only. Connect to the primary server.`);
    case "XX001":
    case "XX002":
      return damaged(store, detail);
    default:
      return new EsgError(
        "store-failed",
        `The store ${store} cannot be used: ${detail}. Check the URL and the server's log.`,
      );
  }
}

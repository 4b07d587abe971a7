/**
 * Invariant: a batch is applied at most once, and only while this process holds the workspace's fence.
 * Commits are numbered, so one whose answer was lost is simply sent again.
 * Guarded by test/integration/postgres-faults.test.ts.
 */
import { EsgError } from "../../core/errors.ts";
import {
  AFTER_NAMES,
  type BlobRow,
  type DocumentRow,
  decodeDocuments,
  escapeName,
  inKeyOrder,
  unescapeName,
  wholeBlobs,
} from "../encoding.ts";
import { closed } from "../errors.ts";
import { pick } from "../memory.ts";
import { Batch, type Store } from "../store.ts";
import { documentId, encodeChanges } from "./changes.ts";
import { connect, type PostgresConnection } from "./connection.ts";
import { type Lease, takeLease } from "./lease.ts";
import { checkFormat, migrate } from "./schema.ts";

/** A server that is slower than half a lease would otherwise be asked for ever. */
const MAX_CONFIRMATIONS = 3;

/** The steady clock stands still while the machine sleeps, and the wall clock can be set back. */
const now = (): number[] => [performance.now(), Date.now()];

export async function openPostgres(url: string, name: string, waitMs: number, leaseMs: number): Promise<Store> {
  const connection = await connect(url);
  await connection.use((client) => migrate(client, connection.label), waitMs);
  return new PostgresStore(connection, name, await takeLease(connection, name, waitMs, leaseMs));
}

export async function listPostgres(url: string): Promise<string[]> {
  const connection = await connect(url);
  if ((await connection.use((client) => checkFormat(client, connection.label), 0)) === 0) return [];
  const rows = await connection.query<{ name: string }>(
    "SELECT name FROM esg.workspaces WHERE EXISTS (SELECT FROM esg.documents WHERE workspace = workspaces.id)",
    [],
  );
  return rows.map((row) => unescapeName(row.name)).sort();
}

class PostgresStore implements Store {
  readonly #connection: PostgresConnection;
  readonly #name: string;
  readonly #lease: Lease;
  /** In a workspace that this lease created, the collections written since. The others are empty, so they need no query. */
  readonly #written: Set<string> | undefined;
  #commits = 0;
  /** When the last commit that succeeded was sent. */
  #confirmed: number[] = [];
  /** Calls take effect in the order in which they were made, as on the other stores. */
  #queue: Promise<unknown> = Promise.resolve();
  /** Set once this process no longer knows what the workspace holds. */
  #failure: EsgError | undefined;
  #closing: Promise<void> | undefined;

  constructor(connection: PostgresConnection, name: string, lease: Lease) {
    this.#connection = connection;
    this.#name = name;
    this.#lease = lease;
    this.#written = lease.isFirst ? new Set() : undefined;
  }

  async read(collection: string, keys: readonly string[]): Promise<Map<string, string>> {
    const rows = await this.#selectDocuments(
      collection,
      "SELECT key, value, checksum FROM esg.documents WHERE workspace = $1 AND id = ANY($2)",
      keys.map((key) => documentId(collection, key)),
    );
    return pick(decodeDocuments(collection, rows, this.#connection.label), keys);
  }

  async list(collection: string, prefix = ""): Promise<Map<string, string>> {
    const start = escapeName(prefix);
    const rows = await this.#selectDocuments(
      collection,
      `SELECT key, value, checksum FROM esg.documents
       WHERE workspace = $1 AND left(collection, 200) = left($2, 200) AND collection = $2
         AND left(key, 200) BETWEEN left($3, 200) AND left($4, 200) AND key >= $3 AND key < $4`,
      escapeName(collection),
      start,
      start + AFTER_NAMES,
    );
    return inKeyOrder(decodeDocuments(collection, rows, this.#connection.label));
  }

  async collections(): Promise<string[]> {
    const rows = await this.#select<{ collection: string }>(
      "SELECT DISTINCT collection FROM esg.documents WHERE workspace = $1",
    );
    return rows.map((row) => unescapeName(row.collection)).sort();
  }

  async readBlobs(hashes: readonly string[]): Promise<Map<string, Uint8Array>> {
    const rows = await this.#select<BlobRow>(
      "SELECT hash, bytes FROM esg.blobs WHERE workspace = $1 AND hash = ANY($2)",
      hashes,
    );
    return pick(wholeBlobs(rows), hashes);
  }

  async listBlobs(): Promise<Map<string, number>> {
    const rows = await this.#select<{ hash: string; size: number }>(
      "SELECT hash, length(bytes) AS size FROM esg.blobs WHERE workspace = $1",
    );
    return new Map(rows.map(({ hash, size }) => [hash, size]));
  }

  /** An empty batch is sent too: it shows that this process is still the writer. */
  async commit(batch: Batch): Promise<void> {
    const changes = [batch.durable, ...encodeChanges(batch)];
    for (const collection of batch.documents.keys()) this.#written?.add(collection);
    await this.#inTurn(async () => {
      const sent = now();
      const outcome = await this.#send(changes);
      if (outcome === "committed") {
        this.#commits++;
        this.#confirmed = sent;
        return;
      }
      this.#failure =
        outcome === "fenced"
          ? this.#leaseLost()
          : new EsgError(
              "store-rolled-back",
              `The store ${this.#connection.label} has lost commits that it had confirmed, as after a failover. Open the workspace again.`,
            );
      throw this.#failure;
    });
    // An outside write follows, and this process may have been paused while the answer was on its way.
    if (batch.durable) await this.checkWriter();
  }

  async checkWriter(): Promise<void> {
    // Each commit renews the lease, so nobody can have taken over soon after one was sent.
    for (let asked = 0; asked < MAX_CONFIRMATIONS; asked++) {
      if (now().every((time, clock) => time - (this.#confirmed[clock] ?? -Infinity) < this.#lease.ms / 2)) return;
      await this.commit(new Batch());
    }
  }

  /** The tables are shared with other workspaces, so this takes no lock that would stop them. */
  async compact(): Promise<void> {
    await this.#inTurn(() => this.#connection.query("VACUUM (SKIP_LOCKED) esg.documents, esg.blobs", []));
  }

  close(): Promise<void> {
    this.#closing ??= this.#queue.then(() => this.#lease.release());
    return this.#closing;
  }

  async #send(changes: unknown[]): Promise<string | undefined> {
    const { workspace, fence, duration } = this.#lease;
    let attempts = 0;
    try {
      return await this.#connection.use(async (client) => {
        attempts++;
        const { rows } = await client.query<{ outcome: string }>(
          "SELECT esg.commit_batch($1, $2, $3, $4, $5, $6, $7, $8) AS outcome",
          [workspace, fence, this.#commits + 1, duration, ...changes],
        );
        return rows[0]?.outcome;
      });
    } catch (error) {
      const { code, message } = error as EsgError;
      // An attempt that got no answer may have been applied.
      if (attempts > 1 || (attempts === 1 && code === "store-unreachable")) {
        this.#failure = new EsgError(code, `${message} Then open the workspace again.`);
      }
      throw this.#failure ?? error;
    }
  }

  #selectDocuments(collection: string, sql: string, ...parameters: unknown[]): Promise<DocumentRow[]> {
    return this.#written?.has(collection) === false ? this.#inTurn(async () => []) : this.#select(sql, ...parameters);
  }

  /** The workspace is every query's first parameter. */
  #select<Row>(sql: string, ...parameters: unknown[]): Promise<Row[]> {
    return this.#inTurn(() => this.#connection.query<Row>(sql, [this.#lease.workspace, ...parameters]));
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.#closing) throw closed(this.#connection.label);
    const result = this.#queue.then(() => {
      if (this.#lease.lost) throw this.#leaseLost();
      if (this.#failure) throw this.#failure;
      return work();
    });
    this.#queue = result.then(ignore, ignore);
    return result;
  }

  #leaseLost(): EsgError {
    return new EsgError(
      "lease-lost",
      `Another process has taken over the workspace ${JSON.stringify(this.#name)} in ${this.#connection.label}, because this one was silent for too long. Open it again to go on.`,
    );
  }
}

function ignore(): void {}

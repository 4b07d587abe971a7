import { existsSync } from "node:fs";
import type { DatabaseSync as Database, StatementSync } from "node:sqlite";
import {
  AFTER_NAMES,
  type BlobRow,
  type DocumentRow,
  decodeDocuments,
  encodeDocument,
  escapeName,
  inKeyOrder,
  unescapeName,
  wholeBlobs,
} from "../encoding.ts";
import { closed } from "../errors.ts";
import type { Batch, Store } from "../store.ts";
import { BUSY_MS, DatabaseSync, explain, transact, whileBusy } from "./driver.ts";
import { checkStoreFile, createStoreFile, keepPrivate } from "./file.ts";
import { lockWorkspace } from "./lock.ts";
import { checkFormat, migrate } from "./schema.ts";

export async function openSqlite(path: string, name: string, waitMs: number): Promise<Store> {
  let opened: Database | undefined;
  try {
    if (!existsSync(path)) createStoreFile(path);
    checkStoreFile(path);
    const database = new DatabaseSync(path, { timeout: BUSY_MS });
    opened = database;
    // Turning WAL on does not wait for a lock, as other statements do.
    if (!(await whileBusy(BUSY_MS, () => migrate(database, path)))) migrate(database, path);
    keepPrivate(path);
    return new SqliteStore(database, path, name, await lockWorkspace(path, name, waitMs));
  } catch (error) {
    opened?.close();
    throw explain(error, path);
  }
}

export function listSqlite(path: string): string[] {
  if (!existsSync(path)) return [];
  let database: Database | undefined;
  try {
    checkStoreFile(path);
    database = new DatabaseSync(path, { timeout: BUSY_MS });
    if (checkFormat(database, path) === 0) return [];
    const rows = database.prepare("SELECT DISTINCT workspace FROM documents").all();
    return rows.map((row) => unescapeName(row.workspace as string)).sort();
  } catch (error) {
    throw explain(error, path);
  } finally {
    database?.close();
  }
}

/** Every method does its work before it first yields, so calls take effect in the order in which they were made. */
export class SqliteStore implements Store {
  readonly #database: Database;
  readonly #path: string;
  readonly #workspace: string;
  readonly #unlock: () => void;
  readonly #statements = new Map<string, StatementSync>();

  constructor(database: Database, path: string, name: string, unlock: () => void) {
    this.#database = database;
    this.#path = path;
    this.#workspace = escapeName(name);
    this.#unlock = unlock;
  }

  async read(collection: string, keys: readonly string[]): Promise<Map<string, string>> {
    const rows = this.#select<DocumentRow>(
      `SELECT documents.key, documents.value, checksum FROM json_each(?3) AS wanted
       CROSS JOIN documents ON workspace = ?1 AND collection = ?2 AND documents.key = wanted.value`,
      escapeName(collection),
      JSON.stringify(keys.map(escapeName)),
    );
    return decodeDocuments(collection, rows, this.#path);
  }

  async list(collection: string, prefix = ""): Promise<Map<string, string>> {
    const start = escapeName(prefix);
    const rows = this.#select<DocumentRow>(
      "SELECT key, value, checksum FROM documents WHERE workspace = ? AND collection = ? AND key >= ? AND key < ?",
      escapeName(collection),
      start,
      start + AFTER_NAMES,
    );
    return inKeyOrder(decodeDocuments(collection, rows, this.#path));
  }

  async collections(): Promise<string[]> {
    const rows = this.#select<{ collection: string }>("SELECT DISTINCT collection FROM documents WHERE workspace = ?");
    return rows.map((row) => unescapeName(row.collection)).sort();
  }

  async readBlobs(hashes: readonly string[]): Promise<Map<string, Uint8Array>> {
    return wholeBlobs(
      this.#select<BlobRow>(
        "SELECT hash, bytes FROM json_each(?2) AS wanted CROSS JOIN blobs ON workspace = ?1 AND hash = wanted.value",
        JSON.stringify(hashes),
      ),
    );
  }

  async listBlobs(): Promise<Map<string, number>> {
    const rows = this.#select<{ hash: string; size: number }>(
      "SELECT hash, length(bytes) AS size FROM blobs WHERE workspace = ?",
    );
    return new Map(rows.map(({ hash, size }) => [hash, size]));
  }

  async commit(batch: Batch): Promise<void> {
    this.#use((database) => {
      if (batch.empty) return;
      if (batch.durable) database.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
      try {
        transact(database, () => this.#apply(batch));
      } finally {
        if (batch.durable) database.exec("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = OFF");
      }
    });
  }

  /** Unlike VACUUM, this needs no room for a second copy of the store. */
  async compact(): Promise<void> {
    this.#use((database) => database.exec("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)"));
  }

  async close(): Promise<void> {
    if (!this.#database.isOpen) return;
    try {
      this.#use((database) => database.close());
    } finally {
      this.#unlock();
    }
  }

  #apply(batch: Batch): void {
    for (const [name, changes] of batch.documents) {
      const collection = escapeName(name);
      for (const [key, text] of changes) {
        if (text === undefined) {
          this.#run(
            "DELETE FROM documents WHERE workspace = ? AND collection = ? AND key = ?",
            collection,
            escapeName(key),
          );
          continue;
        }
        const row = encodeDocument(name, key, text);
        this.#run(
          `INSERT INTO documents VALUES (?, ?, ?, ?, coalesce(?, x''))
           ON CONFLICT DO UPDATE SET checksum = excluded.checksum, value = excluded.value`,
          collection,
          row.key,
          row.checksum,
          row.value,
        );
      }
    }
    for (const [hash, bytes] of batch.blobs) {
      if (bytes === undefined) {
        this.#run("DELETE FROM blobs WHERE workspace = ? AND hash = ?", hash);
        continue;
      }
      // Node binds an empty array as NULL. A blob that is there already is written only to mend it.
      this.#run(
        `INSERT INTO blobs VALUES (?, ?, coalesce(?, x''))
         ON CONFLICT DO UPDATE SET bytes = excluded.bytes WHERE bytes IS NOT excluded.bytes`,
        hash,
        bytes,
      );
    }
  }

  /** The workspace is every statement's first parameter. */
  #select<Row>(sql: string, ...parameters: string[]): Row[] {
    return this.#use(() => this.#prepare(sql).all(this.#workspace, ...parameters) as Row[]);
  }

  #run(sql: string, ...parameters: (string | number | Uint8Array)[]): void {
    this.#prepare(sql).run(this.#workspace, ...parameters);
  }

  #prepare(sql: string): StatementSync {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #use<T>(work: (database: Database) => T): T {
    if (!this.#database.isOpen) throw closed(this.#path);
    try {
      return work(this.#database);
    } catch (error) {
      throw explain(error, this.#path);
    }
  }
}

import type { DatabaseSync } from "node:sqlite";
import { EsgError } from "../../core/errors.ts";
import { tooNew } from "../errors.ts";
import { transact } from "./driver.ts";

/** "esg1" in the file's header, which tells a store from any other SQLite database. */
const APPLICATION_ID = 0x65736731;

/** Entry N takes a store from format N to N + 1. A released entry never changes. */
const MIGRATIONS: readonly string[] = [
  `CREATE TABLE documents (
     workspace TEXT NOT NULL,
     collection TEXT NOT NULL,
     key TEXT NOT NULL,
     checksum INTEGER NOT NULL,
     value BLOB NOT NULL,
     PRIMARY KEY (workspace, collection, key)
   );
   CREATE TABLE blobs (
     workspace TEXT NOT NULL,
     hash TEXT NOT NULL,
     bytes BLOB NOT NULL,
     PRIMARY KEY (workspace, hash)
   );`,
  "-- Calls and files are recorded in a new form. An older esg would not find them, and would make every call again.",
];

/** The store's format, 0 for an empty database. It only reads, so a file that is refused stays as it was. */
export function checkFormat(database: DatabaseSync, path: string): number {
  // One statement, so that a store which another process is creating is seen before or after, not halfway.
  const { id, format, tables } = database
    .prepare(
      `SELECT application_id AS id, user_version AS format, (SELECT count(*) FROM sqlite_schema) AS tables
       FROM pragma_application_id, pragma_user_version`,
    )
    .get() as { id: number; format: number; tables: number };
  if (id === 0 && format === 0 && tables === 0) return 0;
  if (id !== APPLICATION_ID) {
    throw new EsgError("not-a-store", `${path} is another program's database, not an esg store. Give another path.`);
  }
  if (format > MIGRATIONS.length) throw tooNew(path, format, MIGRATIONS.length);
  return format;
}

export function migrate(database: DatabaseSync, path: string): void {
  const format = checkFormat(database, path);
  if (format === 0) database.exec("PRAGMA auto_vacuum = INCREMENTAL");
  // In WAL mode NORMAL survives a crash, and a power cut loses only the newest commits.
  database.exec("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216");
  if (format === MIGRATIONS.length) return;
  transact(database, () => {
    for (const migration of MIGRATIONS.slice(checkFormat(database, path))) database.exec(migration);
    database.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}`);
  });
}

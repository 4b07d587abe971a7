import type { PoolClient } from "pg";
import { EsgError } from "../../core/errors.ts";
import { tooNew } from "../errors.ts";

/** "esg1": the advisory lock under which one process at a time migrates. */
const MIGRATION_LOCK = 0x65736731;

/**
 * Entry N takes a store from format N to N + 1. A released entry never changes.
 * An index entry holds under 3 kB, so names of any length are found by their hash or by their start.
 */
const MIGRATIONS: readonly string[] = [
  `CREATE TABLE esg.store_format (version integer NOT NULL);
   INSERT INTO esg.store_format VALUES (0);

   CREATE TABLE esg.workspaces (
     id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
     name_hash text COLLATE "C" NOT NULL UNIQUE,
     name text NOT NULL,
     holder uuid NOT NULL,
     fence bigint NOT NULL DEFAULT 1,
     commits bigint NOT NULL DEFAULT 0,
     expires timestamptz NOT NULL
   );

   CREATE TABLE esg.documents (
     workspace bigint NOT NULL,
     id text COLLATE "C" NOT NULL,
     collection text COLLATE "C" NOT NULL,
     key text COLLATE "C" NOT NULL,
     checksum integer NOT NULL,
     value bytea NOT NULL,
     PRIMARY KEY (workspace, id)
   );
   CREATE INDEX documents_by_key ON esg.documents (workspace, left(collection, 200), left(key, 200));

   CREATE TABLE esg.blobs (
     workspace bigint NOT NULL,
     hash text COLLATE "C" NOT NULL,
     bytes bytea NOT NULL,
     PRIMARY KEY (workspace, hash)
   );

   -- Changes name their bytes by a range of the payload. One without a range deletes.
   CREATE FUNCTION esg.commit_batch(
     target bigint, held_fence bigint, serial bigint, lease interval, durable boolean,
     document_changes json, blob_changes json, payload bytea
   ) RETURNS text LANGUAGE plpgsql AS $$
   DECLARE
     state esg.workspaces;
     change record;
   BEGIN
     -- The row stays locked to the end, so a takeover comes wholly before this commit or after it.
     SELECT * INTO state FROM esg.workspaces WHERE id = target FOR UPDATE;
     IF NOT FOUND OR state.fence <> held_fence THEN RETURN 'fenced'; END IF;
     IF state.commits < serial - 1 THEN RETURN 'behind'; END IF;
     IF durable AND current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;

     IF state.commits < serial THEN
       FOR change IN SELECT * FROM json_to_recordset(document_changes)
         AS (id text, collection text, key text, checksum integer, start integer, size integer)
       LOOP
         IF change.start IS NULL THEN
           DELETE FROM esg.documents WHERE workspace = target AND id = change.id COLLATE "C";
         ELSE
           INSERT INTO esg.documents VALUES (
             target, change.id, change.collection, change.key, change.checksum, substr(payload, change.start, change.size)
           ) ON CONFLICT (workspace, id) DO UPDATE
             SET collection = excluded.collection, key = excluded.key, checksum = excluded.checksum, value = excluded.value;
         END IF;
       END LOOP;
       FOR change IN SELECT * FROM json_to_recordset(blob_changes) AS (id text, start integer, size integer) LOOP
         IF change.start IS NULL THEN
           DELETE FROM esg.blobs WHERE workspace = target AND hash = change.id COLLATE "C";
         ELSE
           INSERT INTO esg.blobs VALUES (target, change.id, substr(payload, change.start, change.size))
           ON CONFLICT (workspace, hash) DO UPDATE SET bytes = excluded.bytes WHERE blobs.bytes <> excluded.bytes;
         END IF;
       END LOOP;
     END IF;

     UPDATE esg.workspaces SET commits = greatest(commits, serial), expires = clock_timestamp() + lease WHERE id = target;
     RETURN 'committed';
   END $$;`,

  `ALTER TABLE esg.workspaces ADD term interval NOT NULL DEFAULT '0';

   CREATE TABLE esg.tickets (
     queue text COLLATE "C" NOT NULL,
     job text COLLATE "C" NOT NULL,
     name_hash text COLLATE "C" NOT NULL,
     serial bigint GENERATED ALWAYS AS IDENTITY,
     cancelled boolean NOT NULL DEFAULT false,
     PRIMARY KEY (queue, job)
   );
   CREATE INDEX tickets_in_order ON esg.tickets (queue, name_hash, serial);`,

  "-- Calls and files are recorded in a new form. An older esg would not find them, and would make every call again.",
];

/** The store's format, 0 where there is none yet. */
export async function checkFormat(client: PoolClient, store: string): Promise<number> {
  const { rows: tables } = await client.query<{ name: string }>(
    `SELECT tablename AS name FROM pg_tables
     WHERE schemaname = 'esg' AND tablename IN ('store_format', 'workspaces', 'documents', 'blobs')`,
  );
  if (tables.length === 0) return 0;
  if (!tables.some(({ name }) => name === "store_format")) {
    throw new EsgError(
      "not-a-store",
      `The schema "esg" in ${store} holds another program's tables. Use another database.`,
    );
  }
  const { rows } = await client.query<{ version: number }>("SELECT version FROM esg.store_format");
  const format = rows[0]?.version ?? 0;
  if (format > MIGRATIONS.length) throw tooNew(store, format, MIGRATIONS.length);
  return format;
}

/** The stores that have been found up to date. A worker opens one for every job, and searching the catalogue is slow. */
const current = new Set<string>();

async function isStillCurrent(client: PoolClient): Promise<boolean> {
  const found = await client.query<{ version: number }>("SELECT version FROM esg.store_format").catch(() => undefined);
  return found?.rows[0]?.version === MIGRATIONS.length;
}

export async function migrate(client: PoolClient, store: string): Promise<void> {
  if (current.has(store) && (await isStillCurrent(client))) return;
  if ((await checkFormat(client, store)) === MIGRATIONS.length) {
    current.add(store);
    return;
  }
  // The timeout keeps a process that is paused here from holding up all the others.
  await client.query(
    `BEGIN ISOLATION LEVEL READ COMMITTED;
     SET LOCAL idle_in_transaction_session_timeout = '30s';
     SELECT pg_advisory_xact_lock(${MIGRATION_LOCK})`,
  );
  // IF NOT EXISTS would still ask for the right to create schemas, which a user who was given this one need not have.
  const { rowCount } = await client.query("SELECT FROM pg_namespace WHERE nspname = 'esg'");
  if (rowCount === 0) await client.query("CREATE SCHEMA esg");
  for (const migration of MIGRATIONS.slice(await checkFormat(client, store))) await client.query(migration);
  await client.query(`UPDATE esg.store_format SET version = ${MIGRATIONS.length}; COMMIT`);
}

import { existsSync } from "node:fs";
import type { DatabaseSync as Database } from "node:sqlite";
import { EsgError } from "../../core/errors.ts";
import { escapeName } from "../encoding.ts";
import { BUSY_MS, DatabaseSync, explain, transact } from "./driver.ts";
import { checkStoreFile } from "./file.ts";
import { lockWorkspace } from "./lock.ts";
import { checkFormat } from "./schema.ts";

export async function deleteSqlite(path: string, name: string, waitMs: number): Promise<boolean> {
  if (!existsSync(path)) return false;
  try {
    checkStoreFile(path);
    using database = new DatabaseSync(path, { timeout: BUSY_MS });
    if (checkFormat(database, path) === 0) return false;
    const unlock = await lockWorkspace(path, name, waitMs);
    let rows = 0;
    try {
      database.exec("PRAGMA synchronous = FULL");
      transact(database, () => {
        for (const table of ["documents", "blobs"])
          rows += Number(database.prepare(`DELETE FROM ${table} WHERE workspace = ?`).run(escapeName(name)).changes);
      });
    } finally {
      unlock();
    }
    // Also when there were no rows, as an earlier attempt may have stopped here.
    erase(database, path);
    return rows > 0;
  } catch (error) {
    throw explain(error, path);
  }
}

/** Rows that were deleted or replaced, now or long ago, stay readable in free space and in the log until both are rewritten. */
function erase(database: Database, path: string): void {
  try {
    database.exec("VACUUM");
    if (database.prepare("PRAGMA wal_checkpoint(TRUNCATE)").get()?.busy === 0) return;
    throw new EsgError("store-busy", `Another program keeps reading the store ${path}. Close it, then try again.`);
  } catch (error) {
    const { code, message } = explain(error, path);
    throw new EsgError(code, `The workspace is deleted, but its bytes are not erased yet. ${message}`);
  }
}

import type * as Sqlite from "node:sqlite";
import { EsgError, messageOf } from "../../core/errors.ts";
import { damaged } from "../errors.ts";

export const { DatabaseSync } = loadQuietly();

/** How long a commit waits for another workspace's commit to the same file. */
export const BUSY_MS = 30_000;

/** Early releases of Node 24 warn that the module is experimental, which a user of esg can do nothing about. */
function loadQuietly(): typeof Sqlite {
  const { emitWarning } = process;
  process.emitWarning = (): void => {};
  try {
    return process.getBuiltinModule("node:sqlite");
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** https://sqlite.org/rescode.html */
const RESULT_NAMES: Record<number, string> = {
  3: "PERM",
  5: "BUSY",
  8: "READONLY",
  10: "IOERR",
  11: "CORRUPT",
  13: "FULL",
  18: "TOOBIG",
  26: "NOTADB",
};

/** SQLite's primary result code, or the system's. */
function codeOf(error: unknown): string | undefined {
  const { errcode, code } = error as { errcode?: number; code?: string };
  return errcode === undefined ? code : RESULT_NAMES[errcode & 0xff];
}

function isBusy(error: unknown): boolean {
  return codeOf(error) === "BUSY";
}

export function explain(error: unknown, path: string): EsgError {
  if (error instanceof EsgError) return error;
  const detail = messageOf(error);
  const because = (code: string, message: string): EsgError => new EsgError(code, message, { cause: error });
  switch (codeOf(error)) {
    case "FULL":
    case "ENOSPC":
    case "EDQUOT":
      return because("store-full", `There is no room left for the store ${path}. Free some space, then try again.`);
    case "IOERR":
      return because(
        "store-io",
        `The system refused to read or write the store ${path}. Check the disk, its free space and any quota, then try again.`,
      );
    case "PERM":
    case "READONLY":
    case "EACCES":
    case "EPERM":
    case "EROFS":
      return because(
        "store-read-only",
        `The store ${path} cannot be written. Make it and its folder writable, or use a store elsewhere.`,
      );
    case "CORRUPT":
      return damaged(path, detail);
    case "NOTADB":
      return because(
        "not-a-store",
        `${path} is not an esg store, or its start is damaged. Give another path, or restore it from a backup.`,
      );
    case "BUSY":
      return because("store-busy", `Another program keeps the store ${path} locked. Close it, then try again.`);
    case "TOOBIG":
      return because("store-limit", `A value is too large for the store ${path}, which takes up to 1 GB in one piece.`);
    default:
      return because("store-failed", `The store ${path} cannot be used: ${detail}. Check the path, or give another.`);
  }
}

export function transact(database: Sqlite.DatabaseSync, work: () => void): void {
  database.exec("BEGIN IMMEDIATE");
  try {
    work();
    database.exec("COMMIT");
  } finally {
    // After some failures, a full disk among them, SQLite has rolled back already.
    if (database.isTransaction) database.exec("ROLLBACK");
  }
}

/** Repeats `attempt` while SQLite is busy, without blocking the process. Gives false when the time is up. */
export async function whileBusy(waitMs: number, attempt: () => void): Promise<boolean> {
  const deadline = performance.now() + waitMs;
  for (;;) {
    try {
      attempt();
      return true;
    } catch (error) {
      if (!isBusy(error)) throw error;
      if (performance.now() >= deadline) return false;
      // Uneven, so that two waiters do not keep colliding.
      await new Promise((resolve) => setTimeout(resolve, 10 + Math.random() * 20));
    }
  }
}

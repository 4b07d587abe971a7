import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { hashOf } from "../../core/hash.ts";
import { escapeName } from "../encoding.ts";
import { busy } from "../errors.ts";
import { DatabaseSync, whileBusy } from "./driver.ts";
import { closeToOthers, PRIVATE_FOLDER } from "./file.ts";

/**
 * Makes this the workspace's one writer, and returns the function that ends that.
 *
 * Node has no file locks, so the lock is an open transaction on an empty database, which the system releases when its
 * holder dies. The file is never deleted: a waiter that has it open would then lock a file that no one else sees.
 */
export async function lockWorkspace(path: string, name: string, waitMs: number): Promise<() => void> {
  const folder = `${realpathSync(path)}-locks`;
  mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER });
  const lockPath = join(folder, hashOf(escapeName(name)));
  const lock = new DatabaseSync(lockPath);
  try {
    closeToOthers(lockPath);
    if (await whileBusy(waitMs, () => lock.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE"))) {
      return () => lock.close();
    }
    throw busy(path, name, "Wait for the other esg to finish, stop it, or use another workspace name.");
  } catch (error) {
    lock.close();
    throw error;
  }
}

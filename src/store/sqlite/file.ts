/** The store's file on disk. It holds every value and answer that a program has seen, so it is for its owner alone. */
import fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { EsgError } from "../../core/errors.ts";
import { damaged } from "../errors.ts";
import { DatabaseSync } from "./driver.ts";
import { migrate } from "./schema.ts";

export const PRIVATE_FOLDER = 0o700;
const PRIVATE_FILE = 0o600;

/** The store gets its name only once it is whole, so an empty one can only be damaged. Of two that race, one is kept. */
export function createStoreFile(path: string): void {
  // A link may lead to where the store is to be.
  if (fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) {
    // This throws if the links form a loop.
    fs.statSync(path, { throwIfNoEntry: false });
    createStoreFile(resolve(dirname(path), fs.readlinkSync(path)));
    return;
  }
  fs.mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_FOLDER });
  const locks = `${path}-locks`;
  fs.mkdirSync(locks, { recursive: true, mode: PRIVATE_FOLDER });
  const folder = fs.mkdtempSync(join(locks, "new-"));
  try {
    const draft = join(folder, "store.db");
    fs.writeFileSync(draft, "", { mode: PRIVATE_FILE });
    const database = new DatabaseSync(draft);
    try {
      migrate(database, path);
    } finally {
      database.close();
    }
    publish(draft, path, join(locks, "creation"));
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

/** Under a lock, since a rename would replace a store that another process has just made, and not every disk has hard links. */
function publish(draft: string, path: string, lockPath: string): void {
  const lock = new DatabaseSync(lockPath, { timeout: 30_000 });
  try {
    closeToOthers(lockPath);
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
    if (fs.existsSync(path)) return;
    // The log of a store that was deleted must not be applied to this one.
    for (const end of ["-wal", "-shm"]) fs.rmSync(path + end, { force: true });
    fs.renameSync(draft, path);
  } finally {
    lock.close();
  }
}

/** SQLite would open a read-only file, leave read-only files beside it, and fail only after a step has run. */
export function checkStoreFile(path: string): void {
  const found = fs.statSync(path);
  // SQLite takes a file of one byte for an empty one, and writes over it.
  if (!found.isFile() || found.size === 1) {
    throw new EsgError("not-a-store", `${path} is not an esg store. Give the path of a file, such as store.db.`);
  }
  if (found.size === 0) throw damaged(path, "the file is empty");
  fs.accessSync(path, fs.constants.R_OK | fs.constants.W_OK);
  fs.accessSync(dirname(path), fs.constants.W_OK);
}

/** For a file that has proved to be a store. Of the folders that hold one, only `.esg` is known to be esg's own. */
export function keepPrivate(path: string): void {
  const real = fs.realpathSync(path);
  const paths = ["", "-wal", "-shm", "-locks"].map((end) => real + end);
  if (basename(dirname(real)) === ".esg") paths.push(dirname(real));
  for (const each of paths) closeToOthers(each);
}

/** Only an owner can change a mode, so a store that belongs to another user stays as they share it. */
export function closeToOthers(path: string): void {
  const found = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!found || found.isSymbolicLink() || found.uid !== process.getuid?.()) return;
  if (found.mode & 0o077) fs.chmodSync(path, found.mode & 0o700);
}

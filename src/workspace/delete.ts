import { EsgError } from "../core/errors.ts";
import { deleteWorkspace } from "../store/open.ts";

export interface DeleteOptions {
  /** A SQLite path or a postgres:// URL. */
  store: string;
  name: string;
  /** How long to wait for another process to close the workspace. */
  waitMs?: number;
}

/** Neither has a default, so that a user's id that turns out to be undefined deletes nothing. */
export async function deleteStored(options: DeleteOptions): Promise<boolean> {
  const { store, name, waitMs } = options ?? {};
  if (typeof store !== "string" || typeof name !== "string")
    throw new EsgError("bad-option", 'Name the store and the workspace: { store: "esg.db", name: "default" }.');
  return deleteWorkspace(store, { name, waitMs });
}

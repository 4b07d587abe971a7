import { EsgError } from "../core/errors.ts";
import { parseLocation } from "./location.ts";
import { MemoryStore } from "./memory.ts";
import type { Store } from "./store.ts";

export { copyWorkspace } from "./copy.ts";
export { redact } from "./location.ts";

export interface StoreOptions {
  /** Which workspace in the store. */
  name?: string | undefined;
  /** How long to wait for another writer to close the workspace. */
  waitMs?: number | undefined;
  /** On PostgreSQL, how long a writer may stay silent before another can take its place. */
  leaseMs?: number | undefined;
}

/** The longest delay that a timer takes. */
const MAX_LEASE_MS = 2 ** 31 - 1;
export const DEFAULT_LEASE_MS = 15_000;

export function checkLease(leaseMs: number): void {
  if (leaseMs >= 100 && leaseMs <= MAX_LEASE_MS) return;
  throw new EsgError("bad-option", `leaseMs must be from 100 to ${MAX_LEASE_MS}, not ${leaseMs}.`);
}

function withDefaults(options: StoreOptions): { name: string; waitMs: number; leaseMs: number } {
  const { name = "default", waitMs = 5_000, leaseMs = DEFAULT_LEASE_MS } = options;
  if (typeof name !== "string") throw new EsgError("bad-option", "A workspace's name must be a string.");
  if (!(waitMs >= 0)) throw new EsgError("bad-option", `waitMs must be 0 or more, not ${waitMs}.`);
  checkLease(leaseMs);
  return { name, waitMs, leaseMs };
}

/** Opens a workspace as its one writer. `location` is a SQLite path, a postgres:// URL, or nothing for memory. */
export async function openStore(location: string | undefined, options: StoreOptions = {}): Promise<Store> {
  const { name, waitMs, leaseMs } = withDefaults(options);
  const place = parseLocation(location);
  switch (place.kind) {
    case "memory":
      return new MemoryStore();
    case "sqlite":
      return (await import("./sqlite/store.ts")).openSqlite(place.path, name, waitMs);
    case "postgres":
      return (await import("./postgres/store.ts")).openPostgres(place.url, name, waitMs, leaseMs);
  }
}

/** Erases a workspace that nobody has open. False if there was none. It creates no store. */
export async function deleteWorkspace(location: string | undefined, options: StoreOptions): Promise<boolean> {
  const { name, waitMs, leaseMs } = withDefaults(options);
  const place = parseLocation(location);
  switch (place.kind) {
    case "memory":
      return false;
    case "sqlite":
      return (await import("./sqlite/delete.ts")).deleteSqlite(place.path, name, waitMs);
    case "postgres":
      return (await import("./postgres/delete.ts")).deletePostgres(place.url, name, waitMs, leaseMs);
  }
}

/** The names of the workspaces that hold a document, in order. It creates nothing and waits for no writer. */
export async function listWorkspaces(location: string | undefined): Promise<string[]> {
  const place = parseLocation(location);
  switch (place.kind) {
    case "memory":
      return [];
    case "sqlite":
      return (await import("./sqlite/store.ts")).listSqlite(place.path);
    case "postgres":
      return (await import("./postgres/store.ts")).listPostgres(place.url);
  }
}

/** The options that `esg worker` and `esg submit` share. */
import type { Command } from "commander";
import { EsgError } from "../../core/errors.ts";

export interface QueueFlags {
  store?: string;
  queue: string;
  json?: boolean;
}

export function addQueueOptions(
  command: Command,
  json = "print one JSON document, and nothing else, on standard output",
): Command {
  return command
    .option("--store <url>", "a postgres:// URL (default: $ESG_STORE, or $DATABASE_URL)")
    .option("--queue <name>", "which queue in the store", "default")
    .option("--json", json);
}

export function queueOf(flags: QueueFlags): { store: string; queue: string } {
  const store = flags.store ?? (process.env.ESG_STORE || process.env.DATABASE_URL);
  if (store) return { store, queue: flags.queue };
  throw new EsgError(
    "bad-store",
    "Jobs need a PostgreSQL store. Give --store postgres://…, or set ESG_STORE or DATABASE_URL.",
  );
}

/** The failures that read the same on every back end. */
import { EsgError } from "../core/errors.ts";

export function damaged(store: string, detail: string): EsgError {
  return new EsgError(
    "store-damaged",
    `The store ${store} is damaged: ${detail}. Restore it from a backup, or use a new store, which runs every step again.`,
  );
}

export function busy(store: string, name: string, advice: string): EsgError {
  return new EsgError("workspace-busy", `The workspace ${JSON.stringify(name)} in ${store} is already open. ${advice}`);
}

export function tooNew(store: string, found: number, known: number): EsgError {
  return new EsgError(
    "store-too-new",
    `The store ${store} has format ${found}, and this esg reads formats up to ${known}. Upgrade esg, or use another store.`,
  );
}

export function closed(store: string): EsgError {
  return new EsgError("store-closed", `The store ${store} has been closed. Open the workspace again.`);
}

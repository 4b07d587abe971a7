import { resolve } from "node:path";
import { EsgError } from "../model/errors.ts";

export type Location = { kind: "memory" } | { kind: "sqlite"; path: string } | { kind: "postgres"; url: string };

const SCHEME = /^\s*([a-z][a-z0-9+.-]+):\/\//i;

export function parseLocation(location: string | undefined): Location {
  if (location === undefined || location === ":memory:") return { kind: "memory" };
  const scheme = SCHEME.exec(location)?.[1]?.toLowerCase();
  if (scheme === "postgres" || scheme === "postgresql") {
    const rest = location.replace(SCHEME, "").trimEnd();
    // Read as a URL, part of such a password would be taken for the host or database, and show up in messages.
    if (/[/?#].*@/s.test(rest)) {
      throw new EsgError(
        "bad-store",
        `${redact(location)} is ambiguous. Percent-encode any / ? # or @ in the user name, password and parameters.`,
      );
    }
    return { kind: "postgres", url: `${scheme}://${rest}` };
  }
  if (scheme !== undefined || location.trim() === "" || location.includes("\0")) {
    throw new EsgError(
      "bad-store",
      `${JSON.stringify(redact(location))} is not a store. Give the path of a SQLite file, or a postgres:// URL.`,
    );
  }
  return { kind: "sqlite", path: resolve(location) };
}

/** The location without its passwords, fit for a message. A malformed URL loses too much rather than too little. */
export function redact(location: string | undefined): string {
  if (location === undefined) return ":memory:";
  if (!SCHEME.test(location)) return location;
  return location
    .trim()
    .replace(/([?&][a-z]*password=)[^&]*/gi, "$1***")
    .replace(/^([^:]*:\/\/[^:]*:).*@/s, "$1***@");
}

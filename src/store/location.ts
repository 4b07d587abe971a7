import { resolve } from "node:path";
import { EsgError } from "../core/errors.ts";

export type Location = { kind: "memory" } | { kind: "sqlite"; path: string } | { kind: "postgres"; url: string };

const SCHEME = /^\s*([a-z][a-z0-9+.-]+):\/\//i;

/** A connection string in another form. Taken for a path, it would become a file with the password in its name. */
const OTHER_ADDRESS = /:\/\/|^\s*postgres(ql)?:|(^|[\s;])(host|dbname|password)\s*=/i;
const PASSWORD_PARAMETER = /(?<=[?&][a-z]*password=)[^&]*|(?<=(?:^|[\s;])password\s*=\s*)(?:'(?:\\.|[^'])*'|\S+)/gi;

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
  if (OTHER_ADDRESS.test(location) || location.trim() === "" || location.includes("\0")) {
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
  if (!OTHER_ADDRESS.test(location)) return location;
  const text = location.trim();
  const hideParameters = (part: string): string => part.replace(PASSWORD_PARAMETER, "***");
  const [, user, password, rest] = /^(.*?:\/+[^:]*:)(.*)(@.*)$/s.exec(text) ?? [];
  if (user === undefined || password === undefined || rest === undefined) return hideParameters(text);
  // The "@" may be inside a password parameter, and then so is what follows it.
  if (/password=/i.test(user + password)) return hideParameters(`${user}***`);
  return `${user}***${hideParameters(rest)}`;
}

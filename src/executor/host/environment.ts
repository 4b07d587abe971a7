/** What, besides its code and inputs, decides the values that a step gives. */
import { readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { hashOf } from "../../core/hash.ts";
import { buildFingerprint } from "../../platform/dist.ts";

export interface Environment {
  /** What the sandbox process is given of the host's environment. */
  readonly variables: Readonly<Record<string, string>>;
  readonly fingerprint: string;
}

export function readVariables(): Environment["variables"] {
  const given = ["TZ", "LC_ALL", "LC_MESSAGES", "LANG"].flatMap((name) =>
    process.env[name] === undefined ? [] : [[name, process.env[name]]],
  );
  return Object.fromEntries(given);
}

export function readEnvironment(): Environment {
  const { TZ, LC_ALL, LC_MESSAGES, LANG } = process.env;
  const { node, v8, icu, tz } = process.versions;
  const facts = [
    buildFingerprint(),
    stripperVersion(),
    // The sandbox leaves URLs, text encodings and paths to Node.
    node,
    v8,
    icu,
    tz,
    TZ ?? systemZone(),
    LC_ALL ?? LC_MESSAGES ?? LANG,
  ];
  return { variables: readVariables(), fingerprint: hashOf(JSON.stringify(facts)).slice(0, 12) };
}

/** amaro is not bundled, so an installation may have another version than the build had. It does not export its manifest. */
function stripperVersion(): string {
  const entry = createRequire(import.meta.url).resolve("amaro");
  return JSON.parse(readFileSync(join(dirname(entry), "../package.json"), "utf8")).version;
}

/** Asking `Intl` costs a run with nothing to do a third of its time, so the link is read where there is one. */
function systemZone(): string {
  try {
    const [, zone] = realpathSync("/etc/localtime").split(/\/zoneinfo[^/]*\//);
    if (zone) return zone;
  } catch {
    // There is no such link on this system.
  }
  return new Intl.DateTimeFormat().resolvedOptions().timeZone;
}

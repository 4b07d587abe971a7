/**
 * The fingerprints of one package's answers, kept between processes with all that they were derived from. Telling that a
 * package is unchanged then takes a look at each file's status, and no resolving, reading or hashing.
 *
 * Invariant: a kept fingerprint is used only if every path and grant that was consulted for it is as it was.
 * Guarded by "kept fingerprints" in test/modules/modules.test.ts.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cacheName, writeCacheFile } from "../platform/cache.ts";
import { buildFingerprint } from "../platform/dist.ts";
import { cacheFolder } from "../platform/user-folders.ts";
import { converterVersion } from "./cache.ts";
import type { DiskEvidence, ModuleFiles } from "./files.ts";

/** Step code can make up any number of requests. */
const MAX_CHARS = 2 ** 24;

interface KnownAnswers extends DiskEvidence {
  fingerprints: [call: string, fingerprint: string][];
}

function pathOf({ root }: ModuleFiles, packageId: string): string {
  const key = JSON.stringify([converterVersion(), buildFingerprint(), process.version, root, packageId]);
  return join(cacheFolder(), "answers", cacheName(key));
}

export function readKnownAnswers(files: ModuleFiles, packageId: string): Map<string, string> {
  try {
    const known = JSON.parse(readFileSync(pathOf(files, packageId), "utf8")) as KnownAnswers;
    if (files.confirm(known)) return new Map(known.fingerprints);
  } catch {
    // A missing or damaged entry is made again.
  }
  return new Map();
}

export function keepKnownAnswers(files: ModuleFiles, packageId: string, fingerprints: Map<string, string>): void {
  const isInstalled = files.packageOf(files.pathOf(`${packageId}/package.json`)) !== undefined;
  const evidence = isInstalled ? files.evidence() : undefined;
  if (!evidence) return;
  const text = JSON.stringify({ ...evidence, fingerprints: [...fingerprints] } satisfies KnownAnswers);
  if (text.length <= MAX_CHARS) writeCacheFile(pathOf(files, packageId), text);
}

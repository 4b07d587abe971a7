/** Keeps costly results in the user's cache folder. Never beside the program: a downloaded folder could plant code there. */
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { hashOf } from "../core/hash.ts";

/** Hex, because some file systems ignore case. */
export const cacheName = (key: string): string => Buffer.from(hashOf(key), "base64url").toString("hex");

export async function cachedIn<T>(
  folder: string,
  key: string,
  isValid: (entry: T) => boolean,
  make: () => T | Promise<T>,
): Promise<T> {
  const path = join(folder, `${cacheName(key)}.json`);
  try {
    const entry = JSON.parse(readFileSync(path, "utf8")) as T;
    if (isValid(entry)) return entry;
  } catch {
    // A missing or damaged entry is made again.
  }
  const entry = await make();
  writeCacheFile(path, JSON.stringify(entry));
  return entry;
}

export function writeCacheFile(path: string, content: string | Uint8Array): void {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const draft = `${path}.${randomUUID()}`;
    writeFileSync(draft, content);
    renameSync(draft, path);
  } catch {
    // Without a cache, only time is lost.
  }
}

/** Keeps costly results in the user's cache folder. Never beside the program: a downloaded folder could plant code there. */
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hashOf } from "../core/hash.ts";

export async function cachedIn<T>(
  folder: string,
  key: string,
  isValid: (entry: T) => boolean,
  make: () => T | Promise<T>,
): Promise<T> {
  // Hex, because some file systems ignore case.
  const name = Buffer.from(hashOf(key), "base64url").toString("hex");
  const path = join(folder, `${name}.json`);
  try {
    const entry = JSON.parse(readFileSync(path, "utf8")) as T;
    if (isValid(entry)) return entry;
  } catch {
    // A missing or damaged entry is made again.
  }
  const entry = await make();
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const draft = `${path}.${randomUUID()}`;
    writeFileSync(draft, JSON.stringify(entry));
    renameSync(draft, path);
  } catch {
    // Without a cache, only time is lost.
  }
  return entry;
}

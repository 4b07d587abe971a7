/** Keeps esbuild's results in the user's cache folder. Never beside the program: a downloaded folder could plant code there. */
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { cacheFolder } from "../files/user-folders.ts";
import { hashOf } from "../model/hash.ts";

/** Raise this when the code made for the same input changes. */
const FORMAT = 1;

export async function cached<T>(key: string, isValid: (entry: T) => boolean, make: () => Promise<T>): Promise<T> {
  const { version } = createRequire(import.meta.url)("esbuild/package.json") as { version: string };
  // Hex, because some file systems ignore case.
  const name = Buffer.from(hashOf(`${FORMAT} ${version} ${key}`), "base64url").toString("hex");
  const folder = join(cacheFolder(), "modules");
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

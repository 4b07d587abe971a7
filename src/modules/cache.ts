import { createRequire } from "node:module";
import { join } from "node:path";
import { cachedIn } from "../platform/cache.ts";
import { cacheFolder } from "../platform/user-folders.ts";

/** Raise this when the code made for the same input changes. */
const FORMAT = 5;

/** Keeps esbuild's results. */
export function cached<T>(key: string, isValid: (entry: T) => boolean, make: () => Promise<T>): Promise<T> {
  const { version } = createRequire(import.meta.url)("esbuild/package.json") as { version: string };
  return cachedIn(join(cacheFolder(), "modules"), `${FORMAT} ${version} ${key}`, isValid, make);
}

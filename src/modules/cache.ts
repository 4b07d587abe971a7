import { createRequire } from "node:module";
import { join } from "node:path";
import { cachedIn } from "../platform/cache.ts";
import { cacheFolder } from "../platform/user-folders.ts";

/** Raise this when the code made for the same input changes. */
const FORMAT = 8;

let version: string | undefined;

/** Changes whenever the code that is made for the same files may. */
export function converterVersion(): string {
  version ??= `${FORMAT} ${(createRequire(import.meta.url)("esbuild/package.json") as { version: string }).version}`;
  return version;
}

/** Keeps esbuild's results. */
export function cached<T>(key: string, isValid: (entry: T) => boolean, make: () => Promise<T>): Promise<T> {
  return cachedIn(join(cacheFolder(), "modules"), `${converterVersion()} ${key}`, isValid, make);
}

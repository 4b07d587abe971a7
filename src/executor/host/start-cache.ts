/** The host's side of the file that holds V8's compiled form of the sandbox's own code. process/start.ts reads it. */
import { constants, mkdirSync, openSync } from "node:fs";
import { dirname, join } from "node:path";
import { cacheName, writeCacheFile } from "../../platform/cache.ts";
import { cacheFolder } from "../../platform/user-folders.ts";

/** One file for each installation and Node, which a new build replaces. */
const pathFor = (dist: string): string => join(cacheFolder(), "sandbox", cacheName(`${dist}\0${process.execPath}`));

/** Opens it for reading, empty if it is new. Undefined where none can be kept, so that no start spends time on making one. */
export function openStartCache(dist: string): number | undefined {
  const path = pathFor(dist);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    return openSync(path, constants.O_RDONLY | constants.O_CREAT, 0o600);
  } catch {
    return undefined;
  }
}

/** This is code that later runs, so it must come from a process that has not yet been given a step. */
export function saveStartCache(dist: string, content: Uint8Array): void {
  writeCacheFile(pathFor(dist), content);
}

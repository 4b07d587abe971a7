/**
 * Keeps the compiled text of the last version of each module, from which its stored functions are cut.
 * A function is found there by the hash of its text, so an entry for another version can only fail to have it.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cacheName, writeCacheFile } from "../../platform/cache.ts";
import { buildFingerprint } from "../../platform/dist.ts";
import { cacheFolder } from "../../platform/user-folders.ts";
import type { CutFunctions, ModuleOrigin } from "../code.ts";
import { cutFunctions, type SlicedModule } from "../compiler/cut.ts";
import { scriptNameOf } from "../sites.ts";

const pathOf = ({ id }: ModuleOrigin): string =>
  join(cacheFolder(), "slices", cacheName(`${buildFingerprint()} ${id}`));

/** `sliced` is a `SlicedModule` as JSON. */
export function keepSlices(module: ModuleOrigin, sliced: string): void {
  writeCacheFile(pathOf(module), sliced);
}

export function cutFromCache(wanted: readonly { module: ModuleOrigin; ids: readonly string[] }[]): CutFunctions[] {
  return wanted.flatMap(({ module, ids }) => {
    try {
      const sliced = JSON.parse(readFileSync(pathOf(module), "utf8")) as SlicedModule;
      return cutFunctions(sliced, ids, scriptNameOf(module.name));
    } catch {
      // Without the entry, the functions are compiled one by one.
      return [];
    }
  });
}

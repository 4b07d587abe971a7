#!/usr/bin/env node
/** The `esg` executable. It runs entry.ts, which scripts/build-cli.ts bundles, from V8's cache of compiled code. */
import { createRequire, enableCompileCache } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { importUrl } from "../../platform/import-url.ts";
import { cacheFolder } from "../../platform/user-folders.ts";
import { loadBundle } from "./code-cache.ts";

/** Given by the build. */
declare const BUNDLE_HASH: string;

// For the packages that are loaded on demand. Not the default place, which is in the folder for temporary files that all users share.
enableCompileCache(join(cacheFolder(), "compiled"));

const require = createRequire(import.meta.url);

function importNow(specifier: string): object {
  const loaded = require(fileURLToPath(import.meta.resolve(specifier)));
  const isModule = loaded[Symbol.toStringTag] === "Module" && Object.getPrototypeOf(loaded) === null;
  return { ...loaded, default: isModule ? loaded.default : loaded, __esModule: true };
}

const run = loadBundle(join(import.meta.dirname, "cli.cjs"), BUNDLE_HASH, process.argv[2]);
run({ meta: import.meta, importNow, importUrl }, require);

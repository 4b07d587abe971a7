#!/usr/bin/env node
/** The `esg` executable. It runs entry.ts, which scripts/build-cli.ts bundles, from V8's cache of compiled code. */
import { createRequire, enableCompileCache } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { cacheFolder } from "../../platform/user-folders.ts";

// Not the default place, which is in the folder for temporary files that all users share.
enableCompileCache(join(cacheFolder(), "compiled"));

const require = createRequire(import.meta.url);

function importNow(specifier: string): object {
  const loaded = require(fileURLToPath(import.meta.resolve(specifier)));
  const isModule = loaded[Symbol.toStringTag] === "Module" && Object.getPrototypeOf(loaded) === null;
  return { ...loaded, default: isModule ? loaded.default : loaded, __esModule: true };
}

require("./cli.cjs")({ meta: import.meta, importNow });

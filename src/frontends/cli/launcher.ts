#!/usr/bin/env node
/** The `esg` executable. It runs early-start.ts and main.ts, which scripts/build-cli.ts bundles, from V8's cache of compiled code. */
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

/** What the bundles are lent. The early one adds its own part. */
const launcher: { startEarly?: (args: string[]) => Promise<void>; [lent: string]: unknown } = {
  meta: import.meta,
  importNow,
  importUrl,
};
const run = (name: string): void =>
  loadBundle(join(import.meta.dirname, name), BUNDLE_HASH, process.argv[2])(launcher, require);

// A sandbox takes longer to start than all the rest, so that is set off first.
run("cli-early.cjs");
void launcher.startEarly?.(process.argv.slice(2)).then(() => run("cli.cjs"));

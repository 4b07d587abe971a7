/** Finds the files of esg's installation that the sandbox process needs. It may read no others, so it cannot look for them itself. */
import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { distPath } from "../../platform/dist.ts";
import { findUnsupportedPlatform } from "./unsupported-platform.ts";

/** Every path is free of links, which the process could not follow. */
export interface Installation {
  dist: string;
  /** The native part of isolated-vm. */
  addon: string;
  /** The entry file of each package that is not bundled, by name. */
  packages: Record<string, string>;
  readable: string[];
}

let installation: Installation | undefined;

export function findInstallation(): Installation {
  if (installation) return installation;
  const dist = dirname(realpathSync(distPath("sandbox.cjs")));
  const resolve = (name: string, from = join(dist, "sandbox.cjs")): string =>
    realpathSync(createRequire(from).resolve(name));

  const mapping = resolve("@jridgewell/trace-mapping");
  const packages = {
    amaro: resolve("amaro"),
    "@babel/parser": resolve("@babel/parser"),
    "@jridgewell/trace-mapping": mapping,
    "@jridgewell/resolve-uri": resolve("@jridgewell/resolve-uri", mapping),
    "@jridgewell/sourcemap-codec": resolve("@jridgewell/sourcemap-codec", mapping),
  };
  const addon = findAddon(resolve("isolated-vm"));
  installation = { dist, addon, packages, readable: [dist, addon, ...Object.values(packages).map(packageFolderOf)] };
  return installation;
}

/** This is how isolated-vm's own entry file chooses among its builds. */
function findAddon(entry: string): string {
  try {
    return realpathSync(createRequire(entry)("node-gyp-build").path(dirname(entry)));
  } catch (error) {
    throw findUnsupportedPlatform(String(error)) ?? error;
  }
}

function packageFolderOf(file: string): string {
  const folder = dirname(file);
  if (folder === file) throw new Error("A package that the sandbox needs has no package.json.");
  return existsSync(join(folder, "package.json")) ? folder : packageFolderOf(folder);
}

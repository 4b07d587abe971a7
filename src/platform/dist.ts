import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { EsgError } from "../core/errors.ts";
import { BUNDLED_MESSAGE } from "./bundled.ts";

let folder: string | undefined;

/** The path of a built file, whether this code runs from the source or from a bundle. */
export function distPath(name: string): string {
  try {
    folder ??= dirname(fileURLToPath(import.meta.resolve("#dist/fingerprint")));
    return join(folder, name);
  } catch (cause) {
    throw new EsgError("bundled", BUNDLED_MESSAGE, { cause });
  }
}

let fingerprint: string | undefined;

/** Names the engine that this copy of esg was built with. See scripts/fingerprint.ts. */
export function buildFingerprint(): string {
  fingerprint ??= readFileSync(distPath("fingerprint"), "utf8");
  return fingerprint;
}

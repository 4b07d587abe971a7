import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { EsgError } from "../core/errors.ts";
import { BUNDLED_MESSAGE } from "./bundled.ts";

/** The path of a built file, whether this code runs from the source or from a bundle. */
export function distPath(name: string): string {
  try {
    return fileURLToPath(import.meta.resolve(`#dist/${name}`));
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

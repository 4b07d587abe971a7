/** Names the engine. Stored values are only meaningful to the code that made them, so this is an input of every step. */
import { createHash } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";

const ENGINE = [
  // As built, with the packages and shared files that are bundled in.
  "dist/sandbox.cjs",
  "dist/guest-*.js",
  "dist/library/*.js",
  // The host's side of the sandbox, which decides the order of timers and answers.
  "src/executor/**/*.ts",
  // The sandbox loads this as it is installed.
  "node_modules/amaro/dist/index.js",
];

export function fingerprintOf(root: string): string {
  const hash = createHash("sha256");
  for (const pattern of ENGINE) {
    const paths = globSync(pattern, { cwd: root }).sort();
    if (paths.length === 0) throw new Error(`The engine's fingerprint covers ${pattern}, but there is no such file.`);
    for (const path of paths) hash.update(readFileSync(join(root, path))).update("\0");
  }
  return hash.digest("hex");
}

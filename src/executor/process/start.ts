/**
 * The entry of the sandbox process. It runs main.ts, which scripts/build-sandbox.ts bundles, from V8's compiled form.
 * Node's own compile cache would need a folder that the process can write to.
 */
import { closeSync, readFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { Script } from "node:vm";
import { hashOf } from "../../core/hash.ts";
import type { SandboxLaunch } from "../protocol.ts";
import type { GuestCode } from "./guest.ts";

interface StartCache {
  main: Uint8Array;
  guest: GuestCode;
}

const CACHE_DESCRIPTOR = 5;
const SNAPSHOT_DESCRIPTOR = 6;

const { dist, addon, packages, hasCache, hasSnapshot }: SandboxLaunch = JSON.parse(process.argv[2] as string);
// Through /proc, an open file could be opened again for writing.
if (hasSnapshot) closeSync(SNAPSHOT_DESCRIPTOR);
const filename = join(dist, "sandbox.cjs");
const build = `${readFileSync(join(dist, "fingerprint"), "utf8")} ${process.version}`;

// Node's search for a package reads folders and links that are out of bounds. Its public hooks miss `require.resolve`.
const loader = Module as unknown as { _resolveFilename(name: string, ...rest: unknown[]): string };
const resolveAsUsual = loader._resolveFilename.bind(Module);
loader._resolveFilename = (name, ...rest): string =>
  Object.hasOwn(packages, name) ? (packages[name] as string) : resolveAsUsual(name, ...rest);

/** V8 notices neither damage nor a change of the source that keeps its length. */
const sealOf = (content: Uint8Array): Buffer => Buffer.from(hashOf(build + hashOf(content)));

function readCache(): StartCache | undefined {
  const file = readFileSync(CACHE_DESCRIPTOR);
  closeSync(CACHE_DESCRIPTOR);
  const content = file.subarray(hashOf("").length);
  const seal = sealOf(content);
  return seal.equals(file.subarray(0, seal.length)) ? deserialize(content) : undefined;
}

const cache = hasCache ? readCache() : undefined;
const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData: cache?.main });
const load = createRequire(filename);
const bundle = { exports: {} as typeof import("./main.ts") };
const requireInBundle = (name: string): unknown => (name === "isolated-vm" ? load(addon).ivm : load(name));
script.runInThisContext()(bundle, requireInBundle, filename, dist);

if (cache && !script.cachedDataRejected) bundle.exports.listen(cache.guest, undefined);
else if (hasCache) {
  // First, because only the functions that have run are in the compiled form.
  void bundle.exports.warmUp().then((guest) => {
    const content = serialize({ main: script.createCachedData(), guest } satisfies StartCache);
    bundle.exports.listen(guest, Buffer.concat([sealOf(content), content]));
  });
} else bundle.exports.listen(undefined, undefined);

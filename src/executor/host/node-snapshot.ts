/**
 * A start-up snapshot of bare Node, from which the sandbox process starts in about half the time.
 *
 * isolated-vm asks for `--no-node-snapshot`, because the isolates of a process share one read-only heap, and a snapshot
 * may lay it out otherwise than V8's own. This one cannot: the same binary makes it from V8's own, and is built to add
 * nothing to that heap. Guarded by test/executor/node-snapshot.test.ts.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, fstatSync, openSync, readFileSync, readSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { cacheName, writeCacheFile } from "../../platform/cache.ts";
import { cacheFolder } from "../../platform/user-folders.ts";

/** A checksum follows the snapshot, where Node does not look. */
const SEAL_BYTES = 4;
const PIECE_BYTES = 2 ** 16;
/** Gives the snapshot that the builds of nodejs.org hold. One that is made from a script, even an empty one, differs. */
const BARE_NODE = "node:generate_default_snapshot";
const BUILD_MS = 30_000;

/** By path: "off" where this host does without, or the build that it has set off. */
const states = new Map<string, "off" | Promise<void>>();

/** A debug build insists on one snapshot for all isolates. Other platforms have not been tried. */
const isSupported = (): boolean =>
  process.platform === "linux" &&
  process.arch === "x64" &&
  !process.features.debug &&
  (process.config.variables as Record<string, unknown>).v8_enable_extensible_ro_snapshot === 0;

const pathOfSnapshot = (): string => join(cacheFolder(), "node", cacheName(process.execPath));

/** Opens the snapshot, which is made first if need be. Undefined if the sandbox must start without one. */
export async function openSnapshot(): Promise<number | undefined> {
  const path = pathOfSnapshot();
  if (!isSupported() || states.get(path) === "off") return undefined;
  // Making it takes as long as five starts save, so the first host only finds out whether the folder lasts.
  if (!existsSync(path)) {
    states.set(path, "off");
    writeCacheFile(path, "");
    return undefined;
  }
  let found = openSealed(path);
  if (!found) {
    if (!states.has(path)) states.set(path, build(path));
    await states.get(path);
    found = openSealed(path);
  }
  return found?.file;
}

/** For when a sandbox has started without the snapshot, and not with it. */
export function giveUpSnapshot(): void {
  states.set(pathOfSnapshot(), "off");
}

/** Node notices neither damage nor another build of its own version. */
function startOfSeal(): number {
  const { size, mtimeMs } = statSync(process.execPath);
  return crc32(`${process.version} ${size} ${mtimeMs}`);
}

export function sealed(content: Uint8Array): Buffer {
  const seal = Buffer.alloc(SEAL_BYTES);
  seal.writeUInt32LE(crc32(content, startOfSeal()));
  return Buffer.concat([content, seal]);
}

/** It is read in pieces, because one buffer of its size would take twice as long, and set off a garbage collection. */
function isSealed(file: number, size: number): boolean {
  const piece = Buffer.allocUnsafe(PIECE_BYTES);
  let sum = startOfSeal();
  for (let at = 0; at < size; at += PIECE_BYTES)
    sum = crc32(piece.subarray(0, readSync(file, piece, 0, Math.min(PIECE_BYTES, size - at), at)), sum);
  return size >= 0 && readSync(file, piece, 0, SEAL_BYTES, size) === SEAL_BYTES && piece.readUInt32LE() === sum;
}

/** Undefined if it must be made. An empty snapshot, for which there is no `file`, says that this Node cannot make one. */
function openSealed(path: string): { file?: number } | undefined {
  let file: number | undefined;
  let found: { file?: number } | undefined;
  try {
    file = openSync(path, "r");
    const size = fstatSync(file).size - SEAL_BYTES;
    if (isSealed(file, size)) found = size > 0 ? { file } : {};
  } catch {
    // Without a snapshot, only time is lost.
  }
  if (file !== undefined && found?.file === undefined) closeSync(file);
  return found;
}

/** No step and no variable of the host's has a part in it. The draft has no name, so an exit leaves nothing behind. */
async function build(path: string): Promise<void> {
  const name = `${path}.${process.pid}`;
  let draft: number | undefined;
  try {
    draft = openSync(name, "wx+", 0o600);
    rmSync(name);
    const builder = spawn(process.execPath, ["--snapshot-blob", "/proc/self/fd/3", "--build-snapshot", BARE_NODE], {
      cwd: "/",
      env: {},
      stdio: ["ignore", "ignore", "ignore", draft],
      timeout: BUILD_MS,
    });
    const [status, signal] = await once(builder, "exit");
    // A signal, as from a full disk, may not come again. A status is Node's own refusal.
    if (signal) return;
    writeCacheFile(path, sealed(status === 0 ? readFileSync(draft) : Buffer.alloc(0)));
  } catch {
    // Without a snapshot, only time is lost.
  } finally {
    if (draft !== undefined) closeSync(draft);
  }
}

/**
 * Runs the bundle of the command line from V8's compiled form. Node's own compile cache is made before the code runs, so
 * it lacks nearly every function, and compiling those was a third of a short command's time. This one is made at exit.
 */
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { cacheFolder } from "../../platform/user-folders.ts";

// Importing a built-in reads each of its exports, which for node:fs loads streams and more.
const { mkdirSync, readFileSync, renameSync, writeFileSync } = process.getBuiltinModule("node:fs");
const { crc32 } = process.getBuiltinModule("node:zlib");

/** Each run adds the functions that it called. After this many, few are still missing. */
const LEARNING_RUNS = 6;
/** A checksum of the rest, then the number of runs that went into it. */
const HEADER_BYTES = 5;
const BAD_USAGE = 2;

/** `build` is a hash of the bundle, since V8 notices neither damage nor a change of the source that keeps its length. */
export function loadBundle(filename: string, build: string, command = ""): (...args: unknown[]) => void {
  const name = `${crc32(`${filename}\0${process.execPath}`)}-${/^[a-z]+$/.test(command) ? command : "other"}`;
  const path = join(cacheFolder(), "commands", name);
  const sealOf = (file: Buffer): number => crc32(file.subarray(4), crc32(build));
  const kept = read(path, sealOf);
  // The bundle is ASCII, which this reads several times as fast as UTF-8.
  const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData: kept?.subarray(HEADER_BYTES) });
  const runs = kept && !script.cachedDataRejected ? kept.readUInt8(4) : 0;
  if (runs < LEARNING_RUNS) {
    process.once("exit", (status) => {
      if (status === BAD_USAGE) return;
      const file = Buffer.concat([Buffer.of(0, 0, 0, 0, runs + 1), script.createCachedData()]);
      file.writeUInt32LE(sealOf(file));
      write(path, file);
    });
  }
  return script.runInThisContext();
}

function read(path: string, sealOf: (file: Buffer) => number): Buffer | undefined {
  try {
    const file = readFileSync(path);
    return file.readUInt32LE() === sealOf(file) ? file : undefined;
  } catch {
    return undefined;
  }
}

/** platform/cache.ts would load node:crypto, which takes longer than all of this file. */
function write(path: string, content: Buffer): void {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.${process.pid}`, content);
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // Without a cache, only time is lost.
  }
}

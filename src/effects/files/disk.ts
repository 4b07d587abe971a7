/** The real file system. Paths given here have had their links resolved, and none is followed again. */
import { createHash } from "node:crypto";
import fs, { type BigIntStats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { hashOf } from "../../core/hash.ts";
import type { WriteBuffer } from "../write-buffer.ts";
import { ABSENT, checkSize, FileError, type FsNode, MAX_FILE_BYTES } from "./nodes.ts";

interface Hashed {
  stamp: string;
  hash: string;
}

const HASHES = "file-hashes";
/** Smaller files are hashed faster than their hash is stored. */
const STORED_FROM_BYTES = 256 * 2 ** 10;

/** A program can set a file's modification time, but not its change time. */
const stampOf = (stats: BigIntStats): string =>
  `${stats.dev}:${stats.ino}:${stats.size}:${stats.mtimeNs}:${stats.ctimeNs}`;

export class Disk {
  readonly #buffer: WriteBuffer;
  #hashes = new Map<string, Hashed>();

  constructor(buffer: WriteBuffer) {
    this.#buffer = buffer;
  }

  async load(): Promise<void> {
    this.#hashes = await this.#buffer.list<Hashed>(HASHES);
  }

  /** What is at `path`. Nothing is, beneath something that is no longer a real folder. */
  inspect(path: string): FsNode {
    const stats = isRealFolder(dirname(path)) ? fs.lstatSync(path, { bigint: true, throwIfNoEntry: false }) : undefined;
    if (!stats) return ABSENT;
    const modified = Number(stats.mtimeMs);
    const mode = Number(stats.mode) & 0o777;
    if (stats.isDirectory()) return { type: "directory", mode, modified };
    if (stats.isSymbolicLink()) return { type: "link", target: fs.readlinkSync(path), modified };
    if (!stats.isFile()) return { type: "other" };
    const known = this.#hashes.get(path);
    const content = { size: Number(stats.size), path, hash: known?.stamp === stampOf(stats) ? known.hash : undefined };
    return { type: "file", content, mode, modified };
  }

  list(folder: string): string[] {
    return isRealFolder(folder) ? fs.readdirSync(folder) : [];
  }

  read(path: string): { bytes: Buffer; hash: string } {
    return this.#open(path, (descriptor, size) => {
      checkSize(size);
      const bytes = fs.readFileSync(descriptor);
      return { bytes, hash: hashOf(bytes) };
    });
  }

  /** Also for a file that is too large to be read whole. */
  hash(path: string, size: number): string {
    if (size <= MAX_FILE_BYTES) return this.read(path).hash;
    return this.#open(path, (descriptor) => {
      const [digest, chunk] = [createHash("sha256"), Buffer.allocUnsafe(2 ** 22)];
      for (let count = fs.readSync(descriptor, chunk); count > 0; count = fs.readSync(descriptor, chunk)) {
        digest.update(chunk.subarray(0, count));
      }
      return { hash: hashOf(digest.digest()) };
    }).hash;
  }

  #open<T extends { hash: string }>(path: string, take: (descriptor: number, size: number) => T): T {
    const now = Date.now();
    const descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
    try {
      const stats = fs.fstatSync(descriptor, { bigint: true });
      if (!stats.isFile()) throw new FileError("EINVAL");
      const taken = take(descriptor, Number(stats.size));
      const hashed = { stamp: stampOf(stats), hash: taken.hash };
      // Within one tick of the file system's clock, another edit could leave the same stamp.
      const tick = stats.ctimeNs % 1_000_000_000n === 0n ? 2100 : 50;
      if (now - Number(stats.ctimeMs) > tick) {
        const isNews = this.#hashes.get(path)?.stamp !== hashed.stamp;
        this.#hashes.set(path, hashed);
        if (isNews && stats.size >= STORED_FROM_BYTES) this.#buffer.put(HASHES, path, hashed);
      }
      return taken;
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Throws what the system would if `path` were changed, so that the step hears of it and not only the report. */
  checkWritable(path: string, itself: boolean): void {
    if (itself && this.inspect(path).type === "file") fs.accessSync(path, fs.constants.W_OK);
    else if (isRealFolder(dirname(path))) fs.accessSync(dirname(path), fs.constants.W_OK);
  }

  remove(path: string, node: FsNode): void {
    if (node.type === "directory") fs.rmdirSync(path);
    else fs.unlinkSync(path);
  }

  setMode(path: string, mode: number): void {
    fs.chmodSync(path, mode & 0o777);
  }

  /** In place, so that another program that holds the file open goes on writing to it. */
  append(path: string, bytes: Uint8Array): void {
    const descriptor = fs.openSync(path, fs.constants.O_WRONLY | fs.constants.O_APPEND | fs.constants.O_NOFOLLOW);
    try {
      fs.writeFileSync(descriptor, bytes);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Copies a file to a new name beside it, and returns that path. */
  copyAside(path: string, hash: string): string {
    const copy = `${path}.recovered-${hash.slice(0, 6)}`;
    if (this.inspect(copy).type === "absent") fs.copyFileSync(path, copy, fs.constants.COPYFILE_EXCL);
    return copy;
  }

  /** A reader sees the old file or the new one, never a part. */
  create(path: string, node: FsNode, bytes: Uint8Array | undefined, isReplacing: boolean): void {
    const { mode } = node;
    if (!isRealFolder(dirname(path))) throw new FileError("ENOENT");
    if (node.type === "directory") {
      fs.mkdirSync(path, { mode });
      if (mode !== undefined) this.setMode(path, mode);
      return;
    }
    // The name is fixed, so the next write clears what a crash left.
    const draft = join(dirname(path), `.${hashOf(basename(path))}.esg-tmp`);
    fs.rmSync(draft, { force: true });
    try {
      if (node.type === "link") fs.symlinkSync(node.target, draft);
      else fs.writeFileSync(draft, bytes ?? "", { flag: "wx", mode, flush: isReplacing });
      if (node.type === "file" && mode !== undefined) this.setMode(draft, mode);
      fs.renameSync(draft, path);
    } catch (error) {
      fs.rmSync(draft, { force: true });
      throw error;
    }
  }
}

function isRealFolder(path: string): boolean {
  try {
    return fs.realpathSync.native(path) === path && fs.statSync(path).isDirectory();
  } catch (error) {
    if (/^(ENOENT|ENOTDIR|ELOOP)$/.test((error as NodeJS.ErrnoException).code ?? "")) return false;
    throw error;
  }
}

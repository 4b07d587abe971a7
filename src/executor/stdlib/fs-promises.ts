import { descriptors, type FileData, type FileMode, folders, type PathArgument, pathOf, promised } from "./fs-calls.ts";
import type { CopyOptions, GlobOptions } from "./fs-folders.ts";
import type { FileHandle } from "./fs-handle.ts";
import * as sync from "./fs-sync.ts";

type Target = PathArgument | FileHandle;
type ContentOptions = Parameters<typeof sync.writeFileSync>[2];

const isHandle = (file: Target): file is FileHandle => typeof Object(file).fd === "number";

export const access = promised(sync.accessSync);
export const chmod = promised(sync.chmodSync);
export const copyFile = promised(sync.copyFileSync);
export const lstat = promised(sync.lstatSync);
export const mkdir = promised(sync.mkdirSync);
export const mkdtemp = promised(sync.mkdtempSync);
export const opendir = promised(sync.opendirSync);
export const readdir = promised(sync.readdirSync);
export const readlink = promised(sync.readlinkSync);
export const realpath = promised(sync.realpathSync);
export const rename = promised(sync.renameSync);
export const rm = promised(sync.rmSync);
export const rmdir = promised(sync.rmdirSync);
export const stat = promised(sync.statSync);
export const truncate = promised(sync.truncateSync);
export const unlink = promised(sync.unlinkSync);

export const open = promised(
  (path: PathArgument, flags?: string | number, mode?: FileMode): FileHandle =>
    new (require("esg:fs-handle").FileHandle)(descriptors().openSync(path, flags, mode)),
);

export function readFile(file: Target, options?: ContentOptions): Promise<string | Buffer> {
  return isHandle(file) ? file.readFile(options) : promised(sync.readFileSync)(file, options);
}

/** `data` may also be a stream, or anything else that gives chunks. */
async function write(file: Target, data: FileData, given: ContentOptions, usualFlag: string): Promise<void> {
  if (isHandle(file)) return file.writeFile(data, given);
  const options = typeof given === "string" ? { encoding: given } : given;
  const flag = options?.flag ?? usualFlag;
  const hasChunks = [Symbol.iterator, Symbol.asyncIterator].some((key) => key in Object(data));
  if (typeof data === "string" || ArrayBuffer.isView(data) || !hasChunks)
    return promised(sync.writeFileSync)(file, data, { ...options, flag });
  const handle = await open(file, flag, options?.mode);
  try {
    await handle.writeFile(data, options);
  } finally {
    await handle.close();
  }
}

export function writeFile(file: Target, data: FileData, options?: ContentOptions): Promise<void> {
  return write(file, data, options, "w");
}

export function appendFile(file: Target, data: FileData, options?: ContentOptions): Promise<void> {
  return write(file, data, options, "a");
}

export async function cp(from: PathArgument, to: PathArgument, options?: CopyOptions): Promise<void> {
  const copying = folders().copyTree(pathOf(from), pathOf(to), options ?? {});
  for (let asked = copying.next(); !asked.done; ) asked = copying.next(await asked.value);
}

export async function* glob(patterns: string | string[], options?: GlobOptions): AsyncGenerator<unknown> {
  yield* await promised(sync.globSync)(patterns, options);
}

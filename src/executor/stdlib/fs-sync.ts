/** The operations of `node:fs` on paths. Each is made of calls to the host, which records them. */
import type { FileRequest, FileType } from "../../effects/files/request.ts";
import {
  ask,
  bufferOf,
  checkSignal,
  descriptors,
  deviceOf,
  encode,
  type FileData,
  type FileMode,
  type FileOptions,
  folders,
  isMissing,
  isUtf8,
  modeOf,
  openNames,
  optionsOf,
  type PathArgument,
  pathOf,
} from "./fs-calls.ts";
import type { CopyOptions, Dir, GlobOptions } from "./fs-folders.ts";
// Loaded now, so that no step owns it, but not held, so that only the steps that use it depend on it.
import "./fs-names.ts";
import { Dirent, Stats } from "./fs-stats.ts";
import { host } from "./native.ts";

type ContentOptions = FileOptions<{ flag?: string | number; mode?: FileMode; signal?: AbortSignal }>;
type StatOptions = { throwIfNoEntry?: boolean; bigint?: boolean };

const COPYFILE_EXCL = 1;
const NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

export { Dirent, Stats };

/** For a descriptor, a device, or flags that only an open file can honour. */
function withOpen<T>(file: PathArgument | number, flag: string | number, mode: unknown, use: (fd: number) => T): T {
  if (typeof file === "number") return use(file);
  const fd = descriptors().openSync(file, flag, mode as FileMode);
  try {
    return use(fd);
  } finally {
    descriptors().closeSync(fd);
  }
}

export function readFileSync(file: PathArgument | number, options?: ContentOptions): string | Buffer {
  const { encoding, flag = "r", signal } = optionsOf(options);
  checkSignal(signal);
  const isPlain = typeof file !== "number" && deviceOf(file) === undefined && flag === "r";
  if (isPlain && encoding && isUtf8(encoding)) return ask({ op: "read", path: pathOf(file), text: true }) as string;
  const bytes = isPlain
    ? (ask({ op: "read", path: pathOf(file) }) as Buffer)
    : withOpen(file, flag, undefined, (fd) => descriptors().readRest(fd));
  return encoding ? bytes.toString(encoding) : bytes;
}

export function writeFileSync(file: PathArgument | number, data: FileData, options?: ContentOptions): void {
  const { encoding, flag = "w", mode, signal } = optionsOf(options);
  checkSignal(signal);
  if (typeof file === "number" || deviceOf(file) !== undefined || !/^[wa][xs]?\+?$/.test(`${flag}`)) {
    const bytes = bufferOf(data, encoding);
    withOpen(file, flag, mode, (fd) => descriptors().writeSync(fd, bytes));
    return;
  }
  const [append, exclusive] = [`${flag}`[0] === "a", `${flag}`[1] === "x"];
  ask({ op: "write", path: pathOf(file), data: encode(data, encoding), append, exclusive, mode: modeOf(mode) });
}

export function appendFileSync(file: PathArgument | number, data: FileData, options?: ContentOptions): void {
  const given = optionsOf(options);
  writeFileSync(file, data, { ...given, flag: given.flag ?? "a" });
}

export function truncateSync(path: PathArgument, length?: number): void {
  withOpen(path, "r+", undefined, (fd) => descriptors().ftruncateSync(fd, length));
}

export function existsSync(path: PathArgument): boolean {
  return Boolean(path) && ask({ op: "exists", path: pathOf(path) }) === true;
}

export function accessSync(path: PathArgument, mode?: number): void {
  ask({ op: "access", path: pathOf(path), mode });
}

export function chmodSync(path: PathArgument, mode: FileMode): void {
  ask({ op: "chmod", path: pathOf(path), mode: modeOf(mode ?? "") });
}

function nameIn(name: unknown, options: FileOptions<object>): string | Buffer {
  return (optionsOf(options).encoding as string) === "buffer" ? Buffer.from(name as string) : (name as string);
}

export function realpathSync(path: PathArgument, options?: FileOptions<object>): string | Buffer {
  return nameIn(ask({ op: "realpath", path: pathOf(path) }), options);
}
realpathSync.native = (path: PathArgument, options?: FileOptions<object>): unknown => realpathSync(path, options);

export function readlinkSync(path: PathArgument, options?: FileOptions<object>): string | Buffer {
  return nameIn(ask({ op: "readlink", path: pathOf(path) }), options);
}

export function readdirSync(
  path: PathArgument,
  options?: FileOptions<{ withFileTypes?: boolean; recursive?: boolean }>,
): (string | Buffer)[] | Dirent[] {
  const { withFileTypes, recursive } = optionsOf(options);
  const folder = pathOf(path);
  const found = ask({ op: "list", path: folder, recursive }) as [string, FileType][];
  if (!withFileTypes) return found.map(([name]) => nameIn(name, options));
  return found.map(([name, type]) => {
    const cut = name.lastIndexOf("/");
    const parent = cut < 0 ? folder : `${folder.replace(/\/$/, "")}/${name.slice(0, cut)}`.replace(/^\.\//, "");
    return new Dirent(name.slice(cut + 1), parent, type);
  });
}

function stat(path: PathArgument, link: boolean, options?: StatOptions): Stats | undefined {
  try {
    return new Stats(pathOf(path), link, options?.bigint);
  } catch (error) {
    if (options?.throwIfNoEntry === false && isMissing(error)) return undefined;
    throw error;
  }
}

export function statSync(path: PathArgument, options?: StatOptions): Stats | undefined {
  return stat(path, false, options);
}

export function lstatSync(path: PathArgument, options?: StatOptions): Stats | undefined {
  return stat(path, true, options);
}

export function mkdirSync(
  path: PathArgument,
  options?: FileMode | { recursive?: boolean; mode?: FileMode },
): string | undefined {
  const { recursive, mode } = typeof options === "object" ? (options ?? {}) : { recursive: false, mode: options };
  return (ask({ op: "mkdir", path: pathOf(path), recursive, mode: modeOf(mode) }) as string | null) ?? undefined;
}

export function mkdtempSync(prefix: PathArgument, options?: FileOptions<object>): string | Buffer {
  const pick = (hex: string): string => NAME_CHARACTERS.charAt(Number.parseInt(hex, 16) % NAME_CHARACTERS.length);
  const path = pathOf(prefix) + host.randomHex(12).replace(/..../g, pick);
  ask({ op: "mkdir", path, mode: 0o700 }, "mkdtemp");
  return nameIn(path, options);
}

function remove(request: FileRequest): void {
  openNames().displace(request.path, () => ask(request));
}

export function rmSync(path: PathArgument, options?: { recursive?: boolean; force?: boolean }): void {
  remove({ op: "rm", path: pathOf(path), recursive: options?.recursive, force: options?.force });
}

export function rmdirSync(path: PathArgument, options?: { recursive?: boolean }): void {
  remove(options?.recursive ? { op: "rm", path: pathOf(path), recursive: true } : { op: "rmdir", path: pathOf(path) });
}

export function unlinkSync(path: PathArgument): void {
  remove({ op: "unlink", path: pathOf(path) });
}

export function renameSync(from: PathArgument, to: PathArgument): void {
  const request = { op: "rename", path: pathOf(from), to: pathOf(to) } as const;
  openNames().displace(request.to, () => ask(request), request.path);
}

export function copyFileSync(from: PathArgument, to: PathArgument, mode = 0): void {
  ask({ op: "copy", path: pathOf(from), to: pathOf(to), exclusive: (mode & COPYFILE_EXCL) !== 0 });
}

export function cpSync(from: PathArgument, to: PathArgument, options?: CopyOptions): void {
  const copying = folders().copyTree(pathOf(from), pathOf(to), options ?? {});
  for (let asked = copying.next(); !asked.done; ) asked = copying.next(asked.value);
}

export function opendirSync(path: PathArgument, options?: { recursive?: boolean }): Dir {
  return new (folders().Dir)(pathOf(path), options?.recursive);
}

export function globSync(patterns: string | string[], options?: GlobOptions): (string | Dirent)[] {
  return folders().glob(patterns, options ?? {});
}

/** The operations of `node:fs`, each one call to the host. There are no descriptors or streams, which could not be replayed. */

import type { FileRequest, FileType } from "../../effects/files/request.ts";
import { bytesAnswer, openAnswer, textAnswer } from "../../effects/wire.ts";
import { host } from "./native.ts";

type PathLike = string | URL | Uint8Array;
type Options<T> = (T & { encoding?: BufferEncoding | null }) | BufferEncoding | null | undefined;

type Mode = number | string;

const TYPE_BITS = { file: 0o100000, directory: 0o40000, link: 0o120000, other: 0 };

export const constants = { F_OK: 0, R_OK: 4, W_OK: 2, X_OK: 1, COPYFILE_EXCL: 1 };

function ask(request: FileRequest): unknown {
  return openAnswer(host.callSync("fs", JSON.stringify(request)));
}

function badType(message: string): TypeError {
  return Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_TYPE" });
}

function pathOf(path: PathLike): string {
  if (typeof path === "string") return path;
  if (path instanceof Uint8Array) return Buffer.from(path).toString();
  if (path?.protocol === "file:") return decodeURIComponent(path.pathname);
  if (typeof path === "number")
    throw badType("A step has no file descriptors. Give a path, or use console.log for output.");
  throw badType(
    `The "path" argument must be of type string or an instance of Buffer or URL. Received ${host.inspect(path)}`,
  );
}

function optionsOf<T>(options: Options<T>): Partial<T> & { encoding?: BufferEncoding | null } {
  return (typeof options === "string" ? { encoding: options } : (options ?? {})) as Partial<T> & { encoding?: null };
}

function modeOf(mode: Mode | undefined | null): number | undefined {
  if (mode === undefined || mode === null) return undefined;
  if (typeof mode === "string" && /^[0-7]+$/.test(mode)) return Number.parseInt(mode, 8);
  if (typeof mode === "number" && Number.isInteger(mode) && mode >= 0) return mode;
  const message = `The argument 'mode' must be a 32-bit unsigned integer or an octal string. Received ${host.inspect(mode)}`;
  throw Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_VALUE" });
}

const isUtf8 = (encoding: string): boolean => /^utf-?8$/i.test(encoding);

class Entry {
  readonly #type: FileType;

  constructor(type: FileType) {
    this.#type = type;
  }
  isFile(): boolean {
    return this.#type === "file";
  }
  isDirectory(): boolean {
    return this.#type === "directory";
  }
  isSymbolicLink(): boolean {
    return this.#type === "link";
  }
  isBlockDevice(): boolean {
    return false;
  }
  isCharacterDevice(): boolean {
    return false;
  }
  isFIFO(): boolean {
    return false;
  }
  isSocket(): boolean {
    return false;
  }
}

export class Dirent extends Entry {
  readonly name: string;
  readonly parentPath: string;

  constructor(name: string, parentPath: string, type: FileType) {
    super(type);
    this.name = name;
    this.parentPath = parentPath;
  }
}

/** Times and modes are asked for only when read, so that touching a file does not make stale a step that wanted its size. */
export class Stats extends Entry {
  readonly size: number;
  readonly #path: string;
  readonly #link: boolean;
  readonly #typeBits: number;

  constructor(path: string, link: boolean) {
    const { type, size } = ask({ op: "stat", path, link }) as { type: FileType; size: number };
    super(type);
    this.size = size;
    this.#path = path;
    this.#link = link;
    this.#typeBits = TYPE_BITS[type];
  }
  get mode(): number {
    return this.#typeBits | ((ask({ op: "mode", path: this.#path, link: this.#link }) as number | null) ?? 0o777);
  }
  /** What the program has written counts as written now. */
  get mtimeMs(): number {
    return (ask({ op: "modified", path: this.#path, link: this.#link }) as number | null) ?? Date.now();
  }
  get mtime(): Date {
    return new Date(this.mtimeMs);
  }
}

export function readFileSync(path: PathLike, options?: Options<object>): string | Buffer {
  const { encoding } = optionsOf(options);
  if (encoding && isUtf8(encoding)) return ask({ op: "read", path: pathOf(path), text: true }) as string;
  const bytes = ask({ op: "read", path: pathOf(path) }) as Buffer;
  return encoding ? bytes.toString(encoding) : bytes;
}

export function writeFileSync(
  path: PathLike,
  data: string | ArrayBufferView,
  options?: Options<{ flag?: string; mode?: Mode }>,
): void {
  const { encoding, flag = "w", mode } = optionsOf(options);
  if (!/^[wa][xs]?\+?$/.test(flag))
    throw new TypeError(`The flag ${host.inspect(flag)} is not available. Use "w", "wx", "a" or "ax".`);
  ask({
    op: "write",
    path: pathOf(path),
    data: encode(data, encoding ?? "utf8"),
    append: flag[0] === "a",
    exclusive: flag[1] === "x",
    mode: modeOf(mode),
  });
}

function encode(data: string | ArrayBufferView, encoding: BufferEncoding): string {
  if (typeof data === "string") {
    return isUtf8(encoding) ? textAnswer(data) : bytesAnswer(Buffer.from(data, encoding).toString("base64"));
  }
  if (ArrayBuffer.isView(data))
    return bytesAnswer(Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64"));
  const received =
    data && typeof data === "object" ? `an instance of ${Object(data).constructor?.name}` : host.inspect(data);
  throw badType(
    `The "data" argument must be of type string or an instance of Buffer, TypedArray, or DataView. Received ${received}`,
  );
}

export function appendFileSync(
  path: PathLike,
  data: string | ArrayBufferView,
  options?: Options<{ flag?: string; mode?: Mode }>,
): void {
  writeFileSync(path, data, { flag: "a", ...optionsOf(options) });
}

export function existsSync(path: PathLike): boolean {
  return Boolean(path) && ask({ op: "exists", path: pathOf(path) }) === true;
}

export function accessSync(path: PathLike, mode?: number): void {
  ask({ op: "access", path: pathOf(path), mode });
}

export function chmodSync(path: PathLike, mode: Mode): void {
  ask({ op: "chmod", path: pathOf(path), mode: modeOf(mode ?? "") });
}

export function realpathSync(path: PathLike): string {
  return ask({ op: "realpath", path: pathOf(path) }) as string;
}

export function readdirSync(
  path: PathLike,
  options?: Options<{ withFileTypes?: boolean; recursive?: boolean }>,
): string[] | Dirent[] {
  const { withFileTypes, recursive } = optionsOf(options);
  const folder = pathOf(path);
  const found = ask({ op: "list", path: folder, recursive }) as [string, FileType][];
  if (!withFileTypes) return found.map(([name]) => name);
  return found.map(([name, type]) => {
    const cut = name.lastIndexOf("/");
    return new Dirent(
      name.slice(cut + 1),
      cut < 0 ? folder : `${folder.replace(/\/$/, "")}/${name.slice(0, cut)}`,
      type,
    );
  });
}

function stat(path: PathLike, link: boolean, options?: { throwIfNoEntry?: boolean }): Stats | undefined {
  try {
    return new Stats(pathOf(path), link);
  } catch (error) {
    if (options?.throwIfNoEntry === false && /^(ENOENT|ENOTDIR)$/.test(Object(error).code)) return undefined;
    throw error;
  }
}

export function statSync(path: PathLike, options?: { throwIfNoEntry?: boolean }): Stats | undefined {
  return stat(path, false, options);
}

export function lstatSync(path: PathLike, options?: { throwIfNoEntry?: boolean }): Stats | undefined {
  return stat(path, true, options);
}

export function mkdirSync(path: PathLike, options?: Mode | { recursive?: boolean; mode?: Mode }): string | undefined {
  const { recursive, mode } = typeof options === "object" ? (options ?? {}) : { recursive: false, mode: options };
  return (ask({ op: "mkdir", path: pathOf(path), recursive, mode: modeOf(mode) }) as string | null) ?? undefined;
}

export function rmSync(path: PathLike, options?: { recursive?: boolean; force?: boolean }): void {
  ask({ op: "rm", path: pathOf(path), recursive: options?.recursive, force: options?.force });
}

export function rmdirSync(path: PathLike, options?: { recursive?: boolean }): void {
  ask(options?.recursive ? { op: "rm", path: pathOf(path), recursive: true } : { op: "rmdir", path: pathOf(path) });
}

export function unlinkSync(path: PathLike): void {
  ask({ op: "unlink", path: pathOf(path) });
}

export function renameSync(from: PathLike, to: PathLike): void {
  ask({ op: "rename", path: pathOf(from), to: pathOf(to) });
}

export function copyFileSync(from: PathLike, to: PathLike, mode = 0): void {
  ask({ op: "copy", path: pathOf(from), to: pathOf(to), exclusive: (mode & constants.COPYFILE_EXCL) !== 0 });
}

export function cpSync(from: PathLike, to: PathLike, options?: { recursive?: boolean; force?: boolean }): void {
  const [source, target] = [pathOf(from), pathOf(to)];
  const copy = (file: string, copyPath: string): void => {
    if (options?.force !== false || !existsSync(copyPath)) copyFileSync(file, copyPath);
  };
  if (!options?.recursive || !new Stats(source, false).isDirectory()) {
    const folder = target.slice(0, Math.max(0, target.lastIndexOf("/")));
    if (folder) mkdirSync(folder, { recursive: true });
    copy(source, target);
    return;
  }
  const found = ask({ op: "list", path: source, recursive: true }) as [string, FileType][];
  mkdirSync(target, { recursive: true });
  for (const [name, type] of found) {
    if (type === "directory") mkdirSync(`${target}/${name}`, { recursive: true });
    else copy(`${source}/${name}`, `${target}/${name}`);
  }
}

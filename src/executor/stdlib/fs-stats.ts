import type { FileType } from "../../effects/files/request.ts";
import { ask } from "./fs-calls.ts";
import { inspectAs } from "./native.ts";

const TYPE_BITS = { file: 0o100000, directory: 0o40000, link: 0o120000, other: 0 };
const TIMES = ["atime", "mtime", "ctime", "birthtime"];

class TypedEntry {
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

export class Dirent extends TypedEntry {
  readonly name: string;
  readonly parentPath: string;

  constructor(name: string, parentPath: string, type: FileType) {
    super(type);
    this.name = name;
    this.parentPath = parentPath;
  }
}

function computed(name: string, get: (this: Stats) => unknown): [string, PropertyDescriptor] {
  const set = function (this: object, value: unknown): void {
    Object.defineProperty(this, name, { value, writable: true });
  };
  return [name, { get, set, enumerable: true, configurable: true }];
}

const ASKED = Symbol("asked");

/** Own properties, so that spreading a result or printing it as JSON keeps them. */
const LAZY_FIELDS = Object.fromEntries([
  ...(["mode", "ino"] as const).map((name) =>
    computed(name, function () {
      return this[ASKED](name);
    }),
  ),
  ...TIMES.map((time) =>
    computed(`${time}Ms`, function () {
      return this[ASKED]("time");
    }),
  ),
]);

/**
 * Times and modes are asked for only when read, so that touching a file does not make stale a step that wanted its size.
 * Owners and devices are the same everywhere, and all four times are that of the last change.
 */
export class Stats extends TypedEntry {
  readonly #path: string;
  readonly #link: boolean;
  readonly #typeBits: number;
  readonly #isBig: boolean;

  constructor(path: string, link: boolean, isBig = false) {
    const { type, size } = ask({ op: "stat", path, link }, link ? "lstat" : "stat") as { type: FileType; size: number };
    super(type);
    this.#path = path;
    this.#link = link;
    this.#typeBits = TYPE_BITS[type];
    this.#isBig = isBig;
    const blocks = Math.ceil(size / 4096) * 8;
    const fields = { dev: 1, nlink: 1, uid: 1000, gid: 1000, rdev: 0, blksize: 4096, size, blocks };
    for (const [name, value] of Object.entries(fields)) Reflect.set(this, name, isBig ? BigInt(value) : value);
    Object.defineProperties(this, LAZY_FIELDS);
  }

  [ASKED](what: "mode" | "ino" | "time"): number | bigint {
    const op = what === "time" ? "modified" : what === "ino" ? "inode" : "mode";
    const told = ask({ op, path: this.#path, link: this.#link }) as number | null;
    // What the program has written counts as written now.
    const value = what === "mode" ? this.#typeBits | (told ?? 0o777) : (told ?? Date.now());
    return this.#isBig ? BigInt(value) : value;
  }

  [Symbol.for("nodejs.util.inspect.custom")](depth: number, options: object): string {
    return inspectAs("Stats", { ...this }, depth, options);
  }
}

for (const time of TIMES) {
  const [, date] = computed(time, function () {
    return new Date(Number(Reflect.get(this, `${time}Ms`)));
  });
  const [, nanoseconds] = computed(`${time}Ns`, function () {
    const ms: unknown = Reflect.get(this, `${time}Ms`);
    return typeof ms === "bigint" ? ms * 1_000_000n : undefined;
  });
  Object.defineProperties(Stats.prototype, { [time]: date, [`${time}Ns`]: { ...nanoseconds, enumerable: false } });
}

/** The parts of `node:fs` that go through a folder: `cp`, `opendir` and `glob`. */
import { later, openNames, promised } from "./fs-calls.ts";
import { copyFileSync, type Dirent, existsSync, mkdirSync, readdirSync, statSync } from "./fs-sync.ts";

export { type GlobOptions, glob } from "./fs-glob.ts";

export interface CopyOptions {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  filter?(from: string, to: string): unknown;
}

type Told = (error: unknown, result?: unknown) => void;

const coded = (code: string, message: string): Error => Object.assign(new Error(message), { code });

/** Yields each of the filter's verdicts, and is given it back once the caller has waited for it. */
export function* copyTree(from: string, to: string, options: CopyOptions, isInside = false): Generator<unknown> {
  const { recursive, force = true, errorOnExist, filter } = options;
  if (filter && !(yield filter(from, to))) return;
  if (statSync(from)?.isDirectory()) {
    if (!recursive) throw coded("ERR_FS_EISDIR", `Recursive option not enabled, cannot copy a directory: ${from}`);
    if (!isInside && `${to}/`.replace(/^\.\//, "").startsWith(from.replace(/^\.\//, "").replace(/\/?$/, "/")))
      throw coded("ERR_FS_CP_EINVAL", `Cannot copy ${from} to a subdirectory of self ${to}`);
    const names = readdirSync(from);
    mkdirSync(to, { recursive: true });
    const under = (folder: string, name: unknown): string => `${folder.replace(/\/$/, "")}/${name}`;
    for (const name of names) yield* copyTree(under(from, name), under(to, name), options, true);
    return;
  }
  const folder = to.slice(0, Math.max(0, to.lastIndexOf("/")));
  if (folder && !isInside) mkdirSync(folder, { recursive: true });
  // Unlike `copyFile`, Node's `cp` removes the file that is in its way.
  if (force || !existsSync(to)) openNames().displace(to, () => copyFileSync(from, to));
  else if (errorOnExist) throw coded("ERR_FS_CP_EEXIST", `Target already exists: ${to}`);
}

function tellOrPromise(work: () => unknown, callback: Told | undefined): Promise<unknown> | undefined {
  return callback ? void later(work, callback) : promised(work)();
}

export class Dir {
  readonly #path: string;
  /** In reverse. Unset once it is closed. */
  #entries: Dirent[] | undefined;

  constructor(path: string, recursive?: boolean) {
    this.#path = path;
    this.#entries = (readdirSync(path, { withFileTypes: true, recursive }) as Dirent[]).reverse();
  }
  get path(): string {
    return this.#path;
  }
  readSync(): Dirent | null {
    return this.#open().pop() ?? null;
  }
  closeSync(): void {
    this.#open();
    this.#entries = undefined;
  }
  read(callback?: Told): Promise<unknown> | undefined {
    return tellOrPromise(() => this.readSync(), callback);
  }
  close(callback?: Told): Promise<unknown> | undefined {
    return tellOrPromise(() => this.closeSync(), callback);
  }
  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.#entries = undefined;
    }
  }
  [Symbol.dispose](): void {
    this.#entries = undefined;
  }
  async [Symbol.asyncDispose](): Promise<void> {
    this.#entries = undefined;
  }
  #open(): Dirent[] {
    if (!this.#entries) throw coded("ERR_DIR_CLOSED", "Directory handle was closed");
    return this.#entries;
  }
}

/**
 * The disk as imports may see it, for as long as it does not change, and for the whole of one run.
 *
 * Invariant: content is read only through `read`, which takes a real path and refuses it unless it belongs to an
 * installed package or lies under a read grant. Guarded by test/modules/access.test.ts.
 */
import { readFileSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { EsgError } from "../core/errors.ts";
import { type SeenDisk, stampOf } from "./disk.ts";

const MAX_FILE_BYTES = 64 * 2 ** 20;

export interface Manifest {
  name?: string;
  version?: unknown;
  type?: string;
  main?: unknown;
  module?: unknown;
  sideEffects?: unknown;
  exports?: unknown;
  imports?: unknown;
}

/** What some answers were derived from. */
export interface DiskEvidence {
  signatures: (readonly [path: string, signature: string | undefined])[];
  grants: [realPath: string, isGranted: boolean][];
  watched: string[];
}

export function remember<K, V>(memory: Map<K, V>, key: K, make: () => V): V {
  if (!memory.has(key)) memory.set(key, make());
  return memory.get(key) as V;
}

/** `folder` and each folder above it, nearest first. */
export function ancestorsOf(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...ancestorsOf(parent)];
}

export function relativeTo(folder: string, path: string): string {
  return relative(folder, path).split(sep).join("/");
}

export class ModuleFiles {
  readonly root: string;
  readonly #disk: SeenDisk;
  readonly #canRead: (realPath: string) => boolean;
  /** The node_modules folders that the program sees, each as it is named from the root and as it really is. */
  readonly #stores: { named: string; real: string }[];
  readonly #consulted = new Set<string>();
  readonly #grants = new Map<string, boolean>();
  readonly #watched = new Set<string>();
  readonly #realPaths = new Map<string, string>();
  readonly #manifests = new Map<string, Manifest | undefined>();
  readonly #packages = new Map<string, string | undefined>();

  constructor(disk: SeenDisk, root: string, canRead: (realPath: string) => boolean) {
    this.#disk = disk;
    this.#canRead = canRead;
    this.root = this.real(resolve(root));
    this.#stores = ancestorsOf(this.root)
      .map((folder) => join(folder, "node_modules"))
      .map((named) => ({ named, real: this.real(named) }))
      // Otherwise a link called node_modules would pass any folder off as packages.
      .filter(({ real }) => basename(real) === "node_modules" && this.stat(real)?.isDirectory());
  }

  stat(path: string): Stats | undefined {
    this.#consulted.add(path);
    return this.#disk.stat(path);
  }

  stamp(path: string): string {
    return stampOf(this.stat(path));
  }

  /** The stamps of all that has been consulted inside a folder, also of what was not there, by path in it. */
  stampsIn(folder: string): Record<string, string> {
    const paths = [...this.#consulted].filter((path) => path.startsWith(folder + sep));
    // esbuild lists a folder by itself, for an import whose name is partly computed.
    const folders = paths.map((path) => dirname(path));
    return Object.fromEntries([...paths, ...folders].map((path) => [relativeTo(folder, path), this.stamp(path)]));
  }

  watch(path: string): void {
    this.#watched.add(path);
    this.#disk.watched.add(path);
  }

  /** All that has been consulted so far. Undefined if some file is too new for a change in it to show. */
  evidence(): DiskEvidence | undefined {
    const signatures = [...this.#consulted].map((path) => [path, this.#disk.signature(path)] as const);
    if (signatures.some(([, signature]) => signature === undefined)) return undefined;
    return { signatures, grants: [...this.#grants], watched: [...this.#watched] };
  }

  /** Whether an earlier process's evidence still holds. If so, it counts as consulted here too. */
  confirm({ signatures, grants, watched }: DiskEvidence): boolean {
    if (!signatures.every(([path, signature]) => this.#disk.signature(path) === signature)) return false;
    if (!grants.every(([path, isGranted]) => this.#isGranted(path) === isGranted)) return false;
    for (const [path] of signatures) this.#consulted.add(path);
    for (const path of watched) this.watch(path);
    return true;
  }

  /** The path with its links resolved, as far as it exists. */
  real(path: string): string {
    return remember(this.#realPaths, path, () => {
      if (this.stat(path)) return realpathSync.native(path);
      return dirname(path) === path ? path : join(this.real(dirname(path)), basename(path));
    });
  }

  /** The name of a real path that is the same on every machine. */
  idOf(realPath: string): string {
    const store = this.#storeOf(realPath);
    const id = relativeTo(this.root, store ? store.named + realPath.slice(store.real.length) : realPath);
    return id.startsWith("../") || id.startsWith("node_modules/") || isAbsolute(id) ? id : `./${id}`;
  }

  pathOf(id: string): string {
    return this.real(resolve(this.root, id));
  }

  /** The folder of the installed package that a real path belongs to. */
  packageOf(realPath: string): string | undefined {
    return remember(this.#packages, realPath, () => {
      if (!this.#storeOf(realPath)) return undefined;
      const parts = realPath.split(sep);
      const at = parts.lastIndexOf("node_modules") + 1;
      // Tools keep their own data in folders such as node_modules/.cache.
      if (parts[at]?.startsWith(".") !== false) return undefined;
      const folder = parts.slice(0, at + (parts[at]?.startsWith("@") ? 2 : 1)).join(sep);
      return this.stat(join(folder, "package.json")) ? folder : undefined;
    });
  }

  mayRead(realPath: string): boolean {
    return this.packageOf(realPath) !== undefined || this.#isGranted(realPath);
  }

  /** `shown` is the caller's own name for the file, since where a link leads is not the step's to know. */
  checkReadable(realPath: string, shown: string, folder: string = dirname(this.idOf(realPath))): void {
    if (this.mayRead(realPath)) return;
    throw new EsgError(
      "not-granted",
      `Importing "${shown}" needs a grant to read it. Allow it with --allow-read ${folder} (allow.read in the library).`,
    );
  }

  read(realPath: string): string {
    const id = this.idOf(realPath);
    this.checkReadable(realPath, id);
    const owner = this.packageOf(realPath);
    this.watch(owner ? join(owner, "package.json") : realPath);
    const stats = this.stat(realPath);
    if (!stats?.isFile()) throw new EsgError("module-not-found", `Cannot find the module "${id}".`);
    if (stats.size > MAX_FILE_BYTES) {
      throw new EsgError("module-unavailable", `"${id}" is over the limit of ${MAX_FILE_BYTES / 2 ** 20} MB.`);
    }
    return new TextDecoder().decode(readFileSync(realPath));
  }

  /** The folder's package.json, if it has one that may be read. */
  manifest(folder: string): Manifest | undefined {
    return remember(this.#manifests, folder, () => {
      const path = this.real(join(folder, "package.json"));
      if (!this.stat(path)?.isFile() || !this.mayRead(path)) return undefined;
      const text = this.read(path);
      try {
        return Object(JSON.parse(text)) as Manifest;
      } catch {
        throw new EsgError("module-unavailable", `"${this.idOf(path)}" is not valid JSON. Mend or reinstall it.`);
      }
    });
  }

  /** The nearest folder, from `folder` up, that has a package.json. */
  scopeOf(folder: string): string | undefined {
    return ancestorsOf(folder).find((ancestor) => this.manifest(ancestor));
  }

  #isGranted(realPath: string): boolean {
    const isGranted = this.#canRead(realPath);
    this.#grants.set(realPath, isGranted);
    return isGranted;
  }

  #storeOf(realPath: string): { named: string; real: string } | undefined {
    return this.#stores.find(({ real }) => realPath.startsWith(real + sep));
  }
}

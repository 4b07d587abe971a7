import { basename, dirname, join } from "node:path";
import type { Call, LoadAnswer, ModuleError, ResolveAnswer } from "../core/calls.ts";
import { EsgError } from "../core/errors.ts";
import { hashOf } from "../core/hash.ts";
import { type Bundle, bundlePackage, CHUNK, isEsModule, OWN_PACKAGE } from "./bundle.ts";
import { convertFile } from "./convert.ts";
import { SeenDisk } from "./disk.ts";
import { ModuleFiles, relativeTo, remember } from "./files.ts";
import { keepKnownAnswers, readKnownAnswers } from "./known-answers.ts";
import { builtinIdOf, LIBRARY, readLibrary } from "./library.ts";
import { ModuleResolver } from "./resolver.ts";

const MAX_PAYLOAD_CHARS = 8192;
const IMPORTER = /"from":"([^"]*)"/;
const PACKAGE_ID = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
/** Any other failure may be a passing one, such as a lack of memory. */
const PASSING_ERROR = /^\{"error":(?!\{"code":"module-not-found")/;

export interface ModulesOptions {
  /** Where a step's imports start from. */
  root: string;
  /** Whether a read grant covers a path whose links are resolved. */
  canRead(realPath: string): boolean;
}

/**
 * Answers the sandbox's "module-resolve" and "module-load" calls. A module's id is its path from the root, or the
 * name of a built-in. Step code can forge both calls, so a load is checked whether or not its id came from a resolve.
 */
export class Modules {
  readonly #options: ModulesOptions;
  #disk = new SeenDisk();
  /** One for the calls of each installed package, by its folder's id, and under "" one for all others. */
  readonly #snapshots = new Map<string, Snapshot>();

  constructor(options: ModulesOptions) {
    this.#options = options;
  }

  answer(call: Call): Promise<string> {
    return this.#snapshotFor(call).answer(call);
  }

  /** Changes whenever the answer does, and is the same on any machine with the same files. */
  fingerprint(call: Call): Promise<string> {
    return this.#snapshotFor(call).fingerprint(call);
  }

  /** The files behind the answers since the last refresh, including some whose absence mattered. */
  paths(): string[] {
    return [...this.#disk.watched];
  }

  /** Forgets what the disk held, if it has changed. */
  refresh(): void {
    if (this.#disk.isCurrent()) return;
    this.#disk = new SeenDisk();
    this.#snapshots.clear();
  }

  /** Saves later processes the work of telling that the packages are unchanged. */
  keepFingerprints(): void {
    for (const snapshot of this.#snapshots.values()) snapshot.keepFingerprints();
  }

  async isAvailable(specifier: string): Promise<boolean> {
    const answer = await this.answer({ kind: "module-resolve", payload: JSON.stringify({ specifier }) });
    const found = JSON.parse(answer) as ResolveAnswer;
    // Any built-in of Node's can be imported, but only those of the library can be used.
    return "id" in found && (!builtinIdOf(found.id) || LIBRARY.has(found.id));
  }

  /** Any snapshot would give the same answer, so a forged call gains nothing by choosing one. */
  #snapshotFor({ kind, payload }: Call): Snapshot {
    const id = kind === "module-load" ? payload : (IMPORTER.exec(payload)?.[1] ?? "");
    const packageId = (payload.length <= MAX_PAYLOAD_CHARS && PACKAGE_ID.exec(id)?.[0]) || "";
    return remember(this.#snapshots, packageId, () => {
      const files = new ModuleFiles(this.#disk, this.#options.root, (path) => this.#options.canRead(path));
      return new Snapshot(files, packageId);
    });
  }
}

/** Gives one answer to each call, however the disk changes during a run. */
class Snapshot {
  readonly files: ModuleFiles;
  readonly #resolver: ModuleResolver;
  readonly #answers = new Map<string, Promise<string>>();
  readonly #fingerprints = new Map<string, Promise<string>>();
  readonly #bundles = new Map<string, Promise<Bundle>>();
  readonly #packageId: string;
  readonly #known: Map<string, string>;
  #keptCount: number;

  constructor(files: ModuleFiles, packageId: string) {
    this.files = files;
    this.#packageId = packageId;
    this.#known = packageId ? readKnownAnswers(files, packageId) : new Map();
    this.#keptCount = this.#known.size;
    this.#resolver = new ModuleResolver(files);
  }

  answer(call: Call): Promise<string> {
    return remember(this.#answers, `${call.kind} ${call.payload}`, () => this.#respond(call).then(JSON.stringify));
  }

  fingerprint(call: Call): Promise<string> {
    const key = `${call.kind} ${call.payload}`;
    // A file may have changed since its kept fingerprint was confirmed, so an answer that has been read counts first.
    const known = this.#answers.has(key) ? undefined : this.#known.get(key);
    if (known !== undefined) return Promise.resolve(known);
    return remember(this.#fingerprints, key, async () => {
      const answer = await this.answer(call);
      const fingerprint = hashOf(answer);
      if (!PASSING_ERROR.test(answer)) this.#known.set(key, fingerprint);
      return fingerprint;
    });
  }

  keepFingerprints(): void {
    if (this.#packageId && this.#known.size > this.#keptCount)
      keepKnownAnswers(this.files, this.#packageId, this.#known);
    this.#keptCount = this.#known.size;
  }

  async #respond({ kind, payload }: Call): Promise<ResolveAnswer | LoadAnswer> {
    try {
      if (payload.length > MAX_PAYLOAD_CHARS) throw new EsgError("module-not-found", "The module's name is too long.");
      return kind === "module-load" ? await this.#load(payload) : { id: this.#resolve(payload) };
    } catch (error) {
      return { error: describe(error) };
    }
  }

  #resolve(payload: string): string {
    const { specifier, from, required } = JSON.parse(payload) as Record<string, unknown>;
    if (typeof specifier !== "string") throw new EsgError("module-not-found", "A module's name must be a string.");
    const importer = typeof from === "string" && !builtinIdOf(from) ? this.files.pathOf(from) : undefined;
    // `createRequire` names the program's own file, which needs no grant.
    if (importer && dirname(importer) !== this.files.root)
      this.files.checkReadable(importer, String(from), dirname(String(from)));
    const owner = importer && specifier.startsWith(OWN_PACKAGE) ? this.files.packageOf(importer) : undefined;
    const inner = specifier.slice(OWN_PACKAGE.length);
    if (owner && CHUNK.test(inner)) return this.files.idOf(join(owner, inner));
    const target = owner
      ? this.#resolver.resolve(`./${inner}`, owner, false)
      : this.#resolver.resolve(specifier, importer ? dirname(importer) : this.files.root, required === true);
    return "path" in target ? this.files.idOf(target.path) : target.builtin;
  }

  async #load(id: string): Promise<LoadAnswer> {
    if (builtinIdOf(id)) return { code: readLibrary(id), name: id };
    const { files } = this;
    const path = files.pathOf(id);
    files.checkReadable(path, id, dirname(id));
    const name = id.replace(/^.*node_modules\/|^\.\//, "");
    const owner = files.packageOf(path);
    if (owner && (CHUNK.test(basename(path)) || isEsModule(files, path))) {
      const { modules } = await remember(this.#bundles, owner, () => bundlePackage(files, this.#resolver, owner));
      const inner = relativeTo(owner, path);
      if (Object.hasOwn(modules, inner)) return { code: modules[inner] as string, name };
    }
    return { code: await convertFile(files.idOf(path), files.read(path)), name };
  }
}

/** Other errors' messages are left out, since they can hold absolute paths. */
function describe(error: unknown): ModuleError {
  if (error instanceof EsgError) return { code: error.code, message: error.message };
  const { code, name } = error as NodeJS.ErrnoException;
  return { code: "module-unavailable", message: `The module could not be read (${code ?? name}).` };
}

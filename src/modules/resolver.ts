/** Finds the file that a specifier names, as Node does but under browser conditions. Needs no esbuild, so it is never cached. */
import { basename, dirname, extname, isAbsolute, join, resolve } from "node:path";
import { exports as matchExports, imports as matchImports } from "resolve.exports";
import { EsgError } from "../core/errors.ts";
import { ancestorsOf, type Manifest, type ModuleFiles, remember } from "./files.ts";
import { builtinIdOf, checkInLibrary } from "./library.ts";

/** What a package's "browser" field turns a module into by mapping it to false. */
export const EMPTY_MODULE = "esg:empty";

export type ImportTarget = { builtin: string } | { path: string };

const EXTENSIONS = [".js", ".json", ".ts", ".mjs", ".cjs", ".mts", ".cts"];
const DEFAULT_EXPORT = /\bexport\s+default\b|\bexport\s*\{[^}]*\bdefault\s*[,}]/;

export function isRelative(specifier: string): boolean {
  return /^\.\.?(\/|$)/.test(specifier);
}

export class ModuleResolver {
  readonly #files: ModuleFiles;
  readonly #prefersRequire = new Map<string, boolean>();
  readonly #replacements = new Map<string, Map<string, unknown>>();

  constructor(files: ModuleFiles) {
    this.#files = files;
  }

  /** `folder` is the real folder of the importing module. */
  resolve(specifier: string, folder: string): ImportTarget {
    if (isRelative(specifier) || isAbsolute(specifier)) return this.#resolvePath(resolve(folder, specifier), specifier);
    const owner = this.#files.packageOf(folder);
    const replaced = owner ? this.#replace(owner, specifier) : undefined;
    if (replaced) return replaced;
    return specifier.startsWith("#") ? this.#resolvePrivate(specifier, folder) : this.#resolveBare(specifier, folder);
  }

  /** The file behind "." or "./subpath" of the package in `folder`. */
  resolveExport(folder: string, subpath: string, specifier: string): ImportTarget {
    const manifest = this.#files.manifest(folder);
    if (!manifest?.exports) return this.#resolvePath(join(folder, subpath), specifier);
    const order = this.#isBetterRequired(folder, manifest) ? [true, false] : [false, true];
    for (const required of order) {
      const target = exportOf(manifest, subpath, required);
      if (target) return this.#resolvePath(join(folder, target), specifier);
    }
    const listed = subpathsOf(manifest).map((key) => `${manifest.name}${key.slice(1)}`);
    const more = listed.length > 20 ? `, and ${listed.length - 20} more` : "";
    throw new EsgError(
      "module-not-found",
      `The package does not export "${specifier}" outside Node. It lists: ${listed.slice(0, 20).join(", ")}${more}.`,
    );
  }

  #resolveBare(specifier: string, folder: string): ImportTarget {
    const builtin = builtinIdOf(specifier);
    if (builtin) {
      if (builtin !== "esg:host") checkInLibrary(builtin);
      return { builtin };
    }
    const [, name, rest = ""] = /^((?:@[^/\\]+\/)?[^@./\\:][^/\\:]*)(\/.*)?$/.exec(specifier) ?? [];
    if (!name) {
      throw new EsgError(
        "module-unavailable",
        `Cannot import "${specifier}". Name an installed package, or a file by a path such as "./helpers.js".`,
      );
    }
    // The root comes last for a linked package, whose real folder is not below the program's packages.
    for (const ancestor of new Set([...ancestorsOf(folder), ...ancestorsOf(this.#files.root)])) {
      const named = join(ancestor, "node_modules", name);
      if (basename(ancestor) === "node_modules" || !this.#files.stat(join(named, "package.json"))) continue;
      const installed = this.#files.real(named);
      this.#files.checkReadable(join(installed, "package.json"), specifier, "and the folder that it is linked to");
      return this.resolveExport(installed, `.${rest}`, specifier);
    }
    this.#files.watched.add(join(this.#files.root, "node_modules", name, "package.json"));
    throw new EsgError(
      "module-not-found",
      `The package "${name}" is not installed. Install it beside the program: npm install ${name}`,
    );
  }

  #resolvePrivate(specifier: string, folder: string): ImportTarget {
    const scope = this.#files.scopeOf(folder);
    const manifest = scope && this.#files.manifest(scope);
    const target = manifest && firstMatch(() => matchImports({ name: "", ...manifest }, specifier, { browser: true }));
    if (!scope || !target) {
      throw new EsgError("module-not-found", `No package.json that may be read has "${specifier}" in its "imports".`);
    }
    return isRelative(target) ? this.#resolvePath(join(scope, target), specifier) : this.#resolveBare(target, scope);
  }

  #resolvePath(path: string, specifier: string): ImportTarget {
    const files = this.#files;
    const found = this.#findFile(path) ?? this.#findMain(path);
    if (!found) {
      // Whether a file exists is told only to those who may read it.
      files.checkReadable(files.real(path), specifier, dirname(files.idOf(path)));
      for (const extension of ["", ".js", ".ts", ".json"]) files.watched.add(path + extension);
      throw new EsgError("module-not-found", `Cannot find the module "${specifier}". Check its path and spelling.`);
    }
    const owner = files.packageOf(found);
    return (owner && this.#replace(owner, found)) || { path: found };
  }

  #findFile(path: string): string | undefined {
    // TypeScript's own convention is to import "./x.js" for x.ts.
    const candidates = [path, ...EXTENSIONS.map((extension) => path + extension), path.replace(/js$/, "ts")];
    for (const candidate of candidates) {
      if (!this.#files.stat(candidate)?.isFile()) continue;
      const real = this.#files.real(candidate);
      if (this.#files.mayRead(real)) return real;
    }
    return undefined;
  }

  #findMain(folder: string): string | undefined {
    if (!this.#files.stat(folder)?.isDirectory()) return undefined;
    const { browser, main, module } = this.#files.manifest(this.#files.real(folder)) ?? {};
    for (const field of [browser, main, "index", module]) {
      if (typeof field !== "string") continue;
      const found = this.#findFile(join(folder, field)) ?? this.#findFile(join(folder, field, "index"));
      if (found) return found;
    }
    return undefined;
  }

  /** Applies the package's "browser" table to a real path or a bare specifier. */
  #replace(owner: string, key: string): ImportTarget | undefined {
    const table = remember(this.#replacements, owner, () => {
      const browser = this.#files.manifest(owner)?.browser;
      const entries = Object.entries(typeof browser === "object" && browser ? browser : {});
      const keyOf = (from: string): string =>
        ((isRelative(from) || extname(from)) && this.#findFile(join(owner, from))) || from;
      return new Map(entries.map(([from, to]) => [keyOf(from), to]));
    });
    const to = table.get(key);
    if (to === false) return { builtin: EMPTY_MODULE };
    if (typeof to !== "string") return undefined;
    const path = this.#findFile(join(owner, to));
    if (path) return { path };
    if (!isRelative(to)) return this.#resolveBare(to, owner);
    throw new EsgError("module-not-found", `The "browser" field of "${this.#files.idOf(owner)}" names a missing file.`);
  }

  /**
   * `import` and `require` get the same instance, so a package with two builds has one chosen for both.
   * That is its ES build, unless `require` is meant to give the default export itself, as in `require("decimal.js")`.
   */
  #isBetterRequired(folder: string, manifest: Manifest): boolean {
    return remember(this.#prefersRequire, folder, () => {
      const [imported, required] = [false, true].map((asRequired) => {
        const target = exportOf(manifest, ".", asRequired);
        return target && this.#findFile(join(folder, target));
      });
      if (!imported || !required || imported === required) return !imported;
      if (!DEFAULT_EXPORT.test(this.#files.read(imported))) return false;
      const text = this.#files.read(required);
      return !text.includes("__esModule") || /module\.exports\s*=\s*exports\b/.test(text);
    });
  }
}

export function subpathsOf({ exports }: Manifest): string[] {
  const keys = typeof exports === "object" && exports ? Object.keys(exports).filter((key) => key.startsWith(".")) : [];
  return keys.length > 0 ? keys : ["."];
}

function exportOf(manifest: Manifest, subpath: string, required: boolean): string | undefined {
  return firstMatch(() => matchExports({ name: "", ...manifest }, subpath, { browser: true, require: required }));
}

/** resolve.exports throws where nothing matches. */
function firstMatch(match: () => unknown): string | undefined {
  try {
    const targets = match();
    return Array.isArray(targets) ? targets[0] : undefined;
  } catch {
    return undefined;
  }
}

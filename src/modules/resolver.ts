/** Finds the file that a specifier names, under Node's conditions. Needs no esbuild, so it is never cached. */
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { exports as matchExports, imports as matchImports, type Options } from "resolve.exports";
import { EsgError } from "../core/errors.ts";
import { ancestorsOf, type Manifest, type ModuleFiles } from "./files.ts";
import { builtinIdOf, checkInLibrary } from "./library.ts";

export type ImportTarget = { builtin: string } | { path: string };

const EXTENSIONS = [".js", ".json", ".ts", ".mjs", ".cjs", ".mts", ".cts", ".jsx", ".tsx"];
const PACKAGE = /^((?:@[^/\\]+\/)?[^@./\\:][^@/\\:]*)(?:@([^/]+))?(\/.*)?$/;

export function isRelative(specifier: string): boolean {
  return /^\.\.?(\/|$)/.test(specifier);
}

export class ModuleResolver {
  readonly #files: ModuleFiles;

  constructor(files: ModuleFiles) {
    this.#files = files;
  }

  /** `folder` is the real folder of the importing module. */
  resolve(specifier: string, folder: string, isRequired: boolean): ImportTarget {
    if (specifier.startsWith("file:")) return this.#resolvePath(fileURLToPath(specifier), specifier);
    if (isRelative(specifier) || isAbsolute(specifier)) return this.#resolvePath(resolve(folder, specifier), specifier);
    if (specifier.startsWith("#")) return this.#resolvePrivate(specifier, folder, isRequired);
    return this.#resolveBare(specifier, folder, isRequired);
  }

  /** The file behind "." or "./subpath" of the package in `folder`. */
  resolveExport(folder: string, subpath: string, specifier: string, isRequired: boolean): ImportTarget {
    const manifest = this.#files.manifest(folder);
    if (!manifest?.exports) return this.#resolvePath(join(folder, subpath), specifier);
    // A step may use either form, so a package with only one build gives it to both.
    const target = exportOf(manifest, subpath, isRequired) ?? exportOf(manifest, subpath, !isRequired);
    if (target) return this.#resolvePath(join(folder, target), specifier);
    const listed = subpathsOf(manifest).map((key) => `${manifest.name}${key.slice(1)}`);
    const more = listed.length > 20 ? `, and ${listed.length - 20} more` : "";
    throw new EsgError(
      "module-not-found",
      `The package does not export "${specifier}". It lists: ${listed.slice(0, 20).join(", ")}${more}.`,
    );
  }

  #resolveBare(specifier: string, folder: string, isRequired: boolean): ImportTarget {
    const builtin = builtinIdOf(specifier);
    if (builtin) {
      if (builtin !== "esg:host") checkInLibrary(builtin);
      return { builtin };
    }
    const [, name, version, rest = ""] = PACKAGE.exec(specifier.replace(/^npm:/, "")) ?? [];
    if (!name || (version && !specifier.startsWith("npm:"))) {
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
      if (name === "undici" && rest === "") return { builtin: "esg:undici" };
      if (version) checkVersion(name, version, this.#files.manifest(installed)?.version);
      return this.resolveExport(installed, `.${rest}`, specifier, isRequired);
    }
    const scope = this.#files.scopeOf(folder);
    const own = scope && this.#files.manifest(scope);
    if (own && own.name === name && own.exports) return this.resolveExport(scope, `.${rest}`, specifier, isRequired);
    this.#files.watch(join(this.#files.root, "node_modules", name, "package.json"));
    throw new EsgError(
      "module-not-found",
      `The package "${name}" is not installed. Install it beside the program: npm install ${name}${version ? `@${version}` : ""}`,
    );
  }

  #resolvePrivate(specifier: string, folder: string, isRequired: boolean): ImportTarget {
    const scope = this.#files.scopeOf(folder);
    const manifest = scope && this.#files.manifest(scope);
    const target =
      manifest && firstMatch(() => matchImports({ name: "", ...manifest }, specifier, conditionsOf(isRequired)));
    if (!scope || !target) {
      throw new EsgError("module-not-found", `No package.json that may be read has "${specifier}" in its "imports".`);
    }
    return isRelative(target)
      ? this.#resolvePath(join(scope, target), specifier)
      : this.#resolveBare(target, scope, isRequired);
  }

  #resolvePath(path: string, specifier: string): ImportTarget {
    const files = this.#files;
    const found = this.#findFile(path) ?? this.#findMain(path);
    if (!found) {
      // Whether a file exists is told only to those who may read it.
      files.checkReadable(files.real(path), specifier, dirname(files.idOf(path)));
      for (const extension of ["", ".js", ".ts", ".json"]) files.watch(path + extension);
      throw new EsgError("module-not-found", `Cannot find the module "${specifier}". Check its path and spelling.`);
    }
    return { path: found };
  }

  #findFile(path: string): string | undefined {
    // TypeScript's own convention is to import "./x.js" for x.ts.
    const candidates = [
      path,
      ...EXTENSIONS.map((extension) => path + extension),
      path.replace(/js(x?)$/, "ts$1"),
      path.replace(/js$/, "tsx"),
    ];
    for (const candidate of candidates) {
      if (!this.#files.stat(candidate)?.isFile()) continue;
      const real = this.#files.real(candidate);
      if (this.#files.mayRead(real)) return real;
    }
    return undefined;
  }

  #findMain(folder: string): string | undefined {
    if (!this.#files.stat(folder)?.isDirectory()) return undefined;
    const { main, module } = this.#files.manifest(this.#files.real(folder)) ?? {};
    for (const field of [main, "index", module]) {
      if (typeof field !== "string") continue;
      const found = this.#findFile(join(folder, field)) ?? this.#findFile(join(folder, field, "index"));
      if (found) return found;
    }
    return undefined;
  }
}

export function subpathsOf({ exports }: Manifest): string[] {
  const keys = typeof exports === "object" && exports ? Object.keys(exports).filter((key) => key.startsWith(".")) : [];
  return keys.length > 0 ? keys : ["."];
}

const conditionsOf = (require: boolean): Options => ({ require, conditions: ["module-sync"] });

/** esg installs nothing, so the version in an `npm:` specifier must be the one that is there. Tags and long ranges are not checked. */
function checkVersion(name: string, wanted: string, installed: unknown): void {
  const [, sign, digits] = /^([\^~]?)v?(\d+(?:\.\d+){0,2})(?:\.[x*])*$/.exec(wanted) ?? [];
  if (!digits || typeof installed !== "string") return;
  const parts = digits.split(".");
  const fixed = sign === "^" ? parts.findIndex((part) => part !== "0") + 1 || 3 : sign === "~" ? 2 : 3;
  const isNewEnough = installed.localeCompare(digits, "en", { numeric: true }) >= 0;
  if (isNewEnough && `${installed}.`.startsWith(`${parts.slice(0, fixed).join(".")}.`)) return;
  throw new EsgError(
    "module-not-found",
    `${name}@${wanted} is asked for, but ${installed} is installed. Install it beside the program: npm install ${name}@${wanted}`,
  );
}

function exportOf(manifest: Manifest, subpath: string, required: boolean): string | undefined {
  return firstMatch(() => matchExports({ name: "", ...manifest }, subpath, conditionsOf(required)));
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

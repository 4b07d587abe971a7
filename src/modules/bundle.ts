/**
 * Joins the ES modules of one package, because each module that the sandbox loads has a cost.
 *
 * Invariant: no file is in two of the resulting modules. All the entry points are built together, and the files that
 * they share become chunks. Any other file that can be imported by name comes from its entry point. CommonJS files stay apart, since `require` may be lazy or computed.
 * Guarded by "one instance" in test/modules/modules.test.ts.
 */
import { dirname, join, posix } from "node:path";
import type { BuildOptions, OnResolveArgs, OnResolveResult } from "esbuild";
import { EsgError } from "../core/errors.ts";
import { cached } from "./cache.ts";
import { convertEsModule, SHARED_OPTIONS, withOwnMeta } from "./convert.ts";
import { type ModuleFiles, relativeTo } from "./files.ts";
import { findInnerFiles, handOutText, innerFileBody, withOwnExports } from "./inner-files.ts";
import { type Built, keepsOrder } from "./order.ts";
import { isRelative, type ModuleResolver, subpathsOf } from "./resolver.ts";

/** Starts a specifier that names a file or chunk from the folder of the importer's own package. */
export const OWN_PACKAGE = "esg:package/";
export const CHUNK = /^esg-chunk-\w+\.js$/;

/** Up to this many files, a package that lets any file be imported has every file treated as an entry point. */
const MAX_IMPLIED_ENTRIES = 150;
const MODULE_SYNTAX =
  /(^|[;}])(import\s*[{*"']|import\s+[\w$]+\s*(,|from\b)|export\s*[{*]|export\s+(default|const|let|var|function|class|async)\b)/m;

export interface Bundle {
  /** CommonJS bodies, by path in the package. Any other file is loaded alone. */
  modules: Record<string, string>;
  /** What each path that was read or tried was like then, by path in the package. */
  stamps: Record<string, string>;
}

export function isEsModule(files: ModuleFiles, path: string): boolean {
  if (!path.endsWith(".js")) return path.endsWith(".mjs");
  const scope = files.scopeOf(dirname(path));
  return (scope !== undefined && files.manifest(scope)?.type === "module") || MODULE_SYNTAX.test(files.read(path));
}

export function bundlePackage(files: ModuleFiles, resolver: ModuleResolver, folder: string): Promise<Bundle> {
  return cached(
    `package ${folder} ${files.idOf(folder)}`,
    ({ stamps }: Bundle) => Object.entries(stamps).every(([path, stamp]) => files.stamp(join(folder, path)) === stamp),
    async () => ({ modules: await new Bundler(files, resolver, folder).bundle(), stamps: files.stampsIn(folder) }),
  );
}

class Bundler {
  readonly #files: ModuleFiles;
  readonly #resolver: ModuleResolver;
  readonly #folder: string;

  constructor(files: ModuleFiles, resolver: ModuleResolver, folder: string) {
    this.#files = files;
    this.#resolver = resolver;
    this.#folder = folder;
  }

  async bundle(): Promise<Bundle["modules"]> {
    const manifest = this.#files.manifest(this.#folder) ?? {};
    const subpaths = subpathsOf(manifest);
    const entries = subpaths.flatMap((subpath) =>
      [false, true].flatMap(
        (isRequired) =>
          this.#ownModule(() => this.#resolver.resolveExport(this.#folder, subpath, subpath, isRequired)) ?? [],
      ),
    );
    let built = await this.#build([...new Set(entries)]);
    const inputs = Object.keys(built?.metafile.inputs ?? {});
    const isOpen = !manifest.exports || subpaths.some((subpath) => /[*]|\/$/.test(subpath));
    const innerModules: [string, string][] = [];
    const named = entries.map((entry) => relativeTo(this.#folder, entry));
    const read = (file: string): string => this.#files.read(join(this.#folder, file));
    const isSmall = isOpen && inputs.length > 1 && inputs.length <= MAX_IMPLIED_ENTRIES;
    const split = isSmall ? await this.#build(inputs.map((input) => join(this.#folder, input))) : undefined;
    if (split && (await keepsOrder(split, named, read))) built = split;
    else if (isOpen && built && inputs.length > 1) {
      // An inner file brings its whole entry point with it, which only a package without side effects can allow.
      if (manifest.sideEffects !== false) return {};
      const inner = findInnerFiles(built.metafile);
      built = await this.#build([...new Set(entries)], await this.#findHandOuts(inner));
      for (const [entry, files] of built ? inner : [])
        for (const [index, file] of files.entries())
          innerModules.push([file, innerFileBody(OWN_PACKAGE + entry, index)]);
    }
    if (built && !(await keepsOrder(built, named, read))) return {};
    const { outputFiles = [], metafile } = built ?? {};
    const nameOf = (output: string): string => metafile?.outputs[output]?.entryPoint ?? output;
    const modules = await Promise.all(
      outputFiles.map(async ({ path, text }) => {
        const name = nameOf(relativeTo(this.#folder, path));
        const linked = text.replace(/"esg:package\/([^"]+)"/g, (_, output) =>
          JSON.stringify(OWN_PACKAGE + nameOf(output)),
        );
        const id = this.#files.idOf(join(this.#folder, name));
        return [name, withOwnExports(await convertEsModule(id, dropNeedlessNames(linked)))];
      }),
    );
    return Object.fromEntries([...modules, ...innerModules]);
  }

  /** The text to add to each entry point, by its real path. */
  async #findHandOuts(inner: ReadonlyMap<string, readonly string[]>): Promise<Map<string, string>> {
    const paths = [...inner.values()].flat().map((file) => join(this.#folder, file));
    const apart = await this.#build(paths, new Map(), { bundle: false, splitting: false });
    const exported = new Map(
      Object.values(apart?.metafile.outputs ?? {}).map((each) => [each.entryPoint, each.exports]),
    );
    const handOuts = new Map<string, string>();
    for (const [entry, files] of inner) {
      const described = files.map((file) => ({
        specifier: `./${posix.relative(posix.dirname(entry), file)}`,
        names: /\bexport\s*\*/.test(this.#files.read(join(this.#folder, file))) ? undefined : exported.get(file),
      }));
      if (files.length > 0) handOuts.set(join(this.#folder, entry), handOutText(described));
    }
    return handOuts;
  }

  async #build(
    entryPoints: string[],
    additions: ReadonlyMap<string, string> = new Map(),
    options: Pick<BuildOptions, "bundle" | "splitting"> = {},
  ): Promise<Built | undefined> {
    if (entryPoints.length === 0) return undefined;
    const { build } = await import("esbuild");
    try {
      return await build({
        ...SHARED_OPTIONS,
        absWorkingDir: this.#folder,
        entryPoints: entryPoints.map((path, index) => ({ in: path, out: `esg-entry-${index}` })),
        outdir: this.#folder,
        publicPath: OWN_PACKAGE,
        chunkNames: "esg-chunk-[hash]",
        format: "esm",
        bundle: true,
        splitting: true,
        keepNames: true,
        supported: { "top-level-await": false },
        ...options,
        plugins: [
          {
            name: "own-files",
            setup: (hooks): void => {
              hooks.onResolve({ filter: /.*/ }, (request) => this.#link(request));
              hooks.onLoad({ filter: /.*/ }, async ({ path }) => ({
                contents:
                  (await withOwnMeta(this.#files.idOf(path), this.#files.read(path))) + (additions.get(path) ?? ""),
                loader: "js",
              }));
            },
          },
        ],
      });
    } catch (failure) {
      // One entry point that cannot be built must not stop the others. Loaded alone, each file reports its own fault.
      if ((failure as { errors?: unknown }).errors) return undefined;
      throw failure;
    }
  }

  #link({ path: specifier, importer, kind }: OnResolveArgs): OnResolveResult {
    if (kind === "entry-point") return { path: specifier };
    const from = dirname(importer);
    const isOwn = isRelative(specifier) || specifier.startsWith("#");
    const path = isOwn ? this.#ownModule(() => this.#resolver.resolve(specifier, from, false)) : undefined;
    if (path && kind !== "require-call") return { path };
    if (!isRelative(specifier)) return { path: specifier, external: true };
    return { path: OWN_PACKAGE + relativeTo(this.#folder, join(from, specifier)), external: true };
  }

  /** The file found, if it is an ES module of this package. Anything else is resolved and checked when it is required. */
  #ownModule(find: () => ReturnType<ModuleResolver["resolve"]>): string | undefined {
    try {
      const target = find();
      if (!("path" in target) || this.#files.packageOf(target.path) !== this.#folder) return undefined;
      return isEsModule(this.#files, target.path) ? target.path : undefined;
    } catch (error) {
      if (error instanceof EsgError) return undefined;
      throw error;
    }
  }
}

/** esbuild sets the name of every function, renamed or not, and a redefined property is slower for the sandbox to compare. */
function dropNeedlessNames(code: string): string {
  return code.replace(/^ *__name\(([\w$]+), "\1"\);\n/gm, "");
}

/** What a module knows of itself: `import.meta`, `__dirname`, and the members of `require` and `module`. */
import { fact } from "./facts.ts";
import { host, native } from "./native.ts";

const isBuiltinId = (id: string): boolean => /^(?:node|esg):/.test(id);

export const filenameOf = (id: string): string => native("resolve", fact("cwd"), id);
export const dirnameOf = (id: string): string => native("dirname", filenameOf(id));

export function idOf(filename: string): string {
  const path = native("relative", fact("cwd"), filename);
  return /^(?:\.\.|node_modules)\//.test(path) ? path : `./${path}`;
}

/** `id` is null for a step. */
export function resolveImport(specifier: string, id: string | null): string {
  if (/^\.{0,2}\//.test(specifier)) {
    return new URL(specifier, native("pathToFileURL", id === null ? fact("file") : filenameOf(id))).href;
  }
  const found = host.resolve(specifier, id, false);
  return isBuiltinId(found) ? found : native("pathToFileURL", filenameOf(found));
}

export function metaOf(id: string): object {
  return {
    __proto__: null,
    get dirname(): string {
      return dirnameOf(id);
    },
    get filename(): string {
      return filenameOf(id);
    },
    main: false,
    resolve: (specifier: string): string => resolveImport(specifier, id),
    get url(): string {
      return native("pathToFileURL", filenameOf(id));
    },
  };
}

/** Modules cannot be listed, but deleting one makes the next `require` load it again. */
const cache = new Proxy(Object.create(null), {
  deleteProperty(_, filename): boolean {
    host.unload(idOf(String(filename)));
    return true;
  },
});

export function membersOfRequire(id: string | null): object {
  function resolve(specifier: string, { paths: [folder] = [] }: { paths?: string[] } = {}): string {
    const found = host.resolve(specifier, folder ? idOf(native("resolve", fact("cwd"), folder, "_")) : id, true);
    return isBuiltinId(found) ? specifier : filenameOf(found);
  }
  return { resolve, cache, extensions: {}, main: require("esg:program").module };
}

/** Only for a CommonJS module whose text shows a need, as these members would slow the loading of all others. */
export function equip(module: object, load: object, id: string): void {
  Object.assign(load, membersOfRequire(id));
  Object.assign(module, { parent: require("esg:program").module, children: [], paths: [], require: load });
  Object.defineProperties(module, {
    id: { get: () => filenameOf(id), configurable: true },
    filename: { get: () => filenameOf(id), configurable: true },
    path: { get: () => dirnameOf(id), configurable: true },
  });
}

import { readFileSync, statSync } from "node:fs";
import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";
import type { Tool } from "../effects/tools/definition.ts";
import { EsgError, messageOf } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";

interface LoadedModule {
  exported: Record<string, Tool>;
  /** A hash of its text, and that of the local files that it loaded. */
  version: string;
}

const isObject = (value: unknown): value is Record<string, Tool> => typeof value === "object" && value !== null;
const isTool = (value: unknown): boolean =>
  typeof value === "function" || (isObject(value) && typeof value.run === "function");

/** Node loads a module once, so its imports can be seen only the first time. */
const loaded = new Map<string, LoadedModule>();

/** The tools of a `--tools` module: its default export, else its export `tools`, else the exports that are tools. */
export async function loadTools(path: string): Promise<Record<string, Tool>> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new EsgError("missing-file", `There is no tools module ${path}. Give --tools the path of a file.`);
  }
  const { exported, version } = loaded.get(path) ?? (await importWithVersion(path));
  loaded.set(path, { exported, version });
  const named = Object.entries(exported).filter(([name, value]) => name !== "default" && isTool(value));
  const tools = [exported.default as unknown, exported.tools].find(isObject) ?? Object.fromEntries(named);
  const entries = Object.entries(tools).map(([name, tool]) => [name, withVersion(tool, version)]);
  if (entries.length > 0) return Object.fromEntries(entries);
  throw new EsgError("bad-tools", `${path} exports no tools. Write: export default { name: (args) => result }`);
}

async function importWithVersion(path: string): Promise<LoadedModule> {
  const entry = pathToFileURL(path).href;
  const hashes = new Map<string, string>();
  const hooks = registerHooks({
    resolve(specifier, context, next) {
      const resolved = next(specifier, context);
      const isLocal = specifier === entry || (hashes.has(context.parentURL ?? "") && /^([./#]|file:)/.test(specifier));
      if (isLocal && resolved.url.startsWith("file:") && !hashes.has(resolved.url)) {
        hashes.set(resolved.url, hashOfFile(resolved.url));
      }
      return resolved;
    },
  });
  try {
    const exported: Record<string, Tool> = await import(entry);
    return { exported, version: hashOf([...hashes.values()].sort().join()) };
  } catch (error) {
    throw new EsgError("bad-tools", `The tools module ${path} failed to load: ${messageOf(error)}`, { cause: error });
  } finally {
    hooks.deregister();
  }
}

/** `import.meta.resolve` goes through the hook too, and may name a folder or a file that is not there. */
function hashOfFile(url: string): string {
  return statSync(new URL(url), { throwIfNoEntry: false })?.isFile() ? hashOf(readFileSync(new URL(url))) : "";
}

/** Only answers that can go stale need a version. The copy leaves the module's own object as it is. */
function withVersion(tool: Tool, version: string): Tool {
  if (typeof tool === "function" || !isTool(tool) || tool.version !== undefined) return tool;
  if (tool.effect !== "pure" && tool.effect !== "read") return tool;
  return Object.assign(Object.create(Object.getPrototypeOf(tool)), tool, { run: tool.run.bind(tool), version });
}

import { readFileSync, statSync } from "node:fs";
import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";
import { EsgError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";
import { importUrl } from "../../platform/import-url.ts";
import type { ToolOverrides } from "../../tools/imported.ts";
import type { OpenApiOptions } from "../../tools/openapi/tools.ts";

export interface ToolsModule {
  tools?: WorkspaceOptions["tools"];
  /** For the tools of `--mcp-config` and `--openapi`, by namespace. */
  overrides?: Record<string, ToolOverrides>;
  /** The address and headers of each `--openapi` document, by its name. */
  openapi?: Record<string, OpenApiOptions>;
}

interface LoadedModule {
  exported: Record<string, unknown>;
  /** A hash of its text, and that of the local files that it loaded. */
  version: string;
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;
const isTool = (value: unknown): boolean => typeof value === "function" || (isObject(value) && !!runnerOf(value));

/** The field that holds a tool's function. The AI SDK's tools name it `execute`. */
function runnerOf(tool: Record<string, unknown>): string | undefined {
  const field = "inputSchema" in tool ? "execute" : "run";
  return typeof tool[field] === "function" ? field : undefined;
}

/** Node loads a module once, so its imports can be seen only the first time. */
const loaded = new Map<string, LoadedModule>();

/** The tools of a `--tools` module: its default export, else its export `tools`, else the exports that are tools. */
export async function loadToolsModule(path: string): Promise<ToolsModule> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new EsgError("missing-file", `There is no tools module ${path}. Give --tools the path of a file.`);
  }
  const { exported, version } = loaded.get(path) ?? (await importWithVersion(path));
  loaded.set(path, { exported, version });
  const named = Object.entries(exported).filter(([name, value]) => name !== "default" && isTool(value));
  const tools = [exported.default, exported.tools].find(isObject) ?? Object.fromEntries(named);
  const entries = Object.entries(tools).map(([name, tool]) => [name, withVersion(tool, version)]);
  const [overrides, openapi] = ["overrides", "openapi"].map((name) => {
    const value = exported[name];
    if (value === undefined || isTool(value)) return undefined;
    if (isObject(value) && Object.values(value).every(isObject)) return value;
    throw new EsgError("bad-tools", `The export "${name}" of ${path} must hold an object for each namespace.`);
  });
  if (entries.length > 0 || overrides || openapi)
    return { tools: Object.fromEntries(entries), overrides, openapi } as ToolsModule;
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
    const exported = await importUrl(entry);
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

/**
 * Only answers that can go stale need a version. The copy leaves the module's own object as it is.
 * `parents` are the namespaces above: one that holds itself is left for the workspace to refuse.
 */
function withVersion(value: unknown, version: string, parents: readonly object[] = []): unknown {
  if (!isObject(value) || parents.includes(value)) return value;
  const runner = runnerOf(value);
  if (!runner) {
    if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return value;
    const entries = Object.entries(value).map(([name, each]) => [
      name,
      withVersion(each, version, [...parents, value]),
    ]);
    return entries.length === 0 ? value : { ...value, ...Object.fromEntries(entries) };
  }
  if (value.version !== undefined || (value.effect !== "pure" && value.effect !== "read")) return value;
  const bound = { [runner]: (value[runner] as () => unknown).bind(value) };
  return Object.assign(Object.create(Object.getPrototypeOf(value)), value, bound, { version });
}

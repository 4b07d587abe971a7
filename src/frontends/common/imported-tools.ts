/** The tools of `--mcp-config` and `--openapi`. */
import { readFileSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { closest } from "fastest-levenshtein";
import { EsgError } from "../../core/errors.ts";
import { applyOverrides, type ImportedTools } from "../../tools/imported.ts";
import type { OpenApiOptions } from "../../tools/openapi/tools.ts";
import { closeAtExit, exitOnUnhandledSignals } from "./exit.ts";
import { parseOpenApi } from "./options.ts";
import type { RememberedOptions } from "./remembered.ts";
import type { ToolsModule } from "./tools-module.ts";

/** By the file's path. A command may work out its target more than once, and must start each server once. */
const started = new Map<string, Record<string, ImportedTools>>();

/** The module's own tools, and a namespace for each server and document. */
export async function addImportedTools(
  { mcpConfig = [], openapi = [] }: RememberedOptions,
  { tools = {}, overrides = {}, openapi: apiOptions = {} }: ToolsModule,
): Promise<ToolsModule["tools"]> {
  const imported = new Map<string, ImportedTools>();
  const add = (name: string, namespace: ImportedTools): void => {
    if (imported.has(name) || Object.hasOwn(tools, name))
      throw new EsgError("bad-tools", `Two servers, documents or tools are named "${name}". Rename one.`);
    imported.set(name, { ...namespace });
  };
  const documents = openapi.map(parseOpenApi);
  checkNames(
    "openapi",
    apiOptions,
    documents.map(([name]) => name),
  );
  for (const [name, path] of documents) add(name, await readApi(path, apiOptions[name]));
  for (const path of new Set(mcpConfig)) {
    const servers = started.get(path) ?? (await startServers(path));
    started.set(path, servers);
    for (const [name, namespace] of Object.entries(servers)) add(name, namespace);
  }
  checkNames("overrides", overrides, [...imported.keys()]);
  for (const [name, given] of Object.entries(overrides)) applyOverrides(imported.get(name) as ImportedTools, given);
  return { ...tools, ...Object.fromEntries(imported) };
}

/** A misspelt name would leave tools without the guards that were meant for them. */
function checkNames(exported: string, given: object, known: string[]): void {
  const unknown = Object.keys(given).find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const hint = known.length > 0 ? `Did you mean "${closest(unknown, known)}"?` : "Add --mcp-config or --openapi.";
  throw new EsgError("bad-tools", `The tools module has ${exported} for "${unknown}", which is not imported. ${hint}`);
}

function readApi(path: string, options: OpenApiOptions | undefined): Promise<ImportedTools> {
  return fromFile("--openapi", path, async (content) =>
    (await import("../../tools/openapi/tools.ts")).toolsFromOpenApi(content, options),
  );
}

function startServers(path: string): Promise<Record<string, ImportedTools>> {
  return fromFile("--mcp-config", path, async (content) => {
    exitOnUnhandledSignals();
    // Not the current folder: a remembered file must start the same programs wherever it is used from.
    const folder = dirname(path);
    const cwd = /^\.(?:vscode|cursor)$/.test(basename(folder)) ? dirname(folder) : folder;
    const servers = await (await import("../../tools/mcp/config.ts")).toolsFromMcpConfig(content, { cwd });
    closeAtExit(servers);
    return servers;
  });
}

async function fromFile<T>(flag: string, path: string, read: (content: Buffer) => Promise<T>): Promise<T> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new EsgError("missing-file", `There is no file ${path}. Give ${flag} the path of a file.`);
  try {
    return await read(readFileSync(path));
  } catch (error) {
    if (!(error instanceof EsgError)) throw error;
    const where = error.message.includes("baseUrl")
      ? " A --tools module can: export const openapi = { NAME: { baseUrl } }"
      : "";
    throw new EsgError(error.code, `${path}: ${error.message}${where}`, { cause: error });
  }
}

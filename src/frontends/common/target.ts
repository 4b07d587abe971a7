/** Works out which program, store and grants a command means. */
import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { EsgError, messageOf } from "../../core/errors.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";
import { isNotebookPath } from "../../program/notebook/format.ts";
import { locateProgramFile } from "../../program/program-file.ts";
import { parseLocation } from "../../store/location.ts";
import type { FileWorkspace } from "../../workspace/history/renaming.ts";
import { type CommonOptions, parseNetEffect, parseOpenApi } from "./options.ts";
import { type RememberedOptions, recall, recallLastFile, workspaceKey } from "./remembered.ts";

export interface CommandTarget {
  /** The program's real path. */
  path?: string;
  /** For `Workspace.open`, with the tools loaded. */
  options: WorkspaceOptions;
  /** The flags, over the remembered ones. */
  settings: RememberedOptions;
  /** The file was recalled, but has never been run in this workspace, which may hold another program. */
  guessed: boolean;
}

export interface TargetOptions {
  /**
   * "last": without `--file`, the program of the last `esg run FILE` here, if there was one.
   * "file" (the default): only `--file`. Either way the file's remembered options apply, under the flags.
   * "nothing": only the flags count.
   */
  recall?: "last" | "file" | "nothing";
  /** With no file and no store named: "memory" (the default), or "folder" for .esg/ in the current folder. */
  fallback?: "memory" | "folder";
  /** Recalls the options of this path, which the file had before it was renamed. */
  formerPath?: string;
  /** For a command that works on the store and opens no workspace: no tool is loaded, and no server started. */
  storeOnly?: boolean;
}

export async function resolveTarget(flags: CommonOptions, how: TargetOptions = {}): Promise<CommandTarget> {
  const named = flags.file ?? (how.recall === "last" ? recallLastFile() : undefined);
  const path = named === undefined ? undefined : locateProgramFile(named);
  const record = path === undefined || how.recall === "nothing" ? undefined : recall(how.formerPath ?? path);
  const settings = merge(record?.settings ?? {}, settingsOf(flags));
  if (settings.split && isNotebookPath(path ?? "")) {
    throw new EsgError("bad-usage", "A notebook's steps are its cells. Leave out --split.");
  }
  const root = path === undefined ? process.cwd() : dirname(path);
  const secrets = settings.secret && (await import("./secret-flags.ts")).readSecrets(settings.secret, flags.secret);
  const tools = how.storeOnly ? undefined : await loadTools(settings);
  const chosen = settings.store ?? absoluteStore(process.env.ESG_STORE || undefined);
  const store = chosen ?? (path !== undefined || how.fallback === "folder" ? prepareStoreIn(root) : undefined);
  const name = settings.name ?? (path === undefined ? undefined : nameOf(path, store));
  const fromRoot = (paths: string[] = []): string[] => paths.map((each) => relative(root, each) || ".");
  const options: WorkspaceOptions = {
    store,
    name,
    root,
    file: path,
    args: settings.args,
    tools,
    allow: {
      read: fromRoot(settings.allowRead),
      write: fromRoot(settings.allowWrite),
      net: settings.allowNet ?? [],
      env: settings.allowEnv,
    },
    netEffects: settings.netEffect && Object.fromEntries(settings.netEffect.map(parseNetEffect)),
    secrets,
    limits: defined({ timeoutMs: settings.timeout, memoryMb: settings.memory, jobs: settings.jobs }),
    requireConfinement: settings.requireConfinement,
  };
  const guessed = flags.file === undefined && !record?.workspaces.includes(workspaceKey(store, name));
  return { path, options, settings, guessed };
}

async function loadTools(settings: RememberedOptions): Promise<WorkspaceOptions["tools"]> {
  const { tools, mcpConfig, openapi } = settings;
  const module = tools ? await (await import("./tools-module.ts")).loadToolsModule(tools) : {};
  if (!(mcpConfig || openapi || module.overrides || module.openapi)) return module.tools;
  return (await import("./imported-tools.ts")).addImportedTools(settings, module);
}

/** Only the options for `Workspace.open`, for a command that opens workspaces by itself. */
export async function resolveOptions(flags: CommonOptions, how?: TargetOptions): Promise<WorkspaceOptions> {
  return (await resolveTarget(flags, how)).options;
}

/** For a target that has a file. */
export function fileWorkspaceOf({ path, options: { store, name } }: CommandTarget): FileWorkspace {
  return { path: path as string, store, name: name as string };
}

function defined<T extends object>(record: T): Partial<T> {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)) as Partial<T>;
}

function settingsOf(flags: CommonOptions): RememberedOptions {
  const { name, timeout, memory, jobs, allowNet, allowEnv, args, netEffect, split } = flags;
  return defined({
    store: absoluteStore(flags.store),
    name,
    timeout,
    memory,
    jobs,
    requireConfinement: flags.requireConfinement,
    allowRead: flags.allowRead?.map((path) => resolve(path)),
    allowWrite: flags.allowWrite?.map((path) => resolve(path)),
    allowNet,
    allowEnv,
    args,
    netEffect,
    tools: flags.tools && resolve(flags.tools),
    mcpConfig: flags.mcpConfig?.map((path) => resolve(path)),
    openapi: flags.openapi?.map(parseOpenApi).map(([name, path]) => `${name}=${resolve(path)}`),
    secret: flags.secret,
    split,
  });
}

/** Grants add up. Anything else is replaced. */
function merge(remembered: RememberedOptions, given: RememberedOptions): RememberedOptions {
  const merged = { ...remembered, ...given };
  for (const grant of ["allowRead", "allowWrite", "allowNet", "allowEnv", "secret"] as const) {
    if (merged[grant]) merged[grant] = [...new Set([...(remembered[grant] ?? []), ...(given[grant] ?? [])])];
  }
  // For one host, the effect that comes later wins.
  if (merged.netEffect) merged.netEffect = [...(remembered.netEffect ?? []), ...(given.netEffect ?? [])];
  return merged;
}

function absoluteStore(store: string | undefined): string | undefined {
  const place = parseLocation(store);
  return place.kind === "sqlite" ? place.path : store;
}

/** Two files must never share a ledger, even if they have the same name and the same store. */
export function nameOf(path: string, store: string | undefined): string {
  const place = parseLocation(store);
  return place.kind === "sqlite" ? relative(namesStartFrom(place.path), path) : path;
}

/** The folder from which the files of a SQLite store are named. */
export function namesStartFrom(store: string): string {
  const folder = dirname(store);
  return basename(folder) === ".esg" ? dirname(folder) : folder;
}

export const defaultStoreIn = (root: string): string => join(root, ".esg", "store.db");

/** Makes `.esg/` in the folder, and gives the path of its store. */
function prepareStoreIn(root: string): string {
  const store = defaultStoreIn(root);
  const folder = dirname(store);
  try {
    // Through a link, a downloaded folder could have esg write anywhere.
    for (const path of [folder, store, `${store}-locks`]) {
      if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) throw new Error(`${path} is a link`);
    }
    const ignore = join(folder, ".gitignore");
    if (!lstatSync(ignore, { throwIfNoEntry: false })) {
      mkdirSync(folder, { recursive: true });
      writeFileSync(ignore, "*\n");
    }
  } catch (error) {
    throw new EsgError("bad-store", `Results cannot be kept in ${folder}: ${messageOf(error)}. Use --store.`);
  }
  return store;
}

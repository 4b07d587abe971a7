/**
 * What `esg run FILE` leaves for later commands. It is kept in the user's state folder and never beside the program,
 * so that a downloaded folder cannot grant itself access, or choose the store or the tools module.
 */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { EsgError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import { stateFolder } from "../../platform/user-folders.ts";
import { printableLine } from "../../render/text.ts";
import type { CommonOptions } from "./options.ts";
import { note } from "./output.ts";

export { stateFolder };

/** Every path in it is absolute. */
export type RememberedOptions = Omit<CommonOptions, "file" | "json" | "force">;

interface FileRecord {
  file: string;
  settings: RememberedOptions;
  /** The workspaces that the file has been run in, by `workspaceKey`. */
  workspaces: string[];
}

const KEPT_WORKSPACES = 50;
const KEPT_TEXTS = 50;

export const workspaceKey = (store?: string, name?: string): string => hashOf(JSON.stringify([store, name]));

/** The program of the last `esg run FILE` in the current folder. */
export function recallLastFile(): string | undefined {
  return read<{ file: string }>("folders", process.cwd())?.file;
}

export function recall(file: string): FileRecord | undefined {
  return read<FileRecord>("files", file);
}

export function remember(file: string, settings: RememberedOptions, workspace: string): void {
  try {
    const others = recallOrNothing(file)?.workspaces?.filter((key) => key !== workspace) ?? [];
    save("files", file, { file, settings, workspaces: [...others, workspace].slice(-KEPT_WORKSPACES) });
    save("folders", process.cwd(), { folder: process.cwd(), file });
  } catch (error) {
    note(printableLine(`esg: Later commands need --file and the same options, since ${messageOf(error)}.`));
  }
}

/** Notes the hash of a text that a file is run with, and gives those that were noted before. */
export function noteText(file: string, hash: string): string[] {
  const earlier = read<string[]>("texts", file) ?? [];
  if (!earlier.includes(hash)) save("texts", file, [...earlier, hash].slice(-KEPT_TEXTS));
  return earlier;
}

/** What is remembered of every file. A damaged record is left out. */
export function recallAll(): FileRecord[] {
  const folder = join(stateFolder(), "files");
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.flatMap((name) => {
    try {
      const record: FileRecord = JSON.parse(readFileSync(join(folder, name), "utf8"));
      return typeof record.file === "string" && record.settings && Array.isArray(record.workspaces) ? [record] : [];
    } catch {
      return [];
    }
  });
}

/** Hands what is remembered of a file to its new name. True if the new name gained options. */
export function rememberRenamed(
  files: { from: string; to: string },
  workspaces: { from: string; to: string },
  keepsOptions: boolean,
): boolean {
  const old = recallOrNothing(files.from);
  if (!old?.workspaces.includes(workspaces.from)) return false;
  const { name: _, ...settings } = keepsOptions ? old.settings : {};
  remember(files.to, settings, workspaces.to);
  if (!existsSync(files.from)) rmSync(pathOf("files", files.from), { force: true });
  return Object.keys(settings).length > 0;
}

function recallOrNothing(file: string): FileRecord | undefined {
  try {
    return recall(file);
  } catch {
    return undefined;
  }
}

const pathOf = (kind: string, key: string): string => join(stateFolder(), kind, `${hashOf(key)}.json`);

function textOf(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return undefined;
  }
}

function read<T>(kind: string, key: string): T | undefined {
  const text = textOf(pathOf(kind, key));
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    throw new EsgError("bad-state", `${pathOf(kind, key)} is damaged. "esg run FILE" writes it anew.`);
  }
}

function save(kind: string, key: string, record: object): void {
  const path = pathOf(kind, key);
  const text = `${JSON.stringify(record, null, 2)}\n`;
  if (textOf(path) === text) return;
  // Private, because a store's URL may hold a password.
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(`${path}.${process.pid}`, text, { mode: 0o600 });
  renameSync(`${path}.${process.pid}`, path);
}

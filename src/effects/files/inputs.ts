/** What the program read from disk, kept to tell new input from an edit, even where the step that read it was edited too. */
import { basename, dirname, join } from "node:path";
import type { WorkspaceFiles } from "./files.ts";
import { asFileError, type FsNode } from "./nodes.ts";
import type { FileState } from "./state.ts";

export type FileAspect = "type" | "size" | "content" | "modified" | "list";

const OF_A_FILE = ["type", "size", "content", "modified"] as const;

/** "output" is for a file that a step read after the program had written it. */
export const inputKey = (aspect: FileAspect | "output", name: string): string => `${aspect}:${name}`;

/** The keys under which the original of a file is an input. */
export const inputKeysOf = (name: string): string[] => OF_A_FILE.map((aspect) => inputKey(aspect, name));

export function describeInput(files: WorkspaceFiles, aspect: FileAspect, path: string, node: FsNode): string {
  try {
    if (aspect === "list")
      return files.disk
        .list(path)
        .filter((name) => !files.access.isHidden(join(path, name)))
        .join("/");
    if (node.type !== "file" || aspect === "type") return node.type;
    if (aspect === "content") return files.contents.pin(node.content);
    return String(aspect === "size" ? node.content.size : node.modified);
  } catch (error) {
    return asFileError(error).code;
  }
}

/** Whether `value` differs from the stored one. A path with a history is left out: a change there shows as a hand edit. */
export function isNewInput(files: WorkspaceFiles, state: FileState, key: string, value: string): boolean {
  const stored = state.inputs.get(key);
  if (stored === undefined || stored === value) return false;
  const { aspect, path } = parseKey(files, key);
  if (aspect !== "list") return !state.history(path);
  const [then, now] = [new Set(stored.split("/")), new Set(value.split("/"))];
  return [...then.symmetricDifference(now)].some((name) => name !== "" && !state.history(join(path, name)));
}

/** Brings the stored inputs up to date, and says whether any had changed. */
export function refreshInputs(files: WorkspaceFiles, state: FileState): boolean {
  let isChanged = false;
  for (const [key] of state.inputs) {
    const { aspect, path } = parseKey(files, key);
    if (aspect === "output" || !files.isGranted(path) || (aspect !== "list" && state.history(path))) continue;
    const value = describeNow(files, aspect, path);
    if (!isNewInput(files, state, key, value)) continue;
    isChanged = true;
    state.inputs.set(key, value);
  }
  return isChanged;
}

/** Called for paths that have lost their history. What the program left there is not new input. */
export function adoptAsInputs(files: WorkspaceFiles, state: FileState, paths: readonly string[]): void {
  for (const path of paths) {
    for (const aspect of OF_A_FILE) {
      const key = inputKey(aspect, files.nameOf(path));
      if (state.inputs.has(key)) state.inputs.set(key, describeNow(files, aspect, path));
    }
  }
  for (const [folder, inFolder] of Map.groupBy(paths, dirname)) {
    const key = inputKey("list", files.nameOf(folder));
    if (!state.inputs.has(key)) continue;
    const names = new Set(state.inputs.get(key)?.split("/"));
    for (const path of inFolder) {
      if (describeNow(files, "type", path) === "absent") names.delete(basename(path));
      else names.add(basename(path));
    }
    state.inputs.set(key, [...names].join("/"));
  }
}

function describeNow(files: WorkspaceFiles, aspect: FileAspect, path: string): string {
  try {
    return describeInput(files, aspect, path, files.disk.inspect(path));
  } catch (error) {
    asFileError(error);
    return "absent";
  }
}

function parseKey(files: WorkspaceFiles, key: string): { aspect: FileAspect | "output"; path: string } {
  const cut = key.indexOf(":");
  return { aspect: key.slice(0, cut) as FileAspect, path: files.pathOf(key.slice(cut + 1)) };
}

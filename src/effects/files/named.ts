/** The files that a tool's arguments name: how they are found, and how a recorded call is checked and applied. */
import { basename, dirname } from "node:path";
import { ABSENT, asFileError, type FsNode, newMode } from "./nodes.ts";
import type { FileSystemView } from "./view.ts";

/**
 * The paths that a tool's arguments name. It is stored as JSON. With each goes the hash of its content, if it is a granted
 * file, and what it counts as in the call's identity, if that differs: "" for a file that the call only writes.
 */
export type NamedFiles = Readonly<Record<string, readonly [hash: string, counts?: string]>>;
/** What a tool did to the files that it was given. It is stored as JSON, with the call's answer. */
export type FileChanges = Readonly<Record<string, FileChange>>;

export interface FileChange {
  /** The fingerprints from before and after the call. */
  readonly found: string;
  readonly left: string;
  /** Absent where esg could not write the file itself: it has no grant to, or the file is too large. */
  readonly node?: FsNode;
}

/** Any string may be meant as the path of an output. Past this many, only those of files that exist are followed. */
const MAX_OUTPUTS = 200;
const MAX_PATH = 1024;

/** The part of `named` that makes a call the call that it is. */
export function identityOfNamed(named: NamedFiles | undefined): Record<string, string> | undefined {
  const files = Object.entries(named ?? {})
    .map(([name, [hash, counts = hash]]) => [name, counts] as const)
    .filter(([, counts]) => counts !== "");
  return files.length > 0 ? Object.fromEntries(files.sort(([a], [b]) => (a < b ? -1 : 1))) : undefined;
}

/** The blobs that must be kept for as long as `changes` is. */
export function blobsOfFileChanges(changes: FileChanges): string[] {
  return Object.values(changes).flatMap(({ node }) => (node?.type === "file" && node.content.hash) || []);
}

export const looksLikePath = (text: string): boolean => /\/|\.\w{1,8}$/.test(text);

/** Every string in `args`, those that look most like a path first. */
export function stringsIn(args: unknown): string[] {
  const values = new Set([args]);
  for (const value of values) {
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) continue;
    const parts = value instanceof Map || value instanceof Set ? value.values() : Object.values(value);
    for (const part of parts) if (typeof part === "string" || typeof part === "object") values.add(part);
  }
  const rank = (text: string): number => (looksLikePath(text) ? 0 : 1);
  const strings = [...values].filter((value) => typeof value === "string");
  return strings.sort().sort((a, b) => rank(a) - rank(b));
}

export const isOpenToTools = ({ files: { access } }: FileSystemView, path: string): boolean =>
  access.canRead(path) || access.canWrite(path);

/** The granted paths among `strings`, and the files that exist but are not granted. */
export function findPaths(view: FileSystemView, strings: readonly string[]): string[] {
  const paths = new Set<string>();
  const likely = strings.filter((text) => text !== "" && text.length <= MAX_PATH && !/[\0\n]|:\/\//.test(text));
  const inRoot = likely.length > MAX_OUTPUTS ? namesInRoot(view) : undefined;
  for (const [at, text] of likely.entries()) {
    // Looking each string of a large argument up on disk would be slow.
    if (at >= MAX_OUTPUTS && !inRoot?.has(text.split("/", 1)[0] as string)) continue;
    const { path, node, obstacle } = view.find(text, true);
    if ((node.type !== "file" && !isOpenToTools(view, path)) || (obstacle && obstacle.code !== "ENOENT")) continue;
    if (at < MAX_OUTPUTS || node.type !== "absent") paths.add(path);
  }
  return [...paths];
}

/** What a path that exists can begin with. */
function namesInRoot({ files, progress, changes }: FileSystemView): Set<string> {
  const { root } = files.access;
  const changed = [...changes.keys()].map((path) => basename(path));
  return new Set(["", ".", "..", ...files.disk.list(root), ...progress.state.namesIn(root), ...changed]);
}

/** The node at a named path, and the hash of its content, or "" if it has none that can be read. */
export async function inspectNamed(view: FileSystemView, path: string): Promise<{ node: FsNode; hash: string }> {
  try {
    const node = view.at(path);
    return {
      node,
      hash: node.type === "file" && isOpenToTools(view, path) ? await view.files.contents.hashOf(node.content) : "",
    };
  } catch (error) {
    asFileError(error);
    return { node: ABSENT, hash: "" };
  }
}

export function noteNamed(view: FileSystemView, path: string, node: FsNode, counts: string): void {
  if (counts !== "" && isOpenToTools(view, path)) view.noteInput({ path, node }, "content");
}

/** `changes` are those of all the calls on the tape. What a call has itself done to a file is no change to the call. */
export async function findNamedChange(
  view: FileSystemView,
  named: NamedFiles,
  changes: readonly FileChanges[],
): Promise<string | undefined> {
  for (const [name, [recorded, counts = recorded]] of Object.entries(named)) {
    const path = view.files.pathOf(name);
    if (!isOpenToTools(view, path)) continue;
    const { node, hash } = await inspectNamed(view, path);
    noteNamed(view, path, node, counts);
    if (hash === recorded) continue;
    const own =
      node.type === "file" && node.own && view.isWritten(path) ? [] : changes.flatMap((some) => some[name] ?? []);
    if (!own.some(({ found, left }) => counts === "" || hash === found || hash === left)) return `${name} changed`;
  }
  return undefined;
}

/** A file that is no longer as the tool found it has been changed by the same call, or by hand, and is left alone. */
export async function applyChanges(view: FileSystemView, changes: FileChanges): Promise<void> {
  const { files } = view;
  for (const [name, { found, node }] of Object.entries(changes)) {
    const path = files.pathOf(name);
    if (!node || !files.access.canWrite(path)) continue;
    const now = view.at(path);
    if (now.type === "absent" || (await files.contents.fingerprintOf(now)) === found) setWithFolders(view, path, node);
  }
}

/** A tool may have made the folders for its output. */
export function setWithFolders(view: FileSystemView, path: string, node: FsNode): void {
  for (let above = dirname(path); node.type !== "absent" && view.at(above).type === "absent"; above = dirname(above)) {
    view.set(above, { type: "directory", made: true, mode: view.files.disk.inspect(above).mode ?? newMode(0o777) });
  }
  view.set(path, node);
}

/** What each file operation does to a view. The same code answers a step and checks a tape, so the two cannot differ. */
import { accessSync, constants } from "node:fs";
import { dirname, isAbsolute, join, relative, sep } from "node:path";
import { hashOf } from "../../core/hash.ts";
import { contains } from "../grants.ts";
import type { FileAspect } from "./inputs.ts";
import { ABSENT, checkSize, type FileContent, FileError, type FileNode, type FsNode, newMode } from "./nodes.ts";
import type { FileRequest } from "./request.ts";
import type { FileSystemView, ResolvedPath } from "./view.ts";

/** `affected` is what the operation moved or removed. The step is not told, but does something else if that differs. */
export type FileResult = { value?: unknown; affected?: [name: string, node: FsNode][] } | { content: FileContent };

const { R_OK, W_OK } = constants;

type RequestFor<Op> = FileRequest & { op: Op };

export function operate(view: FileSystemView, request: FileRequest): FileResult {
  switch (request.op) {
    case "read":
      return { content: takeFile(view, request.path, look(view, request.path, "content")).content };
    case "write":
      return write(view, request);
    case "exists":
      return { value: glance(view, request.path).node.type !== "absent" };
    case "access":
      return checkAccess(view, request);
    case "chmod":
      return changeMode(view, request);
    case "realpath":
      return { value: existing(glance(view, request.path)).path };
    case "name":
      return { value: findName(view, view.find(request.path, !request.link).path) };
    case "readlink":
      return readLink(view, request.path);
    case "inode": {
      // Made from the name, so that it tells two files apart and is the same on every machine.
      const name = view.files.nameOf(glance(view, request.path, "type", !request.link).path);
      return { value: Buffer.from(hashOf(name), "base64url").readUIntBE(0, 6) };
    }
    case "stat": {
      const { node } = existing(glance(view, request.path, "size", !request.link));
      return { value: { type: node.type, size: node.type === "file" ? node.content.size : 0 } };
    }
    case "modified":
      return { value: look(view, request.path, "modified", !request.link).node.modified };
    case "mode":
      return { value: look(view, request.path, "type", !request.link).node.mode };
    case "list":
      return list(view, request);
    case "mkdir":
      return makeFolder(view, request);
    case "unlink":
    case "rmdir":
    case "rm":
      return remove(view, request);
    case "copy":
      return copy(view, request as RequestFor<"copy">);
    case "rename":
      return rename(view, request as RequestFor<"rename">);
  }
}

function refuse(
  view: FileSystemView,
  verb: "read" | "write",
  given: string,
  { path }: ResolvedPath,
  folder = false,
): FileError {
  const { access } = view.files;
  const what = `${verb === "read" ? "Reading" : "Writing"} ${JSON.stringify(given)} is not allowed`;
  if (access.isHidden(path)) return new FileError("not-granted", `${what}: no grant opens esg's own store.`);
  const grant = folder ? path : dirname(path);
  const shown = contains(access.root, grant) ? view.files.nameOf(grant) : grant;
  return new FileError(
    "not-granted",
    `${what}. Grant it with --allow-${verb} ${/^[\w./-]+$/.test(shown) ? shown : JSON.stringify(shown)}`,
  );
}

/** Either grant shows what exists, as a step that may write could find that out by trying. */
function look(view: FileSystemView, given: string, aspect: FileAspect = "type", follow = true): ResolvedPath {
  const place = view.find(given, follow);
  const { access } = view.files;
  if (!access.canRead(place.path) && !access.canWrite(place.path))
    throw refuse(view, "read", given, place, aspect === "list");
  view.noteInput(place, aspect === "list" ? "type" : aspect);
  return place;
}

/** Also shows that the folders above a grant are there. Packages check each of them before they copy or walk. */
function glance(view: FileSystemView, given: string, aspect: FileAspect = "type", follow = true): ResolvedPath {
  const place = view.find(given, follow);
  const { access } = view.files;
  const isGranted = access.canRead(place.path) || access.canWrite(place.path);
  if (isGranted || !access.leadsToGrant(place.path) || !/^(?:directory|absent)$/.test(place.node.type))
    return look(view, given, aspect, follow);
  if (!contains(place.path, access.root)) view.observed.add(place.path);
  return place;
}

/** Where a path leads outside the grants is not the step's to learn, and no file can be open there. */
function findName({ files }: FileSystemView, path: string): string {
  return files.access.canRead(path) || files.access.canWrite(path) ? files.nameOf(path).replaceAll(sep, "/") : "";
}

function readLink(view: FileSystemView, given: string): FileResult {
  const place = existing(glance(view, given, "type", false));
  if (place.node.type !== "link") throw new FileError("EINVAL");
  if (!view.files.access.canRead(place.path)) throw refuse(view, "read", given, place);
  return { value: place.node.target };
}

function reachToWrite(view: FileSystemView, given: string, follow: boolean): ResolvedPath {
  const place = view.find(given, follow);
  if (!view.files.access.canWrite(place.path)) throw refuse(view, "write", given, place);
  return place;
}

function existing(place: ResolvedPath): ResolvedPath {
  if (place.node.type === "absent") throw place.obstacle ?? new FileError("ENOENT");
  return place;
}

/** The file at `place`, for a step that is about to learn or pass on its content. */
function takeFile(view: FileSystemView, given: string, place: ResolvedPath): FileNode {
  const { node, path } = existing(place);
  if (node.type !== "file") throw new FileError(node.type === "directory" ? "EISDIR" : "EINVAL");
  if (!node.own && !view.files.access.canRead(path)) throw refuse(view, "read", given, place);
  checkSize(node.content.size);
  view.noteInput(place, "content");
  return node;
}

/** Checks that what is at `place` can give way, and be put back later. */
function checkReplaceable(view: FileSystemView, { path, node, obstacle }: ResolvedPath, itself: boolean): void {
  if (obstacle) throw obstacle;
  if (node.type === "other") throw new FileError("EINVAL");
  if (node.type === "file") checkSize(node.content.size);
  if (!view.isWritten(path)) view.files.disk.checkWritable(path, itself && !node.made);
  if (itself && node.type === "file" && (node.made || view.isWritten(path)) && !permits(node, W_OK))
    throw new FileError("EACCES");
}

/** By the owner's bits, since what the program writes belongs to the user who runs it. */
function permits({ mode = 0o777 }: FsNode, wanted: number): boolean {
  const byRoot = process.getuid?.() === 0 ? R_OK | W_OK : 0;
  return (wanted & ~((mode >> 6) | byRoot) & 0o7) === 0;
}

function checkAccess(view: FileSystemView, { path: given, mode = 0 }: { path: string; mode?: number }): FileResult {
  const { path, node } = existing(look(view, given));
  if (node.made || view.isWritten(path)) {
    if (!permits(node, mode)) throw new FileError("EACCES");
  } else if (view.files.disk.inspect(path).type !== "absent") accessSync(path, mode & 0o7);
  return {};
}

function changeMode(view: FileSystemView, request: { path: string; mode?: number }): FileResult {
  const place = existing(reachToWrite(view, request.path, true));
  checkReplaceable(view, place, false);
  view.setMode(place, request.mode ?? 0);
  return {};
}

function reachFile(
  view: FileSystemView,
  given: string,
  { exclusive, append }: { exclusive?: boolean; append?: boolean },
): ResolvedPath {
  let place = reachToWrite(view, given, true);
  if (view.prepareWrite(place.path, append === true)) place = view.find(given, true);
  if (exclusive) view.noteInput(place, "type");
  if (exclusive && place.node.type !== "absent") throw new FileError("EEXIST");
  if (place.node.type === "directory" || given.endsWith("/")) throw new FileError("EISDIR");
  checkReplaceable(view, place, true);
  view.noteClash(place.path, "file");
  if (!append) view.noteDestroying(place, "write over");
  return place;
}

function write(view: FileSystemView, request: RequestFor<"write">): FileResult {
  const place = reachFile(view, request.path, request);
  const { path, node } = place;
  const old = node.type === "file" ? node : undefined;
  if (request.opened && !old) throw new FileError("ENOENT", "the file was moved or removed while it was open");
  if (request.start !== undefined) {
    view.noteInput(place, "size");
    if (request.start !== old?.content.size) return { value: false };
  }
  const piece = { hash: request.data, size: request.size ?? 0 };
  const mode = old?.mode ?? newMode(request.mode ?? 0o666);
  checkSize(piece.size + (request.append ? (old?.content.size ?? 0) : 0));
  if (request.append) view.append({ path, node }, piece, mode);
  else view.set(path, { type: "file", content: piece, own: true, made: old ? old.made : true, mode });
  return {};
}

function list(view: FileSystemView, request: { path: string; recursive?: boolean }): FileResult {
  const place = existing(look(view, request.path, "list"));
  if (!view.files.access.canRead(place.path)) throw refuse(view, "read", request.path, place, true);
  if (place.node.type !== "directory") throw new FileError("ENOTDIR");
  const found: [string, string][] = [];
  const folders = [""];
  for (const folder of folders) {
    view.noteInput({ path: join(place.path, folder), node: place.node }, "list");
    for (const [name, { type }] of view.list(join(place.path, folder))) {
      found.push([join(folder, name), type]);
      if (request.recursive && type === "directory") folders.push(join(folder, name));
    }
  }
  return { value: found };
}

function makeFolder(view: FileSystemView, request: { path: string; recursive?: boolean; mode?: number }): FileResult {
  const place = view.find(request.path, true);
  if (!view.files.access.canMakeFolder(place.path)) throw refuse(view, "write", request.path, place, true);
  const isMissing = (path: string): boolean => view.at(path).type === "absent" || view.isOwnFolder(path);
  if (place.node.type !== "absent" && !isMissing(place.path)) {
    if (place.node.type === "directory" && request.recursive) return {};
    throw new FileError("EEXIST");
  }
  if (place.obstacle && !(request.recursive && place.obstacle.code === "ENOENT")) throw place.obstacle;
  let first = place.path;
  const missing = [first];
  while (isMissing(dirname(first))) {
    first = dirname(first);
    missing.push(first);
  }
  for (const path of missing) view.noteClash(path, "directory");
  if (!view.isWritten(first)) view.files.disk.checkWritable(first, false);
  for (const path of missing) view.set(path, { type: "directory", made: true, mode: newMode(request.mode ?? 0o777) });
  return {
    value: request.recursive ? (isAbsolute(request.path) ? first : relative(view.files.access.root, first)) : undefined,
  };
}

/** `place` and all beneath it, folders before what they hold. */
function treeAt(view: FileSystemView, place: ResolvedPath): ResolvedPath[] {
  const tree = [place];
  for (const { path, node } of tree) {
    if (node.type !== "directory") continue;
    for (const [name, child] of view.list(path)) tree.push({ path: join(path, name), node: child });
  }
  return tree;
}

function remove(
  view: FileSystemView,
  request: { op: string; path: string; recursive?: boolean; force?: boolean },
): FileResult {
  const place = reachToWrite(view, request.path, false);
  view.observed.add(place.path);
  if (request.force && place.node.type === "absent") return {};
  const isFolder = existing(place).node.type === "directory";
  if (request.op === "rmdir") {
    if (!isFolder) throw new FileError("ENOTDIR");
    if (view.list(place.path).length > 0) throw new FileError("ENOTEMPTY");
  } else if (isFolder && !(request.op === "rm" && request.recursive)) {
    throw request.op === "rm" ? new FileError("ERR_FS_EISDIR", "path is a directory") : new FileError("EISDIR");
  }
  const tree = treeAt(view, place);
  for (const member of tree) checkReplaceable(view, member, false);
  for (const member of tree) view.noteDestroying(member, "remove");
  for (const { path } of tree) view.set(path, ABSENT);
  // A file of the user's that has appeared here is no reason to run the step again, which would remove it.
  const made = tree.filter(({ node }) => node.made && node.type === "file");
  return { affected: made.map(({ path }) => [relative(place.path, path), ABSENT]) };
}

function copy(view: FileSystemView, request: RequestFor<"copy">): FileResult {
  const source = takeFile(view, request.path, look(view, request.path, "content"));
  const { content, own, mode } = source;
  const { path, node } = reachFile(view, request.to, request);
  view.files.contents.pin(content);
  view.set(path, { type: "file", content, own, made: node.type === "absent" || node.made, mode });
  return { affected: [["", source]] };
}

function rename(view: FileSystemView, request: RequestFor<"rename">): FileResult {
  const from = reachToWrite(view, request.path, false);
  let to = reachToWrite(view, request.to, false);
  view.noteInput(from, "type");
  if (existing(from).path === to.path) return {};
  if (view.prepareWrite(to.path, false)) to = view.find(request.to, false);
  checkReplaceable(view, to, false);
  if (from.node.type === "directory") {
    if (contains(from.path, to.path)) throw new FileError("EINVAL");
    if (to.node.type !== "absent" && to.node.type !== "directory") throw new FileError("ENOTDIR");
    if (view.list(to.path).length > 0) throw new FileError("ENOTEMPTY");
  } else if (to.node.type === "directory") throw new FileError("EISDIR");
  const tree = treeAt(view, from);
  for (const member of tree) {
    checkReplaceable(view, member, false);
    // Moving a file to where it may be read would be a way to read it.
    if (member.node.type === "file") view.files.contents.pin(takeFile(view, request.path, member).content);
    else if (member.node.type === "directory") view.noteInput(member, "list");
    view.noteClash(join(to.path, relative(from.path, member.path)), member.node.type);
  }
  for (const member of tree) view.noteDestroying(member, "rename");
  view.noteDestroying(to, "write over");
  for (const { path, node } of tree) {
    view.set(path, ABSENT);
    view.set(join(to.path, relative(from.path, path)), node);
  }
  return { affected: tree.map(({ path, node }) => [relative(from.path, path), node]) };
}

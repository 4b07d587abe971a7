/** What each file operation does to a view. The same code answers a step and checks a tape, so the two cannot differ. */
import { dirname, isAbsolute, join, relative } from "node:path";
import { contains } from "../grants.ts";
import type { FileRequest } from "../wire.ts";
import { ABSENT, type Content, checkSize, FileError, type Node } from "./nodes.ts";
import type { Place, View } from "./view.ts";

export type Result = { value?: unknown } | { content: Content };

type Request<Op> = FileRequest & { op: Op };

export function operate(view: View, request: FileRequest): Result {
  switch (request.op) {
    case "read":
      return { content: takeFile(view, request.path, look(view, request.path)).content };
    case "write":
      return write(view, request);
    case "exists":
      return { value: look(view, request.path).node.type !== "absent" };
    case "access":
      existing(look(view, request.path));
      return {};
    case "realpath":
      return { value: existing(look(view, request.path)).path };
    case "stat": {
      const { node } = existing(look(view, request.path, !request.link));
      return { value: { type: node.type, size: node.type === "file" ? node.content.size : 0 } };
    }
    case "modified": {
      const { node } = look(view, request.path, !request.link);
      return { value: "modified" in node ? node.modified : undefined };
    }
    case "list":
      return list(view, request);
    case "mkdir":
      return makeFolder(view, request);
    case "unlink":
    case "rmdir":
    case "rm":
      return remove(view, request);
    case "copy":
      return copy(view, request as Request<"copy">);
    case "rename":
      return rename(view, request as Request<"rename">);
  }
}

function refuse(view: View, verb: "read" | "write", given: string, { path }: Place, folder = false): FileError {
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
function look(view: View, given: string, follow = true, folder = false): Place {
  const place = view.find(given, follow);
  const { access } = view.files;
  if (!access.canRead(place.path) && !access.canWrite(place.path)) throw refuse(view, "read", given, place, folder);
  if (!view.changed(place.path)) view.watched.add(place.path);
  return place;
}

function reachToWrite(view: View, given: string, follow: boolean): Place {
  const place = view.find(given, follow);
  if (!view.files.access.canWrite(place.path)) throw refuse(view, "write", given, place);
  return place;
}

function existing(place: Place): Place {
  if (place.node.type === "absent") throw place.obstacle ?? new FileError("ENOENT");
  return place;
}

/** The file at `place`, for a step that is about to learn or pass on its content. */
function takeFile(view: View, given: string, place: Place): Node & { type: "file" } {
  const { node, path } = existing(place);
  if (node.type !== "file") throw new FileError(node.type === "directory" ? "EISDIR" : "EINVAL");
  if (!node.own && !view.files.access.canRead(path)) throw refuse(view, "read", given, place);
  checkSize(node.content.size);
  if (!node.own) view.watched.add(path);
  if (!view.changed(path)) view.consumed.add(path);
  return node;
}

/** Checks that what is at `place` can give way, and be put back later. */
function checkReplaceable(view: View, { path, node, obstacle }: Place, itself: boolean): void {
  if (obstacle) throw obstacle;
  if (node.type === "other") throw new FileError("EINVAL");
  if (node.type === "file") checkSize(node.content.size);
  if (!view.changed(path)) view.files.disk.checkWritable(path, itself);
}

function reachFile(view: View, given: string, exclusive: boolean | undefined): Place {
  const place = reachToWrite(view, given, true);
  if (exclusive && place.node.type !== "absent") throw new FileError("EEXIST");
  if (place.node.type === "directory" || given.endsWith("/")) throw new FileError("EISDIR");
  checkReplaceable(view, place, true);
  return place;
}

function write(view: View, request: Request<"write">): Result {
  const { path, node } = reachFile(view, request.path, request.exclusive);
  const old = node.type === "file" ? node : undefined;
  const before = request.append ? old?.content : undefined;
  if (before) view.files.pin(before);
  const size = (before?.size ?? 0) + (request.size ?? 0);
  checkSize(size);
  view.set(path, {
    type: "file",
    content: { hash: request.data, size, before },
    own: !before || old?.own,
    mode: old?.mode,
  });
  return {};
}

function list(view: View, request: { path: string; recursive?: boolean }): Result {
  const place = existing(look(view, request.path, true, true));
  if (!view.files.access.canRead(place.path)) throw refuse(view, "read", request.path, place, true);
  if (place.node.type !== "directory") throw new FileError("ENOTDIR");
  const found: [string, string][] = [];
  const folders = [""];
  for (const folder of folders) {
    view.watched.add(join(place.path, folder));
    for (const [name, { type }] of view.list(join(place.path, folder))) {
      found.push([join(folder, name), type]);
      if (request.recursive && type === "directory") folders.push(join(folder, name));
    }
  }
  return { value: found };
}

function makeFolder(view: View, request: { path: string; recursive?: boolean }): Result {
  const place = view.find(request.path, true);
  if (!view.files.access.canMakeFolder(place.path)) throw refuse(view, "write", request.path, place, true);
  if (place.node.type === "directory" && request.recursive) return {};
  if (place.node.type !== "absent") throw new FileError("EEXIST");
  if (place.obstacle && !(request.recursive && place.obstacle.code === "ENOENT")) throw place.obstacle;
  let first = place.path;
  const missing = [first];
  while (view.at(dirname(first)).type === "absent") {
    first = dirname(first);
    missing.push(first);
  }
  if (!view.changed(first)) view.files.disk.checkWritable(first, false);
  for (const path of missing) view.set(path, { type: "directory" });
  return {
    value: request.recursive ? (isAbsolute(request.path) ? first : relative(view.files.access.root, first)) : undefined,
  };
}

/** `place` and all beneath it, folders before what they hold. */
function treeAt(view: View, place: Place): Place[] {
  const tree = [place];
  for (const { path, node } of tree) {
    if (node.type !== "directory") continue;
    for (const [name, child] of view.list(path)) tree.push({ path: join(path, name), node: child });
  }
  return tree;
}

function remove(view: View, request: { op: string; path: string; recursive?: boolean; force?: boolean }): Result {
  const place = reachToWrite(view, request.path, false);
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
  for (const { path } of tree) view.set(path, ABSENT);
  return {};
}

function copy(view: View, request: Request<"copy">): Result {
  const { content, own, mode } = takeFile(view, request.path, look(view, request.path));
  const { path } = reachFile(view, request.to, request.exclusive);
  view.files.pin(content);
  view.set(path, { type: "file", content, own, mode });
  return {};
}

function rename(view: View, request: Request<"rename">): Result {
  const from = reachToWrite(view, request.path, false);
  const to = reachToWrite(view, request.to, false);
  if (existing(from).path === to.path) return {};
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
    if (member.node.type === "file") view.files.pin(takeFile(view, request.path, member).content);
  }
  for (const { path, node } of tree) {
    view.set(path, ABSENT);
    view.set(join(to.path, relative(from.path, path)), node);
  }
  return {};
}

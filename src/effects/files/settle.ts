/**
 * The one place where the program's files are written.
 *
 * Invariant: a path's history is in the store before the disk changes, along with every state that esg may leave it
 * in. So after a crash at any point, a state that is not listed can only be somebody else's work, and is not written over.
 * Guarded by test/effects/files/kill.test.ts.
 */
import { dirname } from "node:path";
import { EsgError } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import { contains } from "../grants.ts";
import { durableBatch } from "../write-buffer.ts";
import type { WorkspaceFiles } from "./files.ts";
import { type FileHistory, finalOf, withModeByHand } from "./history.ts";
import { asFileError, type FsNode } from "./nodes.ts";
import type { FileState } from "./state.ts";

interface Write {
  path: string;
  from: FsNode;
  to: FsNode;
  /** The fingerprints of the two. */
  found: string;
  goal: string;
  isFinal: boolean;
}

/**
 * Brings each path to the node that is given for it, or else to the result of its history. Every path must have a history.
 * Returns warnings for what it could not do.
 */
export async function settle(
  files: WorkspaceFiles,
  state: FileState,
  targets: ReadonlyMap<string, FsNode | undefined>,
): Promise<string[]> {
  const { contents, disk, buffer } = files;
  const warnings: string[] = [];
  const attempt = async (path: string, work: () => Promise<void> | void): Promise<void> => {
    try {
      await work();
    } catch (error) {
      const { message } = error instanceof EsgError && error.code === "missing-blob" ? error : asFileError(error);
      warnings.push(`${files.nameOf(path)} could not be brought up to date: ${message}`);
    }
  };
  const amend = (path: string, change: Partial<FileHistory>): void =>
    state.setHistory(path, { ...(state.history(path) as FileHistory), ...change });
  const noteDone = ({ path, goal, isFinal }: Write): void =>
    amend(path, { onDisk: [goal], modeOnDisk: disk.inspect(path).mode, pending: !isFinal });

  const writes: Write[] = [];
  for (const [path, node] of targets) {
    await attempt(path, async () => {
      const history = state.history(path) as FileHistory;
      const to = node ?? withModeByHand(finalOf(history), history);
      const from = disk.inspect(path);
      const [found, goal] = [contents.fingerprintOnDisk(from), await contents.fingerprintOf(to)];
      const write = { path, from, to, found, goal, isFinal: !node };
      if (found === goal && (to.mode ?? from.mode) === from.mode) noteDone(write);
      else if (!mayWrite(files, write)) {
        const name = files.nameOf(path);
        warnings.push(
          `${name} was written by an earlier run, and cannot be put right without --allow-write ${dirname(name)}`,
        );
      } else if (history.onDisk.includes(found)) {
        amend(path, {
          onDisk: [found, goal, ...(mustGiveWay(write) ? ["absent"] : [])],
          modeOnDisk: undefined,
          pending: true,
        });
        writes.push(write);
      }
    });
  }
  if (writes.length === 0) return warnings;
  await buffer.commit(durableBatch());

  const isUntouched = ({ path, found }: Write): boolean => contents.fingerprintOnDisk(disk.inspect(path)) === found;
  const stuck = new Set<Write>();
  const remove = async (write: Write): Promise<void> => {
    stuck.add(write);
    await buffer.store.checkWriter?.();
    await attempt(write.path, () => {
      if (!isUntouched(write)) return;
      if (write.from.type === "directory" && disk.list(write.path).length > 0) {
        amend(write.path, { onDisk: [write.found] });
        warnings.push(
          `The folder ${files.nameOf(write.path)} stays, as it holds files that the program did not remove. Move or delete them.`,
        );
        return;
      }
      disk.remove(write.path, write.from);
      stuck.delete(write);
      if (write.to.type === "absent") noteDone(write);
    });
  };
  // Folders are emptied before they go, and made before they are filled.
  writes.sort((a, b) => b.path.length - a.path.length);
  const replaced = writes.filter((write) => mustGiveWay(write) && write.to.type !== "absent");
  const isInTheWay = ({ path }: Write): boolean => replaced.some((other) => contains(other.path, path));
  const removals = writes.filter(mustGiveWay);
  for (const write of removals.filter(isInTheWay)) await remove(write);
  const unwritten = new Set<string>();
  for (const write of writes.toReversed()) {
    if (write.to.type === "absent") continue;
    let isDone = false;
    await attempt(write.path, async () => {
      const bytes = write.to.type === "file" ? await contents.bytesOf(write.to.content) : undefined;
      await buffer.store.checkWriter?.();
      if (stuck.has(write) || (!mustGiveWay(write) && !isUntouched(write))) return;
      put(files, write, bytes);
      noteDone(write);
      isDone = true;
    });
    if (!isDone) unwritten.add(write.goal);
  }
  // A file that is being moved leaves its old place only once it is in the new one.
  for (const write of removals) if (!isInTheWay(write) && !unwritten.has(write.found)) await remove(write);
  await buffer.commit();
  return warnings;
}

const mustGiveWay = ({ from, to }: Write): boolean =>
  from.type !== "absent" && (to.type === "absent" || (from.type === "directory") !== (to.type === "directory"));

/** What a store says was written is no grant to write there. */
function mayWrite({ access }: WorkspaceFiles, { path, from, to }: Write): boolean {
  const isFolder = [from, to].every(({ type }) => type === "absent" || type === "directory");
  return access.canWrite(path) || (isFolder && access.canMakeFolder(path));
}

function put({ disk }: WorkspaceFiles, { path, from, to, found, goal }: Write, bytes: Buffer | undefined): void {
  const grows = from.type === "file" && bytes && hashOf(bytes.subarray(0, from.content.size)) === found;
  // Only a short addition is written at one stroke.
  if (found === goal || (grows && bytes.length - from.content.size <= 2 ** 16 && ((from.mode ?? 0) & 0o200) !== 0)) {
    if (grows && found !== goal) disk.append(path, bytes.subarray(from.content.size));
    if (to.mode !== undefined && to.mode !== from.mode) disk.setMode(path, to.mode);
  } else
    disk.create(
      path,
      { ...to, mode: to.mode ?? (from.type === to.type ? from.mode : undefined) },
      bytes,
      from.type === "file",
    );
}

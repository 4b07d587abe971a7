/**
 * Lets a workspace follow its program's file to a new name, so that renaming the file repeats no call.
 * A new file with mostly the same steps as one that has gone is that program. A copy of a file that is still there is not.
 *
 * Invariant: a workspace moves only where one former file fits, and no move loses a record.
 * Guarded by test/frontends/cli/rename.test.ts.
 */
import { existsSync } from "node:fs";
import { dirname, relative } from "node:path";
import { EsgError } from "../../core/errors.ts";
import type { Step } from "../../core/step.ts";
import { rebaseFiles } from "../../effects/files/rebase.ts";
import { Revisions } from "../../engine/revisions.ts";
import { MOSTLY_ALIKE, programLikeness } from "../../program/likeness.ts";
import { Program } from "../../program/program.ts";
import { readProgramFile } from "../../program/program-file.ts";
import { shellWord } from "../../render/text.ts";
import { copyWorkspace, openStore } from "../../store/open.ts";
import { OverlayStore } from "../../store/overlay.ts";
import { Batch, type Store } from "../../store/store.ts";

/** A program's file, and the workspace that is named after it. */
export interface FileWorkspace {
  path: string;
  store: string | undefined;
  name: string;
}

export interface StoredProgram {
  program: Program;
  /** When it last changed, in milliseconds since the epoch. */
  time: number;
}

export interface FileAndStored {
  steps: readonly Step[];
  stored: StoredProgram;
}

export interface RenameCandidate {
  workspace: FileWorkspace;
  /** How similar its stored program is to the new file's. */
  likeness: number;
  /** "replaced": a file has that name, but no longer that program. */
  file: "gone" | "replaced" | "there";
}

export type RenameVerdict =
  { kind: "new" } | { kind: "renamed"; from: FileWorkspace } | { kind: "unclear"; candidates: FileWorkspace[] };

/** Candidates this close to the best one fit equally. */
const TIE = 0.1;

/** `isUsed` says that the file's own workspace holds a program, whose calls may matter too. */
export function judgeRename(candidates: readonly RenameCandidate[], isUsed: boolean): RenameVerdict {
  const exact = candidates.filter(({ likeness }) => likeness === 1);
  const fitting = (exact.length > 0 ? exact : candidates).filter(({ likeness, file }) => {
    return likeness > MOSTLY_ALIKE && file !== "there";
  });
  const best = Math.max(...fitting.map(({ likeness }) => likeness));
  const rivals = fitting.filter(({ likeness }) => likeness >= best - TIE);
  const [first] = rivals;
  if (!first) return { kind: "new" };
  if (rivals.length === 1 && first.file === "gone" && !isUsed) return { kind: "renamed", from: first.workspace };
  return { kind: "unclear", candidates: rivals.map(({ workspace }) => workspace) };
}

/**
 * The workspace, among `others`, that `own`'s file had under a former name. It changes nothing, and throws
 * "unclear-rename" where a person must say. `steps` are the file's, and `stored` is what its own workspace holds.
 * `others` is told if the file looks edited, since only those that have gone from the same store matter then.
 */
export async function findFormerWorkspace(
  own: FileWorkspace,
  { steps, stored }: FileAndStored,
  others: (isEdit: boolean) => Promise<FileWorkspace[]>,
): Promise<FileWorkspace | undefined> {
  const ownLikeness = programLikeness(steps, stored.program.steps);
  if (steps.length === 0 || ownLikeness === 1) return undefined;
  const candidates: RenameCandidate[] = [];
  const isEdit = ownLikeness > MOSTLY_ALIKE;
  for (const workspace of await others(isEdit)) {
    const isGone = !existsSync(workspace.path);
    const isSameStore = workspace.store === own.store;
    if (!isEdit) {
      const other = await readCandidate(workspace, { isGone, isSameStore });
      const likeness = other ? programLikeness(steps, other.program.steps) : 0;
      if (!other || likeness <= MOSTLY_ALIKE) continue;
      const file = isGone ? "gone" : (await stillHolds(workspace.path, other.program)) ? "there" : "replaced";
      candidates.push({ workspace, likeness, file });
    } else if (isGone && isSameStore) {
      // What looks like an edit may be a later draft that was moved over the original.
      const other = await readStoredProgram(workspace, 0).catch(() => undefined);
      const likeness = other && other.time > stored.time ? programLikeness(steps, other.program.steps) : 0;
      if (likeness > ownLikeness) candidates.push({ workspace, likeness, file: "gone" });
    }
  }
  const verdict = judgeRename(candidates, stored.program.steps.length > 0);
  if (verdict.kind !== "unclear") return verdict.kind === "renamed" ? verdict.from : undefined;
  const label = ({ path }: FileWorkspace): string => shellWord(relative(process.cwd(), path));
  const former = verdict.candidates.map(label);
  throw new EsgError(
    "unclear-rename",
    `${label(own)} has mostly the same steps as ${former.join(" and ")} had, so it may repeat calls. Nothing was run. ` +
      `"esg track ${label(own)} --was ${former.length === 1 ? former[0] : "FILE"}" takes over that file's calls, ` +
      `and "esg track ${label(own)} --new" takes none.`,
  );
}

/** Undefined where it cannot be read and need not be: a file that is there is running, or a store elsewhere is broken. */
async function readCandidate(
  workspace: FileWorkspace,
  { isGone, isSameStore }: { isGone: boolean; isSameStore: boolean },
): Promise<StoredProgram | undefined> {
  try {
    return await readStoredProgram(workspace, isGone ? undefined : 0);
  } catch (error) {
    if (!(error instanceof EsgError) || (isGone && (isSameStore || error.code === "workspace-busy"))) throw error;
    return undefined;
  }
}

export function readStoredProgram(workspace: FileWorkspace, waitMs?: number): Promise<StoredProgram> {
  return withStore(workspace, async (store) => storedProgramOf(await Revisions.open(store)), waitMs);
}

async function storedProgramOf(revisions: Revisions): Promise<StoredProgram> {
  const [latest] = await revisions.list(1);
  return { program: revisions.program, time: latest?.time ?? 0 };
}

async function stillHolds(path: string, program: Program): Promise<boolean> {
  try {
    const { text } = await readProgramFile(path);
    return programLikeness(Program.empty.load(text, { split: program.split }).steps, program.steps) > MOSTLY_ALIKE;
  } catch (error) {
    if (error instanceof EsgError) return false;
    throw error;
  }
}

/**
 * Moves all that `from` holds. Neither may be open. False if it holds nothing, as when another process has just moved it.
 * A program that `to` held is kept under the name that is returned as `setAside`.
 */
export function moveWorkspace(from: FileWorkspace, to: FileWorkspace): Promise<false | { setAside?: string }> {
  return withStore(from, async (source) => {
    if ((await source.collections()).length === 0) return false;
    return withStore(to, async (target) => {
      const isUsed = (await Revisions.open(target)).current > 0;
      const setAside = isUsed ? `${to.name} until ${new Date().toISOString()}` : undefined;
      if (setAside) await withStore({ ...to, name: setAside }, (aside) => copyWorkspace(target, aside));
      await empty(target);
      // Rewritten on the way, so that the copy's one commit leaves no record that names the wrong file.
      const moved = new OverlayStore(source);
      await rebaseFiles(moved, dirname(from.path), dirname(to.path));
      await copyWorkspace(moved, target);
      // Left behind, it would answer with an outdated ledger if the file were renamed back.
      await empty(source);
      return { setAside };
    });
  });
}

async function empty(store: Store): Promise<void> {
  const batch = new Batch();
  for (const collection of await store.collections()) {
    for (const key of (await store.list(collection)).keys()) batch.delete(collection, key);
  }
  for (const hash of (await store.listBlobs()).keys()) batch.deleteBlob(hash);
  if (!batch.empty) await store.commit(batch);
}

async function withStore<T>(
  { store, name }: FileWorkspace,
  use: (store: Store) => Promise<T>,
  waitMs?: number,
): Promise<T> {
  const opened = await openStore(store, { name, waitMs });
  try {
    return await use(opened);
  } finally {
    await opened.close();
  }
}

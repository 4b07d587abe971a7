/** A format-1 store says what each file was before the program wrote it, but not which step did, nor for what input. */
import type { WorkspaceFiles } from "./files.ts";
import { asFileError, type FsNode, MAX_FILE_BYTES } from "./nodes.ts";
import type { FileState } from "./state.ts";

interface FormatOneRecord {
  original: FsNode;
  left: string[];
}

/** No step has this key, so the first that writes such a file takes it over. */
export const UNKNOWN_STEP = "@format-1";

export async function convertFormatOne(files: WorkspaceFiles, state: FileState): Promise<void> {
  const { contents } = files;
  const names = [...(state.writers.get(UNKNOWN_STEP)?.names ?? [])];
  const known = names.length;
  for (const [name, record] of state.formatOne) {
    const path = files.pathOf(name);
    if (!files.isGranted(path)) continue;
    const { original, left } = record as FormatOneRecord;
    try {
      const found = files.disk.inspect(path);
      const fingerprint = contents.fingerprintOnDisk(found);
      // Anything else was changed by hand, and is an ordinary file now.
      if (left.includes(fingerprint) && !(found.type === "file" && found.content.size > MAX_FILE_BYTES)) {
        const after = await contents.keep({ ...found, made: original.type === "absent" });
        state.setHistory(path, {
          original,
          layers: [{ step: UNKNOWN_STEP, after, derived: true }],
          onDisk: [fingerprint],
        });
        names.push(name);
      }
      state.formatOne.set(name, undefined);
    } catch (error) {
      asFileError(error);
    }
  }
  if (names.length > known) state.writers.set(UNKNOWN_STEP, { id: "", code: "", digest: "", names });
}

/** With no record of the inputs, one that is newer than the program's output is taken to be new. */
export function isNewerThanFormatOne(files: WorkspaceFiles, state: FileState, { type, modified = 0 }: FsNode): boolean {
  const names = (type === "file" && state.writers.get(UNKNOWN_STEP)?.names) || [];
  return names.some((name) => {
    const written = state.history(files.pathOf(name))?.layers.find(({ step }) => step === UNKNOWN_STEP)?.after;
    return written?.type === "file" && modified > (written.modified ?? 0);
  });
}

export function blobsOfFormatOne(state: FileState): string[] {
  const originals = [...state.formatOne].map(([, record]) => (record as FormatOneRecord).original);
  return originals.flatMap((node) => (node.type === "file" && node.content.hash) || []);
}

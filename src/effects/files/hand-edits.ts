/** Works into a file's history whatever somebody else has done to it, so that no later run takes that back. */
import type { WorkspaceFiles } from "./files.ts";
import { applyLayer, type FileHistory, type FileLayer } from "./history.ts";
import { inputKey, inputKeysOf } from "./inputs.ts";
import { ABSENT, asFileError, type FsNode, MAX_FILE_BYTES } from "./nodes.ts";
import type { FileState } from "./state.ts";

/** "input" is a change to a file that the program reads, and "replaced" one that makes it a new original. */
export type HandEdit = "unread" | "input" | "replaced";

const NEWLINE = 0x0a;

export async function absorbHandEdit(
  files: WorkspaceFiles,
  state: FileState,
  path: string,
): Promise<HandEdit | undefined> {
  const history = state.history(path);
  if (!history || !files.isGranted(path)) return undefined;
  let found: FsNode;
  let fingerprint: string;
  try {
    found = files.disk.inspect(path);
    fingerprint = files.contents.fingerprintOnDisk(found);
  } catch (error) {
    // What cannot be read is not written either, and the step that tries is told why.
    asFileError(error);
    return undefined;
  }
  const { modeOnDisk } = history;
  const hasNewMode = found.mode !== undefined && modeOnDisk !== undefined && found.mode !== modeOnDisk;
  const modes = { modeOnDisk: found.mode, modeByHand: hasNewMode ? found.mode : history.modeByHand };
  if (history.onDisk.includes(fingerprint)) {
    if (hasNewMode) state.setHistory(path, { ...history, ...modes });
    return undefined;
  }

  const name = files.nameOf(path);
  const isRead = inputKeysOf(name).some((key) => state.inputs.has(key));
  const isConsumed = state.inputs.has(inputKey("content", name));
  const isTooLarge = found.type === "file" && found.content.size > MAX_FILE_BYTES;
  const node = isTooLarge ? ABSENT : await files.contents.keep(found);
  const rebased = node.type === "absent" ? afterDeletion(history) : await rebase(files, history, node);
  if (isTooLarge || history.layers.length === 0 || (isConsumed && !rebased.isAppend)) {
    for (const { step } of history.layers) state.forgetDigest(step);
    // An empty history stays until the pass ends, so that the file is not also counted as a changed input.
    state.setHistory(path, isTooLarge ? undefined : { original: node, layers: [], onDisk: [fingerprint] });
    return isRead ? "replaced" : "unread";
  }
  const { original, layers } = rebased;
  const pending = history.pending || node.type === "absent";
  state.setHistory(path, { original, layers, onDisk: [fingerprint], pending, ...(node.type !== "absent" && modes) });
  return node.type !== "absent" && (isRead || state.inputs.has(inputKey("output", name))) ? "input" : "unread";
}

interface Rebased {
  original: FsNode;
  layers: FileLayer[];
  /** The program only appended, and all that it appended is still there. */
  isAppend: boolean;
}

/** A deleted output is written again, as the program makes it. */
function afterDeletion({ layers }: FileHistory): Rebased {
  const unedited = layers.map((layer) => ({ ...layer, edited: undefined, absorbed: undefined }));
  return { original: ABSENT, layers: unedited, isAppend: false };
}

/** Takes what the last steps appended out of `found`. The rest becomes the original, and the result of the steps before. */
async function rebase({ contents }: WorkspaceFiles, history: FileHistory, found: FsNode): Promise<Rebased> {
  const layers = [...history.layers];
  const states = [history.original];
  for (const layer of layers) states.push(applyLayer(states.at(-1) as FsNode, layer));
  const bytesOf = async (node?: FsNode): Promise<Buffer> =>
    node?.type === "file" ? contents.bytesOf(node.content) : Buffer.alloc(0);

  let rest = await bytesOf(found);
  let isIntact = true;
  let at = layers.length - 1;
  for (let layer = layers[at]; layer?.added; layer = layers[--at]) {
    const piece = await contents.bytesOf(layer.added);
    const start = layer.absorbed
      ? -1
      : findPiece(rest, await bytesOf(states[at]), piece, history.layers[at] as FileLayer);
    if (start >= 0) rest = Buffer.concat([rest.subarray(0, start), rest.subarray(start + piece.length)]);
    else isIntact = false;
    // A piece that never reached the disk has not been removed from it.
    layers[at] = { ...layer, edited: undefined, absorbed: layer.absorbed || (start < 0 && !history.pending) };
  }
  const original: FsNode = found.type === "file" ? { ...found, content: contents.keepBytes(rest) } : found;
  if (at >= 0) layers[at] = { ...(layers[at] as FileLayer), edited: original };
  const last = layers.at(-1);
  if (last?.added && (isIntact || !history.pending)) layers[layers.length - 1] = { ...last, edited: found };
  return { original, layers, isAppend: isIntact && at < 0 };
}

/** Where in `text` the piece is that was appended to `before`, or -1 if that cannot be told for sure. */
function findPiece(text: Buffer, before: Buffer, piece: Buffer, { derived, edited }: FileLayer): number {
  const holds = (part: Buffer, start: number): boolean => text.subarray(start, start + part.length).equals(part);
  const end = before.length + piece.length;
  if (holds(before, 0) && holds(piece, before.length)) {
    // A counter that went from 3 to 30, and then to 300, was not appended to.
    return derived && /^\w\w$/.test(text.toString("latin1", end - 1, end + 1)) ? -1 : before.length;
  }
  // Others had appended after the piece already, and have appended again.
  if (edited?.type === "file" && text.length >= before.length + piece.length) {
    let start = 0;
    while (start < before.length && text[start] === before[start]) start++;
    for (const lowest = Math.max(0, start - piece.length); start >= lowest; start--) {
      if (holds(piece, start) && holds(before.subarray(start), start + piece.length)) return start;
    }
  }
  const start = piece.at(-1) === NEWLINE && !before.includes(piece) ? text.lastIndexOf(piece) : -1;
  return start === 0 || text[start - 1] === NEWLINE ? start : -1;
}

/**
 * What the program has done to one path for its present input: the original, and a layer for each step that changed it.
 *
 * A step sees the original under the layers of the steps above it, so running it again replaces its layer. The disk
 * holds the original under all the layers, so a step that fails, or is not reached, keeps the one that it had.
 * New input makes the result the original, which no edit takes back. Guarded by test/effects/files.
 */
import type { FileContent, FsNode } from "./nodes.ts";

export interface FileLayer {
  /** The step's key. */
  readonly step: string;
  /** What it left, if it did more than append. */
  readonly after?: FsNode;
  /** What it appended, and the mode that it gave the file, if any. */
  readonly added?: FileContent;
  readonly mode?: number;
  /** The program looked at the original first. */
  readonly derived?: boolean;
  /** What somebody else has made of this layer's result since. It stands in for that result. */
  readonly edited?: FsNode;
  /** What it appended was changed by hand, and is now a part of what lies beneath. */
  readonly absorbed?: boolean;
  /** The step has since run without changing the path. */
  readonly retired?: boolean;
}

export interface FileHistory {
  readonly original: FsNode;
  readonly layers: readonly FileLayer[];
  /** The fingerprints of what esg left on disk: two while a write is under way. Anything else is another's work. */
  readonly onDisk: readonly string[];
  /** The mode that esg left, and one that somebody else has set, which wins. */
  readonly modeOnDisk?: number;
  readonly modeByHand?: number;
  /** The original is a folder that a layer makes, kept because it holds what was written for earlier input. */
  readonly holdsOlder?: boolean;
  /** The disk may not hold the result of the layers yet. */
  readonly pending?: boolean;
}

/** Where a layer's step is in a pass. It is gone if it no longer writes the path, and obsolete if the input has changed too. */
export type LayerPosition = "passed" | "ahead" | "gone" | "obsolete";
type StandingOf = (layer: FileLayer) => LayerPosition;

export const isGone = (standing: LayerPosition): boolean => standing === "gone" || standing === "obsolete";
export const isTouched = ({ layers }: FileHistory): boolean =>
  layers.some(({ edited, absorbed }) => edited || absorbed);

export function appendTo(node: FsNode, piece: FileContent, mode: number | undefined): FsNode {
  if (node.type !== "file") return { type: "file", content: piece, own: true, made: true, mode };
  const content = { hash: piece.hash, size: node.content.size + piece.size, before: node.content };
  return { type: "file", content, own: node.own, made: node.made, mode: mode ?? node.mode };
}

/** The same nodes each time, so that the hash of an appended file is worked out once. */
const appendedNodes = new WeakMap<FileLayer, { before: FsNode; after: FsNode }>();

export function applyLayer(before: FsNode, layer: FileLayer): FsNode {
  if (!layer.added || layer.edited || layer.absorbed) return layer.edited ?? layer.after ?? before;
  const known = appendedNodes.get(layer);
  if (known?.before === before) return known.after;
  const after = appendTo(before, layer.added, layer.mode);
  appendedNodes.set(layer, { before, after });
  return after;
}

export const finalOf = ({ original, layers }: FileHistory): FsNode => layers.reduce(applyLayer, original);

export const withModeByHand = (node: FsNode, { modeByHand }: FileHistory): FsNode =>
  modeByHand === undefined || node.type === "absent" ? node : { ...node, mode: modeByHand };

/** What the remaining steps start from, once the gone ones are taken away: an output stays, and a change in place goes back. */
export function baseOf(history: FileHistory, standingOf: StandingOf, isReclaimed: boolean): FsNode {
  const { original, layers } = history;
  const firstLive = layers.findIndex((layer) => !isGone(standingOf(layer)));
  const leading = firstLive < 0 ? layers : layers.slice(0, firstLive);
  const isObsolete = (layer: FileLayer): boolean => standingOf(layer) === "obsolete";
  const left = leading.reduce(applyLayer, original);
  const isOutput =
    original.type === "absent" ||
    (left.type !== "absent" && left.type !== original.type) ||
    (original.made === true && leading.some(({ added, derived }) => added || !derived));
  const stays = leading.some(isObsolete) || (!isReclaimed && (isOutput || (firstLive < 0 && isTouched(history))));
  const older = layers.slice(leading.length).filter((layer) => layer.added && isObsolete(layer));
  return older.map(unedited).reduce(applyLayer, stays ? left : original);
}

export function withoutGone(history: FileHistory, standingOf: StandingOf, isReclaimed: boolean): FileHistory {
  if (!history.layers.some((layer) => isGone(standingOf(layer)))) return history;
  const layers: FileLayer[] = [];
  for (const layer of history.layers) {
    if (!isGone(standingOf(layer))) layers.push(unedited(layer));
    else handDown(layer, layers);
  }
  return { ...history, original: baseOf(history, standingOf, isReclaimed), layers, pending: true };
}

/** Puts a step's layer after those of the steps that have been passed, in place of any that it had. */
export function withLayer(history: FileHistory, layer: FileLayer, standingOf: StandingOf): FileHistory {
  const own = history.layers.findIndex(({ step }) => step === layer.step);
  const others = history.layers.filter((_, at) => at !== own);
  const earliest = others.findLastIndex((other) => standingOf(other) === "passed") + 1;
  const isInPlace = own >= earliest && !others.slice(0, own).some((other) => standingOf(other) === "ahead");
  const old = history.layers[own];
  if (isInPlace && old === layer) return history;
  const at = isInPlace ? own : earliest;
  const [above, below] = [others.slice(0, at), others.slice(at)];
  if (old && layer.added) handDown(old, above);
  return { ...history, layers: [...above, unedited(layer), ...below.map(unedited)], pending: true };
}

/** After an append, `edited` only keeps the order of what others appended, and holds while nothing beneath it changes. */
const unedited = (layer: FileLayer): FileLayer =>
  layer.added && layer.edited ? { ...layer, edited: undefined } : layer;

/** A hand edit outlives the layer that it stood in for. */
function handDown({ after, edited }: FileLayer, beneath: FileLayer[]): void {
  const at = after && edited ? beneath.findLastIndex((layer) => layer.after) : -1;
  if (at >= 0) beneath[at] = { ...(beneath[at] as FileLayer), edited };
}

export function blobsOfHistory({ original, layers }: FileHistory): string[] {
  const nodes = [original, ...layers.flatMap(({ after, edited }) => [after, edited])];
  const contents = [
    ...nodes.map((node) => (node?.type === "file" ? node.content : undefined)),
    ...layers.map(({ added }) => added),
  ];
  return contents.flatMap((content) => content?.hash ?? []);
}

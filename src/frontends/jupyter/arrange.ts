/**
 * Works out which cells the notebook has, and in what order, from the saved file and the requests. It runs nothing.
 *
 * Invariant: the cells of a batch run in its order, with no other cell between them.
 * Guarded by test/frontends/jupyter/arrange.test.ts.
 */
import { isCommand } from "../../program/notebook/cell.ts";
import { toSource } from "../../program/text.ts";
import type { Cells, KnownCell } from "./cells.ts";
import { type CellRequest, isAddress } from "./requests.ts";
import type { SavedCell, SavedNotebook } from "./saved.ts";

export interface CellEvidence {
  request: CellRequest & { cellId: string };
  /** The execution count. */
  count: number;
  deleted: ReadonlySet<string>;
  saved: SavedNotebook | undefined;
}

export interface Arrangement {
  cells: Cells;
  /** The steps that had been between the cells of the batch, and are now below them. */
  displaced: string[];
}

export const isStepCode = (code: string): boolean => !isCommand(code) && code.trim() !== "";

export function arrange(before: Cells, evidence: CellEvidence): Arrangement {
  const { request, count, saved } = evidence;
  const { cellId, code } = request;
  let cells = dropGone(joinMerged(matchAddresses(before, evidence), request), evidence);
  const isAdded = !cells.known.has(cellId);
  cells = isStepCode(code) ? cells.with(cellId, code, count) : cells.without([cellId]);
  if (saved) cells = followFile(cells, saved, request, isAdded);
  cells = cells.changing((cell) => {
    if (cell.cellId !== cellId) return undefined;
    const savedText = saved?.cells.find(({ id }) => id !== undefined && id === cell.savedId)?.text;
    return { client: request.client, stamp: saved?.stamp, savedText };
  });
  return followBatch(saved ? haltEdited(cells, saved, request) : cells, request);
}

/**
 * Disables each cell whose saved code differs from the code that it last ran, until the user runs it: the old code is
 * no longer in the notebook, and the new code may be half written. An emptied cell cannot be run, so it is removed.
 */
function haltEdited(before: Cells, saved: SavedNotebook, { client, batch, isFromNotebook }: CellRequest): Cells {
  if (!isFromNotebook) return before;
  const texts = new Map(saved.cells.map(({ id, text }) => [id, text]));
  const sent = new Set(batch.map(({ cellId }) => cellId));
  let cells = before;
  for (const cell of before.inOrder) {
    const text = cell.savedId === undefined || sent.has(cell.cellId) ? undefined : texts.get(cell.savedId);
    if (text === undefined) continue;
    const isEdited = text !== cell.text && (text !== cell.savedText || cell.client !== client);
    if (isEdited && !isStepCode(text)) cells = cells.without([cell.cellId]);
    else if (cells.haltOf(cell.stepId) !== "was interrupted") {
      cells = cells.halting(cell.stepId, isEdited ? "has been edited since it last ran" : undefined);
    }
  }
  return cells;
}

/**
 * VS Code's cell addresses last only while the notebook is open, so a cell is matched to a new address by its id in the
 * file.
 */
function matchAddresses(cells: Cells, { request, saved }: CellEvidence): Cells {
  if (!request.isFromNotebook) return cells;
  const byId = cells.changing(({ cellId, savedId, client }) =>
    isAddress(cellId) && savedId !== undefined && client !== request.client ? { cellId: savedId } : undefined,
  );
  if (!isAddress(request.cellId) || byId.known.has(request.cellId)) return byId;
  const text = toSource(request.code);
  const savedIds = new Set(saved?.cells.filter((cell) => cell.text === text).map(({ id }) => id));
  const twin = byId.inOrder.find(
    (cell) => !isAddress(cell.cellId) && (savedIds.has(cell.cellId) || cell.text === text),
  );
  return twin ? byId.changing((cell) => (cell === twin ? { cellId: request.cellId } : undefined)) : byId;
}

/** JupyterLab gives merged cells a new id, and does not report the old ones as deleted. */
function joinMerged(cells: Cells, { cellId, code, batch }: CellEvidence["request"]): Cells {
  if (cells.known.has(cellId)) return cells;
  const others = cells.inOrder.filter((cell) => batch.every((sent) => sent.cellId !== cell.cellId));
  const lines = (text: string): string => `\n${toSource(text).replace(/\s*\n\s*/g, "\n")}\n`;
  const merged = lines(code);
  const isJoined = (upper?: KnownCell, lower?: KnownCell): boolean =>
    upper !== undefined && lower !== undefined && merged.includes(lines(`${upper.text}\n${lower.text}`));
  const [first, ...rest] = others.filter(
    (cell, at) => isJoined(others[at - 1], cell) || isJoined(cell, others[at + 1]),
  );
  return cells
    .without(rest.map((cell) => cell.cellId))
    .changing((cell) => (cell === first ? { cellId, savedId: undefined } : undefined));
}

/** A cell that is gone hands its step to a new one with the same code, as when a tool renumbers a notebook's ids. */
function dropGone(cells: Cells, { request, deleted, saved }: CellEvidence): Cells {
  const sent = request.batch.map(({ cellId, code }): SavedCell => ({ id: cellId, text: toSource(code) }));
  const sentIds = new Set(sent.map(({ id }) => id));
  const positions = saved && findPositions(cells, saved);
  const isGone = (cell: KnownCell): boolean => {
    if (sentIds.has(cell.cellId)) return false;
    if (deleted.has(cell.cellId)) return true;
    if (!positions || positions.has(cell.cellId)) return false;
    // An unsaved cell is in the next save, and no other page has it.
    const isSavedSince = cell.stamp !== saved.stamp && !isAddress(cell.cellId);
    return cell.savedId !== undefined || (request.isFromNotebook && (isSavedSince || cell.client !== request.client));
  };
  const gone = cells.inOrder.filter(isGone);
  if (gone.length === 0) return cells;

  const taken = new Set(cells.inOrder.flatMap(({ cellId, savedId }) => [cellId, savedId]));
  const heirs = new Map<KnownCell, string>();
  for (const cell of gone) {
    const candidates = deleted.has(cell.cellId) ? sent : [...sent, ...(saved?.cells ?? [])];
    const heir = candidates.find(({ id, text }) => id !== undefined && !taken.has(id) && text === cell.text)?.id;
    if (heir === undefined) continue;
    heirs.set(cell, heir);
    taken.add(heir);
  }
  return cells
    .without(gone.filter((cell) => !heirs.has(cell)).map(({ cellId }) => cellId))
    .changing((cell) => (heirs.has(cell) ? { cellId: heirs.get(cell), savedId: undefined } : undefined));
}

/** Where each cell is in the file, by cell id. A cell that VS Code sent is found by its text, where that is unique. */
function findPositions(cells: Cells, saved: SavedNotebook): Map<string, number> {
  const byId = new Map(saved.cells.map(({ id }, at) => [id, at]));
  const byText = Map.groupBy(saved.cells.keys(), (at) => saved.cells[at]?.text);
  const claimed = new Set(cells.known.values().map(({ savedId, cellId }) => byId.get(savedId ?? cellId)));
  const positions = new Map<string, number>();
  for (const { cellId, savedId, text } of cells.known.values()) {
    const [twin, another] = isAddress(cellId) ? (byText.get(text) ?? []) : [];
    const at = byId.get(savedId ?? cellId) ?? (another === undefined && !claimed.has(twin) ? twin : undefined);
    if (at === undefined) continue;
    positions.set(cellId, at);
    claimed.add(at);
  }
  return positions;
}

/** After a save or a reload, puts the saved cells in the file's order. Unsaved cells keep their positions. */
function followFile(before: Cells, saved: SavedNotebook, request: CellEvidence["request"], isAdded: boolean): Cells {
  const positions = findPositions(before, saved);
  const isFirstSight = !before.followed?.startsWith(`${saved.stamp} `);
  const followed = request.isFromNotebook || isFirstSight ? `${saved.stamp} ${request.client}` : before.followed;
  let cells = before.changing(({ cellId, isPlaced }) => {
    const at = positions.get(cellId);
    return at === undefined ? { savedId: undefined, isPlaced } : { savedId: saved.cells[at]?.id, isPlaced: true };
  }, followed);

  const positionOf = ({ cellId }: KnownCell): number => positions.get(cellId) ?? -1;
  const inFile = cells.inOrder.filter((cell) => positionOf(cell) >= 0).sort((a, b) => positionOf(a) - positionOf(b));
  const own = isAdded ? inFile.findIndex(({ cellId }) => cellId === request.cellId) : -1;
  const added = inFile[own];
  if (added) cells = cells.moving([added.stepId], cells.program.indexOf(inFile[own - 1]?.stepId ?? "") + 1);
  if (followed === before.followed) return cells;
  const sorted = inFile.values();
  return cells.ordered(
    cells.inOrder.map((cell) => (positionOf(cell) < 0 ? cell : (sorted.next().value as KnownCell)).stepId),
  );
}

/**
 * A cell that was between two of the batch is no longer there. It may have been moved as well as deleted, so it goes
 * below them, where it cannot affect them. The next save tells which it was.
 */
function followBatch(cells: Cells, { batch }: CellRequest): Arrangement {
  const members = batch.flatMap(({ cellId }) => cells.known.get(cellId ?? "") ?? []);
  if (batch.length < 2 || members.length === 0) return { cells, displaced: [] };
  const positionsOf = (some: KnownCell[]): number[] => some.map(({ stepId }) => cells.program.indexOf(stepId));
  const first = Math.min(...positionsOf(members));
  // A cell that has never run was only just put last, which says nothing of the cells above it.
  const last = Math.max(first, ...positionsOf(members.filter(({ isNew }) => !isNew)));
  const stepIds = new Set(members.map(({ stepId }) => stepId));
  const displaced = cells.program.steps.slice(first, last).flatMap(({ id }) => (stepIds.has(id) ? [] : id));
  const isSure = members.length > 1;
  return {
    cells: cells
      .moving([...stepIds], first)
      .changing(({ stepId }) => (isSure && stepIds.has(stepId) ? { isPlaced: true } : undefined)),
    displaced,
  };
}

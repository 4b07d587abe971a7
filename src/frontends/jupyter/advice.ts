/** What a cell is told when it fails, or when the kernel is unsure of the notebook. Each text gives the next step. */
import type { StepReport } from "../../core/report.ts";
import { type CellError, failureOf } from "../../program/notebook/outputs.ts";
import { isHeld } from "./calls.ts";
import type { CellExecution } from "./execution.ts";

const HOW_TO_GRANT = 'Give that flag to "esg kernel install", then shut the kernel down and start it again.';
const MAX_NAMED = 3;

export async function explainFailure(result: StepReport, execution: CellExecution): Promise<CellError> {
  const failure = failureOf(result, (id) => execution.cells.quote(id));
  if (failure.evalue.includes(" --allow-")) failure.traceback.push(HOW_TO_GRANT);
  const blocker = result.status === "blocked" ? /^blocked by (.+)/.exec(result.reason)?.[1] : undefined;
  if (blocker !== undefined) failure.traceback = await explainBlock(result.id, blocker, execution);
  return failure;
}

async function explainBlock(
  own: string,
  blocker: string,
  { workspace, cells, signal }: CellExecution,
): Promise<string[]> {
  const label = cells.label(blocker);
  const trace = await workspace.internal.trace();
  const report = trace.steps.find(({ id }) => id === blocker)?.report;
  const fate = cells.haltOf(blocker) ?? (report && isHeld(report) ? "is waiting" : "failed");
  const lines = [`Not run: this cell needs ${label}, which ${fate}.`];
  if (fate === "has been edited since it last ran" || fate === "is waiting") return [...lines, "Run that cell."];
  const words = new Set(cells.quote(own)?.source.match(/[\p{ID_Continue}$]+/gu));
  const blocked = trace.variables().filter((it) => it.blockedBy === blocker && words.has(it.name));
  for (const { name } of blocked.slice(0, MAX_NAMED)) {
    const { value = "undefined", error } = await workspace.internal.peek(name, {
      before: blocker,
      preview: true,
      signal,
    });
    if (!error) lines.push(`Before that cell, ${name} was ${value}`);
  }
  const without =
    blocked.length > 0 ? ` To go on with the values from before it, delete it or run: %remove ${blocker}` : "";
  return [...lines, `Mend that cell or run it again.${without}`];
}

/**
 * A new cell whose position is unknown is assumed to be last. This warns the user if another position would give other
 * values.
 */
export async function noteGuessedPosition(own: string, execution: CellExecution): Promise<void> {
  const { workspace, notes } = execution;
  const trace = await workspace.internal.trace();
  const above = trace.steps.slice(0, workspace.internal.program.indexOf(own));
  const { binds = [], mutates = [] } = trace.steps[above.length] ?? {};
  const changes = new Set([...binds, ...mutates]);
  const uses = new Set([...changes, ...trace.readsOf(own).map(({ name }) => name)]);
  const declared = new Set<string>();
  const rivals = above.filter((step) => {
    const changed = [...step.mutates, ...step.binds.filter((name) => declared.has(name))];
    for (const name of step.binds) declared.add(name);
    return changed.some((name) => uses.has(name)) || trace.readsOf(step.id).some(({ name }) => changes.has(name));
  });
  if (rivals.length === 0) return;
  const named = nameCells(rivals.map(({ id }) => id).reverse(), execution);
  notes.push(`This cell is not saved yet, and is taken to be below ${named}. If it is not, save and run it again.`);
}

/** Run All looks like Run All Below if the first cells have been emptied or turned into Markdown, and not saved. */
export function noteCellsAbove(execution: CellExecution): void {
  const { cells, request, notes } = execution;
  const own = cells.known.get(request.cellId ?? "");
  if (!own || request.batch[0] !== request) return;
  const above = cells.program.steps.slice(0, cells.program.indexOf(own.stepId)).map(({ id }) => id);
  if (above.length === 0 || above.length >= request.batch.length) return;
  notes.push(
    `Still counted above these cells: ${nameCells(above, execution)}. If that is out of date, save the notebook.`,
  );
}

export function nameCells(stepIds: readonly string[], { cells }: CellExecution): string {
  const named = stepIds.slice(0, MAX_NAMED).map((id) => cells.label(id));
  return named.join(", ") + (stepIds.length > named.length ? ` and ${stepIds.length - named.length} more` : "");
}

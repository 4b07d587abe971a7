/**
 * Brings the notebook's steps up to date after one cell has been run.
 *
 * Invariant: only the step that was asked for changes anything outside. The others run with the code that they had when
 * they were last run, and the page may no longer show that code. Guarded by test/frontends/jupyter/calls.test.ts.
 */
import type { RunEvent, RunReport, StepReport } from "../../core/report.ts";
import type { WalkOptions } from "../../engine/types.ts";
import { adopt, type CellExecution } from "./execution.ts";
import { streamOf } from "./results.ts";

export interface UpdateOptions extends Pick<WalkOptions, "replay" | "again" | "refresh"> {
  /** The step of the cell that was run. */
  own?: string;
  /** The step that was asked for: the cell's own, or the one that its command names. */
  target?: string;
}

export async function bringUpToDate(options: UpdateOptions, execution: CellExecution): Promise<RunReport> {
  const { own } = options;
  const ran = new Map<string, StepReport>();
  for (;;) {
    const stream = streamOf(own, execution.output);
    const report = await walk(options, stream.onEvent, execution);
    const result = report.steps.find(({ id }) => id === own);
    for (const step of report.steps) if (step.ran) ran.set(step.id, step);
    if (result && (await liftDefiner(result, report, execution))) {
      execution.output.send("clear_output", { wait: true });
      continue;
    }
    if (result) stream.finish(result);
    const steps = report.steps.map((step) => {
      const earlier = step.ran || step.status === "blocked" ? undefined : ran.get(step.id);
      return earlier ? { ...step, ran: true, reason: earlier.reason } : step;
    });
    return { ...report, steps };
  }
}

/**
 * While more of the batch is to come, the walk ends at this cell, and the report with it.
 * The cells below would otherwise run with their old code, a moment before their new code arrives.
 */
async function walk(
  { own, target, ...given }: UpdateOptions,
  onOwnEvent: (event: RunEvent) => void,
  execution: CellExecution,
): Promise<RunReport> {
  const { workspace, request, signal } = execution;
  const pause = new AbortController();
  const onEvent = (event: RunEvent): void => {
    onOwnEvent(event);
    const isDone = event.type === "step-end" && event.id === own && event.report.status === "ok";
    if (isDone && request.batch.at(-1) !== request) pause.abort();
  };
  const isSent = own !== undefined && mayReplaceAnother(own, execution);
  const options: WalkOptions = {
    ...given,
    onEvent,
    retry: target ?? false,
    mayAct: ({ id }) => id === target,
    isSent: ({ id }) => isSent && id === own,
  };
  const report = await workspace.internal.run({ ...options, signal: AbortSignal.any([signal, pause.signal]) });
  if (!pause.signal.aborted) return report;
  const steps = report.steps.slice(0, workspace.internal.program.indexOf(own as string) + 1);
  // A walk that had to start over was paused short of this cell.
  return steps.at(-1)?.status === "ok" || signal.aborted
    ? { ...report, steps }
    : workspace.internal.run({ ...options, signal });
}

/**
 * JupyterLab does not report that a cell was split, merged or pasted over. A new cell that makes the same call as an
 * old one may thus be that cell, unless a save or the batch shows them both.
 */
function mayReplaceAnother(own: string, { cells, request }: CellExecution): boolean {
  const cell = cells.ofStep(own);
  if (!cell?.isNew || cell.savedId !== undefined) return false;
  const sent = new Set(request.batch.map(({ cellId }) => cellId));
  return cells.inOrder.some(({ cellId }) => !sent.has(cellId));
}

/**
 * A newly inserted cell is first assumed to be last. If a cell above it then needs one of its names, this moves it
 * above that cell.
 */
async function liftDefiner(
  { id, error }: StepReport,
  { steps }: RunReport,
  execution: CellExecution,
): Promise<boolean> {
  const { workspace, cells, notes } = execution;
  const name = error?.name === "ReferenceError" ? /^(\S+) is not defined/.exec(error.message)?.[1] : undefined;
  const position = cells.program.indexOf(id);
  const below = new Set(steps.slice(position + 1).map((step) => step.id));
  const definer = steps.find((step) => below.has(step.id) && step.writes.some((write) => write.name === name));
  if (!definer) return false;
  const { graph } = await workspace.internal.trace();
  const movers = [...graph.getAncestors(definer.id).filter((ancestor) => below.has(ancestor)), definer.id];
  const label = cells.label(definer.id);
  if (movers.some((mover) => cells.ofStep(mover)?.isPlaced)) {
    notes.push(`${name} is defined further down, in ${label}. If you have moved a cell, save the notebook.`);
    return false;
  }
  notes.push(`Placed ${label} above this cell, which needs ${name}`);
  await adopt(cells.moving(movers, position), execution);
  return true;
}

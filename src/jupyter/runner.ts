/** Runs a cell as a step of the notebook's workspace. */
import { randomUUID } from "node:crypto";
import type { RunEvent, RunReport, StepReport } from "../model/report.ts";
import { isCommand } from "../notebook/cell.ts";
import type { Failure } from "../notebook/outputs.ts";
import type { Session } from "../workspace/session.ts";
import { explainFailure, nameCells, noteGuessedPlace } from "./advice.ts";
import { arrange, isStepCode } from "./arrange.ts";
import { Cells } from "./cells.ts";
import { type CommandPlan, planCommand } from "./commands.ts";
import type { CellExecution } from "./execution.ts";
import { CellResults, streamOf } from "./results.ts";
import type { NotebookStorage } from "./storage.ts";

const LOST =
  "The kernel cannot find this notebook's file, so it does not learn of cells that you move. " +
  "Save the notebook, and if you have moved it, restart the kernel.";

export class CellRunner {
  readonly #storage: NotebookStorage;
  readonly #deleted: Set<string>;
  readonly #results = new CellResults();
  #last: { session: Session; cells: Cells } | undefined;

  /** `deleted` holds the ids of cells whose steps are to go when the next cell runs. */
  constructor(storage: NotebookStorage, deleted: Set<string>) {
    this.#storage = storage;
    this.#deleted = deleted;
  }

  async run(given: Pick<CellExecution, "request" | "count" | "output" | "signal">): Promise<Failure | undefined> {
    const { request, output } = given;
    const { session, saved, isLost } = await this.#storage.openFor(request.batch);
    if (isLost) output.warn(LOST);
    const isFirst = this.#last === undefined;
    if (this.#last?.session !== session) {
      this.#last = { session, cells: await Cells.load(session) };
      await this.#results.noteStored(session);
    }
    const execution: CellExecution = { ...given, session, saved, cells: this.#last.cells, notes: [] };
    try {
      // Without ids the stored cells cannot be told from those that are now sent again.
      if (isFirst && request.cellId === undefined)
        await adopt(execution.cells.without(execution.cells.known.keys()), execution);
      const isAppended = request.cellId === undefined && isStepCode(request.code);
      const failure = await (isAppended ? this.#append(execution) : this.#edit(execution));
      if (failure || !given.signal.aborted) return failure;
      return output.fail({ ename: "Interrupted", evalue: "", traceback: ["Interrupted."] });
    } finally {
      this.#last = { session, cells: execution.cells };
      if (execution.notes.length > 0) output.note(execution.notes.join("\n"));
    }
  }

  /** A cell without an id is new each time, as in a console. It can never be edited, so it is dropped if it fails. */
  async #append(execution: CellExecution): Promise<Failure | undefined> {
    const { request, session, count, output, signal, cells: before } = execution;
    const cellId = randomUUID();
    const added = before.with(cellId, request.code, count);
    const { id, source } = added.program.step(added.known.get(cellId)?.stepId ?? "");
    const stream = streamOf(id, output);
    const result = await session.exec(source, { id, signal, onEvent: stream.onEvent });
    stream.finish(result);
    for (const warning of result.warnings ?? []) output.warn(warning);
    execution.cells = new Cells(session.program, added.known, before.followed);
    try {
      return await this.#show(result, execution);
    } finally {
      if (result.status !== "ok") execution.cells = before;
    }
  }

  async #edit(execution: CellExecution): Promise<Failure | undefined> {
    const { request, output, notes, saved } = execution;
    await this.#arrange(execution);
    const plan = isCommand(request.code) ? await planCommand(execution) : {};
    if (plan.remove !== undefined) {
      notes.push(`Removed ${execution.cells.label(plan.remove)}`);
      await adopt(execution.cells.without([execution.cells.ofStep(plan.remove)?.cellId ?? ""]), execution);
    }
    if (plan.replay !== undefined && execution.cells.haltOf(plan.replay) === "was interrupted") {
      await adopt(execution.cells.halting(plan.replay, undefined), execution);
    }

    const own = execution.cells.known.get(request.cellId ?? "")?.stepId;
    const report = await bringUpToDate(own, plan, execution);
    const result = report.steps.find(({ id }) => id === own);
    const failure = result && (await this.#show(result, execution));
    const cell = execution.cells.known.get(request.cellId ?? "");
    if (cell?.isNew && result?.status === "ok") {
      if (saved && request.isFromNotebook && !cell.isPlaced) await noteGuessedPlace(cell.stepId, execution);
      await adopt(
        execution.cells.changing((it) => (it === cell ? { isNew: undefined } : undefined)),
        execution,
      );
    }
    await this.#results.tellOfOthers(report.steps, own, execution);
    for (const warning of report.warnings) output.warn(warning);
    if (plan.report) notes.push(await plan.report());

    const stopped = report.steps.find(({ error, ran }) => ran && error?.code === "interrupted");
    if (stopped) await adopt(execution.cells.halting(stopped.id, "was interrupted"), execution);
    return failure;
  }

  /** Makes the program what the notebook is known to be, with this cell's code. */
  async #arrange(execution: CellExecution): Promise<void> {
    const { request, count, saved, notes, cells: before } = execution;
    if (request.cellId === undefined) return;
    const deleted = new Set(this.#deleted);
    const evidence = { request: request as typeof request & { cellId: string }, count, saved, deleted };
    const { cells, displaced } = arrange(before, evidence);
    await adopt(cells, execution);
    for (const cellId of deleted) this.#deleted.delete(cellId);

    const keys = new Set(cells.program.steps.map(({ key }) => key));
    for (const { id, key } of before.program.steps) if (!keys.has(key)) notes.push(`Removed ${before.label(id)}`);
    if (displaced.length === 0) return;
    notes.push(
      `Not among the cells that you ran, and so taken to be below them until you save: ${nameCells(displaced, execution)}`,
    );
  }

  async #show(result: StepReport, execution: CellExecution): Promise<Failure | undefined> {
    await this.#results.showOwn(result, execution);
    return result.status === "ok" ? undefined : execution.output.fail(await explainFailure(result, execution));
  }
}

async function adopt(cells: Cells, execution: CellExecution): Promise<void> {
  await cells.save(execution.session);
  execution.cells = cells;
}

async function bringUpToDate(own: string | undefined, plan: CommandPlan, execution: CellExecution): Promise<RunReport> {
  const ran = new Map<string, StepReport>();
  for (;;) {
    const stream = streamOf(own, execution.output);
    const report = await walk(own, plan, stream.onEvent, execution);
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
  own: string | undefined,
  { replay }: CommandPlan,
  onOwnEvent: (event: RunEvent) => void,
  { session, request, signal }: CellExecution,
): Promise<RunReport> {
  const pause = new AbortController();
  const onEvent = (event: RunEvent): void => {
    onOwnEvent(event);
    const isDone = event.type === "step-end" && event.id === own && event.report.status === "ok";
    if (isDone && request.batch.at(-1) !== request) pause.abort();
  };
  const options = { replay, retry: own ?? false, onEvent };
  const report = await session.run({ ...options, signal: AbortSignal.any([signal, pause.signal]) });
  if (!pause.signal.aborted) return report;
  const steps = report.steps.slice(0, session.program.indexOf(own as string) + 1);
  // A walk that had to start over was paused short of this cell.
  return steps.at(-1)?.status === "ok" || signal.aborted ? { ...report, steps } : session.run({ ...options, signal });
}

/** A cell that was inserted is first taken to be last. If a cell above it then needs one of its names, it must be higher. */
async function liftDefiner(
  { id, error }: StepReport,
  { steps }: RunReport,
  execution: CellExecution,
): Promise<boolean> {
  const { session, cells, notes } = execution;
  const name = error?.name === "ReferenceError" ? /^(\S+) is not defined/.exec(error.message)?.[1] : undefined;
  const position = cells.program.indexOf(id);
  const below = new Set(steps.slice(position + 1).map((step) => step.id));
  const definer = steps.find((step) => below.has(step.id) && step.writes.some((write) => write.name === name));
  if (!definer) return false;
  const { graph } = await session.trace();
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

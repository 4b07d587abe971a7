/** Runs a cell as a step of the notebook's workspace. */
import { randomUUID } from "node:crypto";
import { EsgError } from "../../core/errors.ts";
import type { StepReport } from "../../core/report.ts";
import { isCommand } from "../../program/notebook/cell.ts";
import type { CellError } from "../../program/notebook/outputs.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { explainFailure, nameCells, noteCellsAbove, noteGuessedPosition } from "./advice.ts";
import { arrange, isStepCode } from "./arrange.ts";
import { explainHold, isHeld, noteOwnCalls } from "./calls.ts";
import { Cells } from "./cells.ts";
import { runCommand } from "./commands.ts";
import { adopt, type CellExecution } from "./execution.ts";
import type { CellRequest } from "./requests.ts";
import { CellResults, streamOf } from "./results.ts";
import type { NotebookStorage } from "./storage.ts";
import { bringUpToDate, type UpdateOptions } from "./update.ts";

const LOST =
  "The kernel cannot find this notebook's file, so it does not learn of cells that you move. " +
  "Save the notebook, and if you have moved it, restart the kernel.";

export class CellRunner {
  readonly #storage: NotebookStorage;
  readonly #deleted: Set<string>;
  readonly #results = new CellResults();
  #last: { workspace: Workspace; cells: Cells } | undefined;
  #previous: CellRequest | undefined;
  #lastHeld: CellRequest | undefined;

  /** `deleted` holds the ids of cells whose steps are to go when the next cell runs. */
  constructor(storage: NotebookStorage, deleted: Set<string>) {
    this.#storage = storage;
    this.#deleted = deleted;
  }

  async run(given: Pick<CellExecution, "request" | "count" | "output" | "signal">): Promise<CellError | undefined> {
    const { request, output } = given;
    const { workspace, saved, isLost, isStored } = await this.#storage.openFor(request.batch);
    if (isLost) output.warn(LOST);
    const isFirst = this.#last === undefined;
    if (this.#last?.workspace !== workspace) {
      this.#last = { workspace, cells: await Cells.load(workspace) };
      await this.#results.noteStored(workspace);
    }
    const execution: CellExecution = { ...given, workspace, saved, isStored, cells: this.#last.cells, notes: [] };
    try {
      // Without ids the stored cells cannot be told from those that are now sent again.
      if (isFirst && request.cellId === undefined)
        await adopt(execution.cells.without(execution.cells.known.keys()), execution);
      const failure = await this.#dispatch(execution);
      if (failure || !given.signal.aborted) return failure;
      return output.fail({ ename: "Interrupted", evalue: "", traceback: ["Interrupted."] });
    } finally {
      this.#last = { workspace, cells: execution.cells };
      this.#previous = request;
      if (execution.notes.length > 0) output.note(execution.notes.join("\n"));
    }
  }

  async #dispatch(execution: CellExecution): Promise<CellError | undefined> {
    const { code, cellId } = execution.request;
    if (cellId === undefined && isStepCode(code)) return this.#append(code, execution);
    await this.#arrange(execution);
    if (isCommand(code)) return this.#command(execution);
    const own = execution.cells.known.get(cellId ?? "")?.stepId;
    return this.#update({ own, target: own }, execution);
  }

  /** A cell without an id is new each time, as in a console. It can never be edited, so it is dropped if it fails. */
  async #append(code: string, execution: CellExecution, again?: boolean): Promise<CellError | undefined> {
    const { workspace, count, output, signal, cells: before } = execution;
    const cellId = randomUUID();
    const added = before.with(cellId, code, count);
    const { id, source } = added.program.step(added.known.get(cellId)?.stepId ?? "");
    const stream = streamOf(id, output);
    const result = await workspace.exec(source, { id, signal, again, onEvent: stream.onEvent });
    stream.finish(result);
    for (const warning of result.warnings ?? []) output.warn(warning);
    execution.cells = new Cells(workspace.internal.program, added.known, before.followed);
    try {
      return await this.#show(result, [], execution);
    } finally {
      if (result.status !== "ok") execution.cells = before;
    }
  }

  async #command(execution: CellExecution): Promise<CellError | undefined> {
    const { cells, notes } = execution;
    const plan = await runCommand(execution, this.#previous?.code);
    if (typeof plan === "string") return void notes.push(plan);
    const { remove, replay, refresh } = plan;
    if (remove !== undefined) {
      notes.push(`Removed ${cells.label(remove)}`);
      await adopt(cells.without([cells.ofStep(remove)?.cellId ?? ""]), execution);
    }
    if (replay !== undefined && cells.haltOf(replay) === "was interrupted") {
      await adopt(cells.halting(replay, undefined), execution);
    }
    let { again } = plan;
    if (again === true) {
      const held = this.#lastHeld;
      this.#lastHeld = undefined;
      if (held && held.cellId === undefined) return this.#append(held.code, execution, true);
      again = cells.known.get(held?.cellId ?? "")?.stepId;
      if (again === undefined) throw new EsgError("not-waiting", "No cell is waiting. Name one: %again STEP");
    }
    const options = { target: replay ?? again, replay, refresh, again: again === undefined ? undefined : true };
    const failure = await this.#update(options, execution);
    if (plan.report) notes.push(await plan.report());
    return failure;
  }

  async #update(options: UpdateOptions, execution: CellExecution): Promise<CellError | undefined> {
    const { request, output, saved } = execution;
    const { own, target } = options;
    const report = await bringUpToDate(options, execution);
    const position = report.steps.findIndex(({ id }) => id === target);
    const result = report.steps[position];
    // A command reports its step's value like that of any other cell, but a held step gets the full explanation.
    const shown = result && (own !== undefined || isHeld(result)) ? result : undefined;
    const failure = shown && (await this.#show(shown, report.steps.slice(0, position), execution));
    const cell = execution.cells.known.get(request.cellId ?? "");
    if (cell?.isNew && result?.status === "ok") {
      if (saved && request.isFromNotebook && !cell.isPlaced) await noteGuessedPosition(cell.stepId, execution);
      await adopt(
        execution.cells.changing((it) => (it === cell ? { isNew: undefined } : undefined)),
        execution,
      );
    }
    await this.#results.tellOfOthers(report.steps, shown?.id, execution);
    for (const warning of report.warnings) output.warn(warning);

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
    noteCellsAbove(execution);
    if (displaced.length === 0) return;
    notes.push(
      `Not among the cells that you ran, and so taken to be below them until you save: ${nameCells(displaced, execution)}`,
    );
  }

  /** `above` are the steps before it. */
  async #show(result: StepReport, above: StepReport[], execution: CellExecution): Promise<CellError | undefined> {
    const { request, output, notes } = execution;
    await this.#results.showOwn(result, execution);
    await noteOwnCalls(result, execution);
    if (result.status === "ok") return undefined;
    if (!isHeld(result)) return output.fail(await explainFailure(result, execution));
    // Only the reply is an error, so that Run All stops. The cell itself is not broken.
    if (isStepCode(request.code)) this.#lastHeld = request;
    const failure = explainHold(result, above, execution);
    notes.push(...failure.traceback);
    return failure;
  }
}

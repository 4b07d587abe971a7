/** Runs cells as steps, and tells each cell what became of the others. */
import { randomUUID } from "node:crypto";
import { indent, printableLine } from "../cli/text.ts";
import { EsgError } from "../model/errors.ts";
import type { RunEvent, RunReport, StepReport } from "../model/report.ts";
import { isCommand, readCell } from "../notebook/cell.ts";
import { displayOf } from "../notebook/display.ts";
import type { MimeBundle } from "../notebook/format.ts";
import { type Failure, failureOf } from "../notebook/outputs.ts";
import { clip } from "../report/html.ts";
import type { Session } from "../workspace/session.ts";
import { Cells } from "./cells.ts";
import type { CellOutput } from "./output.ts";
import type { SavedNotebook } from "./saved.ts";

export interface Execution {
  code: string;
  cellId: string | undefined;
  count: number;
  output: CellOutput;
  signal: AbortSignal;
}

/** Put before the code of an interrupted step. It then fails at once and blocks its dependants, instead of starting again with the next cell. */
const HALT = 'throw new Error("This cell was interrupted. Run it again");\n';
const COMMANDS = "%steps, %replay STEP and %remove STEP";
const HOW_TO_GRANT = 'Give that flag to "esg kernel install", then shut the kernel down and start it again.';
const MAX_NAMED = 50;
const MAX_QUOTED_CHARS = 2_000;

export class CellRunner {
  readonly #session: Session;
  readonly #saved: SavedNotebook;
  #known = new Cells().known;
  readonly #deleted = new Set<string>();
  /** By step key: how it last ended, and the output that shows its value. */
  readonly #outcomes = new Map<string, string>();
  readonly #displayIds = new Map<string, string>();

  constructor(session: Session, saved: SavedNotebook) {
    this.#session = session;
    this.#saved = saved;
  }

  /** Their steps go when the next cell runs. */
  noteDeleted(cellIds: readonly unknown[]): void {
    for (const cellId of cellIds) if (typeof cellId === "string") this.#deleted.add(cellId);
  }

  async run(execution: Execution): Promise<Failure | undefined> {
    const { code, cellId, count } = execution;
    if (cellId !== undefined) this.#deleted.delete(cellId);
    const before = this.#cells;
    let cells = before.without(this.#deleted);
    const saved = cellId === undefined ? undefined : this.#saved.read(cellId);
    const follow = (next: Cells): Cells => (saved && cellId !== undefined ? next.following(saved, cellId) : next);
    // A cell without an id is new each time, as in a console.
    const ownId = cellId ?? randomUUID();
    const isStep = !isCommand(code) && code.trim() !== "";
    // The first pass frees the names of deleted cells, and the second places this one.
    cells = isStep ? follow(follow(cells).with(ownId, code, `cell_${count}`)) : follow(cells.without([ownId]));
    const [command, target] = isStep ? [] : readCommand(code, cells);
    if (command === "remove") cells = cells.without([cells.ofStep(target as string)?.cellId ?? ""]);
    const removed = [...before.known.values()].filter((cell) => !cells.known.has(cell.cellId));
    const notes = removed.map((cell) => `Removed ${this.#label(cell.stepId)}`);
    const own = cells.known.get(ownId)?.stepId;

    if (cellId === undefined && own !== undefined) return this.#append(ownId, cells, execution);
    if (command === "replay" && target !== undefined) {
      const { source } = readCell(cells.ofStep(target)?.text ?? "", target);
      cells = new Cells(cells.program.set(target, source), cells.known);
    }
    await this.#adopt(cells);
    this.#deleted.clear();
    const report = await this.#bringUpToDate(own, command === "replay" ? target : undefined, execution, notes);
    const result = report.steps.find(({ id }) => id === own);
    const failure = result && (await this.#show(result, execution));
    await this.#tellOfOthers(report, own, execution, notes);
    if (command === "steps") execution.output.note(await this.#listSteps());

    const stopped = report.steps.find(({ error, ran }) => ran && error?.code === "interrupted");
    const { program } = this.#session;
    if (stopped)
      await this.#adopt(new Cells(program.set(stopped.id, HALT + program.step(stopped.id).source), this.#known));
    if (failure || !execution.signal.aborted) return failure;
    return execution.output.fail({ ename: "Interrupted", evalue: "", traceback: ["Interrupted."] });
  }

  get #cells(): Cells {
    return new Cells(this.#session.program, this.#known);
  }

  async #adopt({ program, known }: Cells): Promise<void> {
    if (program !== this.#session.program)
      await this.#session.revisions.commit(program, { type: "replace", note: "cell" });
    this.#known = known;
  }

  /** Such a cell can never be edited, so it is dropped if it fails. */
  async #append(ownId: string, { program, known }: Cells, execution: Execution): Promise<Failure | undefined> {
    const { id, source } = program.step(known.get(ownId)?.stepId ?? "");
    const stream = streamOf(id, execution.output);
    const result = await this.#session.exec(source, { id, signal: execution.signal, onEvent: stream.onEvent });
    stream.finish(result);
    if (result.status === "ok") this.#known = new Map([...this.#known, ...known]);
    for (const warning of result.warnings ?? []) execution.output.warn(warning);
    return this.#show(result, execution);
  }

  async #bringUpToDate(
    own: string | undefined,
    replay: string | undefined,
    { output, signal }: Execution,
    notes: string[],
  ): Promise<RunReport> {
    const ran = new Map<string, StepReport>();
    for (;;) {
      const stream = streamOf(own, output);
      const report = await this.#session.run({ signal, replay, retry: own ?? false, onEvent: stream.onEvent });
      const result = report.steps.find(({ id }) => id === own);
      for (const step of report.steps) if (step.ran) ran.set(step.id, step);
      if (result && (await this.#liftDefiner(result, report, notes))) {
        output.send("clear_output", { wait: true });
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

  /** A cell that was inserted is first taken to be last. If a cell above it then needs one of its names, it must be higher. */
  async #liftDefiner({ id, error }: StepReport, { steps }: RunReport, notes: string[]): Promise<boolean> {
    const name = error?.name === "ReferenceError" ? /^(\S+) is not defined/.exec(error.message)?.[1] : undefined;
    const { program } = this.#session;
    const below = new Set(steps.slice(program.indexOf(id) + 1).map((step) => step.id));
    const definer = steps.find((step) => below.has(step.id) && step.writes.some((write) => write.name === name));
    if (!definer) return false;
    const { graph } = await this.#session.trace();
    const movers = [...graph.getAncestors(definer.id).filter((ancestor) => below.has(ancestor)), definer.id];
    const cells = this.#cells.lifting(movers, id);
    const label = this.#label(definer.id);
    if (cells.program === program) {
      notes.push(`${name} is defined further down, in ${label}. If you have moved a cell, save the notebook.`);
      return false;
    }
    notes.push(`Placed ${label} above this cell, which needs ${name}`);
    await this.#adopt(cells);
    return true;
  }

  async #show(result: StepReport, execution: Execution): Promise<Failure | undefined> {
    const { code, count, output } = execution;
    const { source, offset } = readCell(code, "this cell");
    const key = this.#keyOf(result.id);
    this.#displayIds.delete(key);
    if (result.status !== "ok") {
      const failure = failureOf(result, () => ({ source, offset, label: result.id }));
      if (failure.evalue.includes(" --allow-")) failure.traceback.push(HOW_TO_GRANT);
      return output.fail(failure);
    }
    if (result.value === undefined) return undefined;
    const data = await this.#formsOf(result, execution);
    if (execution.cellId === undefined) output.send("execute_result", { execution_count: count, data, metadata: {} });
    else {
      // JupyterLab updates a display, but not a result.
      const displayId = randomUUID();
      this.#displayIds.set(key, displayId);
      output.send("display_data", { data, metadata: {}, transient: { display_id: displayId } });
    }
    return undefined;
  }

  async #formsOf(result: StepReport, { output, signal }: Execution): Promise<MimeBundle> {
    if (result.status !== "ok") return { "text/plain": `(${outcomeOf(result)})` };
    const { data, warning } = signal.aborted ? {} : await displayOf(this.#session, result, signal);
    if (warning) output.warn(warning);
    return { "text/plain": result.value ?? "undefined", ...data };
  }

  /** Jupyter lets a kernel replace another cell's value, but not what it printed, which is therefore quoted here. */
  async #tellOfOthers(
    report: RunReport,
    own: string | undefined,
    execution: Execution,
    notes: string[],
  ): Promise<void> {
    const { output } = execution;
    const changed = (await this.#findChanged(report)).filter(({ id }) => id !== own);
    for (const step of changed) {
      const displayId = this.#displayIds.get(this.#keyOf(step.id));
      if (displayId === undefined) continue;
      const data = await this.#formsOf(step, execution);
      output.send("update_display_data", { data, metadata: {}, transient: { display_id: displayId } });
    }
    for (const step of changed.slice(0, MAX_NAMED)) {
      const label = this.#label(step.id);
      const why = step.ran ? step.reason : "an earlier result applies again";
      notes.push(step.status === "ok" ? `Updated ${label}: ${why}` : `${label} ${outcomeOf(step)}`);
      const unshown = step.stdout + (this.#displayIds.has(this.#keyOf(step.id)) ? "" : (step.value ?? ""));
      if (unshown) notes.push(indent(clip(unshown.trimEnd(), MAX_QUOTED_CHARS), "  │ "));
    }
    if (changed.length > MAX_NAMED) notes.push(`… and ${changed.length - MAX_NAMED} more. %steps lists them.`);
    if (notes.length > 0) output.note(notes.join("\n"));
    for (const warning of report.warnings) output.warn(warning);
  }

  /** An undone edit runs nothing, yet brings back older results. Their time tells them apart where their text would not. */
  async #findChanged({ steps }: RunReport): Promise<StepReport[]> {
    const traced = (await this.#session.trace()).steps;
    return steps.filter((step, at) => {
      const key = this.#keyOf(step.id);
      const outcome = JSON.stringify([outcomeOf(step), step.stdout, step.value, traced[at]?.cause?.time]);
      const isNew = this.#outcomes.get(key) !== outcome;
      this.#outcomes.set(key, outcome);
      return step.ran || isNew;
    });
  }

  /** A step that was dropped has none. */
  #keyOf(stepId: string): string {
    const { program } = this.#session;
    return program.steps[program.indexOf(stepId)]?.key ?? "";
  }

  async #listSteps(): Promise<string> {
    const { steps } = await this.#session.trace();
    const lines = steps.map(
      ({ id, state }, at) => `${String(at + 1).padStart(3)}  ${state.padEnd(7)}  ${this.#label(id)}`,
    );
    return lines.join("\n") || "No cell has been run yet.";
  }

  /** A number means little in a notebook, so the cell's first line goes with it. */
  #label(stepId: string): string {
    const text = /^cell_\d+_*$/.test(stepId) ? this.#cells.ofStep(stepId)?.text : undefined;
    return text ? `${stepId} (${printableLine(text.trim().split("\n", 1)[0] ?? "", 40)})` : stepId;
  }
}

function readCommand(code: string, { program }: Cells): [command?: string, stepId?: string] {
  if (!isCommand(code)) return [];
  const [, command, argument] = /^%(\w+)[ \t]*(.*)$/.exec(code.trim()) ?? [];
  if (command === "steps" && !argument) return [command];
  if ((command === "replay" || command === "remove") && argument) return [command, program.step(argument).id];
  throw new EsgError("unknown-command", `The commands are ${COMMANDS}. Each needs a cell to itself.`);
}

function outcomeOf({ status, error, reason }: StepReport): string {
  if (status === "ok") return status;
  return status === "failed" && error ? `failed: ${error.name}: ${error.message}` : `is not run: ${reason}`;
}

/** Passes on what the step prints as it runs. A step that is reused prints nothing, so its stored output is sent. */
function streamOf(
  stepId: string | undefined,
  output: CellOutput,
): { onEvent(event: RunEvent): void; finish(result: StepReport): void } {
  let sent = "";
  return {
    onEvent(event) {
      if (event.type !== "output" || event.id !== stepId) return;
      sent += event.text;
      output.print(event.text);
    },
    finish({ stdout }) {
      if (stdout.startsWith(sent)) return output.print(stdout.slice(sent.length));
      // The stored output is what counts: it is cut to the limit, and holds nothing from an attempt that was rolled back.
      output.send("clear_output", { wait: false });
      output.print(stdout);
    },
  };
}

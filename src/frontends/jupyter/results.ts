/** Shows a cell its own result, and tells it what became of the other cells. */
import { randomUUID } from "node:crypto";
import type { RunEvent, StepReport } from "../../core/report.ts";
import type { Trace } from "../../esg/trace.ts";
import type { MimeBundle } from "../../program/notebook/format.ts";
import { clip, indent } from "../../render/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { describeCalls, describeWait, isHeld } from "./calls.ts";
import type { Cells } from "./cells.ts";
import type { CellExecution } from "./execution.ts";
import type { CellOutput } from "./output.ts";

const MAX_NAMED = 50;
const MAX_REDRAWN = 10;
const MAX_QUOTED_CHARS = 2_000;

export class CellResults {
  /** By step key: how it last ended, and the output that shows its value. */
  readonly #outcomes = new Map<string, string>();
  readonly #displays = new Map<string, { id: string; client: string }>();

  /** Notes the results that were stored before the kernel started, so that they are not announced as changes. */
  async noteStored(workspace: Workspace): Promise<void> {
    const trace = await workspace.internal.trace();
    for (const [at, { key }] of workspace.internal.program.steps.entries()) {
      const report = trace.steps[at]?.report;
      if (report && !this.#outcomes.has(key)) this.#outcomes.set(key, fingerprintOf(report, trace, at));
    }
  }

  async showOwn(result: StepReport, execution: CellExecution): Promise<void> {
    const { request, count, output } = execution;
    const key = keyOf(result.id, execution);
    this.#displays.delete(key);
    if (result.status !== "ok" || result.value === undefined) return;
    const data = await formsOf(result, execution);
    if (request.cellId === undefined) output.send("execute_result", { execution_count: count, data, metadata: {} });
    else {
      // JupyterLab updates a display, but not a result.
      const id = randomUUID();
      this.#displays.set(key, { id, client: request.client });
      output.send("display_data", { data, metadata: {}, transient: { display_id: id } });
    }
  }

  /**
   * Jupyter lets a kernel replace another cell's value, but not what it printed, nor anything that the page has loaded
   * from the file. Those are shown under the cell that ran. `steps` start at the program's first.
   */
  async tellOfOthers(steps: StepReport[], own: string | undefined, execution: CellExecution): Promise<void> {
    const { output, cells, notes, request } = execution;
    const queued = new Set(request.batch.slice(request.batch.indexOf(request) + 1).map(({ cellId }) => cellId));
    const isQueued = (id: string): boolean => queued.size > 0 && queued.has(cells.ofStep(id)?.cellId);
    const ownFailed = steps.some(({ id, status }) => id === own && status !== "ok");
    const changed = (await this.#findChanged(steps, execution)).filter(
      ({ id }) => id !== own && (ownFailed || !isQueued(id)),
    );
    let redrawn = 0;
    for (const [at, step] of changed.entries()) {
      const display = this.#displays.get(keyOf(step.id, execution));
      const isLive = display?.client === request.client;
      if (isLive) {
        const data = await formsOf(step, execution);
        output.send("update_display_data", { data, metadata: {}, transient: { display_id: display.id } });
      }
      if (at >= MAX_NAMED) continue;
      const label = cells.label(step.id);
      const why = step.ran ? step.reason.replace(/^failed before$/, "run again") : "an earlier result applies again";
      notes.push(step.status === "ok" ? `Updated ${label}: ${why}` : `${label} ${describeOutcome(step, cells)}`);
      const calls = describeCalls(step);
      if (calls) notes.push(indent(calls));
      const data = !isLive && step.value !== undefined && redrawn < MAX_REDRAWN ? await formsOf(step, execution) : {};
      const isRich = Object.keys(data).length > 1;
      const unshown = step.stdout + (isLive || isRich ? "" : (data["text/plain"] ?? step.value ?? ""));
      if (unshown) notes.push(indent(clip(unshown.trimEnd(), MAX_QUOTED_CHARS), "  │ "));
      if (!isRich) continue;
      redrawn++;
      output.note(notes.splice(0).join("\n"));
      output.send("display_data", { data, metadata: {} });
    }
    if (changed.length > MAX_NAMED) notes.push(`… and ${changed.length - MAX_NAMED} more. %steps lists them.`);
  }

  /**
   * Finds the steps whose results changed. This includes steps that did not run, because undoing an edit brings back
   * older results.
   */
  async #findChanged(steps: StepReport[], execution: CellExecution): Promise<StepReport[]> {
    const trace = await execution.workspace.internal.trace();
    return steps.filter((step, at) => {
      const key = keyOf(step.id, execution);
      const outcome = fingerprintOf(step, trace, at);
      const isNew = this.#outcomes.get(key) !== outcome;
      this.#outcomes.set(key, outcome);
      return step.ran || isNew;
    });
  }
}

/** Identifies a result. It includes the time of the run, because two results can have the same text. */
function fingerprintOf(step: StepReport, trace: Trace, at: number): string {
  return JSON.stringify([outcomeOf(step), step.stdout, step.value, trace.steps[at]?.cause?.time]);
}

/** Returns the step's key. A step that failed and was dropped from the program has no key. */
function keyOf(stepId: string, { workspace }: CellExecution): string {
  const { program } = workspace.internal;
  return program.steps[program.indexOf(stepId)]?.key ?? "";
}

async function formsOf(result: StepReport, { workspace, cells, output, signal }: CellExecution): Promise<MimeBundle> {
  if (result.status !== "ok") return { "text/plain": `(${describeOutcome(result, cells)})` };
  const { data, warning } = signal.aborted ? {} : await workspace.internal.display(result, signal);
  if (warning) output.warn(warning);
  return { "text/plain": result.value ?? "undefined", ...data };
}

function describeOutcome(step: StepReport, cells: Cells): string {
  if (isHeld(step)) return describeWait(step);
  const halt = step.status === "failed" ? cells.haltOf(step.id) : undefined;
  return halt ? `${halt}. Run that cell` : outcomeOf(step);
}

function outcomeOf({ status, error, reason }: StepReport): string {
  if (status === "ok") return status;
  return status === "failed" && error ? `failed: ${error.name}: ${error.message}` : `is not run: ${reason}`;
}

/** Passes on what the step prints as it runs. A step that is reused prints nothing, so its stored output is sent. */
export function streamOf(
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

/** A step's result as Jupyter outputs. */
import type { StepReport } from "../../core/report.ts";
import type { CellCode } from "./cell.ts";
import { type MimeBundle, type NotebookOutput, toLines } from "./format.ts";

export interface CellError {
  ename: string;
  evalue: string;
  traceback: string[];
}

/** A step's cell, as its reader sees it. */
export interface QuotedCell extends CellCode {
  label: string;
}

/** The cell of a step, if it has one. */
export type CellLookup = (stepId: string) => QuotedCell | undefined;

const FRAME = /^ {4}at (?:(.+?) \((.+):(\d+):(\d+)\)|(.+):(\d+):(\d+))$/;
const CONTEXT_CHARS = 80;

export function failureOf({ id, error, reason, status }: StepReport, cellOf: CellLookup): CellError {
  if (status === "blocked" || !error) return { ename: "Blocked", evalue: reason, traceback: [`Not run: ${reason}.`] };
  const traceback = [`${error.name}: ${error.message}`];
  const frames = error.stack.split("\n").filter((frame) => /^ {4}at /.test(frame));
  // A recursion would otherwise quote one line many times.
  if (frames.length > 1) traceback.push(...[...new Set(frames)].flatMap((frame) => quoteFrame(frame, id, cellOf)));
  else if (error.line !== undefined) traceback.push(...quoteLine(cellOf(id), error.line, error.column ?? 1));
  for (let { cause } = error; cause; { cause } = cause) {
    const code = cause.code === undefined || cause.message.includes(cause.code) ? "" : ` (${cause.code})`;
    traceback.push(`Caused by: ${cause.name === undefined ? "" : `${cause.name}: `}${cause.message}${code}`);
  }
  return { ename: error.name, evalue: error.message, traceback };
}

/** A notebook shows neither step ids nor line numbers, so a frame in a cell is given as its line of code. */
function quoteFrame(frame: string, own: string, cellOf: CellLookup): string[] {
  const [, name, ...groups] = FRAME.exec(frame) ?? [];
  const [stepId = "", line, column] = groups.filter((group) => group !== undefined);
  const cell = cellOf(stepId);
  if (!cell) return [frame];
  const where = stepId === own ? "this cell" : cell.label;
  return [`In ${name ? `${name}, in ` : ""}${where}:`, ...quoteLine(cell, Number(line), Number(column))];
}

function quoteLine(cell: CellCode | undefined, line: number, column: number): string[] {
  const text = cell?.source.split("\n")[line - 1];
  if (!cell || text === undefined) return [];
  const gutter = `${line + cell.offset} | `;
  const start = Math.max(0, column - 1 - CONTEXT_CHARS);
  const indent = text.slice(start, column - 1).replace(/[^\t]/g, " ");
  return [`  ${gutter}${text.slice(start, column - 1 + CONTEXT_CHARS)}`, `  ${" ".repeat(gutter.length)}${indent}^`];
}

export function outputsOf(
  report: StepReport,
  cell: { count: number; display?: MimeBundle },
  cellOf: CellLookup,
): NotebookOutput[] {
  const outputs: NotebookOutput[] = [];
  if (report.stdout) outputs.push({ name: "stdout", output_type: "stream", text: toLines(report.stdout) });
  if (report.status !== "ok") {
    const { ename, evalue, traceback } = failureOf(report, cellOf);
    outputs.push({ ename, evalue, output_type: "error", traceback });
  } else if (report.value !== undefined) {
    const data = { "text/plain": toLines(report.value), ...cell.display };
    outputs.push({ data, execution_count: cell.count, metadata: {}, output_type: "execute_result" });
  }
  return outputs;
}

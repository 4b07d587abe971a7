/** A step's result as Jupyter outputs. */
import type { StepReport } from "../model/report.ts";
import { type MimeBundle, type Output, toLines } from "./format.ts";

export interface Failure {
  ename: string;
  evalue: string;
  traceback: string[];
}

/** `offset` is the number of the cell's lines that come before `source`. */
export function failureOf({ error, reason, status }: StepReport, source: string, offset: number): Failure {
  if (status === "blocked" || !error) return { ename: "Blocked", evalue: reason, traceback: [`Not run: ${reason}.`] };
  const traceback = [`${error.name}: ${error.message}`];
  const line = error.line === undefined ? undefined : source.split("\n")[error.line - 1];
  if (error.line !== undefined && line !== undefined) {
    const gutter = `${error.line + offset} | `;
    const column = (error.column ?? 1) - 1;
    const start = Math.max(0, column - 80);
    const indent = line.slice(start, column).replace(/[^\t]/g, " ");
    traceback.push(`  ${gutter}${line.slice(start, column + 80)}`, `  ${" ".repeat(gutter.length)}${indent}^`);
  }
  const frames = error.stack.split("\n").filter((frame) => /^ {4}at /.test(frame));
  if (frames.length > 1) traceback.push(...frames);
  return { ename: error.name, evalue: error.message, traceback };
}

export function outputsOf(
  report: StepReport,
  cell: { source: string; offset: number; count: number; display?: MimeBundle },
): Output[] {
  const outputs: Output[] = [];
  if (report.stdout) outputs.push({ name: "stdout", output_type: "stream", text: toLines(report.stdout) });
  if (report.status !== "ok") {
    const { ename, evalue, traceback } = failureOf(report, cell.source, cell.offset);
    outputs.push({ ename, evalue, output_type: "error", traceback });
  } else if (report.value !== undefined) {
    const data = { "text/plain": toLines(report.value), ...cell.display };
    outputs.push({ data, execution_count: cell.count, metadata: {}, output_type: "execute_result" });
  }
  return outputs;
}

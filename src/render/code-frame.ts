import type { StepError } from "../core/report.ts";
import { isNotebookPath } from "../program/notebook/format.ts";
import type { Program } from "../program/program.ts";
import { paint } from "./paint.ts";
import { printable } from "./text.ts";

const CONTEXT_LINES = 2;
const WIDTH = 100;

/** The lines of a step around an error, numbered as in the file. Without `label`, they are numbered within the step. */
export function codeFrame(
  program: Program,
  id: string,
  { line, column }: Pick<StepError, "line" | "column">,
  label?: string,
): string | undefined {
  if (line === undefined || program.indexOf(id) < 0) return undefined;
  const lines = program.step(id).source.split("\n");
  const culprit = lines[line - 1];
  if (culprit === undefined) return undefined;
  // A notebook's lines are not those of its file.
  const inFile = label !== undefined && !isNotebookPath(label);
  const offset = inFile ? program.lineOf(id) - 1 : 0;
  const first = Math.max(1, line - CONTEXT_LINES);
  const last = Math.min(lines.length, line + 1);
  const digits = String(last + offset).length;
  const at = (column ?? 1) - 1;
  const from = at < WIDTH - 20 ? 0 : at - WIDTH / 2;
  const excerpt = (text: string, end: number): string =>
    (from > 0 && text ? "…" : "") + printable(text.slice(from, end).toWellFormed()).replaceAll("\t", "  ");

  const frame = [paint("dim", printable(`${inFile ? label : id}:${line + offset}${column ? `:${column}` : ""}`))];
  for (let number = first; number <= last; number++) {
    const text = lines[number - 1] as string;
    const gutter = paint("dim", `${String(number + offset).padStart(digits)} |`);
    const code = excerpt(text, from + WIDTH) + (text.length > from + WIDTH ? "…" : "");
    frame.push(`${number === line ? paint("red", ">") : " "} ${gutter} ${code}`.trimEnd());
    if (number === line && column !== undefined) {
      const lead = " ".repeat(excerpt(culprit, at).length);
      frame.push(`  ${paint("dim", `${" ".repeat(digits)} |`)} ${lead}${paint("red", "^")}`);
    }
  }
  return frame.join("\n");
}

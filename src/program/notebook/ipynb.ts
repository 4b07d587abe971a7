/**
 * A notebook as program text, and back. A code cell is a step, named by a first line `// %% name` or else by its cell id.
 * A cell id that is not a step's name travels in the marker, as `id="…"`.
 *
 * Invariant: reading a notebook that was written from a program gives the same steps and prose.
 * Guarded by test/program/notebook/ipynb.test.ts.
 */
import { EsgError } from "../../core/errors.ts";
import type { RunReport } from "../../core/report.ts";
import { Program, type ProgramCell } from "../program.ts";
import type { Split } from "../split-script.ts";
import { fromComments, LINE_END, prefaceOf, toComments } from "../text.ts";
import { isCommand, readCell } from "./cell.ts";
import {
  CELL_ID,
  KERNEL_NAME,
  LANGUAGE_INFO,
  type MimeBundle,
  type Notebook,
  type NotebookCell,
  parseNotebook,
  stringifyNotebook,
  textOf,
  toLines,
} from "./format.ts";
import { outputsOf, type QuotedCell } from "./outputs.ts";

export { isNotebookPath } from "./format.ts";

export interface WriteOptions {
  /** The JSON of the notebook that is being replaced. Its metadata is kept, as are the outputs of unchanged cells. */
  base?: string;
  /** A run of this program, whose results become the outputs. */
  report?: RunReport;
  /** The rich forms of the steps' values, by step id. */
  displays?: ReadonlyMap<string, MimeBundle>;
}

/** A cell as both sides see it. */
interface Entry {
  type: NotebookCell["cell_type"];
  source: string;
  stepId?: string;
  cellId?: string;
}

type Original = Entry & { cell: NotebookCell };

const BLANK: Notebook = {
  cells: [],
  metadata: {
    kernelspec: { display_name: "esg (TypeScript)", language: LANGUAGE_INFO.name, name: KERNEL_NAME } as object,
    language_info: LANGUAGE_INFO,
  },
  nbformat: 4,
};

export function notebookToProgram(json: string): string {
  const entries = readEntries(parseNotebook(json));
  const text = entries.map(toBlock).join("\n");
  const { steps } = Program.empty.load(text);
  const lost = entries.filter(({ type }) => type === "code").find(({ source }, at) => steps[at]?.source !== source);
  if (!lost) return text;
  throw new EsgError(
    "unclosed-step",
    `Cell ${entries.indexOf(lost) + 1} leaves a template literal or comment open, which would take in the cells after it. Close it.`,
  );
}

/** Gives the notebook's JSON. `program` is a program or its text. */
export function programToNotebook(program: Program | string, { base, report, displays }: WriteOptions = {}): string {
  const notebook = base === undefined ? BLANK : parseNotebook(base);
  const entries = entriesOf(typeof program === "string" ? Program.empty.load(program) : program);
  const originals = matchOriginals(entries, readEntries(notebook));
  const ids = allotIds(entries, originals);
  const results = new Map(report?.steps.map((step) => [step.id, step]));
  const quoted = new Map<string, QuotedCell>();
  let count = 0;

  const cells = entries.map(({ type, source, stepId }, at): NotebookCell => {
    const original = originals[at];
    const id = ids[at];
    const isUnchanged = original?.source === source && original.stepId === stepId;
    const metadata = original?.cell.metadata ?? {};
    if (stepId === undefined) {
      return {
        ...original?.cell,
        cell_type: original?.cell.cell_type ?? type,
        id,
        metadata,
        source: isUnchanged ? original.cell.source : toLines(source),
      };
    }
    const keepsText = isUnchanged && (readCell(textOf(original.cell), "").name ?? id) === stepId;
    const text = keepsText ? textOf(original.cell) : id === stepId ? source : `// %% ${stepId}\n${source}`;
    const result = results.get(stepId);
    const kept = isUnchanged ? original.cell : undefined;
    count++;
    if (result) quoted.set(stepId, { ...readCell(text, `step "${stepId}"`), label: `cell [${count}]` });
    return {
      ...original?.cell,
      cell_type: "code",
      execution_count: result ? count : (kept?.execution_count ?? null),
      id,
      metadata,
      outputs: result
        ? outputsOf(result, { count, display: displays?.get(stepId) }, (id) => quoted.get(id))
        : (kept?.outputs ?? []),
      source: keepsText ? original.cell.source : toLines(text),
    };
  });
  // Cell ids came with format 4.5.
  const minor = Math.max(5, notebook.nbformat_minor ?? 0);
  return stringifyNotebook({ ...notebook, cells, metadata: notebook.metadata ?? {}, nbformat_minor: minor });
}

/** The id of each step's cell, for a program that was read from a notebook. */
export function cellIdsOf(program: Program): Map<string, string> {
  return new Map(entriesOf(program).flatMap(({ stepId, cellId }) => (stepId ? [[stepId, cellId ?? stepId]] : [])));
}

function readEntries({ cells }: Notebook): Original[] {
  const numbers = new Map<string, number>();
  const cellIds = new Set<string>();
  return cells.map((cell, at) => {
    // Jupyter itself gives a new id to a cell whose id is taken, as after a careless merge.
    const cellId = typeof cell.id === "string" && CELL_ID.test(cell.id) && !cellIds.has(cell.id) ? cell.id : undefined;
    if (cellId) cellIds.add(cellId);
    // A command to the kernel is no step, and is carried along as it is.
    const type = cell.cell_type === "code" && isCommand(textOf(cell)) ? "raw" : cell.cell_type;
    if (type !== "code") {
      return { cell, cellId, type, source: fromComments(toComments(textOf(cell))) };
    }
    const { name, source } = readCell(textOf(cell), `cell ${at + 1}`);
    const stepId = name ?? cellId ?? `step_${numbers.size + 1}`;
    if (numbers.has(stepId)) {
      throw new EsgError(
        "duplicate-step",
        `Cells ${numbers.get(stepId)} and ${at + 1} are both "${stepId}". Start one of them with "// %% another-name".`,
      );
    }
    numbers.set(stepId, at + 1);
    return { cell, cellId, type: "code", source, stepId };
  });
}

function toBlock({ type, source, stepId, cellId }: Entry): string {
  const marker = `// %% ${stepId ?? `[${type}]`}${cellId && cellId !== stepId ? ` id="${cellId}"` : ""}\n`;
  return source === "" ? marker : `${marker}${type === "code" ? source : toComments(source)}\n`;
}

function entriesOf(program: Program): Entry[] {
  const { text, cells } = program;
  const { split } = program.toJSON();
  if (split) return entriesOfScript(program, split.spans);
  const lines = text.slice(text.startsWith("\uFEFF") ? 1 : 0).split(LINE_END);
  const markerOf = ({ line }: ProgramCell): string => /^\s*\/\/\s*%%.*/.exec(lines[line - 2] ?? "")?.[0] ?? "";
  const entries = cells.map((cell): Entry => {
    const marker = markerOf(cell);
    const type = cell.kind === "code" ? "code" : /\[ ?raw ?\]/i.test(marker) ? "raw" : "markdown";
    return { type, source: cell.source, stepId: cell.id, cellId: /\sid="([\w-]{1,64})"/.exec(marker)?.[1] };
  });
  // The comments that open a file belong to no step.
  const [first] = cells;
  const opening = first && markerOf(first) ? lines.slice(0, first.line - 2).join("\n") : "";
  return [...proseOf(opening), ...entries];
}

/** The comments between a script's statements belong to no step either. */
function entriesOfScript({ text, steps }: Program, spans: Split["spans"]): Entry[] {
  const inFile = spans.toSorted((a, b) => a.start - b.start);
  const gaps = new Map(inFile.map((span, at) => [span, text.slice(inFile[at - 1]?.end ?? 0, span.start)]));
  const entries = steps.flatMap(({ id, source }, at): Entry[] => [
    ...proseOf(gaps.get(spans[at] as Split["spans"][number]) ?? ""),
    { type: "code", source, stepId: id },
  ]);
  return [...entries, ...proseOf(text.slice(inFile.at(-1)?.end ?? 0))];
}

function proseOf(comments: string): Entry[] {
  const source = fromComments(comments.slice(prefaceOf(comments).length)).trim();
  return source ? [{ type: "markdown", source }] : [];
}

/** For each entry, the cell that it was: by step id, then cell id, then text. */
function matchOriginals(entries: readonly Entry[], originals: readonly Original[]): (Original | undefined)[] {
  const matches: (Original | undefined)[] = [];
  const free = new Set(originals);
  for (const field of ["stepId", "cellId", "source"] as const) {
    const keyOf = (entry: Entry): string => `${entry.type} ${entry[field]}`;
    const groups = Map.groupBy(free, keyOf);
    entries.forEach((entry, at) => {
      const match = matches[at] || entry[field] === undefined ? undefined : groups.get(keyOf(entry))?.shift();
      if (!match) return;
      matches[at] = match;
      free.delete(match);
    });
  }
  return matches;
}

function allotIds(entries: readonly Entry[], originals: readonly (Original | undefined)[]): string[] {
  const taken = new Set<string>();
  const claim = (id: string | undefined): string | undefined => {
    if (id === undefined || !CELL_ID.test(id) || taken.has(id)) return undefined;
    taken.add(id);
    return id;
  };
  const kept = entries.map((_, at) => claim(originals[at]?.cellId));
  const wanted = entries.map(({ cellId, stepId }, at) => kept[at] ?? claim(cellId) ?? claim(stepId));
  return wanted.map((id, at) => {
    let free = id;
    for (let number = at + 1; free === undefined; number++) free = claim(`cell-${number}`);
    return free;
  });
}

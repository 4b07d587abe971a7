/** `esg convert`. */
import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { EsgError, messageOf } from "../../core/errors.ts";
import type { MimeBundle } from "../../program/notebook/format.ts";
import { isNotebookPath, programToNotebook } from "../../program/notebook/ipynb.ts";
import { Program } from "../../program/program.ts";
import { locateProgramFile, type ProgramFile, readProgramFile } from "../../program/program-file.ts";
import { count, printableLine } from "../../render/text.ts";
import { openWorkspace } from "../common/open.ts";
import type { CommonOptions } from "../common/options.ts";
import { note, print, printJson } from "../common/output.ts";
import { showRun } from "./live-run.ts";

export interface ConvertOptions extends CommonOptions {
  run?: boolean;
  overwrite?: boolean;
}

export async function convert(from: string, to: string, flags: ConvertOptions): Promise<void> {
  const file = await readProgramFile(from);
  check(file, to, flags);
  const program = Program.empty.load(file.text, { split: flags.split });
  let content = file.text;
  if (isNotebookPath(to)) {
    const base = await findBase(file, to);
    content = flags.run ? await runInto(base, from, flags) : programToNotebook(program, { base });
  }
  try {
    writeFileSync(to, content, { flag: flags.overwrite ? "w" : "wx" });
  } catch (error) {
    throw new EsgError("unwritable-file", `${to} cannot be written: ${messageOf(error)}.`, { cause: error });
  }
  if (!flags.json) print(printableLine(`Wrote ${count(program.steps.length, "step")} to ${to}`));
  else if (!flags.run) printJson({ path: resolve(to), steps: program.steps.length });
}

function check({ path }: ProgramFile, to: string, { run, split, overwrite }: ConvertOptions): void {
  const refuse = (message: string): never => {
    throw new EsgError("bad-usage", message);
  };
  if (!isNotebookPath(path) && !isNotebookPath(to)) refuse("Neither file is a notebook. End one name in .ipynb.");
  if (run && !isNotebookPath(to)) refuse("Only a notebook can hold results. Leave out --run.");
  if (split && isNotebookPath(path)) refuse("A notebook's steps are its cells. Leave out --split.");
  if (!existsSync(to)) return;
  if (locateProgramFile(to) === path) refuse("A notebook cannot be converted onto itself. Name another file.");
  if (!overwrite) throw new EsgError("file-exists", `${to} already exists. Choose another name, or give --overwrite.`);
}

/** The notebook whose metadata is kept. */
async function findBase(file: ProgramFile, to: string): Promise<string | undefined> {
  if (isNotebookPath(file.path)) return file.bytes.toString();
  return existsSync(to) ? (await readProgramFile(to)).bytes.toString() : undefined;
}

async function runInto(base: string | undefined, from: string, flags: ConvertOptions): Promise<string> {
  await using opened = await openWorkspace({ ...flags, file: from });
  const report = await showRun(opened, flags, (options) => opened.workspace.run(options));
  const displays = new Map<string, MimeBundle>();
  for (const step of report.steps) {
    const { data, warning } = await opened.workspace.internal.display(step);
    if (data) displays.set(step.id, data);
    if (warning) note(printableLine(`${step.id}: ${warning}`));
  }
  return programToNotebook(opened.workspace.internal.program, { base, report, displays });
}

/** The commands that change the program. Each then brings it up to date. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { EsgError } from "../../core/errors.ts";
import { createProgramFile, locateProgramFile, readProgramFile, writeProgramFile } from "../../program/program-file.ts";
import { toSource } from "../../program/text.ts";
import { count, printableLine } from "../../render/text.ts";
import type { FixEvent } from "../../workspace/fix/types.ts";
import type { Restored } from "../../workspace/history/history.ts";
import { formatStepChanges } from "../common/inspect-views.ts";
import { ProgressLine } from "../common/progress.ts";
import type { Arguments } from "./arguments.ts";
import type { Repl } from "./repl.ts";
import { REPL_WORDING } from "./wording.ts";

function needStep(id: string | undefined, example: string): string {
  if (id === undefined) throw new EsgError("bad-usage", `Name a step, as in "${example}".`);
  return id;
}

export async function edit(repl: Repl, args: Arguments): Promise<void> {
  const id = needStep(args.step() ?? repl.at, ".edit 2");
  const dropped = repl.dropped?.id === id ? repl.dropped : undefined;
  const { source } = dropped ?? (await repl.opened.program()).step(id);
  const code = args.rest || askEditor(repl, id, source);
  if (code === "" || (code === source && !dropped)) return repl.say(printableLine(`${id} is left as it was.`));
  if (dropped) return void (await repl.exec(code, id));
  await repl.workspace.set(id, code);
  await repl.run();
}

export function readInsertion(args: Arguments): { before: boolean; step?: string; id?: string; code: string } {
  const before = args.keyword("before");
  if (!before) args.keyword("after");
  const step = args.step();
  return { before, step, id: args.keyword("as") ? args.word() : undefined, code: args.rest };
}

export async function insert(repl: Repl, args: Arguments): Promise<void> {
  const program = await repl.opened.program();
  const { before, step, id = program.nextId(), code: given } = readInsertion(args);
  const index = program.indexOf(program.step(needStep(step ?? repl.at, ".insert 2 const x = 1")).id);
  if (program.indexOf(id) >= 0)
    throw new EsgError("duplicate-step", `There is already a step "${id}". .edit changes it.`);
  const code = given || askEditor(repl, id, "");
  if (code === "") return repl.say("Nothing was inserted.");
  await repl.workspace.set(id, code, { after: program.steps[before ? index - 1 : index]?.id ?? null });
  repl.dropped = undefined;
  await repl.run();
}

export async function remove(repl: Repl, args: Arguments): Promise<void> {
  const id = needStep(args.step(), ".rm 2");
  args.end();
  await repl.workspace.remove(id);
  if (!repl.flags.json) repl.say(printableLine(`Removed ${id}.`));
  await repl.run();
}

export function replay(repl: Repl, args: Arguments): Promise<void> {
  const id = args.step();
  args.end();
  return repl.run({ replay: id });
}

export async function undo(repl: Repl, args: Arguments): Promise<void> {
  args.end();
  await goBack(repl, await repl.workspace.undo());
}

export async function checkout(repl: Repl, args: Arguments): Promise<void> {
  const revision = Number(args.word());
  args.end();
  await goBack(repl, await repl.workspace.checkout(revision));
}

async function goBack(repl: Repl, { restored, previous, steps }: Restored): Promise<void> {
  repl.dropped = undefined;
  if (!repl.flags.json)
    repl.say(`Back at revision ${restored}: ${formatStepChanges(steps)}. ".checkout ${previous}" redoes it.`);
  await repl.run();
}

/** A failed entry is repaired on a fork, so one that cannot be leaves no trace and keeps its recorded calls. */
export async function fix(repl: Repl, args: Arguments): Promise<void> {
  const { signal, flags, input, dropped } = repl;
  const given = args.step();
  args.end();
  const entry = dropped && (given === undefined ? !dropped.blocked : given === dropped.id) ? dropped : undefined;
  if (entry && repl.held.some(({ source }) => source === entry.source)) {
    return repl.say("That entry waits for a decision, and needs no patch. .calls shows what waits.");
  }
  await using fork = entry && (await repl.workspace.fork());
  if (entry) await fork?.exec(entry.source, { id: entry.id, keepFailed: true, signal });
  const { onlyWaits, printEnding, show } = await import("../common/fixing.ts");
  const progress = new ProgressLine();
  try {
    const report = await (fork ?? repl.workspace).fix({
      step: entry?.id ?? given,
      model: flags.model,
      signal,
      onEvent: flags.json ? undefined : (event: FixEvent) => show(event, progress),
      approve: ({ stepId, description }) => {
        progress.stop();
        return input.confirm(
          printableLine(`To try the patch, ${stepId} would call ${description}, which cannot be undone. Allow it?`),
        );
      },
    });
    repl.failed ||= !report.ok && !onlyWaits(report);
    if (fork && report.ok) {
      await repl.workspace.adopt(fork);
      // A fork writes no file.
      await repl.workspace.run({ signal });
      repl.dropped = undefined;
    }
    if (flags.json) return repl.say("", report);
    if (report.diff) repl.say(await repl.formatRun(report.report));
    printEnding(report, fork && !report.ok ? undefined : "the program", REPL_WORDING);
  } finally {
    progress.stop();
  }
}

/** It writes over no file that this session has not read or written, and over no change made since. */
export async function save(repl: Repl, args: Arguments): Promise<void> {
  const { opened, workspace } = repl;
  const path = args.path() ?? repl.file?.path;
  if (path === undefined) throw new EsgError("bad-usage", "Name a file: .save steps.js");
  const real = existsSync(path) ? locateProgramFile(path) : undefined;
  const known = [repl.file, opened.file].find((file) => file && file.path === real);
  try {
    repl.file = await (known
      ? writeProgramFile(known, workspace.source())
      : createProgramFile(path, workspace.source()));
  } catch (error) {
    if (!(error instanceof EsgError && error.code === "file-changed")) throw error;
    const message = `${path} was changed by something else, so it is left alone. ".save OTHER" keeps your steps, and ".load" takes the file's.`;
    throw new EsgError(error.code, message);
  }
  if (repl.file.path === opened.file?.path) opened.file = repl.file;
  const saved = `Saved ${count(workspace.steps().length, "step")} to ${relative(process.cwd(), repl.file.path)}.`;
  repl.say(printableLine(saved), { saved: repl.file.path });
}

export async function load(repl: Repl, args: Arguments): Promise<void> {
  const { opened, workspace } = repl;
  const path = args.path() ?? repl.file?.path;
  if (path === undefined) throw new EsgError("bad-usage", "Name a file: .load steps.js");
  const file = await readProgramFile(path);
  await workspace.load(file.text, { split: opened.target.settings.split });
  Object.assign(repl, { file, dropped: undefined });
  if (file.path === opened.file?.path) opened.file = file;
  await repl.run({ all: true });
}

function askEditor(repl: Repl, id: string, source: string): string {
  const command = process.env.VISUAL || process.env.EDITOR || (repl.input.interactive ? "vi" : undefined);
  if (!command) throw new EsgError("no-editor", "Give the code after the step, or set EDITOR.");
  using folder = mkdtempDisposableSync(join(tmpdir(), "esg-"));
  const path = join(folder.path, `${id.replace(/[^\w-]/g, "_")}.${repl.file?.path.endsWith(".ts") ? "ts" : "js"}`);
  writeFileSync(path, source && `${source}\n`);
  // The variable is a shell command, such as "code --wait". The path goes in as an argument, never as text.
  const { status } = repl.input.lend(() =>
    spawnSync("sh", ["-c", `${command} "$1"`, "sh", path], { stdio: [repl.input.interactive ? 0 : "ignore", 1, 2] }),
  );
  if (status === 0) return toSource(readFileSync(path, "utf8").replace(/^\uFEFF/, ""));
  throw new EsgError(
    "editor-failed",
    `The editor (${command}) did not end well, so nothing was changed. Check EDITOR, or give the code after the step.`,
  );
}

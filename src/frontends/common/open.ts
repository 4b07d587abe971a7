/** Opens the workspace that a command means. Load this with `await import`, inside the action. */
import { dirname, relative } from "node:path";
import { EsgError } from "../../core/errors.ts";
import type { Program } from "../../program/program.ts";
import { type ProgramFile, readProgramFile, writeProgramFile } from "../../program/program-file.ts";
import { printableLine } from "../../render/text.ts";
import type { FileWorkspace } from "../../workspace/history/renaming.ts";
import { openScratchWorkspace } from "../../workspace/scratch.ts";
import { Workspace } from "../../workspace/workspace.ts";
import type { CommonOptions } from "./options.ts";
import { note } from "./output.ts";
import { type CommandTarget, fileWorkspaceOf, resolveTarget, type TargetOptions } from "./target.ts";
import { type CommandWording, commandWording } from "./wording.ts";

export interface OpenOptions {
  /** Keeps every change in memory, the loading of an edited file included, so that the store stays as it is. */
  readOnly?: boolean;
}

/** A workspace, and the file that is loaded into it, if any. Hold it with `await using`, or call `close`. */
export class Opened<File extends ProgramFile | undefined = ProgramFile | undefined> implements AsyncDisposable {
  readonly workspace: Workspace;
  readonly target: CommandTarget;
  /** As it was last read or saved. */
  file: File;
  /** The revision that loading an edited file made, if the workspace is read-only and so did not store it. */
  unsavedRevision: number | undefined;

  constructor(workspace: Workspace, target: CommandTarget, file: File) {
    this.workspace = workspace;
    this.target = target;
    this.file = file;
  }

  /** The file's path from the current folder, for messages. */
  get label(): string | undefined {
    return this.file && relative(process.cwd(), this.file.path);
  }

  /** The commands that decide on this workspace's calls. */
  wording(): CommandWording {
    return commandWording(this.target);
  }

  async program(): Promise<Program> {
    return (await this.workspace.internal.latest()).program;
  }

  /** Writes the workspace's program to the file, if there is one. Throws "file-changed" if it was edited meanwhile. */
  async save(): Promise<void> {
    if (this.file) this.file = (await writeProgramFile(this.file, this.workspace.source())) as File;
  }

  /** Reads the file again and loads it. */
  async reload(): Promise<void> {
    if (!this.file) return;
    const file = await readProgramFile(this.file.path);
    await this.workspace.load(file.text, { split: this.target.settings.split });
    this.file = file as File;
  }

  close(): Promise<void> {
    return this.workspace.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

/** For a command that needs the file: `--file`, or else that of the last `esg run FILE` here. */
export async function openProgram(flags: CommonOptions): Promise<Opened<ProgramFile>> {
  const opened = await openExisting(flags);
  if (opened.file) return opened as Opened<ProgramFile>;
  await opened.close();
  throw new EsgError("no-program", "This command needs the program's file. Name it with --file.");
}

/** The same, but `--store` or `--name` may also pick a workspace that has no file, such as one made by the library. */
export async function openExisting(flags: CommonOptions, { readOnly }: OpenOptions = {}): Promise<Opened> {
  const fallback = flags.name === undefined ? "memory" : "folder";
  const opened = await openWorkspace(flags, { recall: "last", fallback, readOnly });
  const { file, workspace } = opened;
  // Where the first code that was sent is held, there is a call to decide on, and no step yet.
  if (file || workspace.source() !== "" || (await workspace.calls()).length > 0) return opened;
  await opened.close();
  throw new EsgError("no-program", 'No program has been run here yet. Start with "esg run FILE", or give --file.');
}

/**
 * For a command that also works with no file, as a REPL or a server does. With `--file`, that file is loaded,
 * into the workspace that it had under a former name if it has been renamed.
 */
export async function openWorkspace(flags: CommonOptions, how: TargetOptions & OpenOptions = {}): Promise<Opened> {
  const target = await resolveTarget(flags, how);
  const { workspace, file } = await openBeforeLoading(target, how);
  const former = await closingOnError(workspace, () => findFormerName(workspace, target, file));
  if (!former) return load(workspace, target, file, how);
  await workspace.close();

  const { labelOf, takeOver } = await import("./renamed.ts");
  const own = fileWorkspaceOf(target);
  if (!how.readOnly) {
    const message = await takeOver(former, own);
    if (message) note(printableLine(message));
    return openTarget(await resolveTarget(flags, how));
  }
  note(printableLine(`${labelOf(own)} was ${labelOf(former)}. Its next run takes over that file's results and calls.`));
  const formerPath = dirname(former.path) === dirname(own.path) ? former.path : undefined;
  const renamed = await resolveTarget(flags, { ...how, formerPath });
  const options = { ...renamed.options, store: former.store, name: former.name };
  return openTarget({ ...renamed, options, guessed: false }, how);
}

export async function openTarget(target: CommandTarget, how: OpenOptions = {}): Promise<Opened> {
  const { workspace, file } = await openBeforeLoading(target, how);
  return load(workspace, target, file, how);
}

async function openBeforeLoading(
  { options, path }: CommandTarget,
  { readOnly }: OpenOptions,
): Promise<{ workspace: Workspace; file?: ProgramFile }> {
  const workspace = await (readOnly ? openScratchWorkspace(options) : Workspace.open(options));
  // Read only now: the workspace's last writer, for which `open` waited, may have rewritten the file.
  const file = path === undefined ? undefined : await closingOnError(workspace, () => readProgramFile(path));
  return { workspace, file };
}

function load(
  workspace: Workspace,
  target: CommandTarget,
  file: ProgramFile | undefined,
  { readOnly }: OpenOptions,
): Promise<Opened> {
  return closingOnError(workspace, async () => {
    // Loading a file that was only guessed would replace another program.
    const isOther = target.guessed && ![file?.text, ""].includes(workspace.source());
    if (!file || isOther) return new Opened(workspace, target, undefined);
    const latestRevision = async (): Promise<number> => (await workspace.internal.latest()).revision;
    const stored = await latestRevision();
    await workspace.load(file.text, { split: target.settings.split });
    const opened = new Opened(workspace, target, file);
    if (readOnly && (await latestRevision()) > stored) opened.unsavedRevision = stored + 1;
    return opened;
  });
}

/** A workspace that `--name` chose is not named after the file, and so does not follow it. */
async function findFormerName(
  workspace: Workspace,
  target: CommandTarget,
  file: ProgramFile | undefined,
): Promise<FileWorkspace | undefined> {
  const { settings, guessed } = target;
  if (!file || guessed || settings.name !== undefined || file.text === workspace.source()) return undefined;
  const [latest] = await workspace.log({ limit: 1 });
  const stored = { program: workspace.internal.program, time: latest?.time ?? 0 };
  const { steps } = stored.program.load(file.text, { split: settings.split });
  return (await import("./renamed.ts")).findFormer(fileWorkspaceOf(target), { steps, stored });
}

async function closingOnError<T>(workspace: Workspace, task: () => Promise<T>): Promise<T> {
  try {
    return await task();
  } catch (error) {
    await workspace.close();
    throw error;
  }
}

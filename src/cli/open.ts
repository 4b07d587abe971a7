/** Opens the workspace that a command means. Load this with `await import`, inside the action. */
import { relative } from "node:path";
import { type ProgramFile, readProgramFile, writeProgramFile } from "../files/program-file.ts";
import { EsgError } from "../model/errors.ts";
import type { Program } from "../program/program.ts";
import { openScratchWorkspace } from "../workspace/scratch.ts";
import { Workspace, withSession } from "../workspace/workspace.ts";
import type { CommonOptions } from "./options.ts";
import { resolveTarget, type Target, type TargetOptions } from "./target.ts";

export interface OpenOptions {
  /** Keeps every change in memory, the loading of an edited file included, so that the store stays as it is. */
  readOnly?: boolean;
}

/** A workspace, and the file that is loaded into it, if any. Hold it with `await using`, or call `close`. */
export class Opened<File extends ProgramFile | undefined = ProgramFile | undefined> implements AsyncDisposable {
  readonly workspace: Workspace;
  readonly target: Target;
  /** As it was last read or saved. */
  file: File;
  /** The revision that loading an edited file made, if the workspace is read-only and so did not store it. */
  unsavedRevision: number | undefined;

  constructor(workspace: Workspace, target: Target, file: File) {
    this.workspace = workspace;
    this.target = target;
    this.file = file;
  }

  /** The file's path from the current folder, for messages. */
  get label(): string | undefined {
    return this.file && relative(process.cwd(), this.file.path);
  }

  program(): Promise<Program> {
    return withSession(this.workspace, (session) => session.program);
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
  if (opened.file || opened.workspace.source() !== "") return opened;
  await opened.close();
  throw new EsgError("no-program", 'No program has been run here yet. Start with "esg run FILE", or give --file.');
}

/** For a command that also works with no file, as a REPL or a server does. With `--file`, that file is loaded. */
export async function openWorkspace(flags: CommonOptions, how?: TargetOptions & OpenOptions): Promise<Opened> {
  return openTarget(await resolveTarget(flags, how), how);
}

export async function openTarget(target: Target, { readOnly }: OpenOptions = {}): Promise<Opened> {
  const workspace = await (readOnly ? openScratchWorkspace(target.options) : Workspace.open(target.options));
  try {
    // Read only now: the workspace's last writer, for which `open` waited, may have rewritten the file.
    const file = target.path === undefined ? undefined : await readProgramFile(target.path);
    // Loading a file that was only guessed would replace another program.
    const isOther = target.guessed && ![file?.text, ""].includes(workspace.source());
    if (!file || isOther) return new Opened(workspace, target, undefined);
    const latestRevision = (): Promise<number> => withSession(workspace, ({ revisions }) => revisions.current);
    const stored = await latestRevision();
    await workspace.load(file.text, { split: target.settings.split });
    const opened = new Opened(workspace, target, file);
    if (readOnly && (await latestRevision()) > stored) opened.unsavedRevision = stored + 1;
    return opened;
  } catch (error) {
    await workspace.close();
    throw error;
  }
}

/**
 * Keeps the kernel on its notebook's stored workspace, the one that `esg run` uses for that file.
 * Jupyter names the notebook once, when it starts the kernel, and says nothing of a later rename.
 */
import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { EsgError } from "../../core/errors.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";
import { isNotebookPath } from "../../program/notebook/format.ts";
import { Workspace } from "../../workspace/workspace.ts";
import { claimWorkspace, findRenamed, register, type WorkspaceAddress } from "./registry.ts";
import { type CellRequest, pathOfAddress } from "./requests.ts";
import { findMoved, isSameNotebook, type NotebookIdentity, readSaved, type SavedNotebook } from "./saved.ts";

/** The options for the notebook at a path, which may not exist yet. Without a path, they name no store. */
export type OptionsResolver = (path?: string) => Promise<WorkspaceOptions>;

export interface OpenNotebook {
  workspace: Workspace;
  /** Absent if the file cannot be found or read. */
  saved?: SavedNotebook;
  /** True if the file was found earlier, and can no longer be found at or near its path. */
  isLost: boolean;
  isStored: boolean;
}

const BUSY =
  "This notebook is in use by another kernel or an esg command, and two would repeat each other's calls. " +
  "Shut the other kernel down (JupyterLab lists them under Running Terminals and Kernels) or let the command end. " +
  "Then run this cell again.";

export class NotebookStorage {
  readonly #resolveOptions: OptionsResolver;
  #notebook: NotebookIdentity | undefined;
  #saved: SavedNotebook | undefined;
  #isLost = false;
  /** Kept, so that a notebook whose file has gone stays on the workspace that it had. */
  #resolved: { path: string; options: WorkspaceOptions } | undefined;
  #open: { workspace: Workspace; path?: string; address?: WorkspaceAddress; registered?: string } | undefined;

  /** `sessionName` is Jupyter Server's JPY_SESSION_NAME. */
  constructor(resolveOptions: OptionsResolver, sessionName: string | undefined) {
    this.#resolveOptions = resolveOptions;
    if (sessionName === undefined || !isNotebookPath(sessionName)) return;
    // Older servers give a path from their own root, and start the kernel in the notebook's folder.
    const path = resolve(existsSync(sessionName) ? sessionName : basename(sessionName));
    this.#saved = readSaved(path);
    this.#notebook = this.#saved ?? { path, cellIds: [] };
  }

  /**
   * Returns the workspace for completion and inspection. Until a cell has run, this is an empty one in memory, which
   * locks nothing.
   */
  async current(): Promise<Workspace> {
    this.#open ??= { workspace: await Workspace.open(await this.#resolveOptions()) };
    return this.#open.workspace;
  }

  /** The workspace in which these cells are to run. */
  async openFor(requests: readonly CellRequest[]): Promise<OpenNotebook> {
    const cellIds = requests.flatMap(({ cellId }) => cellId ?? []);
    const addressed = pathOfAddress(cellIds[0]);
    if (addressed !== undefined) this.#notebook = { cellIds: [], ...this.#notebook, path: addressed };
    if (!this.#notebook)
      return { workspace: await this.current(), isLost: false, isStored: this.#open?.address !== undefined };

    const known = { ...this.#notebook, cellIds: [...this.#notebook.cellIds, ...cellIds] };
    const saved = this.#locate(known, findRenamed);
    // A kernel that is started from another kernel's cell inherits that one's JPY_SESSION_NAME.
    if (!saved && cellIds.length === 0)
      return { workspace: await this.current(), isLost: false, isStored: this.#open?.address !== undefined };
    return { workspace: await this.#attach(cellIds), saved, isLost: this.#isLost, isStored: true };
  }

  /** Moves the workspace if the file has been moved, which frees the old name for a new notebook such as Untitled. */
  async follow(): Promise<void> {
    if (!this.#notebook || this.#isLost) return;
    this.#locate(this.#notebook, findMoved);
    if (!this.#open?.address) return;
    // A kernel that outlives its file must not keep the name locked.
    if (this.#isLost) await this.close();
    else await this.#attach([]);
  }

  async close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    await open?.workspace.close();
  }

  #locate(known: NotebookIdentity, search: typeof findMoved): SavedNotebook | undefined {
    let saved = readSaved(known.path, this.#saved);
    if (saved ? saved !== this.#saved && !isSameNotebook(saved, known) : !existsSync(known.path)) {
      saved = search(known) ?? saved;
    }
    this.#isLost = !saved && this.#saved !== undefined && !existsSync(known.path);
    if (saved && saved !== this.#saved) {
      this.#saved = saved;
      this.#notebook = saved;
    }
    return saved;
  }

  /** `cellIds` may be in no saved file yet, and identify the notebook all the same. */
  async #attach(cellIds: readonly string[]): Promise<Workspace> {
    const last = this.#notebook as NotebookIdentity;
    const notebook = { path: last.path, fileId: last.fileId, cellIds: [...new Set([...last.cellIds, ...cellIds])] };
    this.#notebook = notebook;
    if (this.#open?.path !== notebook.path) {
      await this.close();
      this.#open = await this.#openStored(notebook);
    }
    const open = this.#open;
    const registered = JSON.stringify(notebook);
    if (open.address && open.registered !== registered) register(open.address, notebook);
    open.registered = registered;
    return open.workspace;
  }

  async #openStored(
    notebook: NotebookIdentity,
  ): Promise<{ workspace: Workspace; path: string; address: WorkspaceAddress }> {
    try {
      const { path } = notebook;
      if (this.#resolved?.path !== path) this.#resolved = { path, options: await this.#resolveOptions(path) };
      const { options } = this.#resolved;
      const address = { store: options.store as string, name: options.name as string };
      await claimWorkspace(address, notebook);
      return { workspace: await Workspace.open(options), path, address };
    } catch (error) {
      if (!(error instanceof EsgError)) throw error;
      const advice = "Move the notebook to a folder that you can write to, or start Jupyter with ESG_STORE set.";
      const message = error.code === "workspace-busy" ? BUSY : error.message.replace("Use --store.", advice);
      throw new EsgError(error.code, message, { cause: error });
    }
  }
}

/** How far a pass has come, and so what each file's history means at this point of the program. */
import type { Step } from "../../core/step.ts";
import type { WorkspaceFiles } from "./files.ts";
import { convertFormatOne } from "./format-1.ts";
import { absorbHandEdit } from "./hand-edits.ts";
import {
  applyLayer,
  baseOf,
  type FileHistory,
  type FileLayer,
  finalOf,
  type LayerPosition,
  withModeByHand,
} from "./history.ts";
import { refreshInputs } from "./inputs.ts";
import type { FsNode } from "./nodes.ts";
import { settle } from "./settle.ts";
import type { FileState } from "./state.ts";

export interface FilePassOptions {
  /** A trial writes no file. */
  trial: boolean;
  /** The current run of a job that recurs. Another id than in the last pass means that outside input has changed. */
  runId: string | undefined;
  /** The whole program. Without it, a step is known to have been removed only when the pass ends. */
  steps?: readonly Step[];
}

/** What outlives a pass that has to begin again. */
export interface CarriedFileState {
  readonly trial: boolean;
  readonly state: FileState;
  /** The same, except in a trial. */
  readonly stored: FileState;
  /** The steps whose layers were made in this run, and so for the present input. */
  readonly applied: Set<string>;
  readonly reclaimed: Set<string>;
}

export class FileProgress implements CarriedFileState {
  readonly files: WorkspaceFiles;
  readonly trial: boolean;
  readonly state: FileState;
  readonly stored: FileState;
  readonly applied: Set<string>;
  readonly reclaimed: Set<string>;
  readonly passed = new Set<string>();
  /** The steps that turned out to do just what they did before. */
  readonly confirmed = new Set<string>();
  /** The paths whose state made a difference to a step that has been passed, and what those steps read. */
  readonly observed = new Set<string>();
  readonly inputs = new Map<string, () => string>();
  /** The paths that have started from the disk as it is. */
  readonly renewed = new Set<string>();
  hasFailure = false;
  /** Goes up whenever outside input is found to have changed. */
  inputChanges = 0;
  readonly #order: ReadonlyMap<string, number> | undefined;
  readonly #renewals = new WeakMap<FileHistory, FileHistory>();
  #position = 0;

  static async begin(
    files: WorkspaceFiles,
    options: FilePassOptions,
    carried: CarriedFileState | undefined,
  ): Promise<FileProgress> {
    if (carried) return new FileProgress(files, options, carried);
    const { trial } = options;
    if (!trial) await files.recover();
    const stored = await files.load();
    const state = trial ? stored.scratch() : stored;
    const progress = new FileProgress(files, options, {
      trial,
      state,
      stored,
      applied: new Set(),
      reclaimed: new Set(),
    });
    await convertFormatOne(files, state);
    for (const [path] of state.histories()) await progress.absorbHandEdit(path);
    if (refreshInputs(files, state)) progress.noteNewInput();
    if (options.runId !== undefined && options.runId !== state.settings.get("run-id"))
      await progress.#beginRun(options.runId);
    return progress;
  }

  private constructor(
    files: WorkspaceFiles,
    { steps }: FilePassOptions,
    { trial, state, stored, applied, reclaimed }: CarriedFileState,
  ) {
    this.files = files;
    this.trial = trial;
    this.state = state;
    this.stored = stored;
    this.applied = applied;
    this.reclaimed = reclaimed;
    this.#order = steps && new Map(steps.map(({ key }, at) => [key, at]));
  }

  /** Without a step, to the end. */
  moveTo(step?: Step): void {
    this.#position = step ? (this.#order?.get(step.key) ?? this.#position) : Infinity;
  }

  readonly standingOf = ({ step, retired }: Pick<FileLayer, "step" | "retired">): LayerPosition => {
    if (!retired && this.passed.has(step)) return "passed";
    // A step that has been left behind without a word used no file.
    const place = this.#order ? (this.#order.get(step) ?? -1) : Number.MAX_VALUE;
    if (!retired && place >= this.#position) return "ahead";
    return this.state.writers.get(step)?.stale ? "obsolete" : "gone";
  };

  hasPassedLayer(history: FileHistory | undefined): boolean {
    return history?.layers.some((layer) => this.standingOf(layer) === "passed") ?? false;
  }

  /** What the next step finds at `path`. */
  nodeOf(path: string, history: FileHistory, isReclaimed = false): FsNode {
    const base = baseOf(history, this.standingOf, isReclaimed || this.reclaimed.has(path));
    const passed = history.layers.filter((layer) => this.standingOf(layer) === "passed");
    return withModeByHand(passed.reduce(applyLayer, base), history);
  }

  /** `name` is given where the input is a file that the program writes too. */
  noteNewInput(name?: string): void {
    this.inputChanges++;
    this.state.markStale(name, this.applied);
  }

  /** A trial's answer is recorded like any other, so the real run that uses it will not see that it is new. */
  noteNewAnswer(): void {
    this.noteNewInput();
    if (this.trial) this.stored.markStale(undefined, new Set());
  }

  /** Where a step has a layer that it made for earlier input. What others appended to a file leaves that file's layers current. */
  stalePathsOf(stepKey: string): string[] {
    const { stale, names = [] } = this.state.writers.get(stepKey) ?? {};
    const paths = stale ? names.filter((name) => name !== stale).map((name) => this.files.pathOf(name)) : [];
    return paths.filter((path) => this.state.history(path)?.layers.some(({ step }) => step === stepKey));
  }

  /** The history that starts from the disk as it is. A folder keeps its layers, so that the step that makes it is left alone. */
  renewalOf(history: FileHistory, how: "whole" | "folder"): FileHistory {
    if (how === "folder") return { ...history, original: finalOf(history), holdsOlder: true };
    const known = this.#renewals.get(history);
    if (known) return known;
    const isCurrent = ({ step, retired }: FileLayer): boolean => this.applied.has(step) && !retired;
    const original = finalOf({ ...history, layers: history.layers.filter((layer) => !isCurrent(layer)) });
    const layers = history.layers.filter(isCurrent);
    const renewal = {
      ...history,
      original,
      layers,
      holdsOlder: undefined,
      pending: history.pending || layers.length > 0,
    };
    this.#renewals.set(history, renewal);
    return renewal;
  }

  /** Stores a history, with its original as one blob. */
  async save(path: string, history: FileHistory): Promise<void> {
    const original = await this.files.contents.keep(history.original);
    this.state.setHistory(path, original === history.original ? history : { ...history, original });
  }

  /** Returns whether somebody else had changed the file. */
  async absorbHandEdit(path: string): Promise<boolean> {
    const edit = await absorbHandEdit(this.files, this.state, path);
    if (edit === "replaced") this.noteNewInput();
    else if (edit === "input") this.noteNewInput(this.files.nameOf(path));
    return edit !== undefined;
  }

  /**
   * Makes the disk hold the result of every history, but for the nodes in `shown`, which a tool is to see, and the paths in
   * `kept`. What cannot be done stays pending and is tried again, so only the last call's warnings need be shown.
   */
  async settle(
    shown: ReadonlyMap<string, FsNode> = new Map(),
    kept: ReadonlySet<string> = new Set(),
  ): Promise<string[]> {
    if (this.trial) return [];
    const targets = new Map<string, FsNode | undefined>(shown);
    for (const path of this.state.pending) if (!shown.has(path) && !kept.has(path)) targets.set(path, undefined);
    for (const path of targets.keys()) {
      if ((await this.absorbHandEdit(path)) && !this.state.history(path)) targets.delete(path);
    }
    return settle(this.files, this.state, targets);
  }

  /** A new run of a job starts from the disk as it is everywhere, and every step makes its changes again. */
  async #beginRun(runId: string): Promise<void> {
    for (const [path, history] of this.state.histories()) await this.save(path, this.renewalOf(history, "whole"));
    for (const [key] of this.state.writers) this.state.forgetDigest(key);
    this.state.settings.set("run-id", runId);
  }
}

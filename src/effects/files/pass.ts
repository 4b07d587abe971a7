/**
 * The files of one pass down the program.
 *
 * Invariant: no content that the user made, or that a run for other input left, is lost unless the program's code
 * removes it. Guarded by test/effects/files/property.test.ts.
 */
import type { Call } from "../../core/calls.ts";
import type { Step } from "../../core/step.ts";
import type { Tape } from "../types.ts";
import { type FileBasis, findFileChange } from "./calls.ts";
import type { WorkspaceFiles } from "./files.ts";
import { isGone } from "./history.ts";
import { answerImport } from "./imports.ts";
import { addLayers, keepLayers, ownLayerOf, type StepVisit } from "./layers.ts";
import { applyChanges, type FileChanges, findNamedChange, type NamedFiles } from "./named.ts";
import { type CarriedFileState, type FilePassOptions, FileProgress } from "./progress.ts";
import { finishPass, takeBackOutputs } from "./release.ts";
import { digestOf, StepFiles } from "./step-files.ts";
import { FileSystemView } from "./view.ts";

export { blobsOfFileChanges, type FileChanges, identityOfNamed, type NamedFiles } from "./named.ts";
export type { FilePassOptions } from "./progress.ts";
export { FilesOutdated, type StepFiles } from "./step-files.ts";

/** A scratch copy of the files, on which a stored result's operations are checked in order. */
export interface FileCheck {
  /** Does a recorded operation again, and says what changed if its result did. */
  findChange(basis: FileBasis): Promise<string | undefined>;
  /** Says which of the files that a tool was given now has other content. */
  findNamedChange(named: NamedFiles): Promise<string | undefined>;
  apply(changes: FileChanges): Promise<void>;
  answerImport(call: Call): Promise<string | undefined>;
  /** Called when nothing stands against the whole tape. */
  accept(): void;
}

export class FilePass {
  /** The paths that its steps looked at. */
  readonly watched = new Set<string>();
  readonly #files: WorkspaceFiles;
  readonly #options: FilePassOptions;
  readonly #carried: CarriedFileState | undefined;
  #begun: Promise<FileProgress> | undefined;
  #progress: FileProgress | undefined;
  /** What it was told before the store had been read. */
  readonly #waiting: ((progress: FileProgress) => void)[] = [];
  /** The files as the tape that was last accepted leaves them, which spares `reuse` the same work. */
  #checked: { tape: Tape; view: FileSystemView } | undefined;
  #hasStoredInputs = false;

  /** `previous` is the pass that this one begins again, in the same run. */
  constructor(files: WorkspaceFiles, options: FilePassOptions, previous?: FilePass) {
    this.#files = files;
    this.#options = options;
    this.#carried = previous && (previous.#progress ?? previous.#carried);
  }

  /** Says that a `read` call has just been given another answer than the recorded one. */
  noteNewInput(): void {
    this.#tell((progress) => progress.noteNewAnswer());
  }

  async check(step: Step, tape: Tape): Promise<FileCheck> {
    const { view, isSame, changes } = await this.#viewFor(step, tape);
    let judged = 0;
    const findReasonToRun = (): string | undefined => {
      if (view.outdated !== undefined) return `${this.#files.nameOf(view.outdated)} changed`;
      const [clash] = isSame || view.progress.trial ? [] : view.clashes.keys();
      const destroyed = clash ?? view.destroyed.slice(judged).find((path) => !mayDestroy(view, path, isSame));
      judged = view.destroyed.length;
      return destroyed && `it would replace or remove ${this.#files.nameOf(destroyed)}`;
    };
    return {
      findChange: async (basis) => (await findFileChange(view, basis)) ?? findReasonToRun(),
      findNamedChange: async (named) => (await findNamedChange(view, named, changes)) ?? findReasonToRun(),
      apply: (some) => applyChanges(view, some),
      answerImport: (call) => answerImport(view, call),
      accept: () => {
        this.#checked = { tape, view };
      },
    };
  }

  /** Moves past a step whose stored result is reused, and which used files. */
  async reuse(step: Step, tape: Tape, outcome: "ok" | "failed"): Promise<void> {
    let view = this.#checked?.tape === tape && this.#checked.view.stepKey === step.key ? this.#checked.view : undefined;
    if (!view) {
      ({ view } = await this.#viewFor(step, tape));
      for (const { basis } of tape.calls) {
        const changes = changesOf(basis);
        if (basis.type === "file") await findFileChange(view, basis);
        else if (changes) await applyChanges(view, changes);
      }
    }
    await this.#close(view, step, outcome, partsOf(tape).digest, "reused");
  }

  /** Moves past a step that is blocked, or that failed without using files. */
  skip(step: Step): void {
    this.#tell((progress) => {
      progress.moveTo(step);
      progress.hasFailure = true;
      keepLayers(progress, step);
    });
  }

  start(step: Step, isReplay = false): StepFiles {
    return new StepFiles(step, {
      open: () => this.#open(step),
      close: (view, outcome, digest) => this.#close(view, step, outcome, digest, isReplay ? "replayed" : "ran"),
      passUnused: () => this.#passUnused(step),
    });
  }

  /** For a step that uses no other file. Undefined unless the module is a file that the program writes. */
  async answerImport(call: Call): Promise<string | undefined> {
    const view = new FileSystemView(await this.#begin(), "");
    const answer = await answerImport(view, call);
    this.#noteReads(view);
    return answer;
  }

  /** The files at the place that the pass has come to. Looking through this view leaves no trace. */
  async glance(): Promise<FileSystemView> {
    return new FileSystemView(await this.#begin(), "");
  }

  /** Ends a pass that reached the last step, and returns its warnings. */
  async finish(): Promise<string[]> {
    if (this.#options.trial) return [];
    await finishPass(await this.#begin());
    await this.#files.buffer.commit();
    const warnings = [...this.#files.warnings];
    this.#files.warnings.clear();
    return warnings;
  }

  #begin(): Promise<FileProgress> {
    this.#begun ??= FileProgress.begin(this.#files, this.#options, this.#carried).then((progress) => {
      this.#progress = progress;
      for (const work of this.#waiting) work(progress);
      return progress;
    });
    return this.#begun;
  }

  #tell(work: (progress: FileProgress) => void): void {
    this.#checked = undefined;
    if (this.#progress) work(this.#progress);
    else this.#waiting.push(work);
  }

  /** There is nothing to take back, store or put on disk if the program has written no file. */
  #passUnused(step: Step): boolean {
    const progress = this.#progress;
    if (!progress) return false;
    const { writers, formerWriters, pending } = progress.state;
    if (writers.size > 0 || pending.size > 0 || formerWriters.get(step.key)) return false;
    this.#checked = undefined;
    progress.moveTo(step);
    keepLayers(progress, step);
    return true;
  }

  async #open(step: Step): Promise<FileSystemView> {
    const progress = await this.#begin();
    progress.moveTo(step);
    await takeBackOutputs(progress, step.key);
    return new FileSystemView(progress, step.key);
  }

  /** A result other than the step's last one stands for running it, so new input has the same effect on both. */
  async #viewFor(
    step: Step,
    tape: Tape,
  ): Promise<{ view: FileSystemView; isSame: boolean; changes: readonly FileChanges[] }> {
    const view = await this.#open(step);
    const { digest, changes } = partsOf(tape);
    const isSame = view.progress.state.writers.get(step.key)?.digest === digest;
    if (!isSame) view.renewPathsOf(step.key);
    return { view, isSame, changes };
  }

  async #close(
    view: FileSystemView,
    step: Step,
    outcome: "ok" | "failed",
    digest: string,
    visit: StepVisit,
  ): Promise<void> {
    this.#checked = undefined;
    if (outcome === "ok") await addLayers(view, step, digest, visit);
    else this.skip(step);
    this.#noteReads(view);
  }

  #noteReads({ progress, watched, observed, inputs }: FileSystemView): void {
    for (const path of watched) this.watched.add(path);
    for (const path of observed) progress.observed.add(path);
    for (const [key, describe] of inputs) if (!progress.inputs.has(key)) progress.inputs.set(key, describe);
    // Inputs matter only to a program that writes files.
    const { state } = progress;
    if (state.writers.size === 0 || progress.trial) return;
    for (const [key, describe] of this.#hasStoredInputs ? inputs : progress.inputs) {
      if (!state.inputs.has(key)) state.inputs.set(key, describe());
    }
    this.#hasStoredInputs = true;
  }
}

/** A reused step may do again what it has done. To destroy any other file of the user's, it has to run. */
function mayDestroy(view: FileSystemView, path: string, isSame: boolean): boolean {
  const { progress, files, stepKey } = view;
  if (progress.trial) return true;
  if (isSame && (ownLayerOf(view, path) || !progress.state.writers.get(stepKey)?.names.includes(files.nameOf(path))))
    return true;
  const layers = progress.state.history(path)?.layers ?? [];
  return !progress.hasFailure && layers.some((layer) => layer.step === stepKey || isGone(progress.standingOf(layer)));
}

const changesOf = (basis: object): FileChanges | undefined =>
  "changes" in basis ? (basis.changes as FileChanges) : undefined;

const tapeParts = new WeakMap<Tape, { digest: string; changes: readonly FileChanges[] }>();

function partsOf(tape: Tape): { digest: string; changes: readonly FileChanges[] } {
  const known = tapeParts.get(tape);
  if (known) return known;
  const bases = tape.calls.flatMap(({ basis }) => (basis.type === "file" ? [basis] : []));
  const changes = tape.calls.map(({ basis }) => changesOf(basis)).filter((some) => some !== undefined);
  const parts = { digest: digestOf(bases, changes), changes };
  tapeParts.set(tape, parts);
  return parts;
}

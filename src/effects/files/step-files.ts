/** The files as one execution of a step sees them. */
import { inspect } from "node:util";
import type { Call } from "../../core/calls.ts";
import { EsgError } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import type { Step } from "../../core/step.ts";
import type { Basis } from "../types.ts";
import { answerFileCall, BAD_PATH_ANSWER, type FileBasis, parseRequest } from "./calls.ts";
import { Exposure } from "./exposure.ts";
import { isNewerThanFormatOne } from "./format-1.ts";
import { answerImport } from "./imports.ts";
import { inputKeysOf, isNewInput } from "./inputs.ts";
import { ownLayerOf, retireLayer } from "./layers.ts";
import {
  applyChanges,
  type FileChanges,
  findPaths,
  inspectNamed,
  isOpenToTools,
  type NamedFiles,
  noteNamed,
  stringsIn,
} from "./named.ts";
import { type FileSystemView, WithheldChange } from "./view.ts";

/** The pass has shown a step a file in a state that new input, or moved code, has since ruled out. It must begin again. */
export class FilesOutdated extends EsgError {
  constructor(name: string) {
    super("files-outdated", `Earlier steps must see ${name} as it is now. Run the program again.`);
  }
}

/** Equal for two executions that did the same to the same files. Tools that run together may end in any order. */
export function digestOf(bases: readonly FileBasis[], changes: readonly FileChanges[]): string {
  const operations = bases.map(({ request, result }) => JSON.stringify([request, result]));
  return hashOf([...operations, ...changes.map((some) => JSON.stringify(some)).sort()].join("\n"));
}

export interface StepHost {
  /** A new view at the step's place in the pass. */
  open(): Promise<FileSystemView>;
  /** Moves the pass past the step. */
  close(view: FileSystemView, outcome: "ok" | "failed", digest: string): Promise<void>;
  /** Does the same for a step that succeeded and used no file, if that takes no view. Returns whether it did. */
  passUnused(): boolean;
}

const IN_FULL = { depth: null, sorted: true, maxArrayLength: null, maxStringLength: null, breakLength: Infinity };

export class StepFiles {
  readonly #step: Step;
  readonly #host: StepHost;
  readonly #bases: FileBasis[] = [];
  readonly #changes: FileChanges[] = [];
  readonly #scopes = new WeakMap<NamedFiles, string>();
  #opened: { view: FileSystemView; exposure: Exposure } | undefined;
  #isUsed = false;
  #hasPassedUnused = false;
  #inputChanges = -1;
  /** The path that its last operation did not find. */
  #missed: string | undefined;
  /** Tools end while the step goes on, so its work on files takes turns. */
  #last: Promise<unknown> = Promise.resolve();

  constructor(step: Step, host: StepHost) {
    this.#step = step;
    this.#host = host;
  }

  /** With `isBelowFailure`, an operation that would destroy a file of the user's is not done, but described in `held`. */
  answer(payload: string, isBelowFailure: boolean): Promise<{ basis: Basis; answer: string } | { held: string }> {
    return this.#withView(async (view) => {
      const request = parseRequest(payload);
      if (!request) return { basis: { type: "always" }, answer: BAD_PATH_ANSWER };
      await this.#absorbHandEdits(view, [view.find(request.path, true).path]);
      if ("to" in request) await this.#absorbHandEdits(view, [view.find(request.to, true).path]);
      view.protectsUserFiles = isBelowFailure;
      try {
        const answered = await answerFileCall(view, request);
        this.#bases.push(answered.basis);
        const isMissing = answered.answer[0] === "E" && answered.answer.includes('"code":"ENOENT"');
        this.#missed = isMissing ? view.find(request.path, true).path : undefined;
        return answered;
      } catch (error) {
        if (error instanceof WithheldChange) return { held: error.message };
        throw error;
      }
    });
  }

  /** Undefined unless the module is a file that the program writes. */
  answerImport(call: Call): Promise<string | undefined> {
    return this.#withView((view) => answerImport(view, call));
  }

  /** Undefined if the arguments name no granted path. */
  findNamed(args: unknown, tool = ""): Promise<NamedFiles | undefined> {
    return this.#withView(async (view) => {
      const { files } = view;
      const paths = findPaths(view, stringsIn(args));
      if (paths.length === 0) return undefined;
      await this.#absorbHandEdits(view, paths);
      const scope = hashOf(inspect([tool, args], IN_FULL));
      const entries: [string, NamedFiles[string]][] = [];
      for (const path of paths) {
        const [name, { node, hash }] = [files.nameOf(path), await inspectNamed(view, path)];
        let counts = hash;
        if (node.type === "file" && !(node.own && view.isWritten(path))) {
          if (hash !== "") counts = await files.toolOutputs.identify(scope, name, hash);
          if (!view.isWritten(path))
            counts = await files.toolOutputs.acrossGrants(scope, name, node, isOpenToTools(view, path), counts);
        }
        noteNamed(view, path, node, counts);
        if (counts !== hash || isOpenToTools(view, path))
          entries.push([name, counts === hash ? [hash] : [hash, counts]]);
      }
      if (entries.length === 0) return undefined;
      const named = Object.fromEntries(entries);
      this.#scopes.set(named, scope);
      return named;
    });
  }

  /** Why a tool cannot be shown these files as the program has them, as in a trial, which writes none. */
  findObstacle(named: NamedFiles): Promise<string | undefined> {
    return this.#inTurn(async (view, exposure) => (view.progress.trial ? exposure.findDifference(named) : undefined));
  }

  /** Called before a call is really made. It puts the files on disk that the other side may look at. */
  expose(named: NamedFiles | undefined): Promise<void> {
    return this.#withView(async (view, exposure) => {
      // Beginning again after the call could make a second one, so what may yet prove outdated is renewed now.
      const { progress, files } = view;
      const wasRead = (path: string): boolean =>
        inputKeysOf(files.nameOf(path)).some((key) => progress.inputs.has(key) || view.inputs.has(key));
      for (const [key, { stale }] of progress.state.writers) {
        if (stale && progress.standingOf({ step: key }) === "ahead") view.renewPathsOf(key, wasRead);
      }
      await this.#checkCurrent(view);
      await exposure.show(named, (named && this.#scopes.get(named)) ?? "");
    });
  }

  /** Called when the tool has ended, however it did. The step sees the changes from then on. */
  capture(named: NamedFiles): Promise<FileChanges | undefined> {
    return this.#inTurn(async (_view, exposure) => {
      const changes = await exposure.capture(named);
      if (changes) this.#changes.push(changes);
      return changes;
    });
  }

  /** Called where a tool's answer comes from the record. */
  apply(changes: FileChanges): Promise<void> {
    return this.#withView(async (view) => {
      this.#changes.push(changes);
      await applyChanges(view, changes);
    });
  }

  /** After "abandoned" the pass stands where it stood before the step. */
  end(outcome: "ok" | "failed" | "abandoned"): Promise<void> {
    this.#hasPassedUnused = outcome === "ok" && !this.#isUsed && this.#host.passUnused();
    if (this.#hasPassedUnused) return Promise.resolve();
    return this.#inTurn(async (view, exposure) => {
      exposure.close();
      try {
        if (outcome === "failed") this.#releaseMissedOutput(view);
        if (outcome === "ok") view.revealClashes();
        if (outcome === "ok" || (outcome === "failed" && view.outdated)) await this.#checkCurrent(view);
        if (outcome !== "abandoned") await this.#host.close(view, outcome, digestOf(this.#bases, this.#changes));
      } catch (error) {
        await exposure.withdraw();
        throw error;
      }
      if (outcome !== "ok") await exposure.withdraw();
    });
  }

  /** Called once the step's result is in the store. */
  committed(): Promise<void> {
    return this.#hasPassedUnused ? Promise.resolve() : this.#inTurn((_view, exposure) => exposure.withdraw());
  }

  #inTurn<T>(work: (view: FileSystemView, exposure: Exposure) => Promise<T>): Promise<T> {
    this.#isUsed = true;
    const result = this.#last.then(async () => {
      this.#opened ??= await this.#open();
      return work(this.#opened.view, this.#opened.exposure);
    });
    this.#last = result.catch(() => {});
    return result;
  }

  /** For work whose result the step is given, which must not rest on an outdated view. */
  #withView<T>(work: (view: FileSystemView, exposure: Exposure) => Promise<T>): Promise<T> {
    return this.#inTurn(async (view, exposure) => {
      await this.#checkCurrent(view);
      const result = await work(view, exposure);
      await this.#checkCurrent(view);
      return result;
    });
  }

  async #open(): Promise<{ view: FileSystemView; exposure: Exposure }> {
    const view = await this.#host.open();
    const { files, progress } = view;
    const { state } = progress;
    // The stored inputs were compared when the pass began, but a file can change at any time.
    view.onInput = (key, describe, node): void => {
      const isNew = state.inputs.has(key)
        ? isNewInput(files, state, key, describe())
        : isNewerThanFormatOne(files, state, node);
      if (!isNew) return;
      progress.noteNewInput();
      if (!progress.inputs.has(key)) state.inputs.set(key, describe());
    };
    return { view, exposure: new Exposure(view) };
  }

  /** A step that was edited to read the file that it used to write would otherwise never be shown it. */
  #releaseMissedOutput(view: FileSystemView): void {
    const path = this.#missed;
    const layer = path === undefined || view.isWritten(path) ? undefined : ownLayerOf(view, path);
    if (path === undefined || !layer || layer.derived) return;
    retireLayer(view.progress.state, path, this.#step.key);
    view.outdated = path;
  }

  async #absorbHandEdits(view: FileSystemView, paths: readonly string[]): Promise<void> {
    for (const path of paths) if (!view.changes.has(path)) await view.progress.absorbHandEdit(path);
    await this.#checkCurrent(view);
  }

  /** A step that runs after outside input has changed starts from the disk as it is. */
  async #checkCurrent(view: FileSystemView): Promise<void> {
    const { files, progress } = view;
    if (this.#inputChanges !== progress.inputChanges) view.renewPathsOf(this.#step.key);
    this.#inputChanges = progress.inputChanges;
    if (view.outdated === undefined) return;
    for (const path of view.renewed.keys()) {
      const history = view.historyOf(path);
      if (history) await progress.save(path, history);
    }
    view.renewed.clear();
    for (const path of view.reclaimed) progress.reclaimed.add(path);
    throw new FilesOutdated(files.nameOf(view.outdated));
  }
}

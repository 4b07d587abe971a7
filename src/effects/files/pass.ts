/** The files of one pass down the program: what the steps so far have left, and when that reaches the disk. */
import { dirname } from "node:path";
import type { Step } from "../../model/step.ts";
import type { Basis, Tape } from "../types.ts";
import { answerFileCall, findFileChange } from "./calls.ts";
import type { Files } from "./files.ts";
import { View } from "./view.ts";

/** The granted files that a tool's arguments name, with a hash of the content of each. It is stored as JSON. */
export type NamedFiles = Readonly<Record<string, string>>;
/** What a tool did to the files that it was given. It is stored as JSON, with the call's answer. */
export type FileChanges = Readonly<Record<string, unknown>>;

/** The blobs that must be kept for as long as `changes` is. */
export function blobsOfFileChanges(_changes: FileChanges): string[] {
  return [];
}

/** A scratch copy of the files, on which a stored result's operations are checked in order. */
export interface FileCheck {
  /** Does a recorded operation again, and says what changed if its result did. */
  findChange(basis: Basis & { type: "file" }): Promise<string | undefined>;
  /** Says which of the files that a tool was given now has other content. */
  findNamedChange(named: NamedFiles): Promise<string | undefined>;
  apply(changes: FileChanges): Promise<void>;
  /** Called when nothing stands against the whole tape. */
  accept(): void;
}

/** The files as one execution of a step sees them. */
export interface StepFiles {
  /** With `isBelowFailure`, an operation that would destroy a file of the user's is not done, but described in `held`. */
  answer(payload: string, isBelowFailure: boolean): Promise<{ basis: Basis; answer: string } | { held: string }>;
  /** Undefined if the arguments name no granted file. */
  findNamed(args: unknown): Promise<NamedFiles | undefined>;
  /** Why a tool cannot be shown these files as the program has them, as in a trial, which writes none. */
  findObstacle(named: NamedFiles): Promise<string | undefined>;
  /** Called before a call is really made. It puts the files on disk that the other side may look at. */
  expose(named: NamedFiles | undefined): Promise<void>;
  /** Called when the tool has ended, however it did. The step sees the changes from then on. */
  capture(named: NamedFiles): Promise<FileChanges | undefined>;
  /** Called where a tool's answer comes from the record. */
  apply(changes: FileChanges): Promise<void>;
  /** After "abandoned" the pass stands where it stood before the step. */
  end(outcome: "ok" | "failed" | "abandoned"): Promise<void>;
  /** Called once the step's result is in the store. */
  committed(): Promise<void>;
}

export interface FilePassOptions {
  /** A trial writes no file. */
  trial: boolean;
  /** The current run of a job that recurs. Another id than in the last pass means that outside input has changed. */
  runId: string | undefined;
}

export class FilePass {
  /** The paths that its steps looked at. */
  readonly watched = new Set<string>();
  readonly #files: Files;
  readonly #options: FilePassOptions;
  readonly #view: View;
  readonly #warnings = new Set<string>();
  /** Who last wrote each path, and whether by running. */
  readonly #writers = new Map<string, { stepId: string; ran: boolean }>();
  readonly #unsettled = new Set<string>();
  /** The files as the tape that was last accepted leaves them, which spares `reuse` the same work. */
  #checked: { tape: Tape; view: View } | undefined;

  constructor(files: Files, options: FilePassOptions) {
    this.#files = files;
    this.#options = options;
    this.#view = new View(files);
  }

  /** Says that a `read` call has just been given another answer than the recorded one. */
  noteNewInput(): void {}

  async check(_step: Step, tape: Tape): Promise<FileCheck> {
    const view = await this.#fork();
    return {
      findChange: (basis) => findFileChange(view, basis),
      findNamedChange: async () => undefined,
      apply: async () => {},
      accept: () => {
        this.#checked = { tape, view };
      },
    };
  }

  /** Moves past a step whose stored result is reused, and which used files. */
  async reuse(step: Step, tape: Tape, outcome: "ok" | "failed"): Promise<void> {
    let view = this.#checked?.tape === tape ? this.#checked.view : undefined;
    if (!view) {
      view = await this.#fork();
      for (const { basis } of tape.calls) if (basis.type === "file") await findFileChange(view, basis);
    }
    this.#add(view, step, outcome, false);
  }

  /** Moves past a step that is blocked, or that failed without using files. */
  skip(_step: Step): void {}

  start(step: Step): StepFiles {
    let view: View | undefined;
    let succeeded = false;
    return {
      answer: async (payload) => {
        view ??= await this.#fork();
        return answerFileCall(view, payload);
      },
      findNamed: async () => undefined,
      findObstacle: async () => undefined,
      expose: () => this.#settle(this.#unsettled),
      capture: async () => undefined,
      apply: async () => {},
      end: async (outcome) => {
        succeeded = outcome === "ok";
        if (view && outcome !== "abandoned") this.#add(view, step, outcome, true);
      },
      committed: async () => {
        if (succeeded && view) await this.#settle(view.changes.keys());
      },
    };
  }

  /** Ends a pass that reached the last step, and returns its warnings. */
  async finish(): Promise<string[]> {
    if (this.#options.trial) return [];
    await this.#files.load();
    await this.#settle(new Set([...this.#unsettled, ...this.#files.managedPaths()]));
    const warnings = [...this.#warnings];
    this.#warnings.clear();
    return warnings;
  }

  async #fork(): Promise<View> {
    await this.#files.load();
    return new View(this.#files, this.#view);
  }

  /** Moves past a step's file operations. A failed step changed nothing, but what it read is worth watching. */
  #add(view: View, step: Step, outcome: "ok" | "failed", ran: boolean): void {
    this.#checked = undefined;
    for (const path of view.watched) this.watched.add(path);
    if (outcome === "failed") return;
    this.#view.merge(view);
    for (const path of view.changes.keys()) {
      this.#writers.set(path, { stepId: step.id, ran: ran || this.#writers.get(path)?.ran === true });
      this.#unsettled.add(path);
    }
  }

  /** Makes the disk hold, at `paths`, what the steps so far leave there. */
  async #settle(paths: Iterable<string>): Promise<void> {
    if (this.#options.trial) return;
    const targets = [...this.#withNeighbours(paths)].map((path) => {
      const writer = this.#writers.get(path);
      const insist = writer?.ran === true || this.#view.consumed.has(path);
      return { path, node: this.#view.changes.get(path), stepId: writer?.stepId, insist };
    });
    if (targets.length === 0) return;
    for (const warning of await this.#files.settle(targets)) this.#warnings.add(warning);
    for (const { path } of targets) this.#unsettled.delete(path);
  }

  /** A path cannot be settled before the folders above it, nor a folder give way before what is in it. */
  #withNeighbours(paths: Iterable<string>): Set<string> {
    const files = this.#files;
    const all = new Set(paths);
    for (const path of all) {
      const node = this.#view.changes.get(path);
      if (node?.type !== "directory") for (const child of files.managedIn(path)) all.add(child);
    }
    for (const path of [...all]) {
      for (let above = dirname(path); above !== dirname(above); above = dirname(above)) {
        if (this.#unsettled.has(above) || files.isManaged(above)) all.add(above);
      }
    }
    return all;
  }
}

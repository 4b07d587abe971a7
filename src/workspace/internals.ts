/**
 * What the agent, the cluster and the front ends need from a workspace beyond its public methods. They reach it as
 * `workspace.internal`, which the published types leave out. Like a public method, each operation waits for the calls
 * that were made before it.
 */

import type { OutputPiece } from "../core/output.ts";
import type { RunReport, StepReport } from "../core/report.ts";
import { readRawOutput } from "../engine/raw-output.ts";
import type { RevisionChange } from "../engine/revisions.ts";
import type { Session } from "../engine/session.ts";
import type { Peeked, PeekOptions, WalkOptions } from "../engine/types.ts";
import type { Trace } from "../esg/trace.ts";
import type { Diagnosis } from "../feedback/types.ts";
import type { Program } from "../program/program.ts";
import { copyWorkspace } from "../store/copy.ts";
import type { Batch, Store } from "../store/store.ts";
import { type ExecutionResult, executeStep } from "./execute-step.ts";
import type { FixResult, FixSetting } from "./fix/fix.ts";
import type { FixOptions } from "./fix/types.ts";
import type { Completion } from "./inspect/complete.ts";
import type { Display } from "./inspect/display.ts";
import type { StepDiff } from "./inspect/step-diff.ts";

type InTurn = <T>(task: (session: Session) => T | Promise<T>) => Promise<T>;

export class WorkspaceInternals {
  readonly #session: Session;
  readonly #inTurn: InTurn;

  constructor(session: Session, inTurn: InTurn) {
    this.#session = session;
    this.#inTurn = inTurn;
  }

  /** The program at this moment. An edit that is still waiting for its turn is not in it. */
  get program(): Program {
    return this.#session.program;
  }

  /** The program and the number of its revision, once the calls already made have ended. */
  latest(): Promise<{ program: Program; revision: number }> {
    return this.#inTurn(({ program, revisions }) => ({ program, revision: revisions.current }));
  }

  /** Replaces the program, in one transaction with `batch`. */
  setProgram(program: Program, change: RevisionChange, batch?: Batch): Promise<void> {
    return this.#inTurn(({ revisions }) => revisions.commit(program, change, batch));
  }

  /** Like `Workspace.run`, with the options that are not public. They are not checked. */
  run(options: WalkOptions): Promise<RunReport> {
    return this.#inTurn((session) => session.run(options));
  }

  /** For tests: from now on, even tiny steps run ahead of their turn. */
  runAheadEagerly(): void {
    this.#session.runAheadEagerly();
  }

  /** Sets one step, runs the program, and returns what that step wrote. */
  executeStep(id: string, source: string): Promise<ExecutionResult> {
    return this.#inTurn((session) => executeStep(session, id, source));
  }

  /** Each step's state and stored result, with the graph. Nothing is run. */
  trace(): Promise<Trace> {
    return this.#inTurn((session) => session.trace());
  }

  /** Evaluates code and rolls it back. */
  peek(code: string, options?: PeekOptions): Promise<Peeked> {
    return this.#inTurn((session) => session.peek(code, options));
  }

  /** The names or properties that can follow the cursor. */
  complete(code: string, cursor?: number, options?: { at?: string }): Promise<Completion> {
    return this.#inTurn(async (session) =>
      (await import("./inspect/complete.ts")).complete(session, code, cursor, options),
    );
  }

  /** A step's value in the rich forms that a notebook can show. */
  display(step: StepReport, signal?: AbortSignal): Promise<Display> {
    return this.#inTurn(async (session) => (await import("./inspect/display.ts")).displayOf(session, step, signal));
  }

  /** How a step changed the variables. */
  diffStep(id: string, signal?: AbortSignal): Promise<StepDiff> {
    return this.#inTurn(async (session) => (await import("./inspect/step-diff.ts")).diffStep(session, id, signal));
  }

  /** Diagnoses the code that `exec` has just dropped, if it still fails and its id is still free. */
  diagnoseDropped(id: string, code: string, signal?: AbortSignal): Promise<Diagnosis | undefined> {
    return this.#inTurn(async (session) =>
      (await import("./diagnose/diagnose.ts")).diagnoseDropped(session, id, code, signal),
    );
  }

  /** Like `Workspace.fix`, but an error is returned beside the report of what was done before it. */
  fix(options?: FixOptions, setting?: FixSetting): Promise<FixResult> {
    return this.#inTurn(async (session) => (await import("./fix/fix.ts")).fix(session, options, setting));
  }

  /** The tools' signatures and the grants, as prompt text. */
  describeTools(): Promise<string> {
    return this.#inTurn((session) => session.describeTools());
  }

  /** Passes the last run's output to `write`, piece by piece. */
  sendRawOutput(write: (piece: OutputPiece) => Promise<void>): Promise<void> {
    return this.#inTurn(async ({ runner, store }) => {
      for await (const piece of readRawOutput(runner.timeline.entries, store)) await write(piece);
    });
  }

  /** The files and modules that the last run depended on. */
  watchedPaths(): Promise<string[]> {
    return this.#inTurn(({ effects }) => effects.watchedPaths());
  }

  /** Reads a document that the caller keeps with the workspace, such as the header of a conversation. */
  readDocument(collection: string, key: string): Promise<string | undefined> {
    return this.#inTurn(async ({ store }) => (await store.read(collection, [key])).get(key));
  }

  listDocuments(collection: string, prefix?: string): Promise<Map<string, string>> {
    return this.#inTurn(({ store }) => store.list(collection, prefix));
  }

  writeDocuments(batch: Batch): Promise<void> {
    return this.#inTurn(({ store }) => store.commit(batch));
  }

  /** Copies everything that the workspace has stored. */
  async copyTo(target: Store): Promise<void> {
    await this.#inTurn(({ store }) => copyWorkspace(store, target));
  }
}

import { EsgError } from "../core/errors.ts";
import type { LedgerCall, Settlement } from "../core/ledger.ts";
import type { RunReport, StepReport } from "../core/report.ts";
import type { Variable } from "../core/trace.ts";
import type { ForkOptions } from "../engine/fork.ts";
import { checkExecOptions, checkRunOptions } from "../engine/options.ts";
import type { Revision, RevisionChange } from "../engine/revisions.ts";
import { Session } from "../engine/session.ts";
import type {
  Collected,
  ExecOptions,
  RunOptions,
  Shown,
  ShowOptions,
  Verification,
  WorkspaceOptions,
  WorkspaceStatus,
} from "../engine/types.ts";
import type { ExecutionStateGraph } from "../esg/graph.ts";
import { usingSandboxes } from "../executor/host/sandbox-use.ts";
import type { Diagnosis } from "../feedback/types.ts";
import type { Placement, Program } from "../program/program.ts";
import type { ReportOptions } from "../render/report/types.ts";
import type { Store } from "../store/store.ts";
import { type DeleteOptions, deleteStored } from "./delete.ts";
import type { Explanation } from "./explain/explain.ts";
import type { Slice } from "./explain/slice.ts";
import type { FixOptions, FixReport } from "./fix/types.ts";
import type { ProgramDiff, Restored } from "./history/history.ts";
import { WorkspaceInternals } from "./internals.ts";

const NAME = /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u;

/** A program and its results. Calls that are made at the same time are served in order. */
export class Workspace implements AsyncDisposable {
  readonly #session: Session;
  readonly #parent: Workspace | undefined;
  readonly #forks = new Set<Workspace>();
  #closing: Promise<void> | undefined;
  #ended = false;
  readonly #internal: WorkspaceInternals;

  static async open(options: WorkspaceOptions = {}): Promise<Workspace> {
    return new Workspace(await Session.open(options));
  }

  /** Erases a stored workspace that is not open, with its record of calls. False if there was none. Files stay. */
  static delete(options: DeleteOptions): Promise<boolean> {
    return deleteStored(options);
  }

  /** @internal Opens a workspace on a store that is already open, and closes the store with it. */
  static async openOn(store: Store, options: WorkspaceOptions = {}): Promise<Workspace> {
    return new Workspace(await Session.open(options, store));
  }

  private constructor(session: Session, parent?: Workspace) {
    this.#session = session;
    this.#parent = parent;
    this.#internal = new WorkspaceInternals(session, (task) => this.#inTurn(task));
  }

  /** @internal */
  get internal(): WorkspaceInternals {
    return this.#internal;
  }

  /** The program's text. */
  source(): string {
    return this.#session.program.text;
  }

  steps(): { id: string; source: string }[] {
    return this.#session.program.steps.map(({ id, source }) => ({ id, source }));
  }

  /** Replaces the program. With `split`, each top-level statement is a step. */
  load(text: string, options?: { split?: boolean }): Promise<void> {
    return this.#edit({ type: "load" }, (program) => program.load(text, options));
  }

  /** Edits a step, or adds it at the end. With `after`, the step is added or moved there; null puts it first. */
  set(id: string, source: string, { after }: Placement = {}): Promise<void> {
    return this.#edit({ type: "set", id, after }, (program) => program.set(id, source, { after }));
  }

  remove(id: string): Promise<void> {
    return this.#edit({ type: "remove", id }, (program) => program.remove(id));
  }

  addMarkdown(prose: string, { after }: Placement = {}): Promise<void> {
    return this.#edit({ type: "markdown", prose, after }, (program) => program.addMarkdown(prose, { after }));
  }

  /** Brings the program up to date. */
  run(options?: RunOptions): Promise<RunReport> {
    return this.#inTurn((session) => session.run(checkRunOptions(options)));
  }

  /** Runs a step again for real, then the steps that this makes stale. */
  replay(id: string, options?: RunOptions): Promise<RunReport> {
    return this.#inTurn((session) => session.run({ ...checkRunOptions(options), replay: session.program.step(id).id }));
  }

  /** Appends a step and runs it. One that fails is dropped, and its calls stay in the ledger. */
  exec(source: string, options?: ExecOptions): Promise<StepReport> {
    return this.#inTurn((session) => session.exec(source, checkExecOptions(options)));
  }

  /** A structured clone of a variable. */
  get<T = unknown>(name: string, { at, signal }: ShowOptions = {}): Promise<T> {
    return this.#inTurn(async (session) => {
      if (typeof name !== "string" || !NAME.test(name)) {
        throw new EsgError("bad-name", "get() takes the name of a variable. Use show() for an expression.");
      }
      const { clone, error } = await session.peek(name, { at, signal, clone: true });
      if (clone) return clone[0] as T;
      if (error?.name === "ReferenceError") {
        throw new EsgError("unknown-name", `There is no variable "${name}". show() lists the variables.`);
      }
      if (error) throw new EsgError(error.code ?? "unavailable", error.message);
      throw new EsgError("not-cloneable", `"${name}" holds something that cannot be cloned. Use show("${name}").`);
    });
  }

  /** Lists the variables, or evaluates an expression and leaves no trace. */
  show(expression?: undefined, options?: ShowOptions): Promise<Variable[]>;
  show(expression: string, options?: ShowOptions): Promise<Shown>;
  show(expression?: string, { at, signal }: ShowOptions = {}): Promise<Variable[] | Shown> {
    return this.#inTurn(async (session) => {
      if (expression !== undefined) return session.peek(expression, { at, signal });
      return session.variables({ at, signal });
    });
  }

  /** What a run would execute, and why. Nothing is run. */
  status(): Promise<WorkspaceStatus> {
    return this.#inTurn(async (session) => ({
      ...(await session.trace()).status,
      confinement: await (await import("../executor/host/confinement.ts")).findConfinement(),
    }));
  }

  graph(): Promise<ExecutionStateGraph> {
    return this.#inTurn(async (session) => (await (await session.trace()).addFields()).graph);
  }

  /** Runs the program from scratch on its recorded effects, and compares with the stored results. */
  verify(options?: RunOptions): Promise<Verification> {
    return this.#inTurn((session) => session.verify(options));
  }

  /** Explains why a step fails, or the first that does, and names the steps that may be at fault. */
  diagnose(id?: string, { signal }: { signal?: AbortSignal } = {}): Promise<Diagnosis> {
    return this.#inTurn(async (session) => (await import("./diagnose/diagnose.ts")).diagnose(session, id, signal));
  }

  /** Repairs failing steps, by rule or with a model. A patch is kept only if it passes its trial. */
  async fix(options?: FixOptions): Promise<FixReport> {
    const { report, error } = await this.#internal.fix(options);
    if (error) throw error;
    return report;
  }

  /** One self-contained HTML page: the graph, and each step's code and stored results. */
  report(options?: ReportOptions): Promise<string> {
    return this.#inTurn(async (session) => (await import("./report.ts")).report(session, options));
  }

  /** Prompt text: the rules, typed tool signatures, grants and variables. */
  describe(): Promise<string> {
    return this.#inTurn(async (session) => (await import("./describe.ts")).describe(session));
  }

  /** Prompt text: the full signatures of the tools whose names or descriptions fit the query best. */
  searchTools(query: string): Promise<string> {
    return this.#inTurn((session) => session.effects.searchTools(query));
  }

  /** The ledger: every tool call and request on record, oldest first. */
  calls(): Promise<LedgerCall[]> {
    return this.#inTurn((session) => session.calls());
  }

  /** Lets the next run make a held call, with exactly the arguments that it was held with. */
  approve(id: string): Promise<LedgerCall> {
    return this.#inTurn((session) => session.decide(id, { type: "approve" }), false);
  }

  /** Makes a held call throw an error with the code "denied", which its step can catch. */
  deny(id: string, reason?: string): Promise<LedgerCall> {
    return this.#inTurn((session) => session.decide(id, { type: "deny", reason }), false);
  }

  /** Says what happened to a call whose outcome is unknown, or that a held call counts as made. */
  settle(id: string, settlement: Settlement): Promise<LedgerCall> {
    return this.#inTurn((session) => session.decide(id, { type: "settle", settlement }), false);
  }

  /** Says that something outside has changed: a tool's resource, or a URL. */
  invalidate(resource: string): Promise<void> {
    return this.#inTurn((session) => session.effects.invalidate(resource), false);
  }

  /** Drops the stored results that the program does not use. The record of outside writes is kept. */
  gc(): Promise<Collected> {
    return this.#inTurn((session) => {
      if (!this.#parent && this.#forks.size === 0) return session.gc();
      throw new EsgError("forks-open", "Forks share stored values. Close them, then call gc() on their parent.");
    });
  }

  /** Why a step last ran, and which steps made and changed a variable. Nothing is run. */
  why(stepOrName: string): Promise<Explanation> {
    return this.#inTurn(async (session) => (await import("./explain/explain.ts")).why(session, stepOrName));
  }

  /** A script for plain Node, of just the steps that make a variable. */
  slice(name: string, options?: { signal?: AbortSignal }): Promise<Slice> {
    return this.#inTurn(async (session) => (await import("./explain/slice.ts")).slice(session, name, options));
  }

  /** The program's revisions, newest first. */
  log(options?: { limit?: number }): Promise<Revision[]> {
    return this.#inTurn(async ({ revisions }) => (await import("./history/history.ts")).log(revisions, options));
  }

  /** Compares two revisions. `to` defaults to the latest, and `from` to the one before it. */
  diff(from?: number, to?: number): Promise<ProgramDiff> {
    return this.#inTurn(async ({ revisions }) => (await import("./history/history.ts")).diff(revisions, from, to));
  }

  /** Takes back the latest change to the program that has not been undone. */
  undo(): Promise<Restored> {
    return this.#inTurn(async ({ revisions }) => (await import("./history/history.ts")).undo(revisions));
  }

  /** Goes back to a revision. Its steps have their results and recorded calls again. */
  checkout(revision: number): Promise<Restored> {
    return this.#inTurn(async ({ revisions }) => (await import("./history/history.ts")).checkout(revisions, revision));
  }

  /** A copy that shares the stored values and the ledger. Its own results stay in memory, and it writes no file. */
  fork(options?: ForkOptions): Promise<Workspace> {
    return this.#inTurn(async (session) => {
      const fork = new Workspace(await (await import("../engine/fork.ts")).fork(session, options), this);
      this.#forks.add(fork);
      return fork;
    }, true);
  }

  /** Takes over a fork's program and results. The next `run` writes its files. */
  adopt(fork: Workspace): Promise<void> {
    return this.#inTurn(async (session) => {
      if (!this.#forks.has(fork)) throw new EsgError("not-a-fork", "adopt() takes an open fork of this workspace.");
      await (await import("../engine/fork.ts")).adopt(session, fork.#session);
    }, false);
  }

  /** Waits for the calls already made, then closes its forks, gives up the sandbox and releases the store. */
  close(): Promise<void> {
    this.#closing ??= this.#enqueue(() => this.#end(), this.#parent !== undefined && this.#forks.size === 0);
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #edit(change: RevisionChange, edit: (program: Program) => Program): Promise<void> {
    return this.#inTurn(async (session) => {
      const program = edit(session.program);
      if (program !== session.program) await session.revisions.commit(program, change);
    });
  }

  /** With `isShared`, the forks of the family may work meanwhile. The first workspace's own calls may write files. */
  #inTurn<T>(task: (session: Session) => T | Promise<T>, isShared = this.#parent !== undefined): Promise<T> {
    return this.#enqueue(() => {
      if (!this.#ended) return usingSandboxes(() => task(this.#session));
      const message = this.#parent
        ? "The fork is closed, or its parent is. Fork again."
        : "The workspace is closed. Open it again.";
      throw new EsgError("closed", message);
    }, isShared);
  }

  #enqueue<T>(task: () => T | Promise<T>, isShared: boolean): Promise<T> {
    return this.#session.family.enqueue(this.#session.store, isShared, task);
  }

  async #end(): Promise<void> {
    if (this.#ended) return;
    this.#ended = true;
    if (this.#parent) this.#parent.#forks.delete(this);
    await Promise.allSettled([...this.#forks].map((fork) => fork.#end()));
    await this.#session.close();
  }
}

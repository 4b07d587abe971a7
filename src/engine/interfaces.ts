/**
 * The parts of the engine that a feature may ask for. A feature names the ones that it uses and never takes `Session`,
 * so its signature shows whether it can run code or change anything. Guarded by test/layout.test.ts.
 */
import type { LedgerCall } from "../core/ledger.ts";
import type { RunReport } from "../core/report.ts";
import type { Variable } from "../core/trace.ts";
import type { Effects } from "../effects/effects.ts";
import type { Trace } from "../esg/trace.ts";
import type { Program } from "../program/program.ts";
import type { Store } from "../store/store.ts";
import type { Prober } from "./probe.ts";
import type { Revisions } from "./revisions.ts";
import type { Peeked, PeekOptions, WalkOptions, WorkspaceOptions } from "./types.ts";

/** Reads the program and its stored results. It runs no code and stores nothing. */
export interface ResultsReader {
  readonly options: Readonly<WorkspaceOptions>;
  readonly program: Program;
  trace(program?: Program): Promise<Trace>;
}

/** Evaluates code against the stored results as they are. It runs no stale step, makes no call and stores nothing. */
export interface ResultsProber extends ResultsReader {
  prober(program?: Program, signal?: AbortSignal): Promise<Prober>;
  isModuleAvailable(specifier: string): Promise<boolean>;
}

/** Evaluates code against current results. Stale steps run first as a trial, which writes no file. */
export interface CodeEvaluator extends ResultsReader {
  catchUp(options?: PeekOptions): Promise<void>;
  peek(code: string, options?: PeekOptions): Promise<Peeked>;
  variables(options?: PeekOptions): Promise<Variable[]>;
}

/** Changes the program and runs it. */
export interface ProgramRunner extends ResultsReader {
  readonly revisions: Pick<Revisions, "commit" | "current" | "at">;
  run(options?: WalkOptions): Promise<RunReport>;
}

/** Reads the recorded calls. It cannot make a call or decide on one. */
export interface LedgerReader {
  readonly effects: Pick<Effects, "callsOf">;
  calls(): Promise<LedgerCall[]>;
}

export interface ToolDescriber {
  /** The tools' signatures and the grants, as prompt text. */
  describeTools(code?: string): Promise<string>;
}

/** Only the named methods of the workspace's store. */
export interface StoreAccess<Method extends keyof Store> {
  readonly store: Pick<Store, Method>;
}

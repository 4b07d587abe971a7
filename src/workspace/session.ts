/** An open workspace, as esg's own features see it. Calls must not overlap: `Workspace` and `withSession` put them in order. */
import type { Effects } from "../effects/effects.ts";
import type { PassOptions } from "../effects/types.ts";
import type { Trace } from "../esg/trace.ts";
import type { RunReport, StepReport } from "../model/report.ts";
import type { Modules } from "../modules/modules.ts";
import type { Program } from "../program/program.ts";
import type { Store } from "../store/store.ts";
import type { Revisions } from "./revisions.ts";
import type { Collected, ExecOptions, RunOptions, Shown, Verification, WorkspaceOptions } from "./types.ts";

export interface WalkOptions extends RunOptions, PassOptions {
  /** A candidate to run instead of the workspace's program, as a trial. Its results are kept for reuse. */
  program?: Program;
  /** The step to run again for real. */
  replay?: string;
  /** Whether a failed step whose code and inputs are unchanged runs again. The default is true. */
  retry?: boolean;
}

export interface PeekOptions {
  /** The state just after this step, or just before that one. The default is the end. */
  at?: string;
  before?: string;
  /** Answers its calls, clock and random numbers from the journal of the step named by `before`. */
  asStep?: boolean;
  /** Hands over a structured clone of the value. */
  clone?: boolean;
  /** Looks into a candidate instead of the workspace's program. */
  program?: Program;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export declare class Session {
  /** `store` is used, and closed, in place of the one that the options name. */
  static open(options: WorkspaceOptions, store?: Store): Promise<Session>;
  readonly options: WorkspaceOptions;
  readonly store: Store;
  readonly effects: Effects;
  readonly modules: Modules;
  readonly revisions: Revisions;
  readonly program: Program;
  run(options?: WalkOptions): Promise<RunReport>;
  exec(source: string, options?: ExecOptions): Promise<StepReport>;
  /** Evaluates any step code and rolls it back. Stale steps above it are first run as a trial. */
  peek(source: string, options?: PeekOptions): Promise<Shown & { clone?: [unknown] }>;
  /** Runs the stale steps up to `at` as a trial. */
  catchUp(options?: PeekOptions): Promise<void>;
  trace(program?: Program): Promise<Trace>;
  verify(options?: RunOptions): Promise<Verification>;
  gc(): Promise<Collected>;
  close(): Promise<void>;
}

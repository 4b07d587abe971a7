/** The options and results of `Workspace`. */
import type { Grants, Tool } from "../effects/effects.ts";
import type { RunEvent, StepError } from "../model/report.ts";

export interface Limits {
  /** For one step. */
  timeoutMs: number;
  /** For the sandbox's heap. */
  memoryMb: number;
  /** A step's output is cut to its head and tail past this. */
  outputChars: number;
  /** Tool calls and requests in one step. */
  toolCalls: number;
}

export interface WorkspaceOptions {
  /** A SQLite path or a postgres:// URL. Without it, everything is kept in memory. */
  store?: string;
  /** Which workspace in the store. */
  name?: string;
  /** Where paths and packages are resolved from. The default is the current folder. */
  root?: string;
  tools?: Readonly<Record<string, Tool>>;
  allow?: Grants;
  limits?: Partial<Limits>;
  /** How long to wait for another process to close the workspace. */
  waitMs?: number;
}

export interface RunOptions {
  /** Stops the running step, which is reported as failed with the code "interrupted". Finished steps are kept. */
  signal?: AbortSignal;
  onEvent?: (event: RunEvent) => void;
  /** Allows a `once` call to be repeated by a replay, or made again with other arguments. */
  force?: boolean;
}

export interface ExecOptions extends RunOptions {
  id?: string;
  /** Keeps the step in the program even if it fails or is blocked. */
  keepFailed?: boolean;
}

export interface ShowOptions {
  /** Looks at the state just after this step, instead of the last. */
  at?: string;
  signal?: AbortSignal;
}

export interface Shown {
  /** As Node's REPL would show it. Absent for `undefined`. */
  value?: string;
  stdout: string;
  error?: StepError;
}

export interface Verification {
  ok: boolean;
  /** `detail` says what differs, or why the step has no result to compare. */
  steps: { id: string; verdict: "same" | "different" | "stale" | "skipped"; detail?: string }[];
}

export interface Collected {
  results: number;
  blobs: number;
  bytes: number;
}

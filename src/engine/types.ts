/** The options and results of `Workspace`. */

import type { Confinement, ConfinementLevel } from "../core/confinement.ts";
import type { Approver } from "../core/ledger.ts";
import type { RunEvent, StepError } from "../core/report.ts";
import type { Status } from "../core/trace.ts";
import type { Grants, NetEffects, Secrets, Tools } from "../effects/effects.ts";
import type { PassOptions } from "../effects/types.ts";
import type { Program } from "../program/program.ts";

export interface Limits {
  /** The time limit for one step. */
  timeoutMs: number;
  /** The memory limit for the sandbox's heap. */
  memoryMb: number;
  /** Output longer than this is cut to its start and end. */
  outputChars: number;
  /** Tool calls and requests in one step. */
  toolCalls: number;
  /** How many steps may run at once. Of these, no more compute than there are cores. */
  jobs: number;
}

export interface WorkspaceOptions {
  /** A SQLite path or a postgres:// URL. Without it, everything is kept in memory. */
  store?: string;
  /** Which workspace in the store. */
  name?: string;
  /** Where paths and packages are resolved from. The default is the current folder. */
  root?: string;
  /** The program's path, as steps see it in `import.meta.url` and `process.argv[1]`. The default is "program.js" in the root. */
  file?: string;
  /** What steps see in `process.argv.slice(2)`. */
  args?: readonly string[];
  tools?: Tools;
  allow?: Grants;
  /** The effect of requests other than GET and HEAD, by host or URL prefix: `{ "api.example.com": "pure" }`. */
  netEffects?: NetEffects;
  /** Keys that steps put into requests to the given hosts, and never see: `{ API_KEY: { value, hosts } }`. */
  secrets?: Secrets;
  /** Asked about each call that would be held. The step's time limit stands still meanwhile. It must not call the workspace. */
  approve?: Approver;
  limits?: Partial<Limits>;
  /** The weakest confinement of the sandbox process to accept. With "namespaces", `open` fails where they cannot be had. */
  requireConfinement?: ConfinementLevel;
  /** How long to wait for another process to close the workspace. */
  waitMs?: number;
}

export interface WorkspaceStatus extends Status {
  /** The walls around the sandbox process, on this machine. */
  confinement: Confinement;
}

export interface RunOptions {
  /** Stops the running step, which is reported as failed with the code "interrupted". Finished steps are kept. */
  signal?: AbortSignal;
  onEvent?: (event: RunEvent) => void;
  /** Told the ids of the steps that are running ahead of their turn, whenever they change. Their events come in their turn. */
  onAhead?: (ids: readonly string[]) => void;
  /** Makes the `once` calls and the calls with an unknown outcome that would be held, and lets a replay repeat a `once` call. */
  force?: boolean;
  /** Makes the actions that would be held as possible repeats. With `false`, a replay repeats no action. */
  again?: boolean;
  /** Takes the place of the workspace's `approve` for this call. */
  approve?: Approver;
  /** For a job that recurs. A new id runs on the present clock, reads and files. The same id, or none, resumes. */
  runId?: string;
  /** Asks every read again, and reruns what follows from the answers that changed. */
  refresh?: boolean;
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

export interface WalkOptions extends RunOptions, Omit<PassOptions, "program"> {
  /** A candidate to run instead of the workspace's program, as a trial. Its results are kept for reuse. */
  program?: Program;
  /** The step to run again for real. */
  replay?: string;
  /** Whether a failed step whose code and inputs are unchanged runs again. The default is true; an id means only that step. */
  retry?: boolean | string;
}

export interface PeekOptions {
  /** The state just after this step, or just before that one. The default is the end. */
  at?: string;
  before?: string;
  /** Answers its calls, clock and random numbers as the step named by `before` last saw them. */
  asStep?: boolean;
  /** Hands over a structured clone of the value. */
  clone?: boolean;
  /** Gives the value as a one-line preview, which runs no getter. */
  preview?: boolean;
  /** Looks into a candidate instead of the workspace's program. */
  program?: Program;
  /** Makes no call at all, not even a read. */
  offline?: boolean;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** The result of a peek. `clone` holds the value if one was asked for and could be made. */
export interface Peeked extends Shown {
  clone?: [unknown];
}

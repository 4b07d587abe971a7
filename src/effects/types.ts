/** How the engine meets the outside world. The engine decides what runs; effects decide what each call is answered. */
import type { Call, Clocks, RandomUse, Readings } from "../core/calls.ts";
import type { ExitRequest } from "../core/facts.ts";
import type { Approver, CallSummary, Effect, Hold, StepCall } from "../core/ledger.ts";
import type { Step } from "../core/step.ts";
import type { Batch } from "../store/store.ts";
import type { FileChanges, NamedFiles } from "./files/pass.ts";
import type { FileRequest } from "./files/request.ts";

/** Everything from outside that one execution saw. It is stored as JSON inside the execution's record. */
export interface Tape extends Partial<Readings> {
  /** The key of the step that it belongs to. Absent where any step would be given the same answers (files, modules). */
  readonly step?: string;
  /** The replay of the step that it follows, if any. A later replay supersedes it. */
  readonly take?: string;
  /** The `runId` that it was made under. */
  readonly run?: string;
  readonly calls: readonly TapeCall[];
}

export interface TapeCall {
  readonly kind: string;
  /** The hash of the blob that holds the answer. */
  readonly answer: string;
  /** From call to answer on the step's virtual clock, in microseconds. Replaying it reproduces the order of events. */
  readonly latency: number;
  /** The hash of the payload, by which a rebuild sees that the step asks the same again. */
  readonly asked: string;
  readonly basis: Basis;
}

/** The ledger still gives this call the same answer. */
export interface CallBasis extends Pick<StepCall, "state" | "outdated"> {
  type: "call";
  id: string;
  /** The record's `round` as the step's later calls saw it. */
  round: number;
  /** It was really made, and not answered from the record. */
  made?: true;
  named?: NamedFiles;
  changes?: FileChanges;
}

/** What must still hold for a call to be given the same answer. */
export type Basis =
  | CallBasis
  /** Nobody has decided about the call. `call` is absent for a file operation. Only a trial meets one with `isTrial`. */
  | { type: "held"; hold: Hold; call?: CallSummary; isTrial?: boolean }
  /** The operation gives the same result. Data to write is named by the hash of its blob. `refusal` names a missing grant. */
  | { type: "file"; request: FileRequest; result: string; refusal?: string }
  | { type: "module"; payload: string; fingerprint: string }
  | { type: "tool-names" }
  /** The fact about the process, such as an environment variable, is still the same. */
  | { type: "fact"; name: string }
  | ({ type: "exit" } & ExitRequest)
  /** The call is still refused before it reaches the ledger. `payload` is the hash of a blob. */
  | { type: "refused"; payload: string }
  | { type: "limit"; limit: number }
  | { type: "always" }
  | { type: "never"; why: string };

/** Resolves and bundles what steps import. */
export interface ModuleSource {
  answer(call: Call): Promise<string>;
  /** Changes whenever the answer would. */
  fingerprint(call: Call): Promise<string>;
  /** The files and folders that its answers have depended on. */
  paths(): string[];
}

/** Asked before a trial or fork makes a call that changes something outside. */
export type TrialGate = (call: { stepId: string; description: string }) => boolean | Promise<boolean>;

/** A fork's place among the other members of its family. */
export interface ForkTurn {
  /** Resolves once no other member works until this one's call ends. True if one has had such a turn since that call began. */
  goAlone(): Promise<boolean>;
}

export interface PassOptions {
  /** The whole program, in order, even where the walk covers only its start. */
  program: readonly Step[];
  /** A trial writes no file, stores no hold, and changes nothing outside unless `approve` agrees. */
  trial?: { approve?: TrialGate };
  /** Makes no call at all. One that the ledger cannot answer stops its step with `needs-approval`. */
  offline?: boolean;
  approve?: Approver;
  /** Makes `once` calls that would be held, and lets a replay repeat them. */
  force?: boolean;
  /** True makes the actions that may be repeats. False keeps even a replay from repeating an action. */
  again?: boolean;
  /** Asks every `read` again. */
  refresh?: boolean;
  /** Passes with the same value are deliveries of one job: what a replay, retry or `force` did in one, the next does not repeat. */
  job?: string;
  /** Whether a step is code that was just sent, as by `exec`, and may be an earlier step sent a second time. */
  isSent?(step: Step): boolean;
  /** Whether a step may change anything outside. If not, it is held as if it were below a failed step. */
  mayAct?(step: Step): boolean;
}

/**
 * - `anew`: it is new, it failed, or its code or inputs changed.
 * - `replay`: the user asked for it to run again for real.
 * - `upgrade`: only esg, Node or a limit changed, so it is to see just what it saw before.
 * - `look`: it is no part of the program, and is rolled back.
 */
export type StartReason = "anew" | "replay" | "upgrade" | "look";

/** Gives the keys of the earlier steps whose results a step used, directly or not. It is costly, so it is asked late. */
export type AncestorFinder = () => ReadonlySet<string>;

/** Why a tape cannot stand for its step. */
export interface TapeObjection {
  /** Such as "data.csv changed". */
  readonly reason: string;
  /** A file or a module has changed, and not a call or a reading. */
  readonly isOnDisk?: boolean;
}

/** One walk down the program. Each step, in order, is given to `reuse`, `start` or `skip`, unless it is ok and has no tape. */
export interface Pass {
  /**
   * Why `tape` cannot stand for this step at this point, or undefined if it can. Changes nothing.
   * `isOld` says that the step has had another result since.
   */
  findObjection(step: Step, tape: Tape, isOld?: boolean): Promise<TapeObjection | undefined>;
  /** Moves past a step whose stored result is reused. A failed step's outside writes happened; its file writes did not. */
  reuse(step: Step, tape: Tape, outcome: "ok" | "failed"): Promise<void>;
  /** Moves past a step that is blocked, or that failed without a tape. */
  skip(step: Step): void;
  /** `previous` is the tape of the step's last result. */
  start(step: Step, startReason: StartReason, previous?: Tape): Promise<LiveEffects>;
  /** Follows `reuse` or a step's end: the reads that its actions may depend on are kept from going stale. */
  keepReadsFor(tape: Tape, findAncestors: AncestorFinder): void;
  /** For the steps below the one that is running. It holds until the pass moves on. */
  outlook(): Promise<Outlook>;
  /** Ends any walk: the calls that steps made ahead of their turn, and have not taken, are kept or aborted. */
  endEarlyCalls(): Promise<void>;
  /** Called where a step is blocked. Returns whether the walk must begin again, as other readings are to be tried. */
  goesBackFrom(step: Step): boolean;
  /** A new pass from the top, which knows what this one has made. */
  restart(): Pass;
  /** Ends a walk that reached the last step: settles the files on disk and returns the warnings. */
  finish(): Promise<string[]>;
}

/** What can be told of the steps further down without moving the pass. */
export interface Outlook {
  /** False while other clock and random values are being tried, which only the walk can give out. */
  mayRunAhead(step: Step): boolean;
  /** As `Pass.findObjection`, were the step next. Null for a tape that changed something, which cannot be judged yet. */
  findObjection(step: Step, tape: Tape, isOld?: boolean): Promise<TapeObjection | undefined | null>;
  /** Whether calls may be made early at all. */
  readonly allowsCalls: boolean;
  readonly grantsWriting: boolean;
  readonly grantsHosts: boolean;
  /** The effect of a tool. Without a name, those of all tools. */
  effectsOfTool(name?: string): Effect[];
  effectOfRequest(method: string, url: URL): Effect;
  startEarly(step: Step, previous: Tape | undefined): EarlyStepEffects;
}

/** The calls that a step may make ahead of its turn. At any other it waits. */
export interface EarlyPermit {
  readonly pure: boolean;
  readonly read: boolean;
}

/** The outside world as a step sees it ahead of its turn. It changes nothing, and the pass knows nothing of it. */
export interface EarlyStepEffects extends StepEffects {
  permit(permit: EarlyPermit): void;
  /** The end of the call that the step waits for, if it waits for just one, and that is under way. */
  findSoleWait(): Promise<unknown> | undefined;
  /** Whether `answer` can be given this call before the step's turn. */
  answersEarly(call: Call): boolean;
  /**
   * At the step's turn: tells `live` all that the step has asked so far, and leaves the rest to it. False if an answer
   * is now another, in which case the execution is of no use.
   */
  handOver(live: LiveEffects): Promise<boolean>;
  /** The execution is given up. The step will be given the answers of its calls when it runs again. */
  discard(): void;
}

/** Ends a step in a way that its code cannot see. After "going-back", it runs again with other clock and random values. */
export type StepStop = { status: "held"; hold: Hold } | { status: "going-back" };

/** Where an execution stands when it starts calls. */
export interface ExecutionPoint {
  /** Its readings so far, which must be stored before an outside write, as the arguments may hold them. */
  used: Clocks & RandomUse;
  timersFired: number;
  /** Waits out the timers that were skipped while the step caught up with its record. */
  serveWait(): Promise<void>;
}

/** The outside world as one execution sees it. Its methods reject only where esg cannot go on, as when the store fails. */
export interface StepEffects {
  /** What to give out before the real clocks are read. The last stretch of `draws` is endless. */
  readonly readings: Required<Readings>;
  /** For a call that the step's code stands still for: a file operation or an import. */
  answer(call: Call): Promise<string | StepStop>;
  /** For the tool calls and requests that the step has issued since it last waited, in order. */
  start(calls: readonly Call[], moment: ExecutionPoint): Promise<StartedCall[] | StepStop>;
  /** Whether the step has recorded calls still ahead of it, and has made no real one. */
  isCatchingUp?(): boolean;
}

export type StartedCall = ({ answer: string; latency: number } | { pending: Promise<string> }) & {
  /** Tells the latency that the engine assigned, once the step has heard the answer or no longer waits for it. */
  delivered?(latency: number, isHeard: boolean): void;
  /** Aborts the call, which still answers. */
  cancel?(): void;
};

export interface StepEnd {
  /**
   * - `threw`: its code failed.
   * - `stopped`: esg ended it, at a limit, an interrupt or a hold.
   * - `abandoned`: this try does not count, and the pass stands where it stood before `start`.
   */
  outcome: "ok" | "threw" | "stopped" | "abandoned";
  /** The message of what it threw. */
  error?: string;
  /** It failed by a `throw`, assertion or exit of its own, and not by a slip or a call's error. */
  isDeliberate?: boolean;
  used: Clocks & RandomUse;
  /** How long it may wait for the writes that are under way, and what cuts that short. */
  leftMs?: number;
  signal?: AbortSignal;
}

export interface LiveEffects extends StepEffects {
  /** Called before `end`. Returns whether the try must be abandoned and the walk begun again, with other readings. */
  goesBack(used: Clocks & RandomUse, findAncestors: AncestorFinder): Promise<boolean>;
  /** Adds what is not stored yet to `batch`, and returns the tape, or undefined if the execution saw nothing from outside. */
  end(end: StepEnd, batch: Batch): Promise<Tape | undefined>;
  /** Called once the batch is committed: a successful step's files now reach the disk. */
  committed(): Promise<void>;
}

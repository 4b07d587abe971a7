/** The ledger of calls, as users and front ends see it. */

/** What a call does outside, which decides when esg may make it again. */
export type Effect = (typeof EFFECTS)[number];
export const EFFECTS = ["pure", "read", "write", "action", "once"] as const;

const HOLD_CODES = [
  "needs-approval",
  "after-failure",
  "once-refused",
  "outcome-unknown",
  "maybe-repeat",
  "already-made",
  "overtaken",
] as const;

export type HoldCode = (typeof HOLD_CODES)[number];

/** Whether a step's `error.code` says that it waits for a decision, and is not broken. */
export const isHold = (code: string | undefined): code is HoldCode => HOLD_CODES.includes(code as HoldCode);

/** Whether `again: true` makes a call that is held with this code. */
export const yieldsToAgain = (code: string | undefined): boolean =>
  code === "maybe-repeat" || code === "already-made" || code === "overtaken";

/** Why a call was not made. The message names no command, as each front end adds the next step in its own terms. */
export interface Hold {
  code: HoldCode;
  message: string;
}

export type CallState = "done" | "failed" | "unknown" | "held" | "denied";

export interface CallSummary {
  id: string;
  /** The tool's name, or a request's method and its URL without the query. */
  target: string;
  /** One line for people, such as `tools.charge(5)`. It may hold a step's text, so show it as text. */
  description: string;
  effect: Effect;
  /** When it was made or held, in milliseconds since the epoch. */
  time: number;
}

/** One line of `Workspace.calls()`. */
export interface LedgerCall extends CallSummary {
  /** The step that last made it, was answered by it, or was held at it. */
  stepId: string;
  state: CallState;
  /** Whether the program, as it last ran, makes this call. */
  inProgram: boolean;
  /** Set while the call waits for a decision: where it is `held`, or `unknown` and a step has come to it again. */
  hold?: Hold;
  /** While it waits: a tool's arguments written out whole, if `description` had to shorten them. */
  details?: string;
  /** A person has agreed, and the next run makes it. */
  approved?: boolean;
}

/** One tool call or request of a step that ran. */
export interface StepCall extends CallSummary {
  how: "made" | "recorded" | "held";
  /** Set where the step was given an error, or the outcome is not known. */
  state?: Exclude<CallState, "done" | "held">;
  hold?: Hold;
  /** An `action` came from the record, although an earlier call or a written file is not what it was then. */
  outdated?: boolean;
}

/** What the option `approve` is asked about. */
export interface ApprovalRequest extends Omit<CallSummary, "time">, Hold {
  stepId: string;
  /** A tool's arguments, whole. */
  args?: unknown;
}

/** True makes the call, false denies it, and undefined leaves it held. */
export type Approver = (call: ApprovalRequest) => boolean | undefined | Promise<boolean | undefined>;

/** What became of a call whose outcome esg does not know. For a request, `result` is the body of a 200 response. */
export type Settlement = { done: true; result?: unknown } | { done: false };

/** What the ledger knows of one call. */
import type { CallSummary, Effect, Hold } from "../core/ledger.ts";
import type { FileChanges } from "./files/pass.ts";
import type { Likeness } from "./likeness.ts";
import type { ReadingsMark } from "./readings/history.ts";

/** Making it may change something outside. */
export const changesOutside = (effect: Effect): boolean => effect !== "pure" && effect !== "read";
/** It is not safe to repeat. */
export const isAction = (effect: Effect): boolean => effect === "action" || effect === "once";

/** All that the rules need to know of a call that a step has issued. */
export interface CallFacts {
  /** The tool's name, or a request's method and its URL without the query. */
  readonly target: string;
  /** Absent for `fetch`. */
  readonly tool?: string;
  readonly effect: Effect;
  readonly resource: string;
  /** The same for calls that are equal as data. */
  readonly identity: string;
  /** For `pure` and `read`: an identity in which order counts, as it may show in the answer. */
  readonly exact?: string;
  /** A hash of the tool's name and the call's key. */
  readonly key?: string;
  /** For `action` and `once`. */
  readonly likeness?: Likeness;
  /** A hash of the tool's code. */
  readonly version?: string;
  readonly idempotent?: boolean;
  /** A request's own idempotency key. */
  readonly sentKey?: string;
  readonly needsApproval?: boolean;
}

/**
 * One call, across all attempts at it. Making it again on purpose gives another record.
 * It is stored as JSON, and changed only through `CallIndex.update`.
 */
export interface CallRecord extends Omit<CallFacts, "idempotent" | "needsApproval"> {
  readonly id: string;
  readonly description: string;
  readonly idempotencyKey: string;
  /** "new" has not been attempted. "unknown" is also the state while it is being made, so that a crash leaves it so. */
  readonly state: "new" | "done" | "failed" | "unknown";
  /** Orders identical calls: a serial number of its last attempt. A repeat takes the place of what it repeats. */
  readonly place: number;
  /** When it was last attempted or held, and when its outcome first became unknown. */
  readonly time: number;
  readonly unknownSince?: number;
  /** The `runId` that it belongs to, and the queued job that made it. */
  readonly run?: string;
  readonly job?: string;
  /** The step that last came to it, and the hash of that step's code. */
  readonly stepKey: string;
  readonly stepId: string;
  readonly code: string;
  /** When it came to have that `code`, and the code that first attempted it. */
  readonly codeSince?: number;
  readonly firstCode?: string;
  /** The attempt whose outcome is unknown went under an idempotency key that the service knows. */
  readonly wasIdempotent?: boolean;

  /** The hash of a blob. Absent while the call is being made, and after a crash. */
  readonly answer?: string;
  readonly latency?: number;
  /** For a read: a hash of the part of the answer that matters. */
  readonly content?: string;
  readonly changes?: FileChanges;
  /** For `fetch`: the origins that were reached, and the one that a redirect was refused. */
  readonly origins?: readonly string[];
  readonly refusedOrigin?: string;
  /** 1 if it succeeded only after failing. What followed the failure saw a world without it. */
  readonly round: number;
  /** One run saw it fail and then succeed, so the program may hold more attempts at it. */
  readonly retried?: boolean;
  /** A digest of what came before it: the writes to its resource, or for an action, the files written. */
  readonly after?: string;
  readonly readings?: ReadingsMark;
  /** The program had taken random values by then. */
  readonly followsRandom?: boolean;

  readonly hold?: Hold;
  /** The arguments in full, for whoever decides about the hold. */
  readonly details?: string;
  /** The id of the earlier call that is the reason for the hold. */
  readonly cause?: string;
  readonly approved?: boolean;
  /** The reason that a person gave, which may be empty. */
  readonly denial?: string;
  /** It was held in code that is not in the program, so its hold stays although no step comes to it. */
  readonly detached?: boolean;
  /** A step caught its error and went on, so that step is given the error again: `times` times, or else always. */
  readonly caught?: { readonly stepKey: string; readonly answer: string; readonly times?: number };

  /** The id of the call that this one makes again on purpose. */
  readonly repeats?: string;
  /** A repeat has taken its place. */
  readonly superseded?: boolean;
  /**
   * A person has seen that it is dropped, so it holds no other call. It still holds one of its own shape, which may be
   * itself come back, unless that is what the person allowed: the allowed call then guards the shape.
   */
  readonly excused?: "others" | "all";
  /**
   * An edit of its step has put another call to the same target in its place. If the step then failed, it may yet have
   * come to both, so this is the other call's id, and counts only where the step has not come to that one first.
   */
  readonly overtaken?: true | string;
  /** For a `write`: nothing has been written to its resource since, but the writes that follow it in the program. */
  readonly standing?: boolean;
  /** For a read: an action may depend on it. */
  readonly pinned?: boolean;
  /** For a read: the id of the first action that its step issued after hearing it. */
  readonly feeds?: string;
  /** For a read: its step threw after it. */
  readonly suspect?: boolean;
  /** It comes from a store of format 1, and has the identity that it had there. */
  readonly former?: boolean;
}

export function summaryOf({ id, target, description, effect, time }: CallRecord): CallSummary {
  return { id, target, description, effect, time };
}

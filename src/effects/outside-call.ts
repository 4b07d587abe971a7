import type { CallFacts, CallRecord } from "./call-record.ts";

export interface AttemptContext {
  signal: AbortSignal;
  stepId: string;
  idempotencyKey: string;
}

/** A tool call or request that is well-formed and granted. */
export interface OutsideCall extends CallFacts {
  /** A tool's arguments, as the step gave them. */
  args?: unknown;
  /** Its identity in a store of format 1. */
  formerIdentity(): string;
  /** One line for people, such as `tools.charge(5)`. It is made only when needed. */
  describe(): string;
  /** `sentKey` takes the place of a request's idempotency key. It never rejects. */
  perform(context: AttemptContext, sentKey?: string): Promise<CallOutcome>;
  /** Asks the service about an unknown outcome, which stays unknown if it cannot tell. It never rejects. */
  check?(context: AttemptContext): Promise<CallOutcome | { state: "failed" | "unknown" }>;
}

export interface CallOutcome extends Pick<CallRecord, "origins" | "refusedOrigin" | "content"> {
  state: "done" | "failed" | "unknown";
  answer: string;
}

export interface RefusedCall {
  refusal: string;
  /** A payload that is refused in the same words for as long as this one is. Absent if that is for good. */
  again?: string;
}

/**
 * Which held calls are a model's to deal with, and which are a person's.
 *
 * Invariant: nothing that a model sends approves, settles or forces a call. Guarded by test/agent/holds.test.ts.
 */
import { inspect } from "node:util";
import { type Approver, type CallSummary, type Hold, isHold, yieldsToAgain } from "../../core/ledger.ts";
import type { StepReport } from "../../core/report.ts";

/** A call that only a person can let through. */
export interface AwaitedCall extends CallSummary {
  stepId: string;
  hold: Hold;
}

/** A model gets past the other holds by passing `again`, or by mending the step that failed. */
export const needsPerson = (code: string | undefined): boolean =>
  isHold(code) && !yieldsToAgain(code) && code !== "after-failure";

/** The calls at which these steps wait for a person, if there are any. */
export function findAwaited(steps: readonly StepReport[], isAwaited = needsPerson): AwaitedCall[] | undefined {
  const calls = steps.flatMap(({ id: stepId, calls = [] }) =>
    calls.flatMap(({ id, target, description, effect, time, how, hold }) =>
      how === "held" && hold && isAwaited(hold.code) ? { id, stepId, target, description, effect, time, hold } : [],
    ),
  );
  return calls.length > 0 ? calls : undefined;
}

/** Spares the person the holds that the model is told about. */
export function forPerson(approve: Approver | undefined): Approver | undefined {
  return approve && ((call) => (needsPerson(call.code) ? approve(call) : undefined));
}

/** A call's arguments with nothing left out, for a person who must agree to them. */
export function showArguments(args: unknown): string {
  return inspect(args, { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: 100 });
}

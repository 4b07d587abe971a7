/** Which steps of a stored program wait for a decision. Nothing is run to learn it. */
import { isHold } from "../../core/ledger.ts";
import type { Status } from "../../core/trace.ts";
import { isWaiting } from "../../render/calls.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/**
 * As `workspace.status()`, which counts a held step as failed. `waiting` has those that still wait,
 * and one whose calls have all been decided is stale.
 */
export async function statusWithWaiting(workspace: Workspace): Promise<{ status: Status; waiting: Set<string> }> {
  const { status, steps } = await workspace.internal.trace();
  const held = steps.filter(({ state, report }) => state === "failed" && isHold(report?.error?.code));
  const undecided = new Set(
    held.length > 0 ? (await workspace.calls()).filter(isWaiting).map(({ stepId }) => stepId) : [],
  );
  const waiting = new Set<string>();
  const decided = new Set<string>();
  for (const { id, report } of held) {
    (undecided.has(id) || report?.error?.code === "after-failure" ? waiting : decided).add(id);
  }
  const listed = status.steps.map((step, at) => {
    // An undecided call matters more than a file that has changed since.
    if (waiting.has(step.id)) return { ...step, state: "failed" as const, reason: steps[at]?.reason ?? step.reason };
    return decided.has(step.id) ? { ...step, state: "stale" as const, reason: "its held call has been decided" } : step;
  });
  return { status: { ...status, steps: listed }, waiting };
}

/** Which steps of a stored program wait for a decision. Nothing is run to learn it. */
import { isHold } from "../model/ledger.ts";
import type { Status } from "../model/trace.ts";
import { type Workspace, withSession } from "../workspace/workspace.ts";

/** As `workspace.status()`, which counts a waiting step as failed, with those that only wait told apart. */
export function statusWithWaiting(workspace: Workspace): Promise<{ status: Status; waiting: Set<string> }> {
  return withSession(workspace, async (session) => {
    const { status, steps } = await session.trace();
    const waiting = steps.filter(({ state, report }) => state === "failed" && isHold(report?.error?.code));
    return { status, waiting: new Set(waiting.map(({ id }) => id)) };
  });
}

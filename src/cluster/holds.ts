/**
 * Jobs that wait for a person, and the jobs that bring the person's decision.
 *
 * A held job has ended as far as the queue knows, so it takes no worker. Its receipt stays, and when it is delivered
 * again after a decision it goes on, as it would after a crash. Guarded by test/integration/cluster-holds.test.ts.
 */
import { type AwaitedCall, findAwaited } from "../agent/tools/holds.ts";
import { EsgError } from "../core/errors.ts";
import { hashOf } from "../core/hash.ts";
import type { LedgerCall } from "../core/ledger.ts";
import { isWaiting } from "../render/calls.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { publicIdOf } from "./queue.ts";
import type { Receipt } from "./receipt.ts";
import type { LedgerRequest } from "./requests.ts";
import type { JobHold, JobResult, LedgerReport } from "./types.ts";

const isDecidable = (code: string | undefined): boolean => code !== "after-failure";

export function findJobHold(workspace: Workspace, result: JobResult): JobHold | undefined {
  let waiting: AwaitedCall[] | undefined;
  if ("transcript" in result) waiting = result.waiting;
  else if ("steps" in result) waiting = findAwaited(result.steps, isDecidable);
  return waiting && { waiting, program: hashOf(workspace.source()) };
}

/** Once a later job has changed the program, going on would run code that this job never asked for. */
export async function mayGoOn(workspace: Workspace, { waiting, program }: JobHold): Promise<boolean> {
  if (program !== hashOf(workspace.source())) return false;
  const undecided = new Set((await workspace.calls()).filter(isWaiting).map(({ id }) => id));
  return waiting.some(({ id }) => !undecided.has(id));
}

export async function consultLedger(
  workspace: Workspace,
  request: LedgerRequest,
  receipt: Receipt,
): Promise<LedgerReport> {
  if (request.type === "calls") return { calls: await workspace.calls(), resumed: [] };
  const ids = receipt.progress.deciding ?? chooseCalls(await workspace.calls(), request);
  await receipt.note({ deciding: ids });
  // An earlier delivery may have stored some of the decisions.
  const isRepeat = receipt.wasBegun;
  for (const id of ids) {
    await decide(workspace, id, request).catch((error) => {
      if (!isRepeat || error.code !== "not-waiting") throw error;
    });
  }
  const resumed: string[] = [];
  for (const [job, hold] of receipt.heldJobs) if (await mayGoOn(workspace, hold)) resumed.push(publicIdOf(job));
  return { calls: (await workspace.calls()).filter(({ id }) => ids.includes(id)), resumed };
}

type Decision = Exclude<LedgerRequest, { type: "calls" }>;

function decide(workspace: Workspace, id: string, request: Decision): Promise<LedgerCall> {
  if (request.type === "approve") return workspace.approve(id);
  if (request.type === "deny") return workspace.deny(id, request.reason);
  return workspace.settle(id, request.done ? { done: true, result: request.result } : { done: false });
}

/** Whole ids. They are all checked first, so that a slip in one approves none. */
function chooseCalls(calls: readonly LedgerCall[], request: Decision): string[] {
  const canBeApproved = (call: LedgerCall): boolean => isWaiting(call) && isDecidable(call.hold?.code);
  const given = request.type === "approve" ? request.calls : [request.call];
  if (given === "all") return calls.filter(canBeApproved).map(({ id }) => id);
  const ids = given.map((prefix) => {
    const [call, other] = calls.filter(({ id }) => id.startsWith(prefix));
    if (!call || other) {
      const problem = other ? "Several calls have an id that starts with" : "The workspace has no call";
      throw new EsgError("unknown-call", `${problem} ${JSON.stringify(prefix)}. List its calls, and check its name.`);
    }
    const isOpen = canBeApproved(call) || call.approved || call.state === "denied" || call.state === "unknown";
    if (request.type === "approve" && !isOpen) {
      throw new EsgError("not-waiting", `The call ${call.id} does not wait for approval. Nothing was approved.`);
    }
    return call.id;
  });
  return [...new Set(ids)];
}

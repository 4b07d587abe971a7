/** The steps of a program that stopped at a held call when they last ran. */
import { isHold } from "../../core/ledger.ts";
import { isWaiting } from "../../render/calls.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { firstOf } from "./abridge.ts";
import { needsPerson } from "./holds.ts";

export async function findHeldSteps(
  workspace: Workspace,
  isWanted: (code: string | undefined) => boolean = isHold,
): Promise<string[]> {
  const { steps } = await workspace.internal.trace();
  return steps.filter(({ report }) => isWanted(report?.error?.code)).map(({ id }) => id);
}

/** A model would otherwise mend or remove a step that only waits, and never learn that the person has decided. */
export async function describeHeldSteps(workspace: Workspace): Promise<string[]> {
  const held = await findHeldSteps(workspace, needsPerson);
  if (held.length === 0) return [];
  const undecided = new Set((await workspace.calls()).filter(isWaiting).map(({ stepId }) => stepId));
  const lines = held.map((id) =>
    undecided.has(id)
      ? `Step ${id} is not broken: it waits for a person. Once they have decided, call replay_step on it.`
      : `The person has decided on the call that held step ${id}. Call replay_step on it to go on.`,
  );
  return firstOf(lines, 5);
}

/** An `agent` job is one conversation, named by the job's nonce, so a later delivery finds its checkpoints. */
import { Conversation } from "../agent/conversation.ts";
import { AgentHarness } from "../agent/harness.ts";
import { readHeader, readLog } from "../agent/log.ts";
import type { AgentEvent, AgentResult } from "../agent/types.ts";
import { EsgError } from "../core/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Delivery } from "./delivery.ts";
import type { AgentRequest } from "./requests.ts";

const STORE_FAULT = /^(store-|lease-lost$)/;

export async function converse(workspace: Workspace, request: AgentRequest, delivery: Delivery): Promise<AgentResult> {
  const { type: _type, name: _name, program: _program, task, model = delivery.model, ...options } = request;
  const { nonce: id, signal } = delivery;
  const earlier = (await readHeader(workspace, id))?.summary;
  // Going on with one that has stopped would give it a second chance, at the cost of more requests.
  if (
    earlier &&
    earlier.status !== "running" &&
    earlier.status !== "held" &&
    !STORE_FAULT.test(earlier.errorCode ?? "")
  ) {
    return new Conversation(id, await readLog(workspace, id)).result;
  }
  const harness = new AgentHarness({ ...options, workspace, id, model });
  const onEvent = (event: AgentEvent): void => {
    if (event.type !== "result") delivery.onEvent({ type: "agent", event });
  };
  const result = await harness.run(earlier?.task ? undefined : task, { signal, onEvent });
  if (result.errorCode && STORE_FAULT.test(result.errorCode)) throw new EsgError(result.errorCode, result.message);
  return result;
}

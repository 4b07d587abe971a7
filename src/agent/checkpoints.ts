/** Reads stored conversations. */
import { EsgError } from "../core/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { Conversation } from "./conversation.ts";
import { type LogEntry, readHeaders, readLog, requireHeader } from "./log.ts";
import type { AgentSummary, Checkpoint, CheckpointSummary } from "./types.ts";

/** Oldest first, with long texts cut. One whose process was killed is still "running". */
export async function listConversations(workspace: Workspace): Promise<AgentSummary[]> {
  return (await readHeaders(workspace)).map(({ summary }) => summary);
}

/** One for each finished turn. The default conversation is the latest. */
export async function listCheckpoints(workspace: Workspace, id?: string): Promise<CheckpointSummary[]> {
  const { log } = await load(workspace, id);
  return log.filter((entry) => entry.type === "checkpoint").map(({ turn, time, tools }) => ({ turn, time, tools }));
}

/** The default turn is the last finished one. */
export async function readCheckpoint(workspace: Workspace, id?: string, turn?: number): Promise<Checkpoint> {
  const { log, conversationId } = await load(workspace, id);
  const checkpoints = log.filter((entry) => entry.type === "checkpoint");
  const found = checkpoints.findLast((entry) => turn === undefined || entry.turn === turn);
  if (!found) {
    const known = checkpoints.length > 0 ? `Its turns are 1 to ${checkpoints.length}.` : "It has finished no turn.";
    throw new EsgError("unknown-checkpoint", `The conversation has no such checkpoint. ${known}`);
  }
  const { program, transcript } = new Conversation(conversationId, log.slice(0, log.indexOf(found)));
  return { turn: found.turn, time: found.time, tools: found.tools, program, transcript };
}

async function load(workspace: Workspace, id?: string): Promise<{ conversationId: string; log: LogEntry[] }> {
  const conversationId = (await requireHeader(workspace, id)).summary.id;
  return { conversationId, log: await readLog(workspace, conversationId) };
}

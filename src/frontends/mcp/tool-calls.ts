/** Serves one call to a tool of the shared set, through the questions that its held calls raise. */
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type InputRequiredResult,
  type McpServer,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { type AgentTool, type CallOptions, callTool } from "../../agent/tools/tool.ts";
import type { ApprovalRequest } from "../../core/ledger.ts";
import { isWaiting } from "../../render/calls.ts";
import { decide, type Inquiries, offersForms } from "./elicitation.ts";
import type { ProtocolGeneration } from "./resources.ts";
import type { Workspaces } from "./workspaces.ts";

/** How often one tool call may ask. A 2026-07-28 client counts too, and the official one gives up after 10. */
export const MAX_ROUNDS: Record<ProtocolGeneration, number> = { legacy: 1_000, modern: 8 };
const MAX_QUESTIONS = 20;

const TELL_THE_USER = "Tell the user what waits for them. The log of this server has the commands that they can use.";
const ASK_ON = "The user has decided on every call so far. Go on as if they had on this one too, and they are asked.";

export function reply(text: string, isError = false): CallToolResult {
  return { content: [{ type: "text", text }], isError };
}

export class ToolCalls {
  readonly #server: McpServer;
  readonly #workspaces: Workspaces;
  readonly #era: ProtocolGeneration;
  readonly #announceChange: (name: string) => void;
  readonly #inquiries: Inquiries;

  constructor(
    server: McpServer,
    workspaces: Workspaces,
    inquiries: Inquiries,
    era: ProtocolGeneration,
    announceChange: (name: string) => void,
  ) {
    this.#server = server;
    this.#workspaces = workspaces;
    this.#inquiries = inquiries;
    this.#era = era;
    this.#announceChange = announceChange;
  }

  serve(tool: AgentTool, given: unknown, context: ServerContext): Promise<CallToolResult | InputRequiredResult> {
    const { workspace: chosen, ...input } = given as { workspace?: string | null };
    const { signal, inputResponses } = context.mcpReq;
    const state = context.mcpReq.requestState<string>();
    const earlier = state === undefined ? undefined : this.#inquiries.take(state);

    return this.#workspaces.use(earlier?.workspace ?? (chosen || undefined), async (workspace, name) => {
      const leaveHeld = (text: string): CallToolResult => {
        this.#workspaces.handOver(name);
        return reply(`${text}\n${TELL_THE_USER}`, true);
      };
      signal.throwIfAborted();
      if (earlier && !(await decide(workspace, earlier, inputResponses))) return leaveHeld(earlier.text);

      const requests = new Map<string, ApprovalRequest>();
      const { text, isError, waiting } = await callTool(tool, input, {
        workspace,
        signal,
        onEvent: progressOf(context),
        afterHold: earlier !== undefined,
        // Only to learn the arguments: a 2026-07-28 client cannot be asked while a request is open.
        approve: (request) => void requests.set(request.id, request),
      });
      if (!tool.readOnly) this.#announceChange(name);
      if (!waiting) return reply(text, isError);

      const ids = new Set(waiting.map(({ id }) => id));
      const calls = (await workspace.calls()).filter((call) => ids.has(call.id) && isWaiting(call));
      if (calls.length === 0 || !this.#canAsk(context)) return leaveHeld(text);
      const rounds = (earlier?.rounds ?? 0) + 1;
      if (rounds > MAX_ROUNDS[this.#era]) return reply(`${text}\n${ASK_ON}`, true);
      return this.#inquiries.ask({ workspace: name, calls: calls.slice(0, MAX_QUESTIONS), text, rounds }, requests);
    });
  }

  #canAsk({ mcpReq }: ServerContext): boolean {
    const declared = Object(mcpReq.envelope)[CLIENT_CAPABILITIES_META_KEY];
    return offersForms(this.#era === "modern" ? declared : this.#server.server.getClientCapabilities());
  }
}

/** Tells a client that asked for progress of each step that starts. */
function progressOf({ mcpReq }: ServerContext): CallOptions["onEvent"] {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  return (event) => {
    if (event.type !== "step-start") return;
    const params = { progressToken, progress: ++progress, message: `${event.id} (${event.reason})` };
    // It fails only when the client has gone.
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
}

/** Offers the shared tool set over MCP, with tools to choose a workspace. */
import { type CallToolResult, McpServer, type ServerContext } from "@modelcontextprotocol/server";
import { z } from "zod";
import manifest from "../../package.json" with { type: "json" };
import { firstOf } from "../agent/tools/abridge.ts";
import { describeVariables } from "../agent/tools/replies.ts";
import { type CallOptions, callTool } from "../agent/tools/tool.ts";
import { describeStatus, workspaceTools } from "../agent/tools/workspace-tools.ts";
import { withSession } from "../workspace/workspace.ts";
import { type Era, offerResources } from "./resources.ts";
import type { Workspaces } from "./workspaces.ts";

const LISTED_WORKSPACES = 200;

// A name of dots alone would be lost from a resource's URI.
const newName = z
  .string()
  .refine(
    (name) => /^(?!\.\.?$)[^\p{Cc}\p{Cs}]{1,200}$/u.test(name),
    "Expected 1 to 200 characters of text, not . or ..",
  );
const workspaceName = z.string().max(4096).nullish().describe("The default is the current workspace");

export function createServer(workspaces: Workspaces, instructions: string, era: Era): McpServer {
  const server = new McpServer(
    { name: "esg", version: manifest.version },
    { instructions, capabilities: { tools: { listChanged: false }, resources: { subscribe: true } } },
  );
  const announceChange = offerResources(server, workspaces, era);

  for (const tool of workspaceTools) {
    const inputSchema = (tool.input as z.ZodObject).extend({ workspace: workspaceName });
    const annotations = { readOnlyHint: tool.readOnly === true };
    server.registerTool(tool.name, { description: tool.description, inputSchema, annotations }, (given, context) => {
      const { workspace: chosen, ...input } = given as { workspace?: string | null };
      const { signal } = context.mcpReq;
      return workspaces.use(chosen || undefined, async (workspace, name) => {
        signal.throwIfAborted();
        const { text, isError } = await callTool(tool, input, { workspace, signal, onEvent: progressOf(context) });
        if (!tool.readOnly) announceChange(name);
        return reply(text, isError);
      });
    });
  }

  server.registerTool(
    "open_workspace",
    {
      description:
        "Makes a workspace the current one, creating it if it is new, and gives its steps, variables and grants. " +
        "Each workspace is a separate program. One is open from the start.",
      inputSchema: z.object({ name: newName }),
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
    },
    ({ name }) =>
      workspaces.open(name, async (workspace) => {
        server.sendResourceListChanged();
        const [world, variables] = await withSession(workspace, async (session) => [
          session.effects.describe().trim(),
          describeVariables((await session.trace()).variables()),
        ]);
        const status = await describeStatus(workspace);
        return reply([`The current workspace is ${JSON.stringify(name)}.`, status, variables, world].join("\n\n"));
      }),
  );

  server.registerTool(
    "list_workspaces",
    {
      description: "Lists the workspaces, the current one first.",
      inputSchema: z.object({ prefix: z.string().nullish().describe("Lists only the names that start with this") }),
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    async ({ prefix }) => {
      const names = await workspaces.names();
      const { current } = workspaces;
      const others = names.filter((name) => name !== current && name.startsWith(prefix ?? ""));
      const lines = others.map((name) => JSON.stringify(name));
      return reply([`${JSON.stringify(current)} (current)`, ...firstOf(lines, LISTED_WORKSPACES)].join("\n"));
    },
  );
  return server;
}

function reply(text: string, isError = false): CallToolResult {
  return { content: [{ type: "text", text }], isError };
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

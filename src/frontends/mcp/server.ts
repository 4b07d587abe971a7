/** Offers the shared tool set over MCP, with tools to choose a workspace. */
import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import manifest from "../../../package.json" with { type: "json" };
import { firstOf } from "../../agent/tools/abridge.ts";
import { describeVariables } from "../../agent/tools/replies.ts";
import { describeStatus, workspaceTools } from "../../agent/tools/workspace-tools.ts";
import { offerResources, type ProtocolGeneration } from "./resources.ts";
import { MAX_ROUNDS, reply, ToolCalls } from "./tool-calls.ts";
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

export function createServer(workspaces: Workspaces, instructions: string, era: ProtocolGeneration): McpServer {
  const server = new McpServer(
    { name: "esg", version: manifest.version },
    {
      instructions,
      capabilities: { tools: { listChanged: false }, resources: { subscribe: true } },
      inputRequired: { maxRounds: MAX_ROUNDS.legacy + 1 },
    },
  );
  const calls = new ToolCalls(server, workspaces, era, offerResources(server, workspaces, era));

  for (const tool of workspaceTools) {
    const inputSchema = (tool.input as z.ZodObject).extend({ workspace: workspaceName });
    const annotations = { readOnlyHint: tool.readOnly === true };
    server.registerTool(tool.name, { description: tool.description, inputSchema, annotations }, (given, context) =>
      calls.serve(tool, given, context),
    );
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
        const world = await workspace.internal.describeTools();
        const variables = describeVariables((await workspace.internal.trace()).variables());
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

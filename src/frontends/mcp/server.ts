/** Offers the shared tool set over MCP, with tools to choose a workspace. */
import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import manifest from "../../../package.json" with { type: "json" };
import { firstOf } from "../../agent/tools/abridge.ts";
import { describeVariables } from "../../agent/tools/replies.ts";
import { describeStatus, workspaceTools } from "../../agent/tools/workspace-tools.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";
import { Inquiries } from "./elicitation.ts";
import { instructionsOf } from "./instructions.ts";
import { Reach } from "./reach.ts";
import { offerResources, type ProtocolGeneration } from "./resources.ts";
import { MAX_ROUNDS, reply, ToolCalls } from "./tool-calls.ts";
import { Workspaces } from "./workspaces.ts";

/** Room for the largest step, with its escapes. */
export const MAX_MESSAGE_BYTES = 32 * 2 ** 20;
const LISTED_WORKSPACES = 200;

// A name of dots alone would be lost from a resource's URI.
const newName = z
  .string()
  .refine(
    (name) => /^(?!\.\.?$)[^\p{Cc}\p{Cs}]{1,200}$/u.test(name),
    "Expected 1 to 200 characters of text, not . or ..",
  );
const workspaceName = z.string().max(4096).nullish().describe("The default is the current workspace");

export interface McpServerOptions extends WorkspaceOptions {
  /** Stored workspaces that the server may reach, beside its own. */
  shared?: readonly string[];
}

/** What outlives an `McpServer`, of which HTTP has one for each session or request. */
export interface SharedState {
  workspaces: Workspaces;
  instructions: string;
  inquiries: Inquiries;
  /** The current workspace then never changes, or one client could send another's code to the wrong program. */
  hasManyClients: boolean;
  /** Tells every client's subscribers of a change to a workspace. The default tells those of the one server. */
  announce?: (name: string) => void;
}

export async function openSharedState(
  { shared = [], ...options }: McpServerOptions,
  log: (text: string) => void,
  { hasManyClients }: Pick<SharedState, "hasManyClients">,
): Promise<SharedState> {
  const workspaces = new Workspaces(options, new Reach(options, shared, log), log);
  const instructions = instructionsOf(await workspaces.describeWorld());
  return { workspaces, instructions, inquiries: new Inquiries(), hasManyClients };
}

/** `notify` tells this server's subscribers of a change to a workspace. */
export function createServer(
  { workspaces, instructions, inquiries, hasManyClients, announce }: SharedState,
  era: ProtocolGeneration,
): { server: McpServer; notify: (name: string) => void } {
  const server = new McpServer(
    { name: "esg", version: manifest.version },
    {
      instructions,
      capabilities: { tools: { listChanged: false }, resources: { subscribe: true } },
      inputRequired: { maxRounds: MAX_ROUNDS.legacy + 1 },
    },
  );
  const notify = offerResources(server, workspaces, era);
  const calls = new ToolCalls(server, workspaces, inquiries, era, announce ?? notify);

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
        (hasManyClients
          ? "Creates a workspace if it is new, and gives its steps, variables and grants. Name it in each call that is for it. "
          : "Makes a workspace the current one, creating it if it is new, and gives its steps, variables and grants. ") +
        "Each workspace is a separate program. One is open from the start.",
      inputSchema: z.object({ name: newName }),
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
    },
    ({ name }) =>
      workspaces.open(name, { makesCurrent: !hasManyClients }, async (workspace) => {
        server.sendResourceListChanged();
        const world = await workspace.internal.describeTools();
        const variables = describeVariables((await workspace.internal.trace()).variables());
        const status = await describeStatus(workspace);
        const quoted = JSON.stringify(name);
        const opened = hasManyClients
          ? `The workspace is open. Pass workspace: ${quoted} with each call that is for it.`
          : `The current workspace is ${quoted}.`;
        return reply([opened, status, variables, world].join("\n\n"));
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
  return { server, notify };
}

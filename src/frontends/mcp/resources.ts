/** Each workspace's program and graph, as MCP resources. Reading one runs no step. */
import { type McpServer, ResourceNotFoundError, ResourceTemplate } from "@modelcontextprotocol/server";
import { EsgError } from "../../core/errors.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Workspaces } from "./workspaces.ts";

/** "modern" is the protocol from 2026-07-28 on, where the library keeps the subscriptions. */
export type ProtocolGeneration = "legacy" | "modern";

/** A store may hold thousands. The others can still be read by their URI. */
const LISTED = 100;

const RESOURCES = [
  {
    kind: "program",
    mimeType: "text/javascript",
    description: "The program's text, which esg run takes as a file",
    read: async (workspace: Workspace): Promise<string> => workspace.source(),
  },
  {
    kind: "graph",
    mimeType: "application/json",
    description: "The steps with their state, and the names through which they depend on each other",
    async read(workspace: Workspace): Promise<string> {
      const [{ status }, graph] = await Promise.all([workspace.internal.trace(), workspace.graph()]);
      return JSON.stringify({ steps: status.steps, edges: graph.edges });
    },
  },
];

const uriOf = (name: string, kind: string): string =>
  `esg://workspaces/${encodeURIComponent(name.toWellFormed())}/${kind}`;

export const urisOf = (name: string): string[] => RESOURCES.map(({ kind }) => uriOf(name, kind));

/** Returns the function that tells subscribers of a change to a workspace. */
export function offerResources(
  server: McpServer,
  workspaces: Workspaces,
  era: ProtocolGeneration,
): (name: string) => void {
  for (const { kind, mimeType, description, read } of RESOURCES) {
    const template = new ResourceTemplate(`esg://workspaces/{name}/${kind}`, {
      async list() {
        const names = [...new Set([workspaces.current, ...(await workspaces.names())])].slice(0, LISTED);
        return { resources: names.map((name) => ({ uri: uriOf(name, kind), name: `${name} ${kind}` })) };
      },
    });
    server.registerResource(kind, template, { mimeType, description }, async ({ href: uri }, { name }) => {
      try {
        return { contents: [{ uri, mimeType, text: await workspaces.use(decodeURIComponent(String(name)), read) }] };
      } catch (error) {
        const unknown = error instanceof URIError || (error instanceof EsgError && error.code === "unknown-workspace");
        throw unknown ? new ResourceNotFoundError(uri, error.message) : error;
      }
    });
  }

  const subscribed = new Set<string>();
  if (era === "legacy") {
    server.server.setRequestHandler("resources/subscribe", ({ params }) => {
      subscribed.add(params.uri);
      return {};
    });
    server.server.setRequestHandler("resources/unsubscribe", ({ params }) => {
      subscribed.delete(params.uri);
      return {};
    });
  }
  return (name) => {
    for (const uri of urisOf(name)) {
      // It fails only when the client has gone.
      if (era === "modern" || subscribed.has(uri)) server.server.sendResourceUpdated({ uri }).catch(() => {});
    }
  };
}

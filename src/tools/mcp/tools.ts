/** Turns the tools of an MCP server into tools for steps. */
import type { CallToolResult, Client, Tool as DeclaredTool } from "@modelcontextprotocol/client";
import { EsgError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import { wasNeverSent } from "../../effects/errors.ts";
import type { ToolDefinition } from "../../effects/tools/definition.ts";
import {
  applyOverrides,
  checkOptionNames,
  type ImportedTools,
  lostReply,
  parseIfJson,
  type ToolOverrides,
} from "../imported.ts";
import { borrowConnection, type McpConnection, type McpServerAddress, ownConnection } from "./connection.ts";

export interface McpOptions {
  overrides?: ToolOverrides;
  /** How long the server may take to start, and to list its tools. The default is 30 seconds. */
  startTimeoutMs?: number;
}

export type McpTools = ImportedTools & AsyncDisposable;

/** A call ends with its step's time limit. This is the longest that a timer can wait. */
const NO_TIMEOUT = 2 ** 31 - 1;
/** JSON-RPC's codes for a request that was turned away: unreadable, invalid, unknown method, bad parameters. */
const REJECTIONS = [-32700, -32600, -32601, -32602];

export async function toolsFromMcp(server: McpServerAddress | Client, options: McpOptions = {}): Promise<McpTools> {
  checkOptionNames(options, ["overrides", "startTimeoutMs"]);
  const { overrides, startTimeoutMs = 30_000 } = options;
  const connection = connectionTo(server, startTimeoutMs);
  try {
    const client = await connection.client();
    const signal = AbortSignal.timeout(startTimeoutMs);
    const listed = await client.listTools(undefined, { signal, timeout: NO_TIMEOUT }).catch((error: unknown) => {
      throw new EsgError("mcp-unavailable", `${connection.label} did not list its tools: ${messageOf(error)}.`);
    });
    const target = [connection.target, client.getServerVersion()];
    const tools = Object.fromEntries(listed.tools.map((tool) => [tool.name, definitionOf(tool, connection, target)]));
    applyOverrides(tools, overrides);
    return Object.assign(tools, { [Symbol.asyncDispose]: () => connection.close() });
  } catch (error) {
    await connection.close();
    throw error;
  }
}

function connectionTo(server: McpServerAddress | Client, timeoutMs: number): McpConnection {
  const given = Object(server);
  if (typeof given.callTool === "function") return borrowConnection(given);
  if (!given.command && !given.url)
    throw new EsgError("bad-option", "Give an MCP server as { command, args }, { url } or a connected client.");
  checkOptionNames(given, given.command ? ["command", "args", "env", "cwd"] : ["url", "headers", "type"]);
  return ownConnection(given, timeoutMs);
}

function definitionOf(tool: DeclaredTool, connection: McpConnection, target: unknown): ToolDefinition {
  return {
    description: tool.description ?? tool.title,
    effect: tool.annotations?.readOnlyHint === true ? "read" : "action",
    input: tool.inputSchema,
    output: tool.outputSchema,
    version: hashOf(JSON.stringify([tool, target])),
    run: async (args, { signal }) => valueOfResult(await call(connection, tool, args, signal)),
  };
}

async function call(
  connection: McpConnection,
  tool: DeclaredTool,
  args: unknown,
  signal: AbortSignal,
): Promise<CallToolResult> {
  const params = { name: tool.name, arguments: JSON.parse(JSON.stringify(args ?? {})) };
  // The error's text may speak of a timeout, but its code says that this call was not sent.
  const client = await connection.client().catch((error: unknown) => {
    throw Object.assign(new Error(messageOf(error)), { code: "ECONNREFUSED" });
  });
  try {
    // Given the output schema, the client would throw away the result of a call that has been carried out.
    const toolDefinition = { ...tool, outputSchema: undefined };
    return await client.callTool(params, { signal, timeout: NO_TIMEOUT, toolDefinition });
  } catch (error) {
    const { code, status } = Object(error);
    // These are how a server that has restarted says that it does not know the session.
    if (status === 400 || status === 404) await connection.drop();
    const isRefused = (status >= 400 && status < 500) || status === 503 || REJECTIONS.includes(code);
    throw isRefused || code === "NOT_CONNECTED" || wasNeverSent(error) ? error : lostReply(connection.label, error);
  }
}

function valueOfResult({ content = [], structuredContent, isError }: CallToolResult): unknown {
  const texts = content.flatMap((part) => (part.type === "text" ? [part.text] : []));
  if (isError) {
    const message = texts.join("\n") || "The tool reported an error, without a message";
    throw Object.assign(new Error(message), structuredContent !== undefined && { data: structuredContent });
  }
  if (structuredContent !== undefined) return structuredContent;
  // Images and resources would be lost in text.
  if (texts.length < content.length) return content;
  return texts.length === 0 ? undefined : parseIfJson(texts.join("\n"));
}

/** Runs the MCP server until its client leaves. */
import type { Readable, Writable } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { WorkspaceOptions } from "../../engine/types.ts";
import { RULES } from "../../workspace/describe.ts";
import { Reach } from "./reach.ts";
import { createServer } from "./server.ts";
import { Workspaces } from "./workspaces.ts";

/** Room for the largest step, with its escapes. The transport closes the connection past it. */
const MAX_MESSAGE_BYTES = 32 * 2 ** 20;

export interface ClientChannel {
  input: Readable;
  output: Writable;
  signal: AbortSignal;
  /** Tells the person who runs the server something that is not for the model. */
  log(text: string): void;
}

export interface McpServerOptions extends WorkspaceOptions {
  /** Stored workspaces that the server may reach, beside its own. */
  shared?: readonly string[];
}

export async function serve(
  { shared = [], ...options }: McpServerOptions,
  { input, output, signal, log }: ClientChannel,
): Promise<void> {
  const workspaces = new Workspaces(options, new Reach(options, shared, log), log);
  const onerror = (error: Error): void => log(error.message.slice(0, 500));
  const instructions = `${RULES}\n\n${await workspaces.describeWorld()}`;
  const transport = new StdioServerTransport(input, output, { maxBufferSize: MAX_MESSAGE_BYTES });
  const handle = serveStdio(({ era }) => createServer(workspaces, instructions, era), { transport, onerror });
  await new Promise<void>((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
    if (signal.aborted) resolve();
    signal.addEventListener("abort", () => resolve());
  });
  // Closing the connection cancels the calls in progress, for which the workspaces wait.
  await handle.close();
  await workspaces.close();
  await new Promise((resolve) => output.end(resolve));
}

/** Runs the MCP server until its client leaves. */
import type { Readable, Writable } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { RULES } from "../workspace/describe.ts";
import type { WorkspaceOptions } from "../workspace/types.ts";
import { createServer } from "./server.ts";
import { Workspaces } from "./workspaces.ts";

/** Room for the largest step, with its escapes. The transport closes the connection past it. */
const MAX_MESSAGE_BYTES = 32 * 2 ** 20;

export interface Connection {
  input: Readable;
  output: Writable;
  signal: AbortSignal;
  onError(error: Error): void;
}

export async function serve(options: WorkspaceOptions, { input, output, signal, onError }: Connection): Promise<void> {
  const workspaces = new Workspaces(options);
  const instructions = `${RULES}\n\n${await workspaces.describeWorld()}`;
  const transport = new StdioServerTransport(input, output, { maxBufferSize: MAX_MESSAGE_BYTES });
  const handle = serveStdio(({ era }) => createServer(workspaces, instructions, era), { transport, onerror: onError });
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

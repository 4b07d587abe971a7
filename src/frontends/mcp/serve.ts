/** Runs the MCP server until its client leaves. */
import type { Readable, Writable } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { createServer, MAX_MESSAGE_BYTES, type McpServerOptions, openSharedState } from "./server.ts";

export interface ClientChannel {
  input: Readable;
  output: Writable;
  signal: AbortSignal;
  /** Tells the person who runs the server something that is not for the model. */
  log(text: string): void;
}

export async function serve(options: McpServerOptions, { input, output, signal, log }: ClientChannel): Promise<void> {
  const shared = await openSharedState(options, log, { hasManyClients: false });
  const onerror = (error: Error): void => log(error.message.slice(0, 500));
  const transport = new StdioServerTransport(input, output, { maxBufferSize: MAX_MESSAGE_BYTES });
  const handle = serveStdio(({ era }) => createServer(shared, era).server, { transport, onerror });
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
  await shared.workspaces.close();
  await new Promise((resolve) => output.end(resolve));
}

/** Runs the MCP server on a port until it is told to stop. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";
import { EsgError, messageOf } from "../../core/errors.ts";
import { createGuard, errorResponse, hostnameOf } from "./http-access.ts";
import { HttpEndpoint } from "./http-endpoint.ts";
import { type McpServerOptions, openSharedState } from "./server.ts";

const PATH = "/mcp";

export interface HttpChannel {
  port: number;
  host: string;
  /** Other names by which clients reach it, as through a proxy. */
  allowedHosts: readonly string[];
  token: string;
  signal: AbortSignal;
  /** Tells the person who runs the server something that is not for the model. */
  log(text: string): void;
}

export async function serveHttp(options: McpServerOptions, channel: HttpChannel): Promise<void> {
  const { port, host, allowedHosts, token, signal, log } = channel;
  const guard = createGuard(token, [host, ...allowedHosts]);
  const shared = await openSharedState(options, log, { hasManyClients: true });
  const endpoint = new HttpEndpoint(shared, (error) => log(error.message.slice(0, 500)));
  const respond = async (request: Request): Promise<Response> =>
    guard(request) ??
    (new URL(request.url).pathname === PATH
      ? endpoint.respond(request)
      : errorResponse(404, `The server is at ${PATH}`));
  // What fails here is a request that is malformed, or whose client has gone.
  const server = createServer((incoming, outgoing) =>
    exchange(incoming, outgoing, respond).catch(() => outgoing.destroy()),
  );
  try {
    await once(server.listen(port, host), "listening").catch((error: unknown) => {
      throw new EsgError(
        "bad-usage",
        `The server cannot start: ${messageOf(error)}. Give another --http port or --host.`,
      );
    });
    log(`Listening at http://${hostnameOf(host)}:${(server.address() as AddressInfo).port}${PATH}`);
    if (!signal.aborted) await once(signal, "abort");
  } finally {
    server.close();
    await endpoint.close();
    server.closeAllConnections();
    await shared.workspaces.close();
  }
}

async function exchange(
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  respond: (request: Request) => Promise<Response>,
): Promise<void> {
  const gone = new AbortController();
  outgoing.on("close", () => outgoing.writableFinished || gone.abort());
  const { method = "GET", url = "/", headersDistinct } = incoming;
  const request = new Request(new URL(url, "http://localhost"), {
    method,
    headers: Object.entries(headersDistinct).map(([name, values = []]): [string, string] => [name, values.join(", ")]),
    body: method === "POST" ? ReadableStream.from(incoming) : undefined,
    duplex: "half",
    signal: gone.signal,
  });
  const { status, headers, body } = await respond(request);
  // The rest of a body that was refused is never read, so its connection cannot carry another request.
  if (status >= 400) outgoing.setHeader("connection", "close");
  // A stream of events may stay empty for long, and its client waits for the headers.
  outgoing.writeHead(status, Object.fromEntries(headers)).flushHeaders();
  if (body) await pipeline(body, outgoing, { signal: gone.signal });
  else outgoing.end();
}

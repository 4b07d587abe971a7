/** Streamable HTTP for both generations of the protocol, as a function from requests to responses. */
import { randomUUID } from "node:crypto";
import {
  createMcpHandler,
  isLegacyRequest,
  type McpHttpHandler,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { errorResponse } from "./http-access.ts";
import { urisOf } from "./resources.ts";
import { createServer, MAX_MESSAGE_BYTES, type SharedState } from "./server.ts";

/** Clients often leave without a word. Past this, the session that was used longest ago is ended. */
const MAX_SESSIONS = 100;
const BODY_LIMIT = { maxRequestBodySize: MAX_MESSAGE_BYTES };

interface HttpSession {
  transport: WebStandardStreamableHTTPServerTransport;
  notify(name: string): void;
}

export class HttpEndpoint {
  readonly #shared: SharedState;
  readonly #modern: McpHttpHandler;
  /** A 2025 client needs one, as it answers a question in another request than that which raised it. */
  readonly #sessions = new Map<string, HttpSession>();

  constructor(shared: SharedState, onerror: (error: Error) => void) {
    this.#shared = { ...shared, announce: (name) => this.#announce(name) };
    const factory = (): ReturnType<typeof createServer>["server"] => createServer(this.#shared, "modern").server;
    this.#modern = createMcpHandler(factory, { legacy: "reject", onerror, ...BODY_LIMIT });
  }

  async respond(request: Request): Promise<Response> {
    if (!(await isLegacyRequest(request, undefined, BODY_LIMIT))) return this.#modern.fetch(request);
    const id = request.headers.get("mcp-session-id");
    if (id === null) return this.#startSession(request);
    const session = this.#sessions.get(id);
    if (!session) return errorResponse(404, "Session not found");
    this.#sessions.delete(id);
    this.#sessions.set(id, session);
    return session.transport.handleRequest(request);
  }

  /** Cancels the calls in progress. */
  async close(): Promise<void> {
    await Promise.all([
      this.#modern.close(),
      ...[...this.#sessions.values()].map(({ transport }) => transport.close()),
    ]);
  }

  async #startSession(request: Request): Promise<Response> {
    const { server, notify } = createServer(this.#shared, "legacy");
    const transport = new WebStandardStreamableHTTPServerTransport({
      ...BODY_LIMIT,
      sessionIdGenerator: randomUUID,
      onsessioninitialized: async (id) => {
        this.#sessions.set(id, { transport, notify });
        if (this.#sessions.size > MAX_SESSIONS) await this.#sessions.values().next().value?.transport.close();
      },
    });
    transport.onclose = () => void this.#sessions.delete(transport.sessionId ?? "");
    await server.connect(transport);
    return transport.handleRequest(request);
  }

  #announce(name: string): void {
    for (const { notify } of this.#sessions.values()) notify(name);
    for (const uri of urisOf(name)) this.#modern.notify.resourceUpdated(uri);
  }
}

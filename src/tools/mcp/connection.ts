/** Keeps a connection to one MCP server. */
import { resolve } from "node:path";
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { EsgError, messageOf } from "../../core/errors.ts";
import { checkHeaders, withoutCredentials } from "../imported.ts";

export type McpServerAddress =
  /** The server gets `env`, and of the host's variables only the likes of PATH and HOME. */
  | { command: string; args?: readonly string[]; env?: Readonly<Record<string, string>>; cwd?: string }
  /** "sse" is the transport that came before Streamable HTTP. */
  | { url: string | URL; headers?: Readonly<Record<string, string>>; type?: "http" | "sse" };

export interface McpConnection {
  /** For messages. It holds no argument, query or header, as those may be secret. */
  readonly label: string;
  /** What tells this server from another of the same make. */
  readonly target: unknown;
  client(): Promise<Client>;
  /** Makes the next call connect anew. */
  drop(): Promise<void>;
  close(): Promise<void>;
}

const STDERR_CHARS = 1_000;

/** The servers that this process has started, each with a way to its process id. */
const running = new Map<object, () => number | null>();

/** Not every server ends when its input does, and at exit there is no time to close one properly. */
function endServers(): void {
  for (const pidOf of running.values()) {
    const pid = pidOf();
    try {
      if (pid) process.kill(pid);
    } catch {
      // It has just ended by itself.
    }
  }
}

/** The caller keeps the job of closing it. */
export function borrowConnection(client: Client): McpConnection {
  const connected = async (): Promise<Client> => {
    if (client.transport) return client;
    throw new EsgError(
      "mcp-closed",
      "The MCP client is not connected. Connect it, and keep it open while it is in use.",
    );
  };
  return { label: "The MCP server", target: null, client: connected, async drop() {}, async close() {} };
}

/** Connects on first use, and again on the first use after the server has gone. No call is ever sent twice. */
export function ownConnection(address: McpServerAddress, timeoutMs: number): McpConnection {
  const { label, target } = identify(address);
  let current: Promise<Client> | undefined;
  let isClosed = false;
  const drop = async (): Promise<void> => {
    const client = await current?.catch(() => undefined);
    current = undefined;
    await client?.close();
  };
  return {
    label,
    target,
    drop,
    async client() {
      if (isClosed) throw new EsgError("mcp-closed", `${label} was closed. Keep it open while its tools are in use.`);
      if (current) return current;
      const forget = (): void => {
        if (current === attempt) current = undefined;
      };
      const attempt = connect(address, label, timeoutMs, forget);
      attempt.catch(forget);
      current = attempt;
      return attempt;
    },
    close() {
      isClosed = true;
      return drop();
    },
  };
}

function identify(address: McpServerAddress): Pick<McpConnection, "label" | "target"> {
  if ("command" in address) {
    const { command, args = [], env = {}, cwd = "." } = address;
    const target = [command, args, resolve(cwd), withoutCredentials(Object.entries(env))];
    return { label: `The MCP server ${JSON.stringify(command)}`, target };
  }
  const url = URL.parse(String(address.url));
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new EsgError("bad-option", "An MCP server's url must start with http:// or https://, and hold no password.");
  const target = [url.href, withoutCredentials(checkHeaders(address.headers))];
  return { label: `The MCP server at ${url.origin}`, target };
}

async function connect(
  address: McpServerAddress,
  label: string,
  timeoutMs: number,
  onClose: () => void,
): Promise<Client> {
  const client = new Client({ name: "esg", version: "1" }, { listMaxPages: 1_000 });
  const transport = transportOf(address);
  let printed = "";
  if (transport instanceof StdioClientTransport) {
    if (!process.listeners("exit").includes(endServers)) process.on("exit", endServers);
    running.set(transport, () => transport.pid);
    transport.stderr?.on("data", (chunk) => {
      printed = (printed + chunk).slice(-STDERR_CHARS);
    });
  }
  transport.onclose = () => void running.delete(transport);
  // The client's own timeout starts only once the transport is open.
  const late = Promise.withResolvers<never>();
  const timer = setTimeout(() => late.reject(new Error(`it did not answer within ${timeoutMs} ms`)), timeoutMs);
  try {
    await Promise.race([client.connect(transport, { timeout: timeoutMs + 1_000 }), late.promise]);
    client.onclose = onClose;
    // The transport forgets the id as it begins to close, seconds before it ends a server that lingers.
    const pid = running.get(transport)?.();
    if (pid) running.set(transport, () => pid);
    return client;
  } catch (error) {
    await transport.close();
    const reason = error instanceof Error && error.cause ? messageOf(error.cause) : messageOf(error);
    const next = "command" in address ? "Check that its command runs in a terminal." : "Check its url and headers.";
    const output = printed.trim() && ` It printed:\n${printed.trim()}`;
    throw new EsgError("mcp-unavailable", `${label} could not be reached: ${reason}. ${next}${output}`);
  } finally {
    clearTimeout(timer);
  }
}

function transportOf(
  address: McpServerAddress,
): StdioClientTransport | SSEClientTransport | StreamableHTTPClientTransport {
  if ("command" in address) {
    const { command, args = [], env, cwd } = address;
    return new StdioClientTransport({ command, args: [...args], env, cwd, stderr: "pipe" });
  }
  const Transport = address.type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Transport(new URL(address.url), { requestInit: { headers: checkHeaders(address.headers) } });
}

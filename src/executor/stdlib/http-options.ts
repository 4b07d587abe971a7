/** Reads the arguments of `http.request`, and refuses those that the host could not honour. */
import { URL } from "node:url";
import type { HttpAgent } from "./http-agent.ts";
import { codedError } from "./stream-native.ts";
import { unavailableError } from "./unavailable.ts";

export interface HttpOptions {
  protocol?: string;
  host?: string;
  hostname?: string;
  port?: number | string;
  defaultPort?: number;
  path?: string;
  method?: string;
  auth?: string;
  headers?: Record<string, unknown> | unknown[];
  setHost?: boolean;
  timeout?: number;
  signal?: AbortSignal;
  agent?: HttpAgent | false;
  /** How `node:https` says that it is the caller. */
  _defaultAgent?: HttpAgent;
}

/** Each changes where a request goes, or whom it trusts. */
const OF_THE_SOCKET = ["socketPath", "createConnection", "lookup", "localAddress", "ca", "cert", "key", "pfx"];

export function needsSocket(what: string): Error {
  return unavailableError(
    what,
    "a step cannot open a socket. Make a plain request with --allow-net, or do the work in a tool (--tools)",
  );
}

function optionsOfUrl({ protocol, hostname, port, pathname, search, username, password }: URL): HttpOptions {
  const auth = username || password ? `${decodeURIComponent(username)}:${decodeURIComponent(password)}` : undefined;
  return { protocol, hostname, port, path: pathname + search, auth };
}

export function readArguments(args: unknown[]): [options: HttpOptions, onResponse: (() => void) | undefined] {
  const [first, second] = args.filter((arg) => typeof arg !== "function");
  const url = typeof first === "string" ? new URL(first) : first instanceof URL ? first : undefined;
  const options = { ...(url ? optionsOfUrl(url) : (first as object)), ...(second as object) };
  return [options, args.find((arg) => typeof arg === "function") as (() => void) | undefined];
}

/** Where the request goes. `authority` is what the Host header says. */
export function targetOf(options: HttpOptions): { protocol: string; host: string; authority: string; path: string } {
  const { agent, _defaultAgent } = options;
  const expected = _defaultAgent?.protocol ?? "http:";
  const protocol = options.protocol || expected;
  if (protocol !== expected) {
    throw codedError(TypeError, "ERR_INVALID_PROTOCOL", `Protocol "${protocol}" not supported. Expected "${expected}"`);
  }
  const settings: Record<string, unknown> = { ...options, ...(agent ? agent.options : undefined) };
  const refused = OF_THE_SOCKET.find((name) => settings[name]);
  if (refused) throw needsSocket(`The request option ${refused}`);
  if (agent && ("connect" in agent || "proxy" in agent || "proxyOptions" in agent)) {
    throw needsSocket("An agent that makes its own connections, as to a proxy,");
  }
  const path = options.path || "/";
  if (/[^\u0021-\u00ff]/.test(path)) {
    throw codedError(TypeError, "ERR_UNESCAPED_CHARACTERS", "Request path contains unescaped characters");
  }
  if (!path.startsWith("/")) throw needsSocket('A request whose path does not begin with "/", as to a proxy,');
  const host = options.hostname || options.host || "localhost";
  const usual = protocol === "https:" ? 443 : 80;
  const port = Number(options.port || options.defaultPort || usual);
  const name = /:.*:/.test(host) && !host.startsWith("[") ? `[${host}]` : host;
  return { protocol, host, authority: port === usual ? name : `${name}:${port}`, path };
}

/** Who may reach the MCP server over HTTP. */
import { createHash, timingSafeEqual } from "node:crypto";
import {
  hostHeaderValidationResponse,
  localhostAllowedHostnames,
  originValidationResponse,
} from "@modelcontextprotocol/server";
import { EsgError } from "../../core/errors.ts";

const TOKEN = /^[\x21-\x7e]{16,1024}$/;

/** Gives the refusal for a request, or nothing if it may pass. */
export type HttpGuard = (request: Request) => Response | undefined;

export function errorResponse(status: number, message: string, headers?: Record<string, string>): Response {
  return Response.json({ jsonrpc: "2.0", error: { code: -32000, message }, id: null }, { status, headers });
}

/** `hostnames` are the names of this server, beside those of loopback. */
export function createGuard(token: string, hostnames: readonly string[]): HttpGuard {
  if (!TOKEN.test(token)) {
    throw new EsgError(
      "bad-usage",
      "--http needs a token of 16 or more ASCII characters, without spaces, in ESG_MCP_TOKEN. Make one with: openssl rand -hex 32",
    );
  }
  const allowed = [...localhostAllowedHostnames(), ...hostnames.map(hostnameOf)];
  // Digests have one length, so the time of the comparison says nothing of the token.
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return (request) => {
    // A web page can make a browser send requests here, also under a name of its own that it points at this address.
    const refusal = hostHeaderValidationResponse(request, allowed) ?? originValidationResponse(request, allowed);
    if (refusal) return refusal;
    const [, given = ""] = /^Bearer +(.+)$/i.exec(request.headers.get("authorization") ?? "") ?? [];
    if (timingSafeEqual(digest(given), digest(token))) return undefined;
    return errorResponse(401, "Send the server's token in the header Authorization: Bearer TOKEN", {
      "www-authenticate": 'Bearer realm="esg"',
    });
  };
}

/** As a URL spells it: in lower case, and an IPv6 address in brackets. */
export function hostnameOf(host: string): string {
  const url = URL.parse(`http://${/^[\da-f]*:[\da-f.]*:[\da-f:.]*$/i.test(host) ? `[${host}]` : host}`);
  if (url && url.href === `http://${url.hostname}/`) return url.hostname;
  throw new EsgError("bad-usage", `${JSON.stringify(host)} is not a host name. Leave out the scheme, port and path.`);
}

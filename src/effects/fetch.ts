import { messageOf } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import { errorDataOf, type Outcome, type Prepared } from "./action.ts";
import type { Access } from "./grants.ts";
import { errorAnswer, type FetchRequest, type FetchResponse, jsonAnswer, refusal } from "./wire.ts";

const MAX_BODY_BYTES = 64 * 2 ** 20;
const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIAL_HEADERS = ["authorization", "proxy-authorization", "cookie"];
const BODY_HEADERS = ["content-encoding", "content-language", "content-location", "content-type", "content-length"];
/** After these, nothing was sent. */
const UNSENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT/;

interface Hop {
  url: URL;
  method: string;
  headers: Headers;
  body: Buffer<ArrayBuffer> | undefined;
}

export function prepareFetch(access: Access, payload: string): Prepared {
  let first: Hop;
  let request: FetchRequest;
  try {
    request = JSON.parse(payload) as FetchRequest;
    const body = request.body === undefined ? undefined : Buffer.from(String(request.body), "base64");
    if (body && body.length > MAX_BODY_BYTES) throw new Error("the body is over the limit of 64 MB");
    first = {
      url: httpUrl(request.url),
      method: request.method.toUpperCase(),
      headers: new Headers(request.headers),
      body,
    };
    new Request(first.url, { method: first.method, body });
  } catch (error) {
    return { refusal: errorAnswer({ name: "TypeError", message: `fetch failed: ${messageOf(error)}` }) };
  }
  const { url, method, headers } = first;
  if (!access.canFetch(url)) {
    // Only the origin is kept, as the rest may hold keys.
    return { refusal: notGranted(url, ""), again: JSON.stringify({ url: url.origin, method: "GET", headers: [] }) };
  }
  return {
    effect: method === "GET" || method === "HEAD" ? "read" : "write",
    resource: url.origin,
    identity: hashOf(JSON.stringify(["fetch", method, url.href, [...headers], request.body, request.redirect])),
    // The query is left out, as keys are often passed there.
    describe: () => `${method} ${url.origin}${url.pathname}`,
    perform: ({ signal }) => follow(access, first, request.redirect, signal),
  };
}

function httpUrl(text: string, base?: URL): URL {
  const url = new URL(text, base);
  if (!/^https?:$/.test(url.protocol)) throw new Error(`only http: and https: can be fetched, not ${url.protocol}`);
  url.hash = "";
  return url;
}

function notGranted(url: URL, how: string): string {
  return refusal("not-granted", `Fetching ${url.origin}${how} is not allowed. Grant it with --allow-net ${url.host}`);
}

/** Redirects are followed here, so that each hop is checked before anything is sent to it. */
async function follow(
  access: Access,
  first: Hop,
  mode: FetchRequest["redirect"],
  signal: AbortSignal,
): Promise<Outcome> {
  const origins: string[] = [];
  const reads = first.method === "GET" || first.method === "HEAD";
  // Once the server has taken a write, nothing that goes wrong afterwards makes it safe to send again.
  let taken = false;
  try {
    for (let hop = first, count = 0; ; count++) {
      if (!origins.includes(hop.url.origin)) origins.push(hop.url.origin);
      const { url, ...init } = hop;
      const response = await fetch(url, { ...init, redirect: "manual", signal });
      const { status, statusText } = response;
      const failed = status >= 500 || status === 408 || status === 429;
      taken ||= !reads && !failed && status !== 307 && status !== 308;
      const location = response.headers.get("location");
      if (!REDIRECTS.includes(status) || location === null || mode === "manual") {
        const body = (await readBody(response)).toString("base64");
        const headers = [...response.headers];
        const answer: FetchResponse = { url: url.href, status, statusText, redirected: count > 0, headers, body };
        return { state: failed && !taken ? "failed" : "done", answer: jsonAnswer(answer), origins };
      }
      await response.body?.cancel();
      if (mode === "error") throw new Error("unexpected redirect");
      if (count === MAX_REDIRECTS) throw new Error(`more than ${MAX_REDIRECTS} redirects`);
      hop = redirect(hop, status, httpUrl(location, url));
      if (!access.canFetch(hop.url)) {
        const answer = notGranted(hop.url, `, to which ${url.origin} redirects,`);
        return { state: taken ? "done" : "failed", answer, origins, refusedOrigin: hop.url.origin };
      }
    }
  } catch (error) {
    const cause = errorDataOf((error as Error).cause ?? error);
    const code = String(cause.fields?.code);
    const state = taken ? "done" : reads || UNSENT.test(code) ? "failed" : "unknown";
    const message = `fetch failed: ${cause.message || code}`;
    return { state, answer: errorAnswer({ name: "TypeError", message, cause }), origins };
  }
}

/** The next request, as the Fetch standard makes it. */
function redirect(from: Hop, status: number, url: URL): Hop {
  const headers = new Headers(from.headers);
  if (url.origin !== from.url.origin) for (const name of CREDENTIAL_HEADERS) headers.delete(name);
  const becomesGet = status === 303 ? from.method !== "HEAD" : status <= 302 && from.method === "POST";
  if (!becomesGet) return { ...from, url, headers };
  for (const name of BODY_HEADERS) headers.delete(name);
  return { url, method: "GET", headers, body: undefined };
}

async function readBody(response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new Error("the response is over the limit of 64 MB");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Turns what a step gave to `fetch` into a call that the ledger can judge and make. */
import { messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import { changesOutside, isAction } from "../call-record.ts";
import { errorDataOf, isUnknownStatus, wasNeverSent } from "../errors.ts";
import type { AccessPolicy } from "../grants.ts";
import { likenessOf, type Mask } from "../likeness.ts";
import type { CallOutcome, OutsideCall, RefusedCall } from "../outside-call.ts";
import type { SecretVault } from "../secrets/secrets.ts";
import { type IncomingReply, type OutgoingRequest, sendWithSecrets } from "../secrets/send.ts";
import { identifyData } from "../tools/identity.ts";
import { errorAnswer, type FetchRequest, type FetchResponse, jsonAnswer, MAX_BODY_BYTES, refusal } from "../wire.ts";
import type { RequestEffectFinder } from "./effects.ts";
import { type HttpRequest, IDEMPOTENCY_HEADERS, lastingHeaders, requestData, withoutBoundary } from "./identity.ts";
import { sendVerbatim, type VerbatimReply } from "./verbatim.ts";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIAL_HEADERS = ["authorization", "proxy-authorization", "cookie"];
const BODY_HEADERS = ["content-encoding", "content-language", "content-location", "content-type", "content-length"];

export function prepareFetch(
  access: AccessPolicy,
  effectOf: RequestEffectFinder,
  secrets: SecretVault,
  payload: string,
): OutsideCall | RefusedCall {
  let first: HttpRequest;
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
    new Request(first.url, { method: first.method, body: request.isVerbatim ? undefined : body });
    if (request.isVerbatim) checkHostHeader(first);
  } catch (error) {
    return { refusal: errorAnswer({ name: "TypeError", message: `fetch failed: ${messageOf(error)}` }) };
  }
  const { url, method, headers } = first;
  if (!access.canFetch(url)) {
    // Only the origin is kept, as the rest may hold keys.
    return { refusal: notGranted(url, ""), again: JSON.stringify({ url: url.origin, method: "GET", headers: [] }) };
  }
  const effect = effectOf(method, url);
  const data = requestData(first);
  const identify = (mask?: Mask): string => hashOf(`fetch ${identifyData(data, { mask })}`);
  const hashWith = (counted: [string, string][], body: string | undefined): string =>
    hashOf(JSON.stringify([request.isVerbatim ? "http" : "fetch", method, url.href, counted, body, request.redirect]));
  const exact = (): string => {
    const plain = withoutBoundary(first);
    return hashWith(lastingHeaders(plain.headers), plain === first ? request.body : plain.body?.toString("base64"));
  };
  const keyHeader = IDEMPOTENCY_HEADERS.find((name) => headers.get(name));
  // The query is left out, as keys are often passed there.
  const target = `${method} ${url.origin}${url.pathname}`;
  return {
    target,
    effect,
    resource: url.origin,
    identity: identify(),
    exact: changesOutside(effect) ? undefined : exact(),
    likeness: isAction(effect) ? likenessOf(identify) : undefined,
    idempotent: keyHeader !== undefined,
    sentKey: keyHeader && (headers.get(keyHeader) as string),
    formerIdentity: () => hashWith([...headers], request.body),
    describe: () => target,
    perform: ({ signal }, sentKey) => {
      const sent = new Headers(headers);
      if (keyHeader && sentKey) sent.set(keyHeader, sentKey);
      return follow(access, secrets, { ...first, headers: sent }, request, signal);
    },
  };
}

/** The answer for a request that a person says was carried out. `result` is the body: text as it is, else as JSON. */
export function fetchAnswerOf(target: string, result: unknown): string {
  const isText = typeof result === "string" || result === undefined;
  const answer: FetchResponse = {
    url: target.slice(target.indexOf(" ") + 1),
    status: 200,
    statusText: "OK",
    redirected: false,
    headers: [["content-type", isText ? "text/plain" : "application/json"]],
    body: Buffer.from(isText ? (result ?? "") : JSON.stringify(result)).toString("base64"),
  };
  return jsonAnswer(answer);
}

function httpUrl(text: string, base?: URL): URL {
  const url = new URL(text, base);
  if (!/^https?:$/.test(url.protocol)) throw new Error(`only http: and https: can be fetched, not ${url.protocol}`);
  url.hash = "";
  return url;
}

/** A server that several sites share would pass the request on to the one that the header names, granted or not. */
function checkHostHeader({ url, headers }: HttpRequest): void {
  const named = headers.get("host");
  if (named === null || named.toLowerCase().replace(/:\d+$/, "") === url.hostname) return;
  throw new Error(`the Host header must name ${url.hostname}, where the request goes. Put ${named} in the URL`);
}

export function notGranted(url: URL, how: string): string {
  return refusal("not-granted", `Fetching ${url.origin}${how} is not allowed. Grant it with --allow-net ${url.host}`);
}

/** Redirects are followed here, so that each hop is checked before anything is sent to it. */
async function follow(
  access: AccessPolicy,
  secrets: SecretVault,
  first: HttpRequest,
  { redirect: mode, isVerbatim }: FetchRequest,
  signal: AbortSignal,
): Promise<CallOutcome> {
  const origins: string[] = [];
  const reads = first.method === "GET" || first.method === "HEAD";
  // Once the server has taken a write, nothing that goes wrong afterwards makes it safe to send again.
  let taken = false;
  const send = isVerbatim ? (url: URL, init: OutgoingRequest) => sendVerbatim(url, init, !secrets.isEmpty) : fetch;
  try {
    for (let hop = first, count = 0; ; count++) {
      if (!origins.includes(hop.url.origin)) origins.push(hop.url.origin);
      const { url, ...init } = hop;
      const response = await sendWithSecrets(
        secrets,
        url,
        { ...init, redirect: "manual", signal },
        MAX_BODY_BYTES,
        send,
      );
      const { status, statusText } = response;
      taken ||= !reads && status < 400 && status !== 307 && status !== 308;
      const location = response.headers.get("location");
      if (!REDIRECTS.includes(status) || location === null || mode === "manual") {
        const body = (await readBody(response)).toString("base64");
        const headers = (response as Partial<VerbatimReply>).rawHeaders ?? [...response.headers];
        const answer: FetchResponse = {
          url: url.href,
          status,
          statusText,
          redirected: count > 0,
          headers,
          body,
          isVerbatim,
        };
        const state = taken || status < 400 ? "done" : isUnknownStatus(status) ? "unknown" : "failed";
        // Headers such as Date differ every time, so they do not say whether a read has a new answer.
        return { state, answer: jsonAnswer(answer), content: hashOf(`${status} ${body}`), origins };
      }
      await response.body?.cancel();
      if (mode === "error") throw new Error("unexpected redirect");
      if (count === MAX_REDIRECTS) throw new Error(`more than ${MAX_REDIRECTS} redirects`);
      // A header is read as Latin-1, but servers write an address in UTF-8.
      hop = redirect(hop, status, httpUrl(Buffer.from(location, "latin1").toString(), url));
      if (!access.canFetch(hop.url)) {
        const answer = notGranted(hop.url, `, to which ${url.origin} redirects,`);
        return { state: taken ? "done" : "failed", answer, origins, refusedOrigin: hop.url.origin };
      }
    }
  } catch (error) {
    const cause = errorDataOf((error as Error).cause ?? error);
    const state = taken ? "done" : wasNeverSent(error) ? "failed" : "unknown";
    const message = `fetch failed: ${cause.message || cause.fields?.code}`;
    return { state, answer: errorAnswer({ name: "TypeError", message, cause }), origins };
  }
}

/** The next request, as the Fetch standard makes it. */
function redirect(from: HttpRequest, status: number, url: URL): HttpRequest {
  const headers = new Headers(from.headers);
  if (url.origin !== from.url.origin) for (const name of CREDENTIAL_HEADERS) headers.delete(name);
  const becomesGet = status === 303 ? from.method !== "HEAD" : status <= 302 && from.method === "POST";
  if (!becomesGet) return { ...from, url, headers };
  for (const name of BODY_HEADERS) headers.delete(name);
  return { url, method: "GET", headers, body: undefined };
}

async function readBody(response: IncomingReply): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new Error("the response is over the limit of 64 MB");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

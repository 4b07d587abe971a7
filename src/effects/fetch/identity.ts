/** What makes two requests the same call. */
import { isUtf8 } from "node:buffer";
import { hashOf } from "../../core/hash.ts";
import { looksRandom } from "../likeness.ts";

export interface HttpRequest {
  url: URL;
  method: string;
  headers: Headers;
  body: Buffer<ArrayBuffer> | undefined;
}

export const IDEMPOTENCY_HEADERS = ["idempotency-key", "x-idempotency-key"];
/** Clients make these up for each attempt: trace ids, request ids, retry counts and telemetry. */
const PER_ATTEMPT =
  /^(?:traceparent|tracestate|baggage|b3|sentry-trace|newrelic|content-length)$|^(?:x-b3|x-datadog|amz-sdk)-|(?:trace|request|correlation|span)-(?:id|context)$|retry|attempt|-telemetry$|^x-stainless-timeout$/;

/** The headers that say what is asked. */
export function lastingHeaders(headers: Headers): [string, string][] {
  return [...headers].filter(
    ([name, value]) => !PER_ATTEMPT.test(name) && !(IDEMPOTENCY_HEADERS.includes(name) && looksRandom(value)),
  );
}

const BOUNDARY = /(?<=;\s*boundary=)"?([^";]+)"?/i;

/** Clients draw a new multipart boundary for each request. Gives the request itself if it has none. */
export function withoutBoundary(request: HttpRequest): HttpRequest {
  const type = request.headers.get("content-type") ?? "";
  const boundary = BOUNDARY.exec(type)?.[1];
  if (!boundary || !request.body) return request;
  const headers = new Headers(request.headers);
  headers.set("content-type", type.replace(BOUNDARY, ""));
  // Only at the start of a line is it a delimiter, and not part of a field.
  const parts = `\r\n${request.body.toString("latin1")}`.replaceAll(`\r\n--${boundary}`, "\r\n--\0");
  return { ...request, headers, body: Buffer.from(parts, "latin1") };
}

/** The request as data, in which the order and spelling of fields no longer show. */
export function requestData(request: HttpRequest): unknown {
  const plain = withoutBoundary(request);
  const { url, method, headers, body } = plain;
  return {
    method,
    url: url.origin + url.pathname,
    query: formData(url.search.slice(1)),
    headers: Object.fromEntries(lastingHeaders(headers)),
    body: plain === request ? bodyData(body, headers.get("content-type") ?? "") : { parts: body?.toString("latin1") },
  };
}

function bodyData(body: Buffer | undefined, type: string): unknown {
  if (!body || body.length === 0) return undefined;
  if (!isUtf8(body)) return { bytes: hashOf(body) };
  const text = body.toString();
  if (/x-www-form-urlencoded/i.test(type)) return { form: formData(text) };
  try {
    return { json: JSON.parse(text, keepLongNumbers) };
  } catch {
    return { text };
  }
}

/** Two 64-bit ids that round to the same number are still two ids. */
function keepLongNumbers(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source ?? "";
  return typeof value === "number" && source.length > 15 && source !== String(value) ? { digits: source } : value;
}

function formData(text: string): unknown {
  const fields = [...new URLSearchParams(text)];
  // Escapes that are not UTF-8 would all be decoded to the same character.
  if (fields.some((field) => field.join().includes("\uFFFD"))) return text;
  const byName = Map.groupBy(fields, ([name]) => name);
  return Object.fromEntries([...byName].map(([name, all]) => [name, all.length > 1 ? all : all[0]?.[1]]));
}

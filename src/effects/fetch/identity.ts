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

/** The request as data, in which the order and spelling of fields no longer show. */
export function requestData({ url, method, headers, body }: HttpRequest): unknown {
  const boundary = /boundary="?([^";]+)/i.exec(headers.get("content-type") ?? "")?.[1];
  const lasting = lastingHeaders(headers).map(([name, value]) => [
    name,
    boundary && name === "content-type" ? value.replace(boundary, "") : value,
  ]);
  return {
    method,
    url: url.origin + url.pathname,
    query: formData(url.search.slice(1)),
    headers: Object.fromEntries(lasting),
    body: bodyData(body, headers.get("content-type") ?? "", boundary),
  };
}

function bodyData(body: Buffer | undefined, type: string, boundary: string | undefined): unknown {
  if (!body || body.length === 0) return undefined;
  if (boundary) return { parts: body.toString("latin1").replaceAll(boundary, "") };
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

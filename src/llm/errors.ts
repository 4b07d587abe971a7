/** Reads a provider's failure, and explains it in one line with a next step. */
import { stripVTControlCharacters } from "node:util";
import { EsgError, messageOf } from "../core/errors.ts";
import { type ModelEndpoint, PROVIDERS } from "./settings.ts";

const MAX_DETAIL_CHARS = 200;

/** An error inside a stream comes after a 200. Its code or type says which status it stands for. */
const STREAM_STATUSES: [RegExp, number][] = [
  [/rate_limit|resource_exhausted/i, 429],
  [/server|api_error|overloaded|timeout|unavailable|internal|upstream/i, 500],
  [/authentication/i, 401],
];

/** OpenAI streams some models only to organisations that it has verified, and a few servers stream none. */
export const REFUSES_STREAMING = /verified to stream|support(ed)?\b.*\bstream|\bstream.*not support/i;

export type ModelFailureKind =
  /** No connection was made, or it was lost before the answer began. */
  | "connection"
  /** The reply began, and did not end as one should. */
  | "broken"
  /** Node's `fetch` gave up after five minutes without a byte. */
  | "silent"
  | "auth"
  | "forbidden"
  | "unknown-model"
  | "quota"
  | "rate-limit"
  | "server"
  | "request";

export interface ModelFailure {
  kind: ModelFailureKind;
  status: number | undefined;
  /** The provider's own words, for people. */
  message: string;
  /** The error's code, type, parameter and message together, for matching. */
  text: string;
  headers: Headers | undefined;
  cause: unknown;
}

/** It reads only what the errors of the OpenAI and Anthropic clients share. */
export function readFailure(error: unknown): ModelFailure {
  const thrown = Object(error);
  // Gemini wraps the error in a list, and Anthropic in a second `error`.
  const outer = Array.isArray(thrown.error) ? thrown.error[0] : thrown.error;
  const body = outer?.error ?? outer;
  const { code, type, param } = Object(body);
  const causes = causesOf(error);
  // A failed connection says only "Connection error." at the top; its cause has the reason.
  const message =
    typeof body?.message === "string"
      ? [thrown.status, body.message].filter(Boolean).join(" ")
      : messageOf(causes.at(-1)) || messageOf(error);
  const text = [code, type, param, message].filter(Boolean).join(" ");
  const status: number | undefined = thrown.status ?? (body ? statusInStream(code, type) : undefined);
  const kind = status === undefined ? kindWithoutStatus(causes) : kindOf(status, text);
  return { kind, status, message, text, headers: thrown.headers, cause: error };
}

function statusInStream(code: unknown, type: unknown): number {
  if (Number(code) >= 400 && Number(code) < 600) return Number(code);
  if (!code && !type) return 500;
  return STREAM_STATUSES.find(([words]) => words.test(`${code} ${type}`))?.[1] ?? 400;
}

function kindOf(status: number, text: string): ModelFailureKind {
  if (status === 402 || /insufficient_quota|billing_error|credit balance is too low/i.test(text)) return "quota";
  if (status === 401 || /API key not valid|valid API key/i.test(text)) return "auth";
  if (status === 404 || /model_not_found|model not exist|access to model/i.test(text)) return "unknown-model";
  if (status === 403) return "forbidden";
  if (status === 429) return "rate-limit";
  return status === 408 || status === 409 || (status >= 500 && status !== 501) ? "server" : "request";
}

function kindWithoutStatus(causes: unknown[]): ModelFailureKind {
  if (causes.some((cause) => /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(Object(cause).code))) return "silent";
  return /^(Connection error|Request timed out)/.test(messageOf(causes[0])) ? "connection" : "broken";
}

function causesOf(error: unknown): unknown[] {
  const causes = [error];
  for (let last = error; causes.length < 6 && last instanceof Error && last.cause instanceof Error; last = last.cause) {
    causes.push(last.cause);
  }
  return causes;
}

/** What happened, as a sentence without its full stop. */
export function describeFailure(failure: ModelFailure, endpoint: ModelEndpoint): string {
  return `${wordsFor(failure, endpoint).what} (${toLine(failure.message, endpoint)})`;
}

export function explainFailure(failure: ModelFailure, endpoint: ModelEndpoint): EsgError {
  const { code, next } = wordsFor(failure, endpoint);
  return new EsgError(code, `${describeFailure(failure, endpoint)}. ${next}`, { cause: failure.cause });
}

function wordsFor(
  { kind, text }: ModelFailure,
  { provider, model, baseUrl }: ModelEndpoint,
): { code: string; what: string; next: string } {
  const { keyVariable, urlVariable } = PROVIDERS[provider];
  const server = new URL(baseUrl).host;
  const unreachable = [
    "model-unreachable",
    `No whole reply came from ${server}`,
    `Check ${urlVariable}, or try again.`,
  ];
  const [code, what, next] = {
    connection: unreachable,
    broken: unreachable,
    silent: ["model-unreachable", `${server} sent nothing for five minutes`, "Try again, or with a lower --effort."],
    auth: ["model-auth", `${server} refused the API key`, `Check ${keyVariable}.`],
    forbidden: ["model-auth", `${server} denied the use of "${model}"`, `Check what ${keyVariable} is allowed to do.`],
    "unknown-model": [
      "model-unknown",
      `${server} has no model "${model}" for this key`,
      `Check --model and ${urlVariable}.`,
    ],
    quota: ["model-quota", `The account at ${server} is out of credit`, "Check its billing."],
    "rate-limit": ["model-rate-limit", `${server} is limiting requests`, "Try again later."],
    server: ["model-server", `${server} failed`, "Try again later."],
    request: [
      "model-request",
      `${server} refused the request`,
      text.includes("v1/responses")
        ? "This model needs a server with the Responses API, and ESG_OPENAI_API=responses."
        : "Check the model and its options.",
    ],
  }[kind] as [string, string, string];
  return { code, what, next };
}

/** Some servers echo the key, or answer with a page of HTML. */
function toLine(text: string, { apiKey, authToken }: ModelEndpoint): string {
  let hidden = text;
  for (const key of [apiKey, authToken]) if (key && key.length >= 8) hidden = hidden.replaceAll(key, "[key]");
  const line = stripVTControlCharacters(hidden)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return line.length > MAX_DETAIL_CHARS ? `${line.slice(0, MAX_DETAIL_CHARS)}…` : line.replace(/\.$/, "");
}

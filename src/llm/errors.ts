/** A provider's failure as one line with a next step. It reads only what the OpenAI and Anthropic clients' errors share. */
import { stripVTControlCharacters } from "node:util";
import { EsgError, messageOf } from "../model/errors.ts";

const MAX_DETAIL_CHARS = 200;

export interface Endpoint {
  model: string;
  baseUrl: string;
  apiKey?: string | undefined;
  /** The variables that the message tells the user to check. */
  keyVariable?: string;
  urlVariable?: string;
}

export function explainModelError(error: unknown, endpoint: Endpoint): EsgError {
  if (error instanceof EsgError) return error;
  const { model, baseUrl, apiKey, keyVariable = "OPENAI_API_KEY", urlVariable = "OPENAI_BASE_URL" } = endpoint;
  const { status, code } = Object(error) as { status?: number; code?: unknown };
  const server = URL.parse(baseUrl)?.host ?? "The model's server";
  const detail = toLine(rootMessage(error), apiKey);
  const explained = (kind: string, what: string, next: string): EsgError =>
    new EsgError(kind, `${what} (${detail}). ${next}`, { cause: error });

  if (status === undefined) {
    return explained("model-unreachable", `No whole reply came from ${server}`, `Check ${urlVariable}, or try again.`);
  }
  if (status === 401 || status === 403) {
    return explained("model-auth", `${server} refused the API key`, `Check ${keyVariable}.`);
  }
  if (status === 404) {
    return explained("model-unknown", `${server} has no model "${model}"`, `Check --model and ${urlVariable}.`);
  }
  if (status === 402 || code === "insufficient_quota") {
    return explained("model-quota", `The account at ${server} is out of credit`, "Check its billing.");
  }
  if (status === 429) return explained("model-rate-limit", `${server} is limiting requests`, "Try again later.");
  if (status >= 500) return explained("model-server", `${server} failed`, "Try again later.");
  return explained("model-request", `${server} refused the request`, "Check the model and its options.");
}

/** A failed connection says only "Connection error." at the top; its cause has the reason. */
function rootMessage(error: unknown): string {
  let root = error;
  for (let depth = 0; depth < 5 && root instanceof Error && root.cause instanceof Error; depth++) root = root.cause;
  return messageOf(root) || messageOf(error);
}

/** Some servers echo the key, or answer with a page of HTML. */
function toLine(text: string, apiKey: string | undefined): string {
  const hidden = apiKey && apiKey.length >= 8 ? text.replaceAll(apiKey, "[key]") : text;
  const line = stripVTControlCharacters(hidden)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return line.length > MAX_DETAIL_CHARS ? `${line.slice(0, MAX_DETAIL_CHARS)}…` : line.replace(/\.$/, "");
}

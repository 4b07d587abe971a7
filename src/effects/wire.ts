/**
 * The text that passes between the sandbox's library and the host. Both sides import it, so it uses nothing of Node's.
 * An answer is a letter and a body, which spares large files a round through JSON.
 */

export interface ErrorData {
  name: string;
  message: string;
  /** Copied onto the error: `code`, `errno`, `path` and the like. */
  fields?: Record<string, unknown>;
  cause?: ErrorData;
  errors?: ErrorData[];
}

export type RefusalCode = "not-granted" | "denied" | "tool-input" | "call-limit";

/** Of a request or a response. */
export const MAX_BODY_BYTES: number = 67_108_864;

export interface FetchRequest {
  url: string;
  method: string;
  headers: [string, string][];
  /** In base64. */
  body?: string;
  redirect: "follow" | "manual" | "error";
  /** From `node:http`: no headers are added, and the response is not decompressed. */
  isVerbatim?: true;
}

export interface FetchResponse {
  url: string;
  status: number;
  statusText: string;
  redirected: boolean;
  headers: [string, string][];
  /** In base64. */
  body: string;
  /** The headers describe the body as it is here, so it may be compressed. */
  isVerbatim?: true;
}

export const textAnswer = (text: string): string => `T${text}`;
export const bytesAnswer = (base64: string): string => `B${base64}`;
export const jsonAnswer = (value: unknown): string => `J${JSON.stringify(value ?? null)}`;
export const errorAnswer = (error: ErrorData): string => `E${JSON.stringify(error)}`;

export function refusal(code: RefusalCode, message: string): string {
  return errorAnswer({ name: "Error", message, fields: { code } });
}

export function bytesOf(answer: string): Buffer {
  return Buffer.from(answer.slice(1), answer[0] === "B" ? "base64" : "utf8");
}

/** The text, bytes or value that an answer holds. Throws the error that it holds. */
export function openAnswer(answer: string): unknown {
  if (answer[0] === "T") return answer.slice(1);
  if (answer[0] === "B") return bytesOf(answer);
  const value: unknown = JSON.parse(answer.slice(1));
  if (answer[0] === "E") throw toError(value as ErrorData);
  return value;
}

function toError({ name, message, fields, cause, errors }: ErrorData): Error {
  const Kind = name === "TypeError" ? TypeError : name === "RangeError" ? RangeError : Error;
  const error = new Kind(message, cause && { cause: toError(cause) });
  if (error.name !== name) error.name = name;
  return Object.assign(error, fields, errors && { errors: errors.map(toError) });
}

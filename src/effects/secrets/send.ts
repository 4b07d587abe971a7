/** Sends one request: values go in on the way out, and come out of all that comes back. */
import { errorDataOf, NOT_SENT, wasNeverSent } from "../errors.ts";
import { type SecretValue, type SecretVault, UNSET_SECRET } from "./secrets.ts";

export interface OutgoingRequest extends RequestInit {
  headers: Headers;
  body: Buffer<ArrayBuffer> | undefined;
  /** The caller follows redirects, so that each hop gets only the secrets of its own host. */
  redirect: "manual";
}

/** It has no `url`, which may hold a value. */
export type IncomingReply = Pick<Response, "status" | "statusText" | "headers" | "body">;

/** Takes the place of `fetch`. A body is searched whole, so reading one of more than `maxBytes` fails. */
export async function sendWithSecrets(
  secrets: SecretVault,
  url: URL,
  request: OutgoingRequest,
  maxBytes: number,
  send: (url: URL, request: OutgoingRequest) => Promise<IncomingReply> = fetch,
): Promise<IncomingReply> {
  if (secrets.isEmpty) return send(url, request);
  const values = secrets.valuesFor(url);
  const headers = fillHeaders(request.headers, values);
  const body = request.body && fillBody(request.body, headers.get("content-type") ?? "", values);
  if (body?.length !== request.body?.length) headers.delete("content-length");
  const response = await send(fillUrl(url, values), { ...request, headers, body }).catch((error: unknown) => {
    throw redactError(secrets, error);
  });
  const redacted = [...response.headers].map(([name, value]): [string, string] => [
    secrets.redact(name),
    secrets.redact(value),
  ]);
  return {
    status: response.status,
    statusText: secrets.redact(response.statusText),
    headers: new Headers(redacted),
    body: response.body && redactBody(secrets, response.body, maxBytes),
  };
}

function fill(text: string, values: readonly SecretValue[], encode: (value: string) => string): string {
  const unset = values.find(({ placeholder, value }) => value === UNSET_SECRET && text.includes(placeholder));
  if (unset) throw notSent(`the secret ${unset.name} has no value. Set the variable ${unset.name}, and run this again`);
  return values.reduce((current, { placeholder, value }) => current.replaceAll(placeholder, () => encode(value)), text);
}

const notSent = (message: string): Error => Object.assign(new Error(message), { code: NOT_SENT });

const asLatin1 = (value: string): string => Buffer.from(value).toString("latin1");

function fillUrl(url: URL, values: readonly SecretValue[]): URL {
  const filled = new URL(url);
  // A path may hold a colon, and services that take a token there do not all decode one.
  filled.pathname = fill(url.pathname, values, (value) => encodeURIComponent(value).replaceAll("%3A", ":"));
  if (url.search) filled.search = fill(url.search, values, encodeURIComponent);
  return filled;
}

function fillHeaders(given: Headers, values: readonly SecretValue[]): Headers {
  const headers = new Headers();
  for (const [name, text] of given) {
    const unfit = values.find(({ placeholder, value }) => text.includes(placeholder) && /(?!\t)\p{Cc}/u.test(value));
    if (unfit)
      throw notSent(`the secret ${unfit.name} has a line break or control character, which a header cannot hold`);
    const filled = text.replace(/(?<=^basic +)[\w+/-]+=*$/i, (encoded) => {
      const decoded = Buffer.from(encoded, "base64").toString("latin1");
      const credentials = fill(decoded, values, asLatin1);
      return credentials === decoded ? encoded : Buffer.from(credentials, "latin1").toString("base64");
    });
    headers.append(name, fill(filled, values, asLatin1));
  }
  return headers;
}

function fillBody(body: Buffer<ArrayBuffer>, type: string, values: readonly SecretValue[]): Buffer<ArrayBuffer> {
  if (!values.some(({ placeholder }) => body.includes(placeholder))) return body;
  const text = body.toString("latin1");
  // JSON is often sent with the default type, text/plain.
  const isJson = /json/i.test(type) || /^\s*[[{]/.test(text);
  const encode = (value: string): string => {
    if (isJson) return asLatin1(JSON.stringify(value).slice(1, -1));
    if (/x-www-form-urlencoded/i.test(type)) return encodeURIComponent(value);
    return asLatin1(/xml/i.test(type) ? value.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`) : value);
  };
  return Buffer.from(fill(text, values, encode), "latin1");
}

/** Nothing is read until the caller asks, so a failure here still comes after it has seen the status. */
function redactBody(secrets: SecretVault, body: ReadableStream<Uint8Array>, maxBytes: number): Response["body"] {
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    const chunks: Uint8Array[] = [];
    let size = 0;
    try {
      for await (const chunk of body) {
        size += chunk.length;
        if (size > maxBytes) throw new Error(`the response is over the limit of ${maxBytes / 2 ** 20} MB`);
        chunks.push(chunk);
      }
    } catch (error) {
      throw redactError(secrets, error);
    }
    controller.enqueue(Buffer.from(secrets.redact(Buffer.concat(chunks).toString("latin1")), "latin1"));
    controller.close();
  };
  return new ReadableStream({ pull, cancel: (reason) => body.cancel(reason) }, { highWaterMark: 0 });
}

/** A parser's error holds the bytes that it could not read, perhaps a part of a value, so only the code is kept. */
function redactError(secrets: SecretVault, thrown: unknown): Error {
  const { name, message, fields } = errorDataOf((thrown as Error).cause ?? thrown);
  const code = fields?.code ?? (wasNeverSent(thrown) ? NOT_SENT : undefined);
  const syscall = fields?.syscall;
  return Object.assign(new Error(secrets.redact(message)), { name }, code && { code }, syscall && { syscall });
}

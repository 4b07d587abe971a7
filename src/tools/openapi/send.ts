/** Sends a request, and turns the response into a result or an error. */
import { wasNeverSent } from "../../effects/errors.ts";
import { lostReply, parseIfJson } from "../imported.ts";
import { isJsonType } from "./operation.ts";
import type { ApiRequest } from "./request.ts";

const MAX_REDIRECTS = 5;
const MAX_BODY_BYTES = 32 * 2 ** 20;

export async function send({ url, ...init }: ApiRequest, signal: AbortSignal, redirects = 0): Promise<unknown> {
  const label = `${init.method} ${url.origin}${url.pathname}`;
  let response: Response;
  let bytes: Buffer;
  try {
    // fetch would pass headers such as x-api-key on to whichever host a redirect names.
    response = await fetch(url, { ...init, signal, redirect: "manual" });
    bytes = await readBody(response);
  } catch (error) {
    const cause = (error as Error).cause ?? error;
    throw wasNeverSent(error) ? new Error(`${label} could not connect`, { cause }) : lostReply(label, cause);
  }
  const { status } = response;
  const body = bodyOf(bytes, response.headers.get("content-type") ?? "");
  if (status >= 400) {
    const message = `${label} answered ${status}${bytes.length > 0 ? `: ${bytes.toString("utf8", 0, 300)}` : ""}`;
    throw Object.assign(new Error(message), { status, body });
  }
  const location = response.headers.get("location");
  if (status < 300 || location === null) return body;
  const next = URL.parse(location, url.href);
  const asksToResend = /^(?:GET|HEAD)$/.test(init.method) || status === 307 || status === 308;
  // The call has been carried out, and a failure to fetch its result must not hide that.
  if (!asksToResend) return { status, location };
  if (next?.origin === url.origin && redirects < MAX_REDIRECTS)
    return send({ ...init, url: next }, signal, redirects + 1);
  const where = next?.origin === url.origin ? "too many times" : "to another host, which is not followed";
  throw Object.assign(new Error(`${label} redirects ${where}`), { status, location });
}

async function readBody({ body }: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new RangeError("the response is over the limit of 32 MB");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function bodyOf(bytes: Buffer, type: string): unknown {
  if (bytes.length === 0) return undefined;
  if (isJsonType(type)) return parseIfJson(new TextDecoder().decode(bytes));
  if (!/^$|^text\/|[/+](?:xml|yaml)\b|charset=/i.test(type)) return new Uint8Array(bytes);
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(type)?.[1], { fatal: true }).decode(bytes);
  } catch {
    return new Uint8Array(bytes);
  }
}

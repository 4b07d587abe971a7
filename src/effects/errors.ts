/** What a step is told of an error on the host, and what the error says about the call's outcome. */
import { messageOf } from "../core/errors.ts";
import { isCredential } from "./likeness.ts";
import type { ErrorData } from "./wire.ts";

const MAX_DEPTH = 6;
const MAX_PARTS = 1_000;
/** HTTP clients keep the host's own request under these names, with its keys. */
const WITHHELD = /^(?:name|message|stack|cause|config|request|options)$/;

/** The code of an error with which esg itself keeps a request back. */
export const NOT_SENT = "ERR_NOT_SENT";
/** After these, nothing was sent. */
const UNSENT = /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(?:HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT|ERR_NOT_SENT)$|CERT/;
const LOST_CODES = /^(?:ECONN(?:RESET|ABORTED)|EPIPE|E(?:SOCKET)?TIMEDOUT|ABORT_ERR|UND_ERR_SOCKET)$|_TIMEOUT$/;
const LOST_NAMES = /Timeout|Abort|Connection/;
const LOST_MESSAGES =
  /\btimed out\b|\btimeout(?: of \d+ ?ms)?(?: exceeded)?\.?$|socket hang up|connection (?:closed|reset|lost|terminated)/i;

/** The name, message, causes and plain data of anything thrown. The stack stays on the host. */
export function errorDataOf(thrown: unknown): ErrorData {
  try {
    return describe(thrown, 0, { left: MAX_PARTS });
  } catch {
    return { name: "Error", message: "A value that cannot be read was thrown" };
  }
}

function describe(thrown: unknown, depth: number, budget: { left: number }): ErrorData {
  if (typeof thrown !== "object" || thrown === null) return { name: "Error", message: messageOf(thrown) };
  const { name, message, cause, errors } = thrown as Partial<AggregateError>;
  const goesDeeper = (): boolean => depth < MAX_DEPTH && budget.left-- > 0;
  const inner = Array.isArray(errors) && errors.some((error) => error instanceof Error) ? errors : undefined;
  const fields = Object.entries(thrown)
    .filter(([key]) => !WITHHELD.test(key) && !(inner && key === "errors"))
    .map(([key, value]) => [key, copyPlain(value, depth, budget)]);
  return {
    name: typeof name === "string" ? name : "Error",
    message: typeof message === "string" ? message : JSON.stringify(copyPlain(thrown, depth, budget) ?? null),
    fields: Object.fromEntries(fields),
    cause: cause !== undefined && goesDeeper() ? describe(cause, depth + 1, budget) : undefined,
    errors: inner?.filter(goesDeeper).map((error) => describe(error, depth + 1, budget)),
  };
}

function copyPlain(value: unknown, depth: number, budget: { left: number }): unknown {
  if (value === null || /^(?:string|number|boolean)$/.test(typeof value)) return value;
  if (typeof value !== "object" || depth >= MAX_DEPTH || budget.left-- <= 0) return undefined;
  if (value instanceof Date) return value.toJSON();
  if (Array.isArray(value)) return value.slice(0, MAX_PARTS).map((item) => copyPlain(item, depth + 1, budget));
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return undefined;
  const entries = Object.entries(value).filter(([key]) => !isCredential(key) && !/^(?:config|request)$/.test(key));
  return Object.fromEntries(entries.map(([key, item]) => [key, copyPlain(item, depth + 1, budget)]));
}

/** The server took the request and then failed, or a gateway gave up on it. A 503 says that it was turned away. */
export const isUnknownStatus = (status: unknown): boolean =>
  typeof status === "number" && status >= 500 && status <= 599 && status !== 503;

/** Whether the error, or one behind it, shows that no connection was made. */
export function wasNeverSent(thrown: unknown): boolean {
  return chainOf(thrown).some(({ code, syscall }) => UNSENT.test(String(code)) || syscall === "connect");
}

/** Whether the other side may have acted although the tool threw this. */
export function leavesOutcomeUnknown(thrown: unknown): boolean {
  try {
    if (thrown instanceof AggregateError) return thrown.errors.some(leavesOutcomeUnknown);
    const chain = chainOf(thrown);
    const statuses = chain.flatMap(({ status, statusCode, response }) => [status, statusCode, Object(response).status]);
    if (statuses.some(isUnknownStatus)) return true;
    if (wasNeverSent(thrown) || statuses.some((status) => typeof status === "number" && status >= 400)) return false;
    return chain.some(
      (error) =>
        LOST_CODES.test(String(error.code)) ||
        LOST_NAMES.test(`${String(error.name)} ${error.constructor?.name}`) ||
        LOST_MESSAGES.test(String(error.message)),
    );
  } catch {
    return true;
  }
}

function chainOf(thrown: unknown): Record<string, unknown>[] {
  const chain: Record<string, unknown>[] = [];
  for (let error = thrown; error !== undefined && error !== null && chain.length < MAX_DEPTH; ) {
    chain.push(typeof error === "object" ? (error as Record<string, unknown>) : { message: String(error) });
    error = chain.at(-1)?.cause;
  }
  return chain;
}

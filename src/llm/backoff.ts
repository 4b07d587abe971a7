/** Whether to send a failed request again, and how long to wait first. */
import type { ModelFailure } from "./errors.ts";

const MAX_WAIT_MS = 60_000;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 16_000;
/** Ends the retries at a server that keeps asking for next to no wait. */
const MAX_RETRIES = 20;
/** For a reply that broke off, which may be paid for each time, and for a server that may not exist. */
const FEW_RETRIES = 2;

/** The retries of one request. */
export class Backoff {
  readonly #hasAnswered: boolean;
  #retries = 0;
  #few = 0;
  #waitedMs = 0;

  /** A server that has never answered is more likely a wrong address than an outage. */
  constructor(hasAnswered: boolean) {
    this.#hasAnswered = hasAnswered;
  }

  /** The milliseconds to wait, or undefined to give up. */
  next({ kind, headers }: Pick<ModelFailure, "kind" | "headers">): number | undefined {
    const isOutage = kind === "server" || kind === "rate-limit" || (kind === "connection" && this.#hasAnswered);
    const isWorthAFew = kind === "broken" || kind === "connection";
    if (!isOutage && !(isWorthAFew && this.#few++ < FEW_RETRIES)) return undefined;
    const left = MAX_WAIT_MS - this.#waitedMs;
    if (left <= 0 || this.#retries === MAX_RETRIES) return undefined;
    // The random part keeps workers that failed together from coming back together.
    const own = Math.min(FIRST_WAIT_MS * 2 ** this.#retries++, LONGEST_WAIT_MS) * (1 - Math.random() / 4);
    const waitMs = Math.ceil(readRetryAfter(headers) ?? Math.min(own, left));
    if (waitMs > left) return undefined;
    this.#waitedMs += waitMs;
    return waitMs;
  }
}

/** In milliseconds. Retry-After holds seconds or a date. */
function readRetryAfter(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  const readings = [Number(headers?.get("retry-after-ms")), Number(after) * 1000, Date.parse(after) - Date.now()];
  return readings.find((ms) => ms > 0);
}

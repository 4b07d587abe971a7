import { setTimeout as sleep } from "node:timers/promises";
import type { JobEvent } from "./types.ts";

const GATHER_MS = 100;
/** For one delivery of a job. */
const MAX_CHARS = 16_000_000;

/** Writes a job's events a batch at a time. Steps never wait for it, and a batch that cannot be written is dropped. */
export class EventLog {
  readonly #write: (row: string) => Promise<unknown>;
  readonly #ending = new AbortController();
  readonly #unwritten: string[] = [];
  #chars = 0;
  #written: Promise<unknown> = Promise.resolve();

  constructor(write: (row: string) => Promise<unknown>) {
    this.#write = write;
  }

  add(event: JobEvent): void {
    if (this.#chars > MAX_CHARS) return;
    const text = JSON.stringify(event);
    this.#chars += text.length;
    this.#unwritten.push(this.#chars > MAX_CHARS ? JSON.stringify({ type: "events-cut" }) : text);
    if (this.#unwritten.length > 1) return;
    this.#written = this.#written.then(async () => {
      await sleep(GATHER_MS, undefined, { signal: this.#ending.signal }).catch(() => {});
      await this.#write(`[${this.#unwritten.splice(0).join()}]`).catch(() => {});
    });
  }

  async end(): Promise<void> {
    this.#ending.abort();
    await this.#written;
  }
}

/** What is remembered of each step's calls and clock, and of each resource's writes. `rules.ts` says what it means. */
import { createHmac, randomBytes } from "node:crypto";
import type { ClockReadings } from "../model/calls.ts";
import type { Step } from "../model/step.ts";
import type { Batch } from "../store/store.ts";
import { durableBatch, type Ledger, prefixOf } from "./ledger.ts";

export type Effect = "pure" | "read" | "write" | "once";

export const isWrite = (effect: Effect): boolean => effect === "write" || effect === "once";

/** The latest attempt at one call of one step. */
export interface Entry {
  /** Names one performance of the call, and stays the same until it succeeds. It is the idempotency key. */
  readonly id: string;
  readonly effect: Effect;
  readonly resource: string;
  /** Absent for `fetch`. */
  readonly tool?: string;
  readonly description: string;
  /** For a read, the state of its resource that it saw. For a write, the writes before it. */
  readonly after: string;
  readonly state: "done" | "failed" | "unknown";
  /** The hash of a blob. Absent while the call is being made, and after a crash. */
  readonly answer?: string;
  readonly latency?: number;
  /** The write succeeded only when made again, so what followed its failure saw the world without it. */
  readonly mended?: boolean;
  /** For a `once`: how many calls of its tool the step made before it. Absent once another was forced into its place. */
  readonly place?: number;
  /** The queued job that made it, if any. */
  readonly job?: string;
  /** For `fetch`: the origins that were reached, and the one that a redirect was refused. */
  readonly origins?: readonly string[];
  readonly refusedOrigin?: string;
}

/** Held in memory for every step that has one, so that a step without a journal costs no read. */
export interface Header {
  /** The step's id when it last ran. */
  readonly id: string;
  /** Set anew by each replay. */
  readonly take?: string;
  /** How many clock readings came before its last outside write. */
  readonly pinned?: number;
  readonly clock?: boolean;
  readonly calls?: boolean;
  readonly writes?: boolean;
}

export interface Resource {
  /** How often it was invalidated. */
  generation: number;
  /** The ids of the `write` calls last performed on it, in order. */
  readonly log: string[];
}

const SECRET = "effects";
const HEADERS = "journal";
const ENTRIES = "journal-calls";
const CLOCKS = "journal-clocks";
const RESOURCES = "journal-resources";
/** A clock is stored in pieces, as it is saved again at every call. */
const CLOCK_PIECE = 512;

const numbered = (index: number): string => String(index).padStart(9, "0");

export class Journal {
  readonly ledger: Ledger;
  readonly #secret: string;
  #secretKept: boolean;
  readonly #headers: Map<string, Header>;
  readonly #entries = new Map<string, Map<string, Entry>>();
  readonly #clocks = new Map<string, ClockReadings>();
  readonly #resources = new Map<string, Resource>();

  static async open(ledger: Ledger): Promise<Journal> {
    const [settings, headers] = await Promise.all([ledger.list<string>(SECRET), ledger.list<Header>(HEADERS)]);
    return new Journal(ledger, settings.get("secret"), headers);
  }

  private constructor(ledger: Ledger, secret: string | undefined, headers: Map<string, Header>) {
    this.ledger = ledger;
    this.#secret = secret ?? randomBytes(32).toString("hex");
    this.#secretKept = secret !== undefined;
    this.#headers = headers;
  }

  /** 32 bytes in hex that are the same for the same words, and that nobody outside the workspace can guess. */
  derive(...words: string[]): string {
    return createHmac("sha256", this.#secret).update(JSON.stringify(words)).digest("hex");
  }

  /** Called when something derived has been used. */
  keepSecret(): void {
    if (!this.#secretKept) this.ledger.put(SECRET, "secret", this.#secret);
    this.#secretKept = true;
  }

  seedOf(key: string): string {
    return this.derive("seed", key, this.header(key)?.take ?? "");
  }

  header(key: string): Header | undefined {
    return this.#headers.get(key);
  }

  amendHeader(step: Step, change: Partial<Header>): void {
    const old = this.#headers.get(step.key);
    const header = { ...old, ...change, id: step.id };
    if (JSON.stringify(header) === JSON.stringify(old)) return;
    this.#headers.set(step.key, header);
    this.ledger.put(HEADERS, step.key, header);
  }

  async clock(key: string): Promise<ClockReadings> {
    if (!this.header(key)?.clock) return [];
    return load(this.#clocks, key, async () =>
      [...(await this.ledger.list<number[]>(CLOCKS, prefixOf(key))).values()].flat(),
    );
  }

  /** The step's clock must have been loaded. */
  setClock(step: Step, clock: ClockReadings): void {
    const old = this.#clocks.get(step.key) ?? [];
    let same = 0;
    while (same < clock.length && clock[same] === old[same]) same++;
    const end = Math.max(old.length, clock.length);
    if (same === end) return;
    for (let start = same - (same % CLOCK_PIECE); start < end; start += CLOCK_PIECE) {
      const piece = start < clock.length ? clock.slice(start, start + CLOCK_PIECE) : undefined;
      this.ledger.put(CLOCKS, prefixOf(step.key) + numbered(start), piece);
    }
    this.#clocks.set(step.key, clock.slice());
    this.amendHeader(step, { clock: true });
  }

  entries(key: string): Promise<ReadonlyMap<string, Entry>> {
    return load(this.#entries, key, async () =>
      this.header(key)?.calls ? this.ledger.list<Entry>(ENTRIES, prefixOf(key)) : new Map(),
    );
  }

  /** The step's entries must have been loaded. */
  setEntry(step: Step, name: string, entry: Entry): void {
    this.amendHeader(step, { calls: true });
    this.#entries.get(step.key)?.set(name, entry);
    this.ledger.put(ENTRIES, prefixOf(step.key) + name, entry);
  }

  /**
   * Stores that a write is about to be made, and drops from its resource's log all from `position` on, if given.
   * If the commit fails, the journal is as it was.
   */
  async commitIntent(step: Step, changes: Map<string, Entry>, write: Entry, position?: number): Promise<void> {
    this.amendHeader(step, { calls: true, writes: true });
    const batch = durableBatch();
    const { log } = await this.resource(write.resource);
    for (const [name, entry] of changes) batch.put(ENTRIES, prefixOf(step.key) + name, JSON.stringify(entry));
    if (position !== undefined) {
      for (let i = position; i < log.length; i++) batch.delete(RESOURCES, logKey(write.resource, i));
      if (write.effect === "write") batch.put(RESOURCES, logKey(write.resource, position), JSON.stringify(write.id));
    }
    await this.ledger.commit(batch);
    for (const [name, entry] of changes) this.#entries.get(step.key)?.set(name, entry);
    if (position === undefined) return;
    log.splice(position);
    if (write.effect === "write") log[position] = write.id;
  }

  resource(name: string): Promise<Resource> {
    return load(this.#resources, name, async () => {
      const resource: Resource = { generation: 0, log: [] };
      for (const [key, value] of await this.ledger.list<string | number>(RESOURCES, prefixOf(name))) {
        if (typeof value === "number") resource.generation = value;
        else resource.log[Number(key)] = value;
      }
      return resource;
    });
  }

  async cutLog(name: string, length: number): Promise<void> {
    const { log } = await this.resource(name);
    for (let i = length; i < log.length; i++) this.ledger.put(RESOURCES, logKey(name, i), undefined);
    log.splice(length);
  }

  async invalidate(name: string): Promise<void> {
    const resource = await this.resource(name);
    this.ledger.put(RESOURCES, `${prefixOf(name)}generation`, ++resource.generation);
    await this.ledger.commit();
  }

  /** Every outside write on record, of steps present and removed. */
  async writes(): Promise<{ key: string; stepId: string; entry: Entry }[]> {
    const writes = [];
    for (const [key, header] of this.#headers) {
      if (!header.writes) continue;
      for (const entry of (await this.entries(key)).values()) {
        if (isWrite(entry.effect)) writes.push({ key, stepId: header.id, entry });
      }
    }
    return writes;
  }

  async addBlobsTo(hashes: Set<string>): Promise<void> {
    for (const [key, header] of this.#headers) {
      if (!header.calls) continue;
      for (const { answer } of (await this.entries(key)).values()) if (answer) hashes.add(answer);
    }
  }

  /** Forgets the steps that are gone. One that wrote keeps its writes, and the seed and clock that they may hold. */
  async prune(liveKeys: ReadonlySet<string>, batch: Batch): Promise<void> {
    await this.ledger.commit();
    for (const [key, header] of this.#headers) {
      if (liveKeys.has(key)) continue;
      for (const [name, entry] of await this.entries(key)) {
        if (isWrite(entry.effect)) continue;
        this.#entries.get(key)?.delete(name);
        batch.delete(ENTRIES, prefixOf(key) + name);
      }
      if (header.writes) continue;
      const { length } = await this.clock(key);
      for (let start = 0; start < length; start += CLOCK_PIECE) batch.delete(CLOCKS, prefixOf(key) + numbered(start));
      batch.delete(HEADERS, key);
      for (const cache of [this.#headers, this.#entries, this.#clocks]) cache.delete(key);
    }
  }
}

const logKey = (resource: string, position: number): string => prefixOf(resource) + numbered(position);

async function load<T>(cache: Map<string, T>, key: string, read: () => Promise<T>): Promise<T> {
  if (!cache.has(key)) {
    const value = await read();
    if (!cache.has(key)) cache.set(key, value);
  }
  return cache.get(key) as T;
}

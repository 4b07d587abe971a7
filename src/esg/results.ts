/**
 * The stored records, and each step's head: the record that it used last. A record is parsed when it is first needed.
 */
import { hashOf } from "../core/hash.ts";
import type { Step } from "../core/step.ts";
import type { Batch, Store } from "../store/store.ts";
import { codeOfRecord, type Read, type StepRecord } from "./record.ts";
import type { Timeline } from "./timeline.ts";

const RECORDS = "records";
const HEADS = "heads";
/** Only this many of the newest records are tried among those with the same source and inputs. */
const MAX_CANDIDATES = 64;

/** What retention needs to know of a record without parsing it. */
export interface RecordSummary {
  readonly id: string;
  readonly time: number;
  readonly size: number;
}

interface Slot extends RecordSummary {
  document?: string;
  record?: StepRecord;
}

/** The records of one source, by what they read, then by what they saw and whose calls and clock they used. */
type Index = Map<string, { reads: readonly Read[]; records: Map<string, StepRecord[]> }>;

const codes = new WeakMap<Step, string>();

export function codeOf(step: Step): string {
  if (!codes.has(step)) codes.set(step, hashOf(step.source));
  return codes.get(step) as string;
}

export class Results {
  readonly #slots = new Map<string, Slot>();
  readonly #groups = new Map<string, { ids: Set<string>; index?: Index }>();
  readonly #heads: Map<string, string>;
  readonly #store: Store;
  #size = 0;

  static async open(store: Store): Promise<Results> {
    return new Results(store, await store.list(RECORDS), await store.list(HEADS));
  }

  private constructor(store: Store, documents: Map<string, string>, heads: Map<string, string>) {
    this.#store = store;
    this.#heads = heads;
    for (const [id, document] of documents) {
      const [time, size] = document.slice(0, 64).split(" ");
      this.#register({ id, time: Number(time) || 0, size: Number(size) || 0, document });
    }
  }

  get summaries(): ReadonlyMap<string, RecordSummary> {
    return this.#slots;
  }

  /** The id of each step's latest record, by step key. */
  get heads(): ReadonlyMap<string, string> {
    return this.#heads;
  }

  /** About how many bytes the records and their values take. */
  get size(): number {
    return this.#size;
  }

  get(id: string | undefined): StepRecord | undefined {
    const slot = id === undefined ? undefined : this.#slots.get(id);
    if (slot?.document !== undefined) {
      slot.record = JSON.parse(slot.document.slice(slot.document.indexOf("{")));
      slot.document = undefined;
    }
    return slot?.record;
  }

  head(step: Step): StepRecord | undefined {
    return this.get(this.#heads.get(step.key));
  }

  /** The content that records refer to. */
  readBlobs(hashes: readonly string[]): Promise<Map<string, Uint8Array>> {
    return this.#store.readBlobs(hashes);
  }

  /** The records that may fit the step here, newest first. */
  candidates(step: Step, timeline: Timeline): StepRecord[] {
    const group = this.#groups.get(codeOf(step));
    if (!group) return [];
    if (!group.index) {
      group.index = new Map();
      const records = [...group.ids].flatMap((id) => this.get(id) ?? []);
      for (const record of records.sort((a, b) => a.cause.time - b.cause.time)) addToIndex(group.index, record);
    }
    return [...group.index.values()].flatMap(({ reads, records }) => {
      const situation = timeline.situation(reads);
      const found = [situation, situation + step.key].flatMap((key) => records.get(key)?.slice(-MAX_CANDIDATES) ?? []);
      return found.filter((record) => this.get(record.id) === record).reverse();
    });
  }

  /** Returns what to call once `batch` is committed, which makes the record known. */
  write(record: StepRecord, batch: Batch): () => void {
    const { id, cause, changes } = record;
    const json = JSON.stringify(record);
    const size = changes.reduce((sum, change) => sum + (change.text && !change.strings ? 0 : change.size), json.length);
    batch.put(RECORDS, id, `${cause.time} ${size} ${json}`);
    return (): void => {
      const { index } = this.#register({ id, time: cause.time, size, record });
      if (index) addToIndex(index, record);
    };
  }

  /** Takes over a fork's records and heads, once they are in this store. */
  absorb(fork: Results): void {
    for (const slot of fork.#slots.values())
      if (!this.#slots.has(slot.id)) this.#register({ ...slot }).index = undefined;
    for (const [key, id] of fork.#heads) this.#heads.set(key, id);
  }

  forget(id: string, batch: Batch): void {
    batch.delete(RECORDS, id);
    this.#size -= this.#slots.get(id)?.size ?? 0;
    this.#slots.delete(id);
    const group = this.#groups.get(codeOfRecord(id));
    if (!group?.ids.delete(id)) return;
    group.index = undefined;
    if (group.ids.size === 0) this.#groups.delete(codeOfRecord(id));
  }

  setHead(key: string, id: string | undefined, batch: Batch): void {
    if (this.#heads.get(key) === id) return;
    batch.put(HEADS, key, id);
    if (id === undefined) this.#heads.delete(key);
    else this.#heads.set(key, id);
  }

  #register(slot: Slot): { index?: Index } {
    this.#size += slot.size - (this.#slots.get(slot.id)?.size ?? 0);
    this.#slots.set(slot.id, slot);
    const code = codeOfRecord(slot.id);
    const group = this.#groups.get(code) ?? { ids: new Set<string>() };
    this.#groups.set(code, group);
    group.ids.add(slot.id);
    return group;
  }
}

function addToIndex(index: Index, record: StepRecord): void {
  const shape = JSON.stringify(record.reads);
  if (!index.has(shape)) index.set(shape, { reads: record.reads, records: new Map() });
  const records = index.get(shape)?.records as Map<string, StepRecord[]>;
  const key = record.situation + (record.tape?.step ?? "");
  const list = records.get(key) ?? [];
  // A step that keeps failing replaces its record each time.
  if (list.at(-1)?.id === record.id) list.pop();
  list.push(record);
  records.set(key, list);
}

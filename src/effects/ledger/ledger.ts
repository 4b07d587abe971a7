/** The workspace's record of calls, kept in memory and in the store together. `match.ts` and `holds.ts` say what it means. */
import { createHmac, randomBytes } from "node:crypto";
import { hashOf } from "../../core/hash.ts";
import { type CallRecord, changesOutside } from "../call-record.ts";
import { ReadingsHistory } from "../readings/history.ts";
import type { WriteBuffer } from "../write-buffer.ts";
import { CallIndex } from "./call-index.ts";

const SETTINGS = "effects";
const CALLS = "calls";
const GENERATIONS = "call-generations";
const TAKES = "call-takes";

export class Ledger {
  readonly buffer: WriteBuffer;
  readonly history: ReadingsHistory;
  readonly #settings: Map<string, string | number>;
  readonly #secret: string;
  /** By step key: a value that each replay of the step sets anew. */
  readonly #takes: Map<string, string>;
  #loading: Promise<void> | undefined;
  readonly #index = new CallIndex();

  static async open(buffer: WriteBuffer): Promise<Ledger> {
    const [settings, takes] = await Promise.all([buffer.list<string | number>(SETTINGS), buffer.list<string>(TAKES)]);
    return new Ledger(buffer, settings, takes);
  }

  private constructor(buffer: WriteBuffer, settings: Map<string, string | number>, takes: Map<string, string>) {
    this.buffer = buffer;
    this.history = new ReadingsHistory(buffer);
    this.#settings = settings;
    this.#secret = String(settings.get("secret") ?? randomBytes(32).toString("hex"));
    this.#takes = takes;
  }

  /** Empty until `load` has been awaited. */
  get index(): CallIndex {
    return this.#index;
  }

  /** Reads the calls when they are first needed, so that a program without any pays nothing. */
  load(): Promise<void> {
    this.#loading ??= this.#read().catch((error) => {
      this.#loading = undefined;
      throw error;
    });
    return this.#loading;
  }

  /** The `runId` of the last run that was given one. */
  get run(): string | undefined {
    return this.#settings.get("run") as string | undefined;
  }

  setRun(run: string): void {
    this.#set("run", run);
  }

  /** The seed of a step's `Math.random`. Nobody outside the workspace can guess it. */
  seedOf(stepKey: string, run: string | undefined): string {
    const words = ["seed", stepKey, this.#takes.get(stepKey) ?? "", ...(run === undefined ? [] : [run])];
    return createHmac("sha256", this.#secret).update(JSON.stringify(words)).digest("hex");
  }

  /** Called when a seed has been used. */
  keepSecret(): void {
    this.#set("secret", this.#secret);
  }

  takeOf(stepKey: string): string | undefined {
    return this.#takes.get(stepKey);
  }

  setTake(stepKey: string, take: string | undefined): void {
    if (take === undefined) this.#takes.delete(stepKey);
    else this.#takes.set(stepKey, take);
    this.buffer.put(TAKES, stepKey, take);
  }

  /** Short enough to type, and unlike every other in the ledger. */
  newId(): string {
    const id = randomBytes(6).toString("hex");
    return this.#index.records.has(id) ? this.newId() : id;
  }

  /** Adds the record if it is new. The change reaches the store with the next commit. */
  update(record: CallRecord, changes: Partial<CallRecord>): void {
    const isSame = Object.entries(changes).every(([field, value]) => Reflect.get(record, field) === value);
    if (isSame && this.#index.records.has(record.id)) return;
    this.#index.update(record, changes);
    this.buffer.put(CALLS, record.id, record);
  }

  remove(record: CallRecord): void {
    this.#index.remove(record);
    this.buffer.put(CALLS, record.id, undefined);
  }

  /** Stores a call without adding it to the index, so that only the next process to open the store knows of it. */
  stage(record: CallRecord): void {
    this.buffer.put(CALLS, record.id, record);
  }

  unstage({ id }: CallRecord): void {
    this.buffer.put(CALLS, id, undefined);
  }

  /**
   * Which reads an action depends on is known only when its step ends. Until then the store says that it may be any so
   * far, which is what holds after a crash.
   */
  setActing(isActing: boolean): void {
    this.#set("actingAt", isActing ? this.#index.nextPlace() : undefined);
  }

  invalidate(resource: string): void {
    const generation = this.#index.generation(resource) + 1;
    this.#index.setGeneration(resource, generation);
    this.buffer.put(GENERATIONS, hashOf(resource), [resource, generation]);
  }

  /** Forgets the reads and takes of steps that are gone, and the reads that no stored result uses. It never forgets a write. */
  async prune(liveKeys: ReadonlySet<string>, usedIds: ReadonlySet<string>): Promise<void> {
    await this.load();
    for (const record of [...this.#index.records.values()]) {
      if (changesOutside(record.effect) || record.pinned || record.caught || record.hold || usedIds.has(record.id))
        continue;
      const isOfOldRun = record.effect === "read" && record.run !== this.run;
      if (isOfOldRun || !liveKeys.has(record.stepKey)) this.remove(record);
    }
    for (const key of [...this.#takes.keys()]) if (!liveKeys.has(key)) this.setTake(key, undefined);
    await this.history.prune(this.#index.records.values().flatMap(({ readings }) => (readings ? [readings] : [])));
  }

  async #read(): Promise<void> {
    const [calls, generations] = await Promise.all([
      this.buffer.list<CallRecord>(CALLS),
      this.buffer.list<[resource: string, generation: number]>(GENERATIONS),
    ]);
    for (const record of [...calls.values()].sort((a, b) => a.place - b.place)) this.#index.add(record);
    for (const [resource, generation] of generations.values()) this.#index.setGeneration(resource, generation);
    const actingAt = this.#settings.get("actingAt");
    if (actingAt === undefined) return;
    for (const record of calls.values())
      if (!changesOutside(record.effect) && record.place < Number(actingAt)) this.update(record, { pinned: true });
    this.setActing(false);
  }

  #set(name: string, value: string | number | undefined): void {
    if (this.#settings.get(name) === value) return;
    if (value === undefined) this.#settings.delete(name);
    else this.#settings.set(name, value);
    this.buffer.put(SETTINGS, name, value);
  }
}

import { inKeyOrder } from "./encoding.ts";
import { Batch, type Store } from "./store.ts";

/** Reads through to a base store and keeps its own changes in memory. It never writes to the base, or closes it. */
export class OverlayStore implements Store {
  /** Everything committed here. Committing it to the base keeps the fork. */
  readonly changes = new Batch();
  readonly #base: Store;

  constructor(base: Store) {
    this.#base = base;
  }

  read(collection: string, keys: readonly string[]): Promise<Map<string, string>> {
    return readThrough(this.changes.documents.get(collection), keys, (rest) => this.#base.read(collection, rest));
  }

  async list(collection: string, prefix = ""): Promise<Map<string, string>> {
    const documents = await this.#base.list(collection, prefix);
    for (const [key, value] of this.changes.documents.get(collection) ?? []) {
      if (value === undefined) documents.delete(key);
      else if (key.startsWith(prefix)) documents.set(key, value);
    }
    return inKeyOrder(documents);
  }

  async collections(): Promise<string[]> {
    const names = new Set(await this.#base.collections());
    for (const [name, changes] of this.changes.documents) {
      const adds = changes.values().some((value) => value !== undefined);
      if (adds || (await this.list(name)).size > 0) names.add(name);
      else names.delete(name);
    }
    return [...names].sort();
  }

  readBlobs(hashes: readonly string[]): Promise<Map<string, Uint8Array>> {
    return readThrough(this.changes.blobs, hashes, (rest) => this.#base.readBlobs(rest));
  }

  async listBlobs(): Promise<Map<string, number>> {
    const sizes = await this.#base.listBlobs();
    for (const [hash, bytes] of this.changes.blobs) {
      if (bytes === undefined) sizes.delete(hash);
      else sizes.set(hash, bytes.length);
    }
    return sizes;
  }

  async commit(batch: Batch): Promise<void> {
    for (const [collection, changes] of batch.documents) {
      for (const [key, value] of changes) this.changes.put(collection, key, value);
    }
    for (const [hash, bytes] of batch.blobs) this.changes.blobs.set(hash, bytes);
    this.changes.durable ||= batch.durable;
  }

  async compact(): Promise<void> {}

  async close(): Promise<void> {}
}

async function readThrough<T>(
  changes: Map<string, T | undefined> | undefined,
  keys: readonly string[],
  readBase: (keys: string[]) => Promise<Map<string, T>>,
): Promise<Map<string, T>> {
  const untouched = keys.filter((key) => !changes?.has(key));
  const below = untouched.length > 0 ? await readBase(untouched) : undefined;
  const found = new Map<string, T>();
  for (const key of keys) {
    const value = changes?.has(key) ? changes.get(key) : below?.get(key);
    if (value !== undefined) found.set(key, value);
  }
  return found;
}

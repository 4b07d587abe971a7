import { hashOf } from "../core/hash.ts";
import { Batch, type Store } from "../store/store.ts";

/** The store, and the changes that have yet to reach it. A change stays here until a commit that held it succeeds. */
export class WriteBuffer {
  readonly store: Store;
  readonly #unsaved = new Batch();
  #lastCommit: Promise<unknown> = Promise.resolve();

  constructor(store: Store) {
    this.store = store;
  }

  /** `undefined` deletes. */
  put(collection: string, key: string, value: unknown): void {
    this.#unsaved.put(collection, key, JSON.stringify(value));
  }

  keep(content: string | Uint8Array): string {
    return this.#unsaved.addBlob(content);
  }

  unsavedBlobs(): Iterable<string> {
    return this.#unsaved.blobs.keys();
  }

  async blob(hash: string): Promise<Buffer | undefined> {
    const bytes = this.#unsaved.blobs.get(hash) ?? (await this.store.readBlobs([hash])).get(hash);
    return bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  async list<T>(collection: string, prefix = ""): Promise<Map<string, T>> {
    const documents = await this.store.list(collection, prefix);
    return new Map([...documents].map(([key, text]) => [key.slice(prefix.length), JSON.parse(text) as T]));
  }

  /** Adds what is unsaved to `batch`, beneath what it holds. Call the result once the batch is committed. */
  addTo(batch: Batch): () => void {
    const { documents, blobs } = this.#unsaved;
    const added = [...documents].map(([collection, changes]) => [collection, new Map(changes)] as const);
    const hashes = [...blobs.keys()];
    for (const [collection, changes] of added) {
      for (const [key, text] of changes)
        if (!batch.documents.get(collection)?.has(key)) batch.put(collection, key, text);
    }
    for (const [hash, bytes] of blobs) batch.blobs.set(hash, bytes);
    return () => {
      for (const hash of hashes) blobs.delete(hash);
      for (const [collection, changes] of added) {
        const current = documents.get(collection);
        for (const [key, text] of changes) if (current?.get(key) === text) current?.delete(key);
        if (current?.size === 0) documents.delete(collection);
      }
    };
  }

  /** Commits `batch` with all that is unsaved, after every commit asked for before. If it fails, `batch` is forgotten. */
  commit(batch = new Batch()): Promise<void> {
    const done = this.#lastCommit.then(async () => {
      const saved = this.addTo(batch);
      if (!batch.empty) await this.store.commit(batch);
      saved();
    });
    this.#lastCommit = done.catch(() => {});
    return done;
  }
}

export function durableBatch(): Batch {
  const batch = new Batch();
  batch.durable = true;
  return batch;
}

/** A short name for text of any length or alphabet, for use in a document's key. */
export const prefixOf = (name: string): string => `${hashOf(name)}/`;

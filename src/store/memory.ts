import type { Batch, Store } from "./store.ts";

export class MemoryStore implements Store {
  readonly #documents = new Map<string, Map<string, string>>();
  readonly #blobs = new Map<string, Uint8Array>();

  async read(collection: string, keys: readonly string[]): Promise<Map<string, string>> {
    return pick(this.#documents.get(collection), keys);
  }

  async list(collection: string, prefix = ""): Promise<Map<string, string>> {
    const documents = this.#documents.get(collection);
    return pick(documents, [...(documents?.keys() ?? [])].filter((key) => key.startsWith(prefix)).sort());
  }

  async collections(): Promise<string[]> {
    return [...this.#documents]
      .filter(([, documents]) => documents.size > 0)
      .map(([name]) => name)
      .sort();
  }

  async readBlobs(hashes: readonly string[]): Promise<Map<string, Uint8Array>> {
    return pick(this.#blobs, hashes);
  }

  async listBlobs(): Promise<Map<string, number>> {
    return new Map([...this.#blobs].map(([hash, bytes]) => [hash, bytes.length]));
  }

  async commit(batch: Batch): Promise<void> {
    for (const [collection, changes] of batch.documents) {
      const documents = this.#documents.get(collection) ?? new Map<string, string>();
      this.#documents.set(collection, documents);
      apply(documents, changes);
    }
    apply(this.#blobs, batch.blobs);
  }

  async compact(): Promise<void> {}

  async close(): Promise<void> {}
}

/** The entries among `keys`, in that order. */
export function pick<T>(source: Map<string, T> | undefined, keys: readonly string[]): Map<string, T> {
  const found = new Map<string, T>();
  for (const key of keys) {
    const value = source?.get(key);
    if (value !== undefined) found.set(key, value);
  }
  return found;
}

function apply<T>(target: Map<string, T>, changes: Map<string, T | undefined>): void {
  for (const [key, value] of changes) {
    if (value === undefined) target.delete(key);
    else target.set(key, value);
  }
}

import { hashOf } from "../core/hash.ts";

/**
 * What a workspace keeps: text documents in named collections, and blobs named by their hash.
 * The store gives neither a meaning. One `Store` is one workspace, held by one writer.
 */
export interface Store {
  /** The documents that exist among `keys`. */
  read(collection: string, keys: readonly string[]): Promise<Map<string, string>>;
  /** Every document whose key starts with `prefix`, in key order. */
  list(collection: string, prefix?: string): Promise<Map<string, string>>;
  collections(): Promise<string[]>;
  /** The blobs that exist and are whole. One that does not match its hash is left out, and the next write mends it. */
  readBlobs(hashes: readonly string[]): Promise<Map<string, Uint8Array>>;
  /** The size in bytes of every blob, by hash. */
  listBlobs(): Promise<Map<string, number>>;
  /** Applies the whole batch or none of it. Throws if this process is no longer the workspace's writer. */
  commit(batch: Batch): Promise<void>;
  /** Where a writer can be replaced: throws if this one was. For the last moment before an outside write. */
  checkWriter?(): Promise<void>;
  /** Gives unused space back to the system. */
  compact(): Promise<void>;
  close(): Promise<void>;
}

/** Changes that are committed together. */
export class Batch {
  /** By collection, then key; `undefined` deletes. */
  readonly documents = new Map<string, Map<string, string | undefined>>();
  /** By hash; `undefined` deletes. */
  readonly blobs = new Map<string, Uint8Array | undefined>();
  /** Set where the commit must survive a power cut, not only a crash: the record of an outside write. */
  durable = false;

  get empty(): boolean {
    return this.documents.size === 0 && this.blobs.size === 0;
  }

  put(collection: string, key: string, value: string | undefined): this {
    const documents = this.documents.get(collection) ?? new Map<string, string | undefined>();
    this.documents.set(collection, documents.set(key, value));
    return this;
  }

  delete(collection: string, key: string): this {
    return this.put(collection, key, undefined);
  }

  /** Returns the blob's hash. */
  addBlob(content: string | Uint8Array): string {
    const bytes = typeof content === "string" ? Buffer.from(content) : content;
    const hash = hashOf(bytes);
    this.blobs.set(hash, bytes);
    return hash;
  }

  deleteBlob(hash: string): this {
    this.blobs.set(hash, undefined);
    return this;
  }
}

import { EsgError } from "../core/errors.ts";
import { Batch, type Store } from "./store.ts";

const CHUNK_BYTES = 32 * 2 ** 20;

/**
 * Copies a workspace into one that holds no document, and counts what it copied. A damaged blob stays behind.
 *
 * Blobs go first, a few at a time, and every document goes in one last commit. Only documents lead to blobs,
 * so a copy that is cut short leaves a workspace that reads as empty, and can be tried again.
 */
export async function copyWorkspace(from: Store, to: Store): Promise<{ documents: number; blobs: number }> {
  if ((await to.collections()).length > 0) {
    throw new EsgError("workspace-not-empty", "The target workspace is not empty. Copy to another name or store.");
  }
  const copied = { documents: 0, blobs: 0 };
  const last = new Batch();
  last.durable = true;
  for (const collection of await from.collections()) {
    const documents = await from.list(collection);
    last.documents.set(collection, documents);
    copied.documents += documents.size;
  }
  for (const hashes of chunksOf(await from.listBlobs())) {
    const batch = new Batch();
    for (const [hash, bytes] of await from.readBlobs(hashes)) batch.blobs.set(hash, bytes);
    await to.commit(batch);
    copied.blobs += batch.blobs.size;
  }
  await to.commit(last);
  return copied;
}

function* chunksOf(sizes: Map<string, number>): Generator<string[]> {
  let hashes: string[] = [];
  let bytes = 0;
  for (const [hash, size] of sizes) {
    if (hashes.length > 0 && bytes + size > CHUNK_BYTES) {
      yield hashes;
      hashes = [];
      bytes = 0;
    }
    hashes.push(hash);
    bytes += size;
  }
  if (hashes.length > 0) yield hashes;
}

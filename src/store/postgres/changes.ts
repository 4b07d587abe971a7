import { EsgError } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import { encodeDocument, escapeName } from "../encoding.ts";
import type { Batch } from "../store.ts";

/** A value comes back as hex, in one string, and V8's strings end near 512 MB. */
const MAX_VALUE_BYTES = 250e6;
/** PostgreSQL takes no message of 1 GB. */
const MAX_COMMIT_BYTES = 900e6;

export function documentId(collection: string, key: string): string {
  return hashOf(JSON.stringify([collection, key]));
}

/** A batch as the last arguments of esg.commit_batch. The bytes go in one buffer, since pg sends arrays as hex. */
export function encodeChanges(batch: Batch): [documents: string, blobs: string, payload: Buffer] {
  const parts: Uint8Array[] = [];
  let total = 0;
  const place = (bytes: Uint8Array): { start: number; size: number } => {
    const start = total + 1;
    parts.push(bytes);
    total += bytes.length;
    if (bytes.length > MAX_VALUE_BYTES || total > MAX_COMMIT_BYTES) {
      throw new EsgError(
        "store-limit",
        `A PostgreSQL store takes ${MAX_VALUE_BYTES / 1e6} MB in one piece and ${MAX_COMMIT_BYTES / 1e6} MB from one step. Keep less data, or spread it over more steps.`,
      );
    }
    return { start, size: bytes.length };
  };

  const documents = [...batch.documents].flatMap(([collection, changes]) =>
    [...changes].map(([key, text]) => {
      const id = documentId(collection, key);
      if (text === undefined) return { id };
      const { value, ...row } = encodeDocument(collection, key, text);
      return { id, collection: escapeName(collection), ...row, ...place(value) };
    }),
  );
  const blobs = [...batch.blobs].map(([id, bytes]) => ({ id, ...(bytes && place(bytes)) }));
  return [JSON.stringify(documents), JSON.stringify(blobs), Buffer.concat(parts)];
}

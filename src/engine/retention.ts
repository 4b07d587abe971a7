/** Keeps the store from growing without bound. Results can always be made again; the record of an outside write is never dropped. */

import { blobsOfChange } from "../core/state.ts";
import type { Step } from "../core/step.ts";
import { blobsOfTape } from "../effects/replay.ts";
import { PRELUDE_PREFIX } from "../esg/preludes.ts";
import type { Results } from "../esg/results.ts";
import { Batch } from "../store/store.ts";
import type { Collected } from "./types.ts";
import type { Engine } from "./walk.ts";

export interface Retention {
  count: number;
  bytes: number;
}

/** How many results are kept besides those in use, so that undoing an edit runs nothing. */
export const DEFAULT_RETENTION: Retention = { count: 1_000, bytes: 512 * 2 ** 20 };

function findInUse(results: Results, steps: readonly Step[]): Set<string | undefined> {
  const preludes = [...results.heads].filter(([key]) => key.startsWith(PRELUDE_PREFIX)).map(([, id]) => id);
  return new Set([...steps.map(({ key }) => results.heads.get(key)), ...preludes]);
}

/** A long program may keep as many spare results as it has steps. */
const spareCount = ({ count }: Retention, steps: readonly Step[]): number => count && Math.max(count, steps.length);

/** Whether twice as much is kept as should be. Waiting for that makes collecting rare. */
export function needsCollecting(results: Results, steps: readonly Step[]): boolean {
  const limit = steps.length + 2 * spareCount(DEFAULT_RETENTION, steps);
  if (results.summaries.size > limit || results.heads.size > 2 * limit) return true;
  if (results.size < 2 * DEFAULT_RETENTION.bytes) return false;
  const used = [...findInUse(results, steps)].reduce(
    (sum, id) => sum + (results.summaries.get(id ?? "")?.size ?? 0),
    0,
  );
  return results.size - used > 2 * DEFAULT_RETENTION.bytes;
}

/**
 * Drops the results that are past the retention limit. `keys` lists every step that is in the program or may return to
 * it.
 */
export async function collect(
  { store, results, effects }: Engine,
  steps: readonly Step[],
  keys: Set<string>,
  retention: Retention,
  batch: Batch,
): Promise<Collected> {
  const inUse = findInUse(results, steps);
  const spare = [...results.summaries.values()].filter(({ id }) => !inUse.has(id)).sort((a, b) => b.time - a.time);
  const collected = { results: 0, blobs: 0, bytes: 0 };
  let bytes = 0;
  for (const [at, { id, size }] of spare.entries()) {
    bytes += size;
    if (at < spareCount(retention, steps) && bytes <= retention.bytes) continue;
    results.forget(id, batch);
    collected.results++;
  }
  const current = new Set(steps.map(({ key }) => key));
  for (const [key, id] of results.heads) {
    if (key.startsWith(PRELUDE_PREFIX)) keys.add(key);
    else if (!current.has(key) && !(keys.has(key) && results.summaries.has(id))) results.setHead(key, undefined, batch);
  }
  await store.commit(batch);
  await effects.prune(
    keys,
    results.summaries.keys().map((id) => results.get(id)?.tape),
  );

  const needed = await effects.blobsInUse();
  for (const id of results.summaries.keys()) {
    const record = results.get(id);
    for (const hash of [
      ...(record?.changes.flatMap(blobsOfChange) ?? []),
      ...(typeof record?.raw === "object" ? [record.raw.blob] : []),
      ...(record?.tape ? blobsOfTape(record.tape) : []),
    ])
      needed.add(hash);
  }
  const removals = new Batch();
  for (const [hash, size] of await store.listBlobs()) {
    if (needed.has(hash)) continue;
    removals.deleteBlob(hash);
    collected.blobs++;
    collected.bytes += size;
  }
  await store.commit(removals);
  return collected;
}

/** What the functions in a stored value can do. */
import type { SegmentChange } from "../../core/state.ts";
import { findStoredFunctions } from "../../esg/stored-functions.ts";
import type { Store } from "../../store/store.ts";
import { type CodeSummary, summarizeFunction } from "./summary.ts";

export interface StoredCode {
  /** Those that steps wrote. */
  readonly functions: readonly CodeSummary[];
  /** The ids of the modules that the others come from. */
  readonly modules: readonly string[];
}

const known = new WeakMap<SegmentChange, StoredCode>();

export async function findStoredCode(change: SegmentChange, store: Store): Promise<StoredCode> {
  const found = known.get(change);
  if (found) return found;
  const { codes, modules } = await findStoredFunctions(change, (hashes) => store.readBlobs(hashes));
  const code = { functions: codes.map(summarizeFunction), modules };
  known.set(change, code);
  return code;
}

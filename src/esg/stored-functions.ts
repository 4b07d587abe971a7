/** Finds the functions in a stored value, without restoring it. */
import type { SegmentChange } from "../core/state.ts";
import type { FunctionCode } from "../executor/code.ts";

export type BlobReader = (hashes: readonly string[]) => Promise<ReadonlyMap<string, Uint8Array>>;

export interface StoredFunctions {
  /** Those that steps wrote. */
  readonly codes: readonly FunctionCode[];
  /** The ids of the modules that the others come from. */
  readonly modules: readonly string[];
  /** False if some of the value is missing from the store. */
  readonly isComplete: boolean;
}

/** How guest/heap/encode.ts begins a function's code. In a string, the quotes would be escaped. */
const CODE_TOKEN = '{"code":';

const known = new WeakMap<SegmentChange, StoredFunctions>();

/** `readBlobs` is called only the first time that a change is looked through. */
export async function findStoredFunctions(change: SegmentChange, readBlobs: BlobReader): Promise<StoredFunctions> {
  let found = known.get(change);
  if (found) return found;
  const blobs = change.blobs ? await readBlobs(change.blobs) : new Map<string, Uint8Array>();
  const buffers = blobs
    .values()
    .map(({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength));
  const codes = [...(change.text ?? []), ...buffers]
    .filter((part) => part.includes(CODE_TOKEN))
    .flatMap((part) => JSON.parse(part.toString()) as ({ code?: FunctionCode } | null)[])
    .flatMap((token) => token?.code ?? []);
  found = {
    codes: codes.filter(({ module }) => !module),
    modules: [...new Set(codes.flatMap(({ module }) => module?.id ?? []))],
    isComplete: (change.blobs ?? []).every((hash) => blobs.has(hash)),
  };
  if (found.isComplete) known.set(change, found);
  return found;
}

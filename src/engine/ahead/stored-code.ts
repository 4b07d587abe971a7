/** Finds the functions in a stored value, without restoring it. */
import type { SegmentChange } from "../../core/state.ts";
import type { FunctionCode } from "../../executor/code.ts";
import type { Store } from "../../store/store.ts";
import { type CodeSummary, summarizeFunction } from "./summary.ts";

export interface StoredCode {
  /** Those that steps wrote. */
  readonly functions: readonly CodeSummary[];
  /** The ids of the modules that the others come from. */
  readonly modules: readonly string[];
}

/** How guest/heap/encode.ts begins a function's code. In a string, the quotes would be escaped. */
const CODE_TOKEN = '{"code":';

const known = new WeakMap<SegmentChange, StoredCode>();

export async function findStoredCode(change: SegmentChange, store: Store): Promise<StoredCode> {
  const found = known.get(change);
  if (found) return found;
  const blobs = change.blobs ? [...(await store.readBlobs(change.blobs)).values()] : [];
  const buffers = blobs.map(({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength));
  const codes = [...(change.text ?? []), ...buffers]
    .filter((part) => part.includes(CODE_TOKEN))
    .flatMap((part) => JSON.parse(part.toString()) as ({ code?: FunctionCode } | null)[])
    .flatMap((token) => token?.code ?? []);
  const code = {
    functions: codes.filter(({ module }) => !module).map(summarizeFunction),
    modules: [...new Set(codes.flatMap(({ module }) => module?.id ?? []))],
  };
  known.set(change, code);
  return code;
}

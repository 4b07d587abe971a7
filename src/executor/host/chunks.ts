/** Puts stored changes back into the form in which the isolate gave them. */
import type { SegmentChange } from "../../core/state.ts";
import type { Chunk, StoredString } from "../protocol.ts";

/** The chunks that one reader gives share an object for each long string, so a message carries it once. */
export function chunkReader(contents: ReadonlyMap<string, Uint8Array>): (change: SegmentChange) => Chunk {
  const textOf = (hash: string): string => new TextDecoder().decode(contents.get(hash));
  const shared = new Map<string, StoredString>();
  const stringOf = (hash: string): StoredString => {
    if (!shared.has(hash)) shared.set(hash, { text: JSON.parse(textOf(hash)), hash });
    return shared.get(hash) as StoredString;
  };
  return ({ text, blobs = [], bytes, strings, links }) => ({
    parts: text ? [...text] : blobs.map(textOf),
    // A copy, since sending a view would send all of the buffer behind it.
    bytes: bytes ? new Uint8Array(contents.get(bytes) as Uint8Array) : undefined,
    strings: strings?.map(stringOf),
    links: [...links],
  });
}

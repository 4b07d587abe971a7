/**
 * Keeps a long string that many slots share from being stored, or restored, once for each.
 *
 * A string of middling length is written out twice in a chunk at most. A long one is stored apart from the chunk, by its
 * content, so all segments and all their versions share it.
 */
import type { StoredString } from "../../protocol.ts";

/** Looking up a shorter string would cost more than repeating it. */
export const SHARED_FROM = 64;
/** A shorter string would waste too much of the database page that it took. */
export const STORED_FROM = 4_096;
/** Bounds the memory that goes on strings which may never come again. */
const MAX_SEEN = 1 << 18;
const SAMPLES = 64;
/** How many strings with the same sample are told apart. One that is missed is only sent to the host again. */
const MAX_ALIKE = 64;
const SEEN_ONCE = -1;

/** V8 hashes a string of more than this many characters by its length alone. */
const HASHED_CHARS = 16_383;
/** Finding such a string takes a comparison with each of its length, so only this many of one length are shared. */
const MAX_OF_A_LENGTH = 1_024;

/** The strings of one chunk. Its tokens depend only on the strings' content and order. */
export class StringTable {
  readonly stored: StoredString[] = [];
  readonly #bySample = new Map<number, number[]>();
  readonly #seen = new Map<string, number>();
  #repeated = 0;

  tokenOf(text: string): string | { string: string } | { stringAt: number } | { stored: number } {
    if (text.length >= STORED_FROM) return { stored: this.#store(text) };
    const index = this.#seen.get(text);
    if (index === undefined) {
      if (this.#seen.size === MAX_SEEN) this.#seen.clear();
      this.#seen.set(text, SEEN_ONCE);
      return text;
    }
    if (index !== SEEN_ONCE) return { stringAt: index };
    this.#seen.set(text, this.#repeated++);
    return { string: text };
  }

  #store(text: string): number {
    const sample = sampleOf(text);
    const alike = this.#bySample.get(sample) ?? [];
    const known = alike.find((index) => (this.stored[index] as StoredString).text === text);
    if (known !== undefined) return known;
    if (alike.unshift(this.stored.length) > MAX_ALIKE) alike.pop();
    this.#bySample.set(sample, alike);
    return this.stored.push({ text }) - 1;
  }
}

/** A hash of a string's length, its two ends, and characters from all over it. */
function sampleOf(text: string): number {
  const stride = Math.floor(text.length / SAMPLES);
  let hash = text.length;
  for (let at = 0; at < SAMPLES; at++) {
    hash = Math.imul(hash, 31) + text.charCodeAt(at);
    hash = Math.imul(hash, 31) + text.charCodeAt(at * stride);
    hash = Math.imul(hash, 31) + text.charCodeAt(text.length - 1 - at);
  }
  return hash >> 1;
}

/** For each length past `HASHED_CHARS`, the hashes of the strings that are shared. */
const sharedByLength = new Map<number, Set<string | undefined>>();

/**
 * The isolate's one copy of a stored string, whichever load brought it. V8 keeps one copy of each property key, and
 * unlike a table of ours it lets go of those that nothing uses.
 */
export function restoreString(stored: StoredString): string {
  const { text, hash } = stored;
  if (text.length > HASHED_CHARS) {
    const shared = sharedByLength.get(text.length) ?? new Set();
    if (shared.size === MAX_OF_A_LENGTH && !shared.has(hash)) return text;
    sharedByLength.set(text.length, shared.add(hash));
  }
  stored.text = Object.keys({ __proto__: null, [text]: true })[0] as string;
  return stored.text;
}

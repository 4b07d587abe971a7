import { createRequire } from "node:module";

const plain = (name: string): string => name.toLowerCase().replace(/[\s_\uFEFF-]/g, "");

export function byNearness(wanted: string, names: Iterable<string>): string[] {
  const { distance }: typeof import("fastest-levenshtein") = createRequire(import.meta.url)("fastest-levenshtein");
  const ranked = Array.from(new Set(names), (name) => ({
    name,
    edits: isSlip(wanted, name) ? 0 : distance(plain(wanted), plain(name)) / Math.max(wanted.length, name.length),
  }));
  return ranked.sort((a, b) => a.edits - b.edits).map(({ name }) => name);
}

/**
 * Whether one spelling is a slip of the hand for the other. A small edit distance is not enough: `rate` and `date`,
 * `row` and `rows`, `minX` and `minY` are each one edit apart and name different things.
 */
export function isSlip(typed: string, meant: string): boolean {
  if (typed === meant) return false;
  if (plain(typed) === plain(meant)) return typed.length >= 3 && typed.startsWith("_") === meant.startsWith("_");
  const [ours, theirs] = [wordsOf(typed), wordsOf(meant)];
  const differing = ours.flatMap((word, at) => (word === theirs[at] ? [] : [[word, theirs[at] ?? ""] as const]));
  return ours.length === theirs.length && differing.length === 1 && differing.every(([a, b]) => isWordSlip(a, b));
}

/** Whether the spellings are close enough to suggest one to a person. This is looser than the test for a patch. */
export function isNear(typed: string, meant: string): boolean {
  const [a, b] = [plain(typed), plain(meant)];
  return isSlip(typed, meant) || (a.length >= 3 && (a.slice(0, -1) === b || b.slice(0, -1) === a));
}

/** Two neighbouring letters changed places. In a short word, such as `mpa`, that is worth a hint but not a patch. */
export function isSwap(typed: string, meant: string): boolean {
  const at = typed.split("").findIndex((letter, index) => letter !== meant[index]);
  return at >= 0 && typed.slice(0, at) + typed.charAt(at + 1) + typed.charAt(at) + typed.slice(at + 2) === meant;
}

function wordsOf(name: string): string[] {
  return (name.match(/\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|\d+|[^\s_-]/gu) ?? []).map((word) => word.toLowerCase());
}

function isWordSlip(a: string, b: string): boolean {
  const [short, long] = a.length <= b.length ? [a, b] : [b, a];
  if (long.length < 4 || /\d/.test(a + b)) return false;
  let at = 0;
  while (at < short.length && short[at] === long[at]) at++;
  if (long.length === short.length + 1) {
    if (long.slice(at + 1) !== short.slice(at)) return false;
    return long[at] === long[at - 1] || (long.length >= 5 && at > 0 && at < short.length);
  }
  if (long.length !== short.length) return false;
  if (a[at] === b[at + 1] && a[at + 1] === b[at] && a.slice(at + 2) === b.slice(at + 2)) return true;
  return long.length >= 5 && at > 0 && at < long.length - 1 && a.slice(at + 1) === b.slice(at + 1);
}

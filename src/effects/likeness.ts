/** When two calls that are not identical may still be one call, made again with a new time, random id or credential. */
import { hashOf } from "../core/hash.ts";

/** Replaces the parts of a text that may differ between two attempts. `name` is the field or header that holds it. */
export type Mask = (text: string, name: string) => string;

export interface Likeness {
  /** The same for calls that differ only in times, credentials and ids that are plainly random. */
  shape: string;
  /** Also leaves out short codes, which are random only if the program draws random values. */
  looseShape: string;
  /** Hashes of the words that may be random values. Those that plainly are begin with "!". */
  tokens: string[];
}

const CREDENTIAL =
  /^(?:proxy-)?authorization$|cookie$|^auth$|(?:api|access|secret|private|subscription)[-_]?key$|token$|secret$|password$|signature$|credentials?$/i;
const MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}";
const TIME = new RegExp(
  [
    String.raw`\d{4}-\d\d-\d\d(?:[T _]\d\d[-:]\d\d(?:[-:]\d\d(?:[-.]\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)?)?`,
    String.raw`\b\d{8}T\d{6}Z?`,
    String.raw`\b\d{1,2}[/.]\d{1,2}[/.]\d{4}\b`,
    String.raw`\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?(?:\d{1,2} ${MONTH}|${MONTH} \d{1,2},?) \d{4}\b`,
    String.raw`\b\d{1,2}:\d\d(?::\d\d)?(?:\s[AP]M)?`,
    // Seconds or milliseconds since the epoch, from 2017 to 2033.
    String.raw`(?<![\d.+])1[5-9]\d{8}(?:\d{3})?(?:\.\d{1,9})?(?!\d)`,
    String.raw`\b\d{1,9}(?:\.\d{1,20})? ?ms\b`,
  ].join("|"),
  "g",
);
/** A UUID, a JSON web token, a result of `Math.random`, or a long run that mixes letters and digits. */
const RANDOM_ID =
  /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\beyJ[\w.-]{20,}|\b0\.\d{12,}|(?<![a-z\d])(?=[a-z]{0,40}\d)(?=\d{0,40}[a-z])[a-z\d]{16,}/gi;
const SHORT_CODE = /(?<![\w-])(?:(?=[a-z_-]{0,40}\d)[\w-]{6,}|[\w-]{20,})/gi;
const MAX_TOKENS = 16;

export const isCredential = (name: string): boolean => CREDENTIAL.test(name);

/** Whether an idempotency key was made up for the attempt. A date in one says which payment it is. */
export const looksRandom = (key: string): boolean =>
  key.search(RANDOM_ID) >= 0 || /(?<!\d)1[5-9]\d{11}(?!\d)/.test(key);

/** A random key is no part of a request, so one that is left in this header says which call it is. */
const isKey = (name: string): boolean => /^(?:x-)?idempotency-key$/.test(name);

const maskText = (text: string): string => text.replace(RANDOM_ID, "\0id").replace(TIME, "\0time");

/** `identify` hashes a call with a mask applied to each of its texts and numbers. */
export function likenessOf(identify: (mask: Mask) => string): Likeness {
  const tokens = new Set<string>();
  const take = (prefix: string) => (word: string) => {
    if (tokens.size < MAX_TOKENS) tokens.add(prefix + hashOf(word).slice(0, 12));
    return "\0id";
  };
  return {
    shape: identify((text, name) => (isCredential(name) ? "" : isKey(name) ? text : maskText(text))),
    looseShape: identify((text, name) => {
      if (isKey(name)) return text;
      const masked = text.replace(RANDOM_ID, take("!")).replace(TIME, "\0time").replace(SHORT_CODE, take(""));
      return isCredential(name) ? "" : masked.replace(/\0id(?:[-_]?\0id)+/g, "\0id");
    }),
    tokens: [...tokens],
  };
}

/**
 * Which fields the language and its built-ins read of an object that they are handed.
 *
 * Invariant: a built-in that code can reach through `NARROW_GLOBALS`, without a key in `WIDE_KEYS`, reads only elements
 * and the fields that are listed here. Guarded by test/esg/fields/built-ins.test.ts.
 */

const setOf = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

/** Globals that read no field of their own choosing, however they are used. */
export const NARROW_GLOBALS = setOf(`
  undefined NaN Infinity Number String Boolean BigInt Array Map Set WeakMap WeakSet Date RegExp Promise
  parseInt parseFloat isNaN isFinite encodeURI encodeURIComponent decodeURI decodeURIComponent
  Error RangeError ReferenceError SyntaxError TypeError
  ArrayBuffer Int8Array Int16Array Int32Array Uint8Array Uint8ClampedArray Uint16Array Uint32Array Float32Array
  Float64Array BigInt64Array BigUint64Array`);

/** Globals of which only direct calls of certain methods are understood. */
export const NAMESPACES = setOf("Math Object JSON console");

/** The sandbox reports when one of these prints an object of an earlier step. */
export const PRINTING_METHODS = setOf("log info warn error debug table assert");

/** Keys that lead to built-ins which read any field, or that let code choose what a built-in reads. */
export const WIDE_KEYS = setOf(`
  constructor prototype __proto__ __defineGetter__ __defineSetter__ __lookupGetter__ __lookupSetter__
  captureStackTrace prepareStackTrace toTemporalInstant exec`);

/** The same, once code may hold `Object` itself, which a computed key can give it. */
export const WIDE_METHODS_OF_OBJECT = setOf(`
  assign create defineProperties defineProperty entries values getOwnPropertyDescriptor getOwnPropertyDescriptors
  getOwnPropertySymbols setPrototypeOf`);

/** Methods that tell whether an object has a key that is given as a value. */
export const KEY_TESTS = setOf("hasOwnProperty propertyIsEnumerable");

/** Read by conversions, `await`, `new` and the like. "undefined" is the key that a counter gives before it is set. */
export const IMPLICIT_FIELDS = setOf(`
  length constructor prototype toString valueOf join then next return exec cause undefined
  maxByteLength alphabet lastChunkHandling omitPadding`);

/** Read of an object that stands in for an iterator, a set, an error, a date or a regular expression. */
export const PROTOCOL_FIELDS = setOf(`
  value done throw size has keys name message toISOString source flags lastIndex index groups
  dotAll global hasIndices ignoreCase multiline sticky unicode unicodeSets`);

/** Without one of these keys, code cannot have an object stand in. Calling `toString` where it is found does not count. */
export const PROTOCOL_KEYS = setOf(`
  next return throw toString toJSON test compile union intersection difference symmetricDifference isSubsetOf
  isSupersetOf isDisjointFrom`);

export const LOCALE_METHODS = setOf("toLocaleString toLocaleDateString toLocaleTimeString localeCompare");

export const LOCALE_FIELDS = setOf(`
  toLocaleString localeMatcher numberingSystem style currency currencyDisplay currencySign unit unitDisplay notation
  minimumIntegerDigits minimumFractionDigits maximumFractionDigits minimumSignificantDigits maximumSignificantDigits
  roundingIncrement roundingMode roundingPriority trailingZeroDisplay compactDisplay useGrouping signDisplay
  calendar hour12 hourCycle timeZone weekday era year month day dayPeriod hour minute second fractionalSecondDigits
  timeZoneName formatMatcher dateStyle timeStyle usage collation numeric caseFirst sensitivity ignorePunctuation`);

/** Whether a number or a BigInt can give this key. Built-ins read such keys freely, so they always count as read. */
export const isNumericKey = (key: string): boolean => /^(?:-?(?:\d[\d.e+-]*|Infinity)|NaN)$/.test(key);

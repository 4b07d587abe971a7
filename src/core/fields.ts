/** What the sandbox and the host share so that a step can depend on single fields. */

/**
 * What a step may have read that its code does not show: any of the `fields` of an object that it held, or any of the
 * `variables` as a whole.
 */
export type UnseenReads = "fields" | "variables";

/**
 * The constructors whose prototypes are the first members of the built-ins' segment, in this order. The host can then
 * tell by its address that a stored object has an ordinary prototype.
 */
export const PLAIN_CONSTRUCTORS: readonly string[] = `Object Array Function Map Set WeakMap WeakSet Date RegExp Promise
  ArrayBuffer Int8Array Int16Array Int32Array Uint8Array Uint8ClampedArray Uint16Array Uint32Array Float32Array
  Float64Array BigInt64Array BigUint64Array`.split(/\s+/);

/** How many levels of a value its preview shows, and how many items on each. */
export const PREVIEW_DEPTH = 2;
export const PREVIEW_ITEMS = 6;

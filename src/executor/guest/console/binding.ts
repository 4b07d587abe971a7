import type { ConsoleHooks } from "./methods.ts";
import { types } from "./types.ts";

const ALL_PROPERTIES = 0;
const ONLY_ENUMERABLE = 2;

/** Listing an array's keys makes a string of every index, which past this length costs real time and memory. */
const LONG_ARRAY = 100_000;

/** What Node's inspect asks of V8 directly. */
export function createBinding(hooks: ConsoleHooks): object {
  return {
    constants: { ALL_PROPERTIES, ONLY_ENUMERABLE },
    getOwnNonIndexProperties,
    getConstructorName: (value: object): string => (typeof value === "function" ? "Function" : "Object"),
    getProxyDetails(value: object, withHandler: boolean): unknown {
      const details = hooks.proxyDetails(value);
      if (details === undefined) return undefined;
      const shown = isRevoked(value) ? [null, null] : details;
      return withHandler ? shown : shown[0];
    },
    previewEntries: (value: object, ofIterator?: boolean): unknown =>
      ofIterator ? hooks.iteratorEntries?.(value) : (hooks.weakEntries(value) ?? []),
  };
}

function isRevoked(proxy: object): boolean {
  try {
    Array.isArray(proxy);
    return false;
  } catch {
    return true;
  }
}

function getOwnNonIndexProperties(array: unknown[], filter: number): PropertyKey[] {
  const all = filter === ALL_PROPERTIES;
  const symbols = Object.getOwnPropertySymbols(array).filter(
    (symbol) => all || Object.prototype.propertyIsEnumerable.call(array, symbol),
  );
  if (array.length > LONG_ARRAY) {
    if (types.isTypedArray(array)) return symbols;
    if (Object.values(array).length === array.length) return all ? ["length", ...symbols] : symbols;
  }
  const keys = all ? Object.getOwnPropertyNames(array) : Object.keys(array);
  return [...keys.slice(keys.findLastIndex(isIndex) + 1), ...symbols];
}

function isIndex(key: string): boolean {
  return /^(0|[1-9]\d*)$/.test(key) && Number(key) < 2 ** 32 - 1;
}

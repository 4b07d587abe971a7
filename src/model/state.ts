/** The program's state, as the host knows it: names bound to values, and values held in versioned segments. */

export const WRITABLE = 1;
export const ENUMERABLE = 2;
export const CONFIGURABLE = 4;
/** The value is an object that holds `get` and `set`. */
export const ACCESSOR = 8;
export const ORDINARY = WRITABLE | ENUMERABLE | CONFIGURABLE;

/**
 * What a name is bound to, as text, so that equal bindings are equal strings:
 * `FLAGS=JSON` for a small primitive, `FLAGS@INDEX@SEGMENT` for an object, or `DELETED`.
 */
export type Binding = string;
/** Hides a built-in that a step deleted. */
export const DELETED: Binding = "-";

export const flagsOf = (binding: Binding): number => Number.parseInt(binding, 10);

export function addressOf(binding: Binding | undefined): { segment: string; index: number } | undefined {
  const match = /^\d+@(\d+)@(.*)$/s.exec(binding ?? "");
  return match ? { index: Number(match[1]), segment: match[2] as string } : undefined;
}

/** A name has two layers: `let`, `const` and `class` under the name itself, and the global object's property under this key. */
export const propertyKey = (name: string): string => `.${name}`;
/** Modules and the console's counters are kept under names that step code cannot write. */
export const isHidden = (name: string): boolean => name.startsWith("@");

/**
 * How a step looked at a name, which is all that it then depends on:
 * the variable's `value`; its `kind`; its kind for an `assign`, where absent and ordinary are alike;
 * the global object's `property`, or that `property-kind`; or the list of all its `keys`.
 */
export type View = "value" | "kind" | "assign" | "property" | "property-kind" | "keys";

/** The segment that holds the language's own objects. Every step reaches it. */
export const BUILTINS = "builtins";

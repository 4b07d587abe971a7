/** What the compiler tells the kernel about the code that it produced. */

/** A function or class as data: enough to make it again, given the values that it captured. */
export interface FunctionCode {
  /** A hash of the other fields, so the same function has the same id wherever it stands. */
  readonly id: string;
  /** As the user wrote it, and as `toString` gives it back. */
  readonly text: string;
  /** Where in `text` the parameters start. What comes before is replaced when the function is restored. */
  readonly head: number;
  readonly form: "function" | "arrow" | "method" | "class";
  readonly async: boolean;
  readonly generator: boolean;
  readonly strict: boolean;
  /** The local variables of enclosing scopes that it uses. */
  readonly captures: readonly string[];
  /** Those captures that can still change, and so are shared through a cell rather than copied. */
  readonly cells: readonly string[];
  /** An arrow that uses the enclosing `this`. */
  readonly usesThis: boolean;
  /** Uses the private names of an enclosing class, and so must be evaluated inside that class. */
  readonly usesPrivate: boolean;
  /** A method that uses `super`. */
  readonly usesSuper: boolean;
  /** How many arguments a probe must pass so that no default value is evaluated. */
  readonly arity: number;
  /** The name that a constructor without one of its own takes from its place, and that V8's messages use. */
  readonly label?: string;
  /** The module that it comes from. */
  readonly module?: ModuleOrigin;
  /** Why it cannot be made again, if so. */
  readonly opaque?: string;
}

export interface ModuleOrigin {
  readonly id: string;
  readonly name: string;
}

/** One piece of compiled text, evaluated as a whole. */
export interface CompiledUnit {
  /** An expression. */
  readonly script: string;
  /** The JavaScript that was compiled. `codes` point into it, as nested functions would repeat most of it. */
  readonly source: string;
  readonly codes: readonly UnitCode[];
  /** The top-level names that it mentions. */
  readonly names: readonly string[];
  readonly mentionsEval: boolean;
  /** Through `eval` or `with`, it may assign to a top-level name without the kernel being asked. */
  readonly hidesAssignments: boolean;
  /** The fixed keys that it assigns to. */
  readonly assigned: readonly string[];
  /** It may assign to a computed key without raising the flags (see compiler/keys.ts). */
  readonly hidesKeys: boolean;
}

/** What the kernel must know of a unit before any of its code runs. */
export type UnitFacts = Omit<CompiledUnit, "script" | "source" | "codes">;

/** Stored functions of one module, as they were cut out of its compiled text. */
export interface CutFunctions {
  facts: UnitFacts;
  /** Evaluates to a list of factories, one for each id in `joined`. */
  script: string;
  joined: string[];
  /** The factories that use private names, each of which must be evaluated inside its class. */
  apart: [id: string, script: string][];
  /** For each function that makes others: their ids with commas between, and their `UnitCode`s as JSON. */
  inner: [id: string, ids: string, codes: string][];
}

export type UnitCode = Omit<FunctionCode, "text"> & { readonly start: number; readonly end: number };

/** The flags in `$esg_keyed`: the kinds of computed key, other than numbers, that the step may have assigned to. */
export const NAME_KEY = 1;
export const SYMBOL_KEY = 2;
export const ANY_KEY: number = NAME_KEY | SYMBOL_KEY;

/** The names that compiled code keeps for itself. */
export const isReserved = (name: string): boolean => /^\$esg(?:$|[$_])/.test(name);

export const CODE_ID_LENGTH = 16;
/** A compiled function's text ends with this, its code id, and `*\/}`. */
export const MARKER = "/*esg:";
/** The most elements that an array pattern among a function's parameters may take from a probe. */
export const PROBE_WIDTH = 32;
/** The global that is 0 until a step touches the name, 2 once it may be assigned, and otherwise 1. */
export const flagOf = (name: string): string => `$esg$${name}`;

/** The built-ins that modules use in their loops. Any other global costs them a call to the kernel each time. */
export const HOT_GLOBALS: ReadonlySet<string> = new Set(
  `Object Function Array Number parseFloat parseInt Boolean String Symbol Date Promise RegExp JSON Math Intl BigInt
  Error RangeError ReferenceError SyntaxError TypeError Map Set WeakMap WeakSet Proxy Reflect isFinite isNaN
  ArrayBuffer DataView Int8Array Int16Array Int32Array Uint8Array Uint8ClampedArray Uint16Array Uint32Array
  Float16Array Float32Array Float64Array BigInt64Array BigUint64Array Buffer`.split(/\s+/),
);
/** The global that holds one of those as modules see it, from its first use in a step. */
export const cacheOf = (name: string): string => `$esg_$${name}`;

/** Takes the compiler's additions out of the expressions that V8 quotes in its error messages. */
export function scrub(message: string): string {
  if (!message.includes("$esg")) return message;
  return message
    .replace(/\("\$esg:(.*?)" , \$esg\.written(?:\(\.\.\.\))?\)/g, "$1")
    .replace(/\[\(\$esg\.written\(\.\.\.\) , "([^"]*)"\)\]/g, ".$1")
    .replace(/\[\(\$esg\.written\(\.\.\.\) , (.*?)\)\]/g, "[$1]")
    .replace(/\(\$esg\$[^ ]+ \|\| \$esg\.load\(\.\.\.\)\) , /g, "")
    .replace(/\(\$esg_\$(\w+) \?\? \$esg\.hot\(\.\.\.\)\)/g, "$1")
    .replace(/\$esg\.(?:self|moduleSelf)\(\.\.\.\)/g, "this")
    .replace(/\$esg\.(?:globals?|names|strictNames|const|let|written)\./g, "")
    .replace(/\$esg_f\d+_/g, "")
    .replace(/\.\$esg(?:_get\(\.\.\.\)|\b)/g, "");
}

/** Built by scripts/inspect-port.ts. The names are those of Node's lib/internal/util/inspect.js. */
declare module "esg:inspect-port" {
  /** The state of one call to `inspect`. */
  export interface Context {
    indentationLvl: number;
    seen: unknown[];
    circular?: Map<unknown, number>;
    stylize(text: string, style: string): string;
  }

  export interface Internals {
    formatValue(context: Context, value: unknown, depth: number): string;
    formatPromise(context: Context, promise: object, depth: number): string[];
    formatIterator(braces: string[], context: Context, iterator: object, depth: number): string[];
    /** Lays out an object's formatted entries on one line or several. */
    reduceToSingleString(
      context: Context,
      entries: string[],
      base: string,
      braces: string[],
      kind: number,
      depth: number,
      value?: unknown,
    ): string;
    getStringWidth(text: string, withoutColors?: boolean): number;
  }

  export interface Port {
    inspect(value: unknown, ...options: unknown[]): string;
    format(...args: unknown[]): string;
    formatWithOptions(options: object, ...args: unknown[]): string;
    getStringWidth(text: string): number;
  }

  export function loadPort(natives: {
    binding: object;
    types: object;
    inspectForSteps: Port["inspect"];
    override(original: Omit<Internals, "formatPromise">): Omit<Internals, "formatValue">;
  }): Port;
}

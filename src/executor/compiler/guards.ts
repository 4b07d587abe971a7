/**
 * Guards bring a top-level name onto the global object just before code uses it.
 *
 * They are for speed only: without one, the proxy behind the global object still records the read. But an inline cache
 * that has met that proxy stays some 200 times slower for good, and a guard inside a loop makes it 3 times slower.
 * So guards stand before the statement, or before the outermost loop, wherever the name is used unconditionally.
 */
import { flagOf } from "../code.ts";

/** A stretch of code in which whatever came first has run before what follows. */
export class Region {
  readonly #parent: Region | undefined;
  #covered: Set<string> | undefined;

  constructor(parent?: Region) {
    this.#parent = parent;
  }

  cover(name: string): void {
    this.#covered ??= new Set();
    this.#covered.add(name);
  }

  covers(name: string): boolean {
    for (let region: Region | undefined = this; region; region = region.#parent) {
      if (region.#covered?.has(name)) return true;
    }
    return false;
  }
}

export function guardText(names: readonly string[]): string {
  return names.map((name) => `${flagOf(name)}||$esg.load(${JSON.stringify(name)})`).join(",");
}

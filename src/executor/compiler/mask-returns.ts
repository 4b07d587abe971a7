/** amaro refuses `return` outside a function, so while it works, each one at a step's top level is spelt as a `throw`. */
import type { Program, ReturnStatement } from "@babel/types";
import { findReturns } from "../../core/syntax.ts";
import type { Stripped } from "./strip-types.ts";

const MASK = "throw $esg_return";

/** `program` is the tree of `source`. `strip` is given the masked text. */
export function stripAroundReturns(source: string, program: Program, strip: (masked: string) => Stripped): Stripped {
  let masked = "";
  /** Where each stretch of `masked` starts, and the offset in `source` that it was copied from. */
  const copies: { at: number; from: number }[] = [];
  const append = (from: number, to: number, text: string): void => {
    copies.push({ at: masked.length, from });
    masked += source.slice(from, to) + text;
  };
  let offset = 0;
  for (const statement of program.body.flatMap(findReturns)) {
    const { start, end, argument } = statement as ReturnStatement & { start: number; end: number };
    append(offset, start, `${MASK}(`);
    append(start + "return".length, source[end - 1] === ";" ? end - 1 : end, argument ? ");" : " void 0);");
    offset = end;
  }
  append(offset, source.length, "");

  const { code, toSourceOffset } = strip(masked);
  return {
    code: code.replaceAll(MASK, "return".padEnd(MASK.length)),
    toSourceOffset(stripped: number): number {
      const position = toSourceOffset(stripped);
      const { at = 0, from = 0 } = copies.findLast((copy) => copy.at <= position) ?? {};
      return Math.min(from + position - at, source.length);
    },
  };
}

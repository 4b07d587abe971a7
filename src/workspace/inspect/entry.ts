/** Whether what has been typed is a whole step, or is waiting for more lines. */
import jsTokens from "js-tokens";
import { parseStep } from "../../executor/compiler/parse.ts";
import { StepSyntaxError } from "../../executor/compiler/strip-types.ts";

/** The words are those of Jupyter's `is_complete`. An "invalid" entry should be run, so that its error shows. */
export type Completeness = { status: "complete" | "invalid" } | { status: "incomplete"; indent: string };

export function checkEntry(code: string): Completeness {
  try {
    parseStep(`${code}\n`);
    return { status: "complete" };
  } catch (error) {
    if (!(error instanceof StepSyntaxError)) return { status: "invalid" };
    const { depth, inText } = scan(code.endsWith("\\") ? `${code}\n` : code);
    const atEnd = error.offset >= code.trimEnd().length;
    // The parser blames an unfinished literal, or a `try` without its `catch`, where it starts.
    const waiting = atEnd || (inText && /^Unterminated/.test(error.message)) || /^Missing catch/.test(error.message);
    if (waiting) return { status: "incomplete", indent: inText ? "" : "  ".repeat(depth) };
    // Text that does not parse as a block may still be the start of an object literal.
    const asObject = /^\s*\{/.test(code) && checkEntry(`0,${code}`);
    return asObject && asObject.status === "incomplete" ? asObject : { status: "invalid" };
  }
}

/** The indent for a line that follows `code`. */
export function indentAfter(code: string): string {
  const { depth, inText } = scan(code);
  return inText ? "" : "  ".repeat(depth);
}

/** `depth` counts the lines that left a bracket open, so `f({` indents once. */
function scan(code: string): { depth: number; inText: boolean } {
  const openedOn: number[] = [];
  let line = 0;
  let inText = false;
  for (const token of jsTokens(code)) {
    if (token.type === "LineTerminatorSequence") line++;
    else if (token.type === "Punctuator" && "([{".includes(token.value)) openedOn.push(line);
    else if (token.type === "Punctuator" && ")]}".includes(token.value)) openedOn.pop();
    const spansLines =
      token.type === "StringLiteral" ? /\\\n?$/.test(token.value) : token.type !== "RegularExpressionLiteral";
    inText = "closed" in token && !token.closed && spansLines;
  }
  return { depth: new Set(openedOn).size, inText };
}

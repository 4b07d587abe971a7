import jsTokens, { type Token } from "js-tokens";
import { paint, type Style } from "../../render/paint.ts";
import { printable } from "../../render/text.ts";

export interface StyledText {
  text: string;
  style?: Style;
}

const KEYWORDS = new Set(
  `async await break case catch class const continue debugger default delete do else enum export extends finally for
  function if import in instanceof interface let new of return static super switch this throw try typeof var void while
  with yield`.split(/\s+/),
);
const CONSTANTS = new Set(["true", "false", "null", "undefined", "NaN", "Infinity"]);
/** Longer code is shown plain, so that typing after a large paste stays quick. */
const MAX_CHARS = 100_000;

export function findSpans(code: string): StyledText[] {
  if (code.length > MAX_CHARS) return [{ text: code }];
  const command = /^\.[a-z]+/.exec(code)?.[0] ?? "";
  const spans: StyledText[] = [{ text: command, style: "cyan" }];
  let previous = "";
  for (const token of jsTokens(code.slice(command.length))) {
    spans.push({ text: token.value, style: previous.endsWith(".") && previous !== "..." ? undefined : styleOf(token) });
    previous = token.type === "Punctuator" ? token.value : "";
  }
  return spans;
}

/** Safe for a terminal. Each line carries its own colours. */
export function highlight(code: string): string {
  return findSpans(code)
    .map(({ text, style }) => printable(text).replace(/.+/g, (line) => (style ? paint(style, line) : line)))
    .join("");
}

function styleOf({ type, value }: Token): Style | undefined {
  if (type === "IdentifierName") return KEYWORDS.has(value) ? "magenta" : CONSTANTS.has(value) ? "yellow" : undefined;
  if (/String|Template/.test(type)) return "green";
  if (type === "NumericLiteral") return "yellow";
  if (type === "RegularExpressionLiteral") return "red";
  return type.endsWith("Comment") ? "dim" : undefined;
}

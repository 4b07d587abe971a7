/** Reads the name or property path that ends at the cursor, such as `rows[0].pri`. */
import jsTokens, { type Token } from "js-tokens";

export interface TypedPath {
  /** The variable and the properties before the part being typed. Empty where that is a variable. */
  path: string[];
  prefix: string;
  /** Set inside `value["…`. */
  quote?: string;
}

const SKIPPED = /^(WhiteSpace|LineTerminatorSequence|MultiLineComment|SingleLineComment)$/;
const isDot = (token: Token | undefined): boolean => token?.value === "." || token?.value === "?.";

/** Undefined in a string or comment, and after anything that would have to run, such as a call. */
export function findPath(before: string): TypedPath | undefined {
  const all = [...jsTokens(before)];
  const last = all.at(-1);
  const tokens = all.filter(({ type }) => !SKIPPED.test(type));
  if (last?.type === "StringLiteral" && !last.closed && tokens.at(-2)?.value === "[") {
    const path = readPath(tokens.slice(0, tokens.at(-3)?.value === "?." ? -3 : -2));
    return path && { path, prefix: last.value.slice(1), quote: last.value.charAt(0) };
  }
  if (
    last &&
    !/^(IdentifierName|Punctuator|WhiteSpace|LineTerminatorSequence|TemplateHead|TemplateMiddle)$/.test(last.type)
  ) {
    return undefined;
  }
  const prefix = last?.type === "IdentifierName" ? (tokens.pop() as Token).value : "";
  if (!isDot(tokens.at(-1))) return { path: [], prefix };
  const path = readPath(tokens.slice(0, -1));
  return path && { path, prefix };
}

function readPath(tokens: Token[]): string[] | undefined {
  const path: string[] = [];
  for (let token = tokens.pop(); token; token = tokens.pop()) {
    if (token.value === "!") continue;
    if (token.type === "IdentifierName") {
      path.unshift(token.value);
      if (!isDot(tokens.at(-1))) return path;
      tokens.pop();
      continue;
    }
    const key = token.value === "]" ? /^(\d+)$|^["']([^\\]*)["']$/.exec(tokens.pop()?.value ?? "") : null;
    if (!key || tokens.pop()?.value !== "[") return undefined;
    path.unshift(key[1] ?? key[2] ?? "");
    if (tokens.at(-1)?.value === "?.") tokens.pop();
  }
  return undefined;
}

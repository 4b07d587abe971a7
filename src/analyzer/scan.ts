/** Finds what a step would have bound, from its tokens alone, for code that does not parse. */
import jsTokens from "js-tokens";

interface Word {
  readonly text: string;
  readonly isName: boolean;
  readonly startsLine: boolean;
  /** The brackets around it. A bracket itself counts as outside. */
  readonly depth: number;
}

const DECLARES_LIST = new Set(["const", "let", "var"]);
const DECLARES_ONE = new Set(["function", "class", "enum", "namespace"]);
const MODIFIERS = new Set(["export", "default", "async", "abstract", "const", ";", "}"]);
const KEYWORDS = new Set([...DECLARES_LIST, "function", "class", "enum", "import", "export", "extends"]);

function toWords(source: string): Word[] {
  const words: Word[] = [];
  let depth = 0;
  let startsLine = true;
  let indented = false;
  for (const { type, value } of jsTokens(source)) {
    if (type === "LineTerminatorSequence") {
      startsLine = true;
      indented = false;
    } else if (type === "WhiteSpace" || type.endsWith("Comment")) indented = true;
    else {
      const isBracket = type === "Punctuator";
      // Brackets may be what is broken, so a declaration at the margin is taken to be at the top level.
      if (startsLine && !indented && (KEYWORDS.has(value) || value === "async")) depth = 0;
      if (type === "TemplateTail" || (isBracket && ")]}".includes(value))) depth = Math.max(0, depth - 1);
      words.push({ text: value, isName: type === "IdentifierName" && !KEYWORDS.has(value), startsLine, depth });
      if (type === "TemplateHead" || (isBracket && "([{".includes(value))) depth++;
      startsLine = false;
    }
  }
  return words;
}

/** Adds the names of the binding at `start`, which is a name or a pattern. */
function scanBinding(words: readonly Word[], start: number, names: Set<string>): void {
  const first = words[start];
  if (first?.isName) names.add(first.text);
  if (first?.text !== "{" && first?.text !== "[") return;
  let defaultDepth = Number.POSITIVE_INFINITY;
  for (let at = start + 1; (words[at]?.depth ?? 0) > 0; at++) {
    const { text, isName, depth } = words[at] as Word;
    if (depth < defaultDepth || (depth === defaultDepth && text === ",")) {
      defaultDepth = text === "=" ? depth : Number.POSITIVE_INFINITY;
      if (isName && words[at + 1]?.text !== ":") names.add(text);
    }
  }
}

function scanImport(words: readonly Word[], start: number, names: Set<string>): void {
  if (words[start]?.text === "type") return;
  for (let at = start; at < words.length; at++) {
    const { text, isName } = words[at] as Word;
    if (text === "from" || !(isName || "{},*".includes(text))) return;
    const isType = text === "type" || words[at - 1]?.text === "type";
    if (isName && text !== "as" && words[at + 1]?.text !== "as" && !isType) names.add(text);
  }
}

export function scanBindings(source: string): { declares: Set<string>; assigns: Set<string> } {
  const declares = new Set<string>();
  const assigns = new Set<string>();
  const words = toWords(source);
  let inList = false;
  words.forEach((word, at) => {
    if (word.depth > 0) return;
    const previous = words[at - 1]?.text ?? ";";
    const next = words[at + 1];
    if (word.text === ",") {
      // The `=` tells a further declarator from the comma in `Map<string, number>`.
      const follower = words[at + 2];
      const isDeclarator = !next?.isName || !follower || follower.startsLine || "=:,;".includes(follower.text);
      if (inList && isDeclarator) scanBinding(words, at + 1, declares);
      return;
    }
    if (!KEYWORDS.has(word.text) && previous === ",") return;
    if (!(word.startsLine || MODIFIERS.has(previous))) return;
    if (word.isName || KEYWORDS.has(word.text)) inList = DECLARES_LIST.has(word.text);
    if (DECLARES_LIST.has(word.text)) scanBinding(words, at + 1, declares);
    else if (word.text === "import") scanImport(words, at + 1, declares);
    else if (DECLARES_ONE.has(word.text) && next?.text !== "=") {
      const name = next?.text === "*" ? words[at + 2] : next;
      if (name?.isName) declares.add(name.text);
    } else if (word.isName && next?.text === "=") assigns.add(word.text);
  });
  return { declares, assigns };
}
